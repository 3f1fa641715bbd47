//===- Kernels.cpp - The forward and the backward pass --------------------===//
//
// The forward pass keeps two numbers for each row and head: a score near the
// largest, and one over the sum of the weights relative to it. From those the
// backward pass computes each weight again, once by rows and once by columns,
// so that it needs no atomics.
//
//===----------------------------------------------------------------------===//

#include "Walk.h"
#include "sparseditto/Codegen/Part.h"

#include <cfloat>

using namespace sparseditto;
using namespace sparseditto::attention;
using llvm::ArrayRef;

static constexpr int kGatherBlock = 128;

/// The factor that makes a row's weights add up to 1. It is 0 for a row that
/// has none.
static Real inverseOf(Real total) {
  KernelBuilder &k = *total.k;
  return select(total == k.real(0), total, k.real(1) / total);
}

namespace {

class Passes {
public:
  Passes(KernelBuilder &k, const AttentionKernels &kernels, AttentionPass pass)
      : k(k), kernels(kernels), walk(k, kernels, pass) {
    beginKernel(k, kernels.settings);
    walk.enter([&] {
      if (kernels.score.hasWeights())
        weights = walk.read("weights", Side::Keys, k.integer(0));
      if (pass == AttentionPass::Forward)
        emitForward();
      else if (pass == AttentionPass::Rows)
        emitRows();
      else
        emitColumns();
    });
  }

private:
  /// An entry's weight before dropout, and the gradient of its score.
  struct Gradient {
    Real weight, ofScore;
  };

  llvm::SmallVector<const HeadRow *> leaves(const HeadRow &query,
                                            const HeadRow &key) const {
    llvm::SmallVector<const HeadRow *> rows = {&query, &key};
    if (weights)
      rows.push_back(&*weights);
    return rows;
  }
  /// It has the same bits in all passes.
  Real scoreOf(const Visit &visit, const HeadRow &query,
               const HeadRow &key) const {
    Real sum = walk.sumOverColumns(kernels.score.term, leaves(query, key),
                                   !kernels.score.ignoresZeros());
    return select(visit.exists, fma(sum, k.realScalar("scale"), visit.bias),
                  k.real(-INFINITY));
  }
  Real dot(const HeadRow &left, const HeadRow &right) const {
    return walk.sumOverColumns(Score::parse(kDotScore)->term, {&left, &right},
                               /*needsMask=*/false);
  }
  /// `ofRow` has the row's two statistics, and its result times that result's
  /// gradient.
  Gradient gradientOf(const Visit &visit, Real score, const HeadRow &ofResult,
                      const HeadRow &value, ArrayRef<Real> ofRow) const {
    Real weight = exp(score - ofRow[0]) * ofRow[1];
    Real ofScore = weight * (visit.kept * dot(ofResult, value) - ofRow[2]);
    return {weight, select(visit.exists, ofScore, k.real(0))};
  }
  void addDerivative(const LongSums &sums, Formula::Kind leaf,
                     const Visit &visit, Real ofScore, const HeadRow &query,
                     const HeadRow &key) const {
    Formula derivative = kernels.score.derivative(leaf);
    sums.stretch.addProduct(
        ofScore, walk.evaluate(derivative, leaves(query, key)),
        derivative.contains(Formula::Div) ? visit.exists : Bool());
  }
  /// Adds the sums of the slots up, and stores them times `factor`.
  void finish(const LongSums &sums, Real factor, const char *array,
              const char *pieces, Side side) const {
    const Sums &total = sums.finish();
    walk.acrossSlots([&](int distance) { total.exchange(distance); });
    total.scale(factor);
    walk.write(array, pieces, side, total.get());
  }
  void emitForward();
  void emitRows();
  void emitColumns();

  KernelBuilder &k;
  const AttentionKernels &kernels;
  Walk walk;
  std::optional<HeadRow> weights;
};

} // namespace

