//===- LongRows.cpp - Finishing rows that several warps share -------------===//

#include "LongRows.h"

#include "sparseditto/Runtime/SliceFormat.h"

using namespace sparseditto;
using llvm::ArrayRef;

/// The bytes of one warp's or one block's sums.
static int64_t itemBytes(const Part &part) {
  return int64_t(part.settings.blockRows) * part.settings.tile() *
         part.elementBytes();
}

int64_t LongRows::sharedBytes(const Part &part) {
  return itemBytes(part) * part.settings.warps() * part.settings.cluster;
}

void LongRows::addWorkspace(const Part &part, Program &program) {
  std::string items =
      concat(part.name("partialCount"), " * ",
             llvm::divideCeil(part.widthLimit(), part.settings.tile()));
  program.onBind.emplace_back(
      SizeStep{part.name("partials"), concat(items, " * ", itemBytes(part))});
  program.onBind.emplace_back(SizeStep{part.name("arrivals"), items + " * 4"});
  program.onBind.emplace_back(ClearStep{part.name("arrivals")});
  if (!part.signature.width)
    program.callGuards.push_back(concat("width <= ", part.widthLimit()));
}

LongRows::LongRows(KernelBuilder &k, const Part &part, const DenseTile &tile,
                   Int block)
    : k(k), part(part), tile(tile) {
  const Settings &s = part.settings;
  Int cluster = block / s.cluster;
  warp = block % s.cluster * s.warps();
  warp = warp + k.warpId();
  isLongBlock = cluster < k.scalar(part.name("joinCount"));
  Ints join = k.ints(part.name("joins"))
                  .stride(cluster, sizeof(SellJoin))
                  .loadMany(4, Part::descriptorLoad(isLongBlock));
  own = join[0];
  first = join[1];
  blocks = join[2];
  // A block must have started before another may store to its shared memory.
  if (s.cluster > 1)
    k.when(isLongBlock, [&] { k.clusterBarrier(); });
}

Buffer<Real> LongRows::place(Buffer<Real> area, Int item, int row) const {
  const Settings &s = part.settings;
  return area.stride(item, itemBytes(part)) +
         (tile.laneInSlot * s.vector + row * s.tile());
}

void LongRows::put(Buffer<Real> area, Int item, ArrayRef<Real> sums,
                   Int rank) const {
  const Settings &s = part.settings;
  k.when(tile.slot == 0, [&] {
    for (int row = 0; row < s.blockRows; ++row) {
      ArrayRef<Real> ofRow = sums.slice(size_t(row) * s.vector, s.vector);
      if (rank.exists())
        place(area, item, row).storeRemote(rank, ofRow);
      else
        place(area, item, row).store(ofRow);
    }
  });
}

Reals LongRows::total(Buffer<Real> area, Int firstItem, Int count, int most,
                      Access access) const {
  // What the tolerance has room for, after a slot's chain and all shuffles.
  constexpr int kPlainItems = 16;
  const Settings &s = part.settings;
  bool folds = most / s.slots() > kPlainItems;
  LongSums ofSlot(k, s.blockRows * s.vector);
  k.loop(tile.slot, count, s.slots(), [&](Int i) {
    Reals values;
    for (int row = 0; row < s.blockRows; ++row)
      values.append(
          place(area, firstItem + i, row).loadMany(s.vector, {access}));
    ofSlot.stretch.add(values);
    if (folds)
      ofSlot.fold();
  });
  const Sums &sums = folds ? ofSlot.finish() : ofSlot.stretch;
  sums.reduce(s.slots(), s.lanes);
  return sums.get();
}

void LongRows::finish(ArrayRef<Real> sums, Int warps,
                      llvm::function_ref<void(ArrayRef<Real>)> store) const {
  auto storeOnce = [&](ArrayRef<Real> result) {
    k.when(tile.slot == 0, [&] { store(result); });
  };
  if (part.settings.cluster > 1) {
    Int leader = warp & (k.integer(0) - warps);
    put(k.sharedReals(), warp, sums, leader / part.settings.warps());
    k.clusterBarrier();
  } else {
    put(k.sharedReals(), warp, sums);
    k.barrier();
  }
  k.when((warp & (warps - 1)) == 0, [&] {
    Reals ofBlock =
        total(k.sharedReals(), warp, warps,
              part.settings.warps() * part.settings.cluster, Access::Plain);
    k.when(
        blocks == 1, [&] { storeOnce(ofBlock); },
        [&] {
          Buffer<Real> partials = k.reals(part.name("partials"));
          Int ofTile = k.blockIdY();
          ofTile = ofTile * k.scalar(part.name("partialCount"));
          put(partials, ofTile + own, ofBlock);
          k.warpBarrier();
          Var<Int> ticket(k.integer(0));
          Int last = blocks - 1;
          k.when(k.lane() == 0, [&] {
            ticket.set((k.ints(part.name("arrivals")) + (ofTile + first))
                           .ticket(last));
          });
          k.warpBarrier();
          k.when(k.shuffle(KernelBuilder::Shuffle::From, ticket.get(), 0) ==
                     last,
                 [&] {
                   storeOnce(total(partials, ofTile + first, blocks, INT32_MAX,
                                   Access::Coherent));
                 });
        });
  });
}
