//===- Operator.cpp - The design space of attention -----------------------===//

#include "../Texts.h"
#include "Attention.h"
#include "sparseditto/Agent/Problem.h"
#include "sparseditto/Runtime/Portfolio.h"

using namespace sparseditto;

static AttentionShape shapeOf(const Signature &signature) {
  return AttentionShape::of(emptyPlan(signature));
}

/// The elements of the widest access that every head's row allows.
static int widestVector(const AttentionShape &shape) {
  if (!shape.width)
    return 1;
  int64_t ofKeys = shape.keyWidth == 1 ? 0 : shape.keyWidth;
  return int(std::gcd(std::gcd(shape.width, ofKeys), 16 / sizeOf(shape.type)));
}

namespace {

class HeadsFormat final : public Format {
public:
  HeadsFormat()
      : Format("heads", Split::Rows, {"vector", "unroll", "occupancy"},
               "`layout = heads` is for attention, on the caller's CSR. A warp "
               "takes a row, or a piece of a long one, for up to `warp_heads` "
               "heads. Each thread loads `vector` columns `repeats` times, and "
               "has `unroll` entries in flight. The lanes that are left over "
               "take other entries.") {}

  Settings make(int vector, int repeatCount, int unroll, int heads = 32) const {
    Settings s{
        .layout = layout, .block = 128, .vector = vector, .unroll = unroll};
    repeats.set(s, repeatCount);
    warpHeads.set(s, heads);
    return s;
  }

  Settings usual(const AttentionShape &shape) const {
    int vector = widestVector(shape);
    int64_t accesses = std::max(shape.width, shape.keyWidth) / vector;
    int count = int(std::clamp<int64_t>(
        llvm::PowerOf2Ceil(llvm::divideCeil(accesses, kWarpSize)),
        accesses < 4 ? 1 : std::max(1, 4 / vector), std::max(1, 8 / vector)));
    return shape.width ? make(vector, count, vector * count > 4 ? 2 : 4)
                       : make(1, 4, 2);
  }

  AttentionKernels kernelsOf(const AttentionShape &shape,
                             const Settings &s) const {
    int64_t widest = std::max(shape.width, shape.keyWidth);
    return {shape,
            *Score::parse(shape.score),
            shape.score == kGatScore || (shape.width && shape.keyWidth == 1),
            s,
            repeats.get(s),
            warpHeads.get(s),
            shape.width && widest <= kWarpSize * s.vector * repeats.get(s)};
  }

private:
  Status verifyPart(const Settings &s) const override {
    SD_TRY(powerOfTwo("unroll", s.unroll, 1, 8));
    return require(s.vector * repeats.get(s) * s.unroll <= 64 && s.block <= 256,
                   "vector * repeats * unroll must be at most 64, and block at "
                   "most 256");
  }

  std::vector<Strategy> strategies() const override {
    return {{"heads", [this](const Workload &w, Designs &designs) {
               Settings first = usual(shapeOf(w.signature));
               int count = repeats.get(first);
               designs.push_back({first});
               // Fewer heads at a time keep more of their keys in the cache.
               for (int heads : {32, 1})
                 designs.push_back({make(first.vector, 2 * count, 2, heads)});
             }}};
  }

  bool suits(const Workload &w, const Design &design) const override {
    AttentionShape shape = shapeOf(w.signature);
    const Settings &s = design.front();
    return !shape.width ||
           (s.vector * repeats.get(s) <
                2 * std::max(shape.width, shape.keyWidth) &&
            (warpHeads.get(s) == 32 || warpHeads.get(s) < shape.heads));
  }

  void move(Moves &moves) const override {
    Format::move(moves);
    moves.doubleAndHalve(&Settings::unroll);
    for (int heads = 1; heads <= 32; heads *= 2)
      moves.vary([&](Settings &s) { warpHeads.set(s, heads); });
  }

  const Setting &repeats =
      declare({"repeats", Group::Hardware, Domain::powersOfTwo(1, 8), 1,
               "accesses of a thread to one head's row"});
  const Setting &warpHeads =
      declare({"warp_heads", Group::Schedule, Domain::powersOfTwo(1, 32), 32,
               "most heads that a warp works on at once"});
};

struct AttentionContract final : Contract {
  AttentionContract() {
    sections = {{"call", &Program::onCall}};
    for (const auto &input : inputs)
      sections[0].names.emplace_back(input.first);
    aligned = {"addresses"};
    text = operatorText("Attention/contract.md");
  }

