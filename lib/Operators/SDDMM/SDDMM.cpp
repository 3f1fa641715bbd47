//===- SDDMM.cpp - Dot products at the entries of a pattern ---------------===//
//
// Each team of lanes gets a few neighbouring entries, whatever their rows. They
// mostly share a row of the left operand, which then comes from L1.
//
//===----------------------------------------------------------------------===//

#include "SDDMM.h"
#include "../Texts.h"
#include "sparseditto/Agent/Problem.h"
#include "sparseditto/Codegen/Part.h"
#include "sparseditto/Codegen/Sums.h"
#include "sparseditto/Runtime/Portfolio.h"

using namespace sparseditto;

namespace {
/// All that a kernel depends on, beside the types.
struct DotsKernel {
  Settings s;
  /// 0 for any.
  int64_t width;
  bool hasHeads, reusesRows;
};
} // namespace

/// Sums for the entries whose rows of the operands these are. `repeats` says
/// which have the left row of the one before.
static Reals emitDots(KernelBuilder &k, const DotsKernel &own, Int lane,
                      llvm::ArrayRef<Buffer<Real>> left,
                      llvm::ArrayRef<Buffer<Real>> right,
                      llvm::ArrayRef<Bool> repeats) {
  const Settings &s = own.s;
  Int width = own.width ? k.integer(own.width) : k.scalar("width");
  int64_t step = int64_t(s.lanes) * s.vector,
          stretch = int64_t(s.lanes) * longestChain(k.elementType());
  auto addColumns = [&](const Sums &into, Int begin, Int end) {
    k.loop(begin, end, step, [&](Int column) {
      Reals a, b, sums = into.get();
      for (int e = 0; e < s.cut; ++e) {
        b.append((right[e] + column).loadMany(s.vector));
        a.append(
            (left[e] + column)
                .loadMany(s.vector, {.active = e && own.reusesRows ? !repeats[e]
                                                                   : Bool()}));
      }
      for (size_t i = 0; i < a.size(); ++i) {
        size_t e = i / s.vector;
        a[i] = convert(a[i], k.elementType());
        if (e && own.reusesRows)
          a[i] = select(repeats[e], a[i - s.vector], a[i]);
        sums[e] = fma(a[i], convert(b[i], k.elementType()), sums[e]);
      }
      into.set(sums);
    });
  };
  LongSums ofLane(k, s.cut);
  bool isShort = own.width && own.width <= stretch;
  if (isShort)
    addColumns(ofLane.stretch, lane * s.vector, width);
  else
    k.loop(lane * s.vector, width, stretch, [&](Int begin) {
      addColumns(ofLane.stretch, begin, min(begin + stretch, width));
      ofLane.fold();
    });
  const Sums &sums = isShort ? ofLane.stretch : ofLane.finish();
  sums.reduce(s.lanes, 1);
  return sums.get();
}

/// `y` is the left operand and `x` the right one.
static void emitEntries(KernelBuilder &k, const DotsKernel &own,
                        ElementType type) {
  const Settings &s = own.s;
  Int team = k.blockId() * (s.block / s.lanes), lane = k.lane() % s.lanes;
  team = team + k.threadId() / s.lanes;
  Int first = team * s.cut, entries = k.scalar("entries");
  Ints rows, cols;
  llvm::SmallVector<Bool> repeats;
  for (int e = 0; e < s.cut; ++e) {
    // Spare teams repeat the last entry, since all must reach the shuffles.
    Int entry = min(first + e, entries - 1);
    rows.push_back((k.ints("rowIdx") + entry).load(Part::descriptorLoad()));
    cols.push_back((k.ints("colIdx") + entry).load(Part::descriptorLoad()));
    repeats.push_back(rows[e] == rows[std::max(e - 1, 0)]);
  }

  Int heads = own.hasHeads ? k.scalar("heads") : k.integer(1);
  k.loop(k.integer(0), heads, 1, [&](Int head) {
    auto rowsOf = [&](const char *operand, llvm::ArrayRef<Int> indices) {
      Int stride = k.scalar(concat("ld", operand)) * sizeOf(type);
      Buffer<Real> start =
          k.reals(operand).asReals(type) + head * k.scalar("width");
      return llvm::map_to_vector(
          indices, [&](Int row) { return start.stride(row, stride); });
    };
    Reals totals =
        emitDots(k, own, lane, rowsOf("y", rows), rowsOf("x", cols), repeats);
    // Neighbouring lanes store neighbouring entries.
    int together = std::min(s.lanes, s.cut);
    for (int e = 0; e < s.cut; e += together) {
      Real total = totals[e];
      for (int other = 1; other < together; ++other)
        total = select(lane == other, totals[e + other], total);
      Int entry = first + lane + e;
      Bool stores = lane < together;
      k.when(stores & (entry < entries), [&] {
        (k.reals("output") + head)
            .stride(entry, heads * sizeOf(k.elementType()))
            .store(total);
      });
    }
  });
}

static Result<Program> generateDots(Plan &plan, const char *name,
                                    const Settings &s, int64_t width,
                                    bool reusesRows = false) {
  KernelBuilder k(name, s.block, plan.type);
  emitEntries(k, {s, width, plan.dense.options.contains("heads"), reusesRows},
              plan.operandType());
  SD_ASSIGN(
      LaunchStep launch,
      finishLaunch(k, plan,
                   ceilDivText("entries", int64_t(s.block / s.lanes) * s.cut)));
  Program program{.onCall = {launch}};
  if (width)
    program.callGuards = {concat("width == ", width)};
  if (s.vector > 1)
    for (const char *operand : {"x", "y"})
      addAlignmentGuards(program, operand, s.vector,
                         sizeOf(plan.operandType()));
  return program;
}

