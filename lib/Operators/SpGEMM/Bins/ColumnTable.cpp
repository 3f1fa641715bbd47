//===- ColumnTable.cpp - A hash table of columns --------------------------===//
//
// Probes step by 1, 2, 3 and so on, which reaches every slot once.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

ColumnTable::ColumnTable(KernelBuilder &k, Buffer<Int> keys, int slots,
                         int stride)
    : k(k), keys(keys), slots(slots), stride(stride),
      patience(k.integer(slots)), count(k.integer(0)) {}

ColumnTable::ColumnTable(const Team &team)
    : ColumnTable(team.k, team.ints(Region::Masks), team.bin.settings.table,
                  1) {
  team.fill(keys, patience.get(), k.integer(kEmpty));
}

Int ColumnTable::firstSlot(Int column) const {
  // By the golden ratio, which spreads runs and strides of columns evenly.
  return (column * int32_t(0x9e3779b1)) >> (32 - llvm::Log2_32(slots));
}

ColumnTable::Probe ColumnTable::begin(Int column, Bool active) const {
  Int slot = firstSlot(column);
  return {slot, keyAt(slot).load({.active = active, .otherwise = column})};
}

Int ColumnTable::find(Int column, Probe probe) const {
  Var<Int> slot(probe.slot), key(probe.key), step(k.integer(0));
  k.loopWhile([&] { return key.get() != column; },
              [&] {
                step.set(step.get() + 1);
                slot.set(nextSlot(slot.get(), step.get()));
                key.set(keyAt(slot.get()).load());
              });
  return slot.get();
}

Int ColumnTable::insert(Int column, Probe probe) const {
  Var<Int> slot(probe.slot), key(probe.key), step(k.integer(0));
  k.loopWhile(
      [&] { return key.get() != column; },
      [&] {
        k.when(key.get() == kEmpty, [&] {
          Int old = keyAt(slot.get()).compareAndSwap(k.integer(kEmpty), column);
          count.set(select(old == kEmpty, count.get() + 1, count.get()));
          key.set(select(old == kEmpty, column, old));
        });
        k.when(key.get() != column, [&] {
          step.set(step.get() + 1);
          slot.set(nextSlot(slot.get(), step.get()));
          Bool goesOn = step.get() < patience.get();
          patience.set(select(goesOn, patience.get(), k.integer(0)));
          key.set(
              keyAt(slot.get()).load({.active = goesOn, .otherwise = column}));
        });
      });
  return slot.get();
}