void Passes::emitForward() {
  // Weights are relative to a score that may lie so far below the largest.
  // Each rescaling thus shrinks the terms before it, with their errors.
  constexpr double kLag = 4;
  HeadRow query = walk.read("queries", Side::Keys, walk.row);
  LongSums sums(k, walk.countOf(Side::Values)), total(k, 1);
  // Not -Inf, so that a score of -Inf has the weight 0.
  Var<Real> base(k.real(-FLT_MAX));
  auto rebase = [&](Real higher) {
    Real factor = exp(base.get() - higher);
    sums.scale(factor);
    total.scale(factor);
    base.set(higher);
  };
  walk.forEachRound({&sums, &total}, [&](ArrayRef<Visit> visits) {
    llvm::SmallVector<HeadRow> keys, values;
    for (const Visit &visit : visits) {
      keys.push_back(walk.read("keys", Side::Keys, visit.other, visit.exists));
      values.push_back(
          walk.read("values", Side::Values, visit.other, visit.exists));
    }
    Reals scores;
    Real highest = k.real(-INFINITY);
    for (auto [visit, key] : llvm::zip_equal(visits, keys))
      highest = max(highest, scores.emplace_back(scoreOf(visit, query, key)));
    k.when(k.real(kLag) <= highest - base.get(), [&] { rebase(highest); });
    for (auto [visit, score, value] : llvm::zip_equal(visits, scores, values)) {
      Real weight = exp(score - base.get());
      total.stretch.add(weight);
      sums.stretch.addProduct(weight * visit.kept, value.own);
    }
  });

  Var<Real> common(base.get());
  walk.acrossSlots([&](int distance) {
    Real own = common.get();
    common.set(max(own, k.shuffle(KernelBuilder::Shuffle::Xor, own, distance)));
  });
  rebase(common.get());
  const Sums &all = total.finish();
  walk.acrossSlots([&](int distance) { all.exchange(distance); });
  Real sum = all.get()[0], inverse = inverseOf(sum);
  finish(sums, select(walk.isPiece, k.real(1), inverse), "result", "sums",
         Side::Values);
  k.when(walk.leadsHead, [&] {
    walk.placeIn(k.reals("statistics"), max(walk.row, 0), 2)
        .unless(walk.isPiece, walk.placeIn(k.reals("moreSums"), walk.piece, 2))
        .store({base.get(), select(walk.isPiece, sum, inverse)});
  });
}

void Passes::emitRows() {
  HeadRow query = walk.read("queries", Side::Keys, walk.row),
          ofResult = walk.read("dResult", Side::Values, walk.row);
  Reals ofRow = walk.placeIn(k.reals("statistics"), walk.row, 2)
                    .loadMany(2, {Access::Constant});
  ofRow.append(
      {dot(ofResult, walk.read("result", Side::Values, walk.row)), k.real(0)});
  k.when(walk.leadsHead & walk.isFirst,
         [&] { walk.placeIn(k.reals("rowSums"), walk.row, 4).store(ofRow); });

  int count = walk.countOf(Side::Keys);
  LongSums ofQuery(k, count), ofWeights(k, weights ? count : 0);
  walk.forEachRound({&ofQuery, &ofWeights}, [&](ArrayRef<Visit> visits) {
    llvm::SmallVector<HeadRow> keys, values;
    for (const Visit &visit : visits) {
      keys.push_back(walk.read("keys", Side::Keys, visit.other, visit.exists));
      values.push_back(
          walk.read("values", Side::Values, visit.other, visit.exists));
    }
    for (size_t i = 0; i < visits.size(); ++i) {
      const Visit &visit = visits[i];
      Real ofScore = gradientOf(visit, scoreOf(visit, query, keys[i]), ofResult,
                                values[i], ofRow)
                         .ofScore;
      addDerivative(ofQuery, Score::kQuery, visit, ofScore, query, keys[i]);
      if (weights)
        addDerivative(ofWeights, Score::kWeight, visit, ofScore, query,
                      keys[i]);
      k.when(visit.exists & walk.leadsTeam & (k.scalar("wantsBias") != 0), [&] {
        walk.placeIn(k.reals("dBias"), visit.entry, 1).store(ofScore);
      });
    }
  });
  Real scale = k.realScalar("scale");
  finish(ofQuery, scale, "dQueries", "sums", Side::Keys);
  if (weights)
    finish(ofWeights, scale, "dWeights", "moreSums", Side::Keys);
}

