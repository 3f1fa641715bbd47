//===- Walk.cpp - A warp's way through a row ------------------------------===//

#include "Walk.h"
#include "sparseditto/Codegen/Part.h"

using namespace sparseditto;
using namespace sparseditto::attention;
using llvm::ArrayRef;

WarpShape WarpShape::of(const AttentionKernels &kernels) {
  const AttentionShape &shape = kernels.shape;
  int64_t lanes =
      llvm::divideCeil(std::max(shape.keyWidth, shape.width),
                       int64_t(kernels.settings.vector) * kernels.repeats);
  int laneBits = std::min(5, int(llvm::Log2_64_Ceil(lanes)));
  int headBits =
      int(llvm::Log2_64_Ceil(std::min<int64_t>(shape.heads, kernels.heads)));
  return {laneBits, std::min(5, laneBits + headBits)};
}

Walk::Walk(KernelBuilder &k, const AttentionKernels &kernels,
           AttentionPass pass)
    : k(k), kernels(kernels), pass(pass) {
  const AttentionShape &shape = kernels.shape;
  WarpShape fixed = shape.width ? WarpShape::of(kernels) : WarpShape();
  auto known = [&](const char *name, int64_t value) {
    return shape.width ? k.integer(value) : k.scalar(name);
  };
  heads = known("heads", shape.heads);
  width = known("width", shape.width);
  keyWidth =
      kernels.hasScalarKeys ? k.integer(1) : known("keyWidth", shape.keyWidth);
  laneBits = known("laneBits", fixed.laneBits);
  slotBits = known("slotBits", fixed.slotBits);

  Int one = k.integer(1), group = k.blockIdY();
  tile = k.integer(0);
  if (!kernels.isWhole) {
    Int tiles = k.scalar("tiles");
    tile = group % tiles *
           (one * (int64_t(kernels.settings.vector) * kernels.repeats)
            << laneBits);
    group = group / tiles;
  }
  slot = k.lane() >> slotBits;
  lane = k.lane() & ((one << laneBits) - 1);
  head = (group << (slotBits - laneBits)) +
         ((k.lane() & ((one << slotBits) - 1)) >> laneBits);
  // Spare teams repeat the last head, since all must reach the shuffles.
  hasHead = head < heads;
  head = min(head, heads - 1);
  leadsTeam = hasHead & (lane == 0) & (tile == 0);
  leadsHead = leadsTeam & (slot == 0);
}

void Walk::enter(llvm::function_ref<void()> body) {
  // Pieces take longest, so they come first.
  piece = k.blockId() * kernels.settings.warps() + k.warpId();
  Int pieceCount = k.scalar("pieceCount");
  isPiece = piece < pieceCount;
  row = piece - pieceCount;
  Bool isRow = !isPiece & (row < k.scalar("rows"));
  Ints record = k.ints("pieces").stride(piece, 16).loadMany(
      4, Part::descriptorLoad(isPiece));
  Buffer<Int> offsets = k.ints("rowPtr") + max(row, 0);
  row = select(isPiece, record[0], row);
  begin = offsets.load(Part::descriptorLoad(isRow, record[1]));
  end = (offsets + 1).load(Part::descriptorLoad(isRow, record[2]));
  isFirst = record[3] == 0;
  k.when(isPiece | (isRow & (end - begin <= k.scalar("cut"))), body);
}

void Walk::drawDropout(llvm::MutableArrayRef<Visit> visits) const {
  Int threshold = k.scalar("threshold");
  Var<Int> dropped(k.integer(0));
  k.when(threshold != 0, [&] {
    Ints seed = k.ints("seed").loadMany(2, Part::descriptorLoad());
    for (auto [bit, visit] : llvm::enumerate(visits)) {
      Bool goes = dropoutHash(seed[0], seed[1], visit.entry, head) < threshold;
      dropped.set(dropped.get() |
                  select(goes, k.integer(1 << bit), k.integer(0)));
    }
  });
  for (auto [bit, visit] : llvm::enumerate(visits))
    visit.kept = select((dropped.get() & (1 << bit)) == 0,
                        k.realScalar("keptScale"), k.real(0));
}

void Walk::forEachRound(ArrayRef<const LongSums *> sums,
                        llvm::function_ref<void(ArrayRef<Visit>)> body) {
  constexpr int kTermsPerFold = 32;
  int unroll = kernels.settings.unroll;
  Int slots = k.integer(kWarpSize) >> slotBits, step = slots * unroll,
      biasHeads = k.scalar("biasHeads");
  auto placeOf = [&](Int start, int turn) {
    return start + slots * turn + slot;
  };
  // Each round loads the next one's indices, so that it waits only once.
  auto indexAt = [&](Int place) {
    return (k.ints("colIdx") + place).load(Part::descriptorLoad(place < end));
  };
  llvm::SmallVector<Var<Int>> next;
  for (int turn = 0; turn < unroll; ++turn)
    next.emplace_back(indexAt(placeOf(begin, turn)));

  auto round = [&](Int start) {
    llvm::SmallVector<Visit> visits;
    for (int turn = 0; turn < unroll; ++turn) {
      Int place = placeOf(start, turn);
      Visit visit{place < end, next[turn].get(), place};
      next[turn].set(indexAt(place + step));
      if (pass == AttentionPass::Columns)
        visit.entry =
            (k.ints("sources") + place)
                .load(Part::descriptorLoad(
                    visit.exists & ((biasHeads | k.scalar("threshold")) != 0)));
      visit.bias =
          (k.reals("scoreBias").stride(visit.entry, biasHeads * 4) +
           min(head, max(biasHeads - 1, 0)))
              .load({Access::Constant, visit.exists & (biasHeads != 0)});
      visits.push_back(visit);
    }
    drawDropout(visits);
    body(visits);
  };
  Int stretch = step * std::max(1, kTermsPerFold / unroll);
  k.loop(begin, end, stretch, [&](Int first) {
    k.loop(first, min(first + stretch, end), step, round);
    for (const LongSums *own : sums)
      own->fold();
  });
}