/// The widest access that the rows of the operands allow.
static int widestAccess(const Signature &signature) {
  return signature.width ? int(std::gcd(signature.width,
                                        16 / sizeOf(signature.operandType())))
                         : 1;
}

static Settings usualDots(const Signature &signature) {
  // With accesses of 16 bytes they read a whole line. More need more shuffles.
  constexpr uint64_t kMostLanes = 8;
  int access = widestAccess(signature);
  uint64_t lanes = signature.width
                       ? llvm::PowerOf2Ceil(signature.width / access)
                       : kMostLanes;
  return {.layout = "indices",
          .split = Split::Entries,
          .cut = 4,
          .lanes = int(std::min(lanes, kMostLanes)),
          .vector = access};
}

Result<Plan> sparseditto::generatePrecompiledSDDMM(const PlanKey &key) {
  const SpanDesign &design = dotDesigns(key.type)[key.design];
  Signature signature = Signature::of("sddmm", key.type, 0);
  Settings s = usualDots(signature);
  s.lanes = design.lanes;
  s.vector = design.vector;
  signature.dense.options["heads"] = "2";
  Plan plan = emptyPlan(signature);
  SD_ASSIGN(plan.tuned, generateDots(plan, "sampled", s, 0));
  plan.tuned.callGuards.push_back(concat("width % ", s.vector, " == 0"));
  if (design.widest < INT64_MAX)
    plan.tuned.callGuards.push_back(concat("width <= ", design.widest));
  return plan;
}

namespace {

class IndexFormat final : public Format {
public:
  IndexFormat()
      : Format("indices", Split::Entries, {"cut", "lanes", "vector"},
               "`layout = indices` is for SDDMM: the row and the column of "
               "each entry, in the caller's order. `lanes` threads take `cut` "
               "neighbouring entries, and each loads `vector` elements of an "
               "operand at once.") {}

  const Setting &reuse = declare(
      {"reuse", Group::Hardware, Domain::flag(), 0,
       "load the left row once for neighbouring entries that share it"});

private:
  Status verifyPart(const Settings &s) const override {
    return powerOfTwo("cut", s.cut, 1, 8);
  }

  std::vector<Strategy> strategies() const override {
    return {{"indices", [this](const Workload &w, Designs &designs) {
               Settings s = usualDots(w.signature);
               designs.push_back({s});
               reuse.set(s, true);
               for (int cut : {4, 8}) {
                 s.cut = cut;
                 designs.push_back({s});
               }
             }}};
  }
};

struct SDDMMContract final : Contract {
  SDDMMContract() {
    sections = {{"bind",
                 &Program::onBind,
                 {"rows", "cols", "entries", "rowIdx", "colIdx"},
                 true},
                {"call", &Program::onCall, {"x", "y", "output"}}};
    aligned = {"x", "y", "output"};
    text = operatorText("SDDMM/contract.md");
  }

  Constants constants(const Signature &signature) const override {
    int64_t heads = signature.dense.count("heads", 1),
            columns = heads * signature.width;
    return {{"width", signature.width},
            {"heads", heads},
            {"ldx", columns},
            {"ldy", columns}};
  }
};

class SDDMMOperator final : public Operator {
public:
  SDDMMOperator()
      : Operator({.name = "sddmm",
                  .operand = Operand::Dense,
                  .takesHalf = true,
                  .isOverall = false},
                 makeSDDMMHarness) {
    registerFormat(format);
  }

private:
  std::string describe(const Signature &signature) const override {
    return concat("SDDMM, the dot product of row i of Y and row j of X for "
                  "each entry (i, j), with ",
                  measuredWidth(signature), " row-major columns");
  }

  Result<OperatorOptions>
  readOptions(const Signature &signature) const override {
    OperatorOptions options = signature.dense.options;
    SD_TRY(takesOnly(options, {"heads"}));
    SD_TRY(readCount(options, "heads", 4096, 1));
    return options;
  }

  Effort effort(const Problem &problem) const override {
    Effort usual = Operator::effort(problem);
    usual.starts = 3;
    return usual;
  }

  bool takes(const Format &other) const override { return &other == &format; }

  Status checkDesign(const Design &design, const Signature &signature,
                     const DeviceInfo &) const override {
    return powerOfTwo("vector", design.front().vector, 1,
                      widestAccess(signature));
  }

  Design genericDesign(const Signature &signature) const override {
    return {usualDots(signature)};
  }

  Result<Program> generate(Plan &plan, const Design &design,
                           const DeviceInfo &) const override {
    return generateDots(plan, "sampled", design.front(), plan.width,
                        format.reuse.get(design.front()));
  }

  Result<Program> generateGeneric(Plan &plan,
                                  const DeviceInfo &) const override {
    return generateDots(plan, "generic_sampled",
                        usualDots({plan.op, plan.type, 0}), 0);
  }

  const Contract *contract() const override { return &written; }

  IndexFormat format;
  SDDMMContract written;
};

} // namespace

SD_DEFINE_OPERATOR(sddmm, SDDMMOperator())