void Passes::emitColumns() {
  HeadRow key = walk.read("keys", Side::Keys, walk.row),
          value = walk.read("values", Side::Values, walk.row);
  LongSums ofKey(k, walk.countOf(Side::Keys)),
      ofValue(k, walk.countOf(Side::Values));
  walk.forEachRound({&ofKey, &ofValue}, [&](ArrayRef<Visit> visits) {
    llvm::SmallVector<HeadRow> queries, ofResults;
    llvm::SmallVector<Reals> ofRows;
    for (const Visit &visit : visits) {
      queries.push_back(
          walk.read("queries", Side::Keys, visit.other, visit.exists));
      ofResults.push_back(
          walk.read("dResult", Side::Values, visit.other, visit.exists));
      ofRows.push_back(walk.placeIn(k.reals("rowSums"), visit.other, 4)
                           .loadMany(4, {Access::Constant, visit.exists}));
    }
    for (auto [visit, query, ofResult, ofRow] :
         llvm::zip_equal(visits, queries, ofResults, ofRows)) {
      Gradient own =
          gradientOf(visit, scoreOf(visit, query, key), ofResult, value, ofRow);
      addDerivative(ofKey, Score::kKey, visit, own.ofScore, query, key);
      ofValue.stretch.addProduct(own.weight * visit.kept, ofResult.own);
    }
  });
  finish(ofKey, k.realScalar("scale"), "dKeys", "sums", Side::Keys);
  finish(ofValue, k.real(1), "dValues", "moreSums", Side::Values);
}

/// A thread adds up the pieces of one element of a long row. In the forward
/// pass it brings them to one base first.
static void emitGather(KernelBuilder &k, ElementType type, bool isForward) {
  Int width = k.scalar("width"), heads = k.scalar("heads"),
      columns = heads * width,
      column = k.blockIdY() * kGatherBlock + k.threadId();
  Ints record = k.ints("longRows")
                    .stride(k.blockId(), 16)
                    .loadMany(4, Part::descriptorLoad());
  k.when(column < columns, [&] {
    auto statisticsIn = [&](const char *array, Int index) {
      return (k.reals(array) + column / width * 2).stride(index, heads * 8);
    };
    Var<Real> base(k.real(-FLT_MAX));
    if (isForward)
      k.loop(record[1], record[2], 1, [&](Int piece) {
        base.set(max(base.get(), statisticsIn("moreSums", piece).load()));
      });
    Sums sum(k, 1), total(k, 1);
    k.loop(record[1], record[2], 1, [&](Int piece) {
      Real factor = k.real(1);
      if (isForward) {
        Reals own = statisticsIn("moreSums", piece).loadMany(2);
        factor = exp(own[0] - base.get());
        total.addProduct(factor, own[1]);
      }
      sum.addProduct(
          factor, (k.reals("sums") + column).stride(piece, columns * 4).load());
    });
    if (isForward) {
      Real inverse = inverseOf(total.get()[0]);
      sum.scale(inverse);
      k.when(column % width == 0, [&] {
        statisticsIn("statistics", record[0]).store({base.get(), inverse});
      });
    }
    (k.reals("result").asReals(type) + column)
        .stride(record[0], columns * sizeOf(type))
        .store(convert(sum.get()[0], type));
  });
}