  Constants constants(const Signature &signature) const override {
    AttentionShape shape = shapeOf(signature);
    return {{"width", shape.width},
            {"heads", shape.heads},
            {"keyWidth", shape.keyWidth}};
  }

  const Instance::Inputs inputs = Attention::inputNames();
};

class AttentionOperator final : public Operator {
public:
  AttentionOperator()
      : Operator({.name = "attention",
                  .operand = Operand::Dense,
                  .takesHalf = true,
                  .narrowsResult = true,
                  .takesDouble = false,
                  .isOverall = false},
                 makeAttentionHarness) {
    registerFormat(format);
  }

  HeadsFormat format;

private:
  Result<OperatorOptions>
  readOptions(const Signature &signature) const override {
    Signature own = signature;
    OperatorOptions &options = own.dense.options;
    SD_TRY(takesOnly(options, {"heads", "key-width", "score"}));
    for (const char *name : {"heads", "key-width"})
      SD_TRY(readCount(options, name, kWidestAttention, 0));
    AttentionShape shape = shapeOf(own);
    SD_ASSIGN(Score score, Score::parse(shape.score));
    shape.score = score.print(shape.keyWidth == 1 || shape.score == kGatScore);
    if (shape.width)
      SD_TRY(shape.check());
    return shape.emptyPlan().dense.options;
  }

  std::string describe(const Signature &signature) const override {
    AttentionShape shape = shapeOf(signature);
    return concat("attention with the score ", shape.score, " and ",
                  shape.heads, " heads of ", measuredWidth(signature),
                  " columns, forward and backward");
  }

  const Contract *contract() const override {
    static const AttentionContract contract;
    return &contract;
  }

  bool takes(const Format &other) const override { return &other == &format; }

  Status checkDesign(const Design &design, const Signature &signature,
                     const DeviceInfo &) const override {
    return powerOfTwo("vector", design.front().vector, 1,
                      widestVector(shapeOf(signature)));
  }

  Design genericDesign(const Signature &signature) const override {
    return {format.usual(shapeOf(signature))};
  }

  Result<Program> generate(Plan &plan, const Design &design,
                           const DeviceInfo &) const override {
    return format.kernelsOf(AttentionShape::of(plan), design.front())
        .generate(plan, "");
  }

  Result<Program> generateGeneric(Plan &plan,
                                  const DeviceInfo &) const override {
    AttentionShape any = AttentionShape::of(plan);
    any.width = 0;
    return format.kernelsOf(any, format.usual(any)).generate(plan, "generic_");
  }

  double floorBytes(const Problem &problem, const Measured &) const override {
    const Features &f = problem.features;
    AttentionShape shape = shapeOf(problem.signature);
    double rowBytes = double(shape.heads * sizeOf(shape.type) *
                             (shape.keyWidth + shape.width));
    // Each pass reads the pattern and the operands, and the second writes as
    // much.
    return 8 * f.entries + 3 * (f.rows + f.cols) * rowBytes;
  }

  /// It only puts the usual design first.
  double formulaTime(const Problem &problem,
                     const Design &design) const override {
    return (kLaunchUs + floorBytes(problem, {}) / kDramBytesPerUs) *
           (1 +
            0.1 * countDifferences(design, genericDesign(problem.signature)));
  }

  Effort effort(const Problem &problem) const override {
    // Each design has five kernels to compile.
    return {4 + 3e-9 * floorBytes(problem, {}), 30, 3};
  }
};

} // namespace

SD_DEFINE_OPERATOR(attention, AttentionOperator())

Result<Plan> sparseditto::generatePrecompiledAttention(const PlanKey &key) {
  const HeadsFormat &format =
      static_cast<const AttentionOperator &>(operators::attention()).format;
  const AttentionDesign &design = attentionDesigns(key.type)[key.design];
  AttentionShape any{key.type, std::string(kBuiltInScores[key.variant])};
  any.width = 0;
  AttentionKernels kernels = format.kernelsOf(
      any, format.make(design.vector, design.repeats, design.unroll));
  kernels.isWhole = design.isWhole;
  Plan plan = emptyPlan(Signature::of("attention", key.type, 0));
  SD_ASSIGN(plan.tuned, kernels.generate(plan, ""));
  return plan;
}