Buffer<Real> Walk::placeIn(Buffer<Real> array, Int index, IntLike count) const {
  return (array + head * count)
      .stride(index, heads * count * array.elementBytes());
}

int Walk::countOf(Side side) const {
  return isScalar(side) ? 1 : kernels.settings.vector * kernels.repeats;
}

Ints Walk::columnsFrom(Int first) const {
  Ints columns;
  for (int repeat = 0; repeat < kernels.repeats; ++repeat)
    columns.push_back(first + ((k.integer(repeat) << laneBits) + lane) *
                                  kernels.settings.vector);
  return columns;
}

Reals Walk::load(const HeadRow &row, Int first) const {
  Reals numbers;
  if (isScalar(row.side))
    numbers = {row.start.load({Access::Constant, row.exists})};
  else
    for (Int column : columnsFrom(first))
      numbers.append(
          (row.start + column)
              .loadMany(kernels.settings.vector,
                        {Access::Constant,
                         row.exists & (column < widthOf(row.side))}));
  for (Real &number : numbers)
    number = convert(number, ElementType::F32);
  return numbers;
}

HeadRow Walk::read(const char *array, Side side, Int index, Bool exists) const {
  HeadRow row{
      placeIn(k.reals(array).asReals(kernels.shape.type), index, widthOf(side)),
      side, exists};
  row.own = load(row, tile);
  return row;
}

Real Walk::evaluateAt(const Formula &formula, ArrayRef<Reals> rows,
                      size_t column) const {
  Real leaves[4];
  for (auto [leaf, numbers] : llvm::zip(leaves, rows))
    leaf = numbers[column];
  if (formula.contains(Score::kSlope))
    leaves[3] = k.realScalar("slope");
  return k.evaluate(formula, leaves);
}

Reals Walk::evaluate(const Formula &formula,
                     ArrayRef<const HeadRow *> rows) const {
  auto numbers =
      llvm::map_to_vector(rows, [](const HeadRow *row) { return row->own; });
  Reals results;
  for (size_t column = 0; column < numbers[0].size(); ++column)
    results.push_back(evaluateAt(formula, numbers, column));
  return results;
}

Real Walk::sumOverColumns(const Formula &term, ArrayRef<const HeadRow *> rows,
                          bool needsMask) const {
  Side side = rows[0]->side;
  if (isScalar(side))
    return evaluate(term, rows)[0];
  LongSums sum(k, 1);
  auto addTile = [&](Int first) {
    auto numbers = llvm::map_to_vector(rows, [&](const HeadRow *row) {
      return kernels.isWhole ? row->own : load(*row, first);
    });
    Ints columns = columnsFrom(first);
    for (size_t i = 0; i < numbers[0].size(); ++i) {
      bool isProduct = term.kind == Formula::Mul;
      sum.stretch.addProduct(
          isProduct ? evaluateAt(term.operands[1], numbers, i) : k.real(1),
          evaluateAt(isProduct ? term.operands[0] : term, numbers, i),
          needsMask ? columns[i / kernels.settings.vector] < widthOf(side)
                    : Bool());
    }
  };
  if (kernels.isWhole)
    addTile(tile);
  else
    k.loop(k.integer(0), widthOf(side), k.integer(countOf(side)) << laneBits,
           [&](Int first) {
             addTile(first);
             sum.fold();
           });
  const Sums &total = kernels.isWhole ? sum.stretch : sum.finish();
  for (int bit = 0; bit < 5; ++bit)
    k.when(laneBits > bit, [&] { total.exchange(1 << bit); });
  return total.get()[0];
}

void Walk::acrossSlots(llvm::function_ref<void(int)> step) const {
  for (int bit = 0; bit < 5; ++bit)
    k.when(slotBits <= bit, [&] { step(1 << bit); });
}

void Walk::write(const char *array, const char *pieces, Side side,
                 ArrayRef<Real> numbers) const {
  auto store = [&](Buffer<Real> place, ElementType type) {
    auto own = llvm::map_to_vector(
        numbers, [&](Real number) { return convert(number, type); });
    if (isScalar(side))
      return k.when(leadsHead, [&] { place.store(own); });
    int vector = kernels.settings.vector;
    for (auto [repeat, column] : llvm::enumerate(columnsFrom(tile)))
      k.when(hasHead & (slot == 0) & (column < widthOf(side)),
             [&, &repeat = repeat, &column = column] {
               (place + column)
                   .store(ArrayRef(own).slice(repeat * vector, vector));
             });
  };
  ElementType type = kernels.shape.type;
  k.when(
      isPiece,
      [&] {
        store(placeIn(k.reals(pieces), piece, widthOf(side)), ElementType::F32);
      },
      [&] {
        store(placeIn(k.reals(array).asReals(type), row, widthOf(side)), type);
      });
}