/// Steps that assign what Walk needs to know of a warp and the grid.
static std::vector<Step> shapeSteps(const AttentionKernels &kernels) {
  int64_t ofLane = int64_t(kernels.settings.vector) * kernels.repeats;
  // Each counts up to five bits.
  std::string laneBits = "0", headBits = "0", slotLanes = "1";
  for (int bit = 0; bit < 5; ++bit) {
    laneBits += concat(" + (widest > ", ofLane << bit, ")");
    if (kernels.heads > 1 << bit)
      headBits +=
          concat(" + (heads > ", 1 << bit, ") * (laneBits < ", 5 - bit, ")");
    slotLanes +=
        concat(" + ", 1 << bit, " * (slotBits - laneBits > ", bit, ")");
  }
  return {
      AssignStep{"widest", "width + (keyWidth > width) * (keyWidth - width)"},
      AssignStep{"laneBits", laneBits},
      AssignStep{"slotBits", "laneBits + " + headBits},
      AssignStep{"tiles", ceilDivText("widest", kWarpSize * ofLane)},
      AssignStep{"warpHeads", slotLanes}};
}

static std::vector<std::string> guardsOf(const AttentionKernels &kernels) {
  const AttentionShape &shape = kernels.shape;
  int vector = kernels.settings.vector;
  std::vector<std::string> guards = {
      concat("addresses % ", vector * sizeOf(shape.type), " == 0")};
  if (shape.width)
    guards.push_back(concat("heads == ", shape.heads));
  for (auto [name, known] : {std::pair("width", shape.width),
                             {"keyWidth", kernels.hasScalarKeys ? 1
                                          : shape.width         ? shape.keyWidth
                                                                : 0}}) {
    guards.push_back(known ? concat(name, " == ", known)
                           : concat(name, " % ", vector, " == 0"));
    if (!known && kernels.isWhole)
      guards.push_back(
          concat(name, " <= ", kWarpSize * vector * kernels.repeats));
  }
  return guards;
}

Result<Program> AttentionKernels::generate(Plan &plan,
                                           const std::string &prefix) const {
  using enum AttentionPass;
  Program program{.callGuards = guardsOf(*this), .onCall = shapeSteps(*this)};
  LaunchStep gathers[2];
  for (bool isForward : {true, false}) {
    KernelBuilder k(prefix + (isForward ? "merge_pieces" : "add_pieces"),
                    kGatherBlock, plan.type);
    emitGather(k, shape.type, isForward);
    SD_ASSIGN(gathers[isForward], finishLaunch(k, plan, ""));
  }
  for (auto [pass, name] : {std::pair(Forward, "attend"),
                            {Rows, "attend_rows"},
                            {Columns, "attend_columns"}}) {
    std::string ifDue = concat("(pass == ", int(pass), ") * ");
    KernelBuilder k(prefix + name, settings.block, plan.type);
    Passes body(k, *this, pass);
    SD_ASSIGN(
        LaunchStep launch,
        finishLaunch(k, plan,
                     concat(ifDue, "(",
                            ceilDivText("pieceCount + rows", settings.warps()),
                            ")")));
    launch.gridY = "(heads + warpHeads - 1) / warpHeads * tiles";
    program.onCall.emplace_back(launch);

    auto gather = [&](const char *array, const char *pieces,
                      const char *width) {
      LaunchStep own = gathers[pass == Forward];
      for (std::string &argument : own.arguments)
        argument = argument == "result"  ? array
                   : argument == "sums"  ? pieces
                   : argument == "width" ? width
                                         : argument;
      own.gridX = ifDue + "longRowCount";
      own.gridY = ceilDivText(concat("heads * ", width), kGatherBlock);
      program.onCall.emplace_back(own);
    };
    if (pass == Forward)
      gather("result", "sums", "width");
    else
      gather(pass == Rows ? "dQueries" : "dKeys", "sums", "keyWidth");
    if (pass == Rows && score.hasWeights())
      gather("dWeights", "moreSums", "keyWidth");
    if (pass == Columns)
      gather("dValues", "moreSums", "width");
  }
  return program;
}
