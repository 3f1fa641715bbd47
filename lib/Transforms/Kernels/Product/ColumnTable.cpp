//===- ColumnTable.cpp - A hash table of columns --------------------------===//
//
// Probes step by 1, 2, 3 and so on, which reaches every slot once.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"

using namespace sparseditto;
using namespace sparseditto::product;

static constexpr int kEmpty = -1;

ColumnTable::ColumnTable(const Team &team)
    : team(team), keys(team.ints(Region::Masks)),
      patience(team.k.integer(team.bin.tuple.table)), count(team.k.integer(0)) {
  team.fill(keys, patience.get(), team.k.integer(kEmpty));
}

ColumnTable::Probe ColumnTable::begin(Int column, Bool active) const {
  // By the golden ratio, which spreads runs and strides of columns evenly.
  Int slot = (column * int32_t(0x9e3779b1)) >>
             (32 - llvm::Log2_32(team.bin.tuple.table));
  return {slot, (keys + slot).load({.active = active, .otherwise = column})};
}

Int ColumnTable::find(Int column, Probe probe) const {
  KernelBuilder &k = team.k;
  Var<Int> slot(probe.slot), key(probe.key), step(k.integer(0));
  k.loopWhile([&] { return key.get() != column; },
              [&] {
                step.set(step.get() + 1);
                slot.set((slot.get() + step.get()) &
                         (team.bin.tuple.table - 1));
                key.set(keys[slot.get()]);
              });
  return slot.get();
}

Int ColumnTable::insert(Int column, Probe probe) const {
  KernelBuilder &k = team.k;
  Var<Int> slot(probe.slot), key(probe.key), step(k.integer(0));
  k.loopWhile(
      [&] { return key.get() != column; },
      [&] {
        k.when(key.get() == kEmpty, [&] {
          Int old =
              (keys + slot.get()).compareAndSwap(k.integer(kEmpty), column);
          count.set(select(old == kEmpty, count.get() + 1, count.get()));
          key.set(select(old == kEmpty, column, old));
        });
        k.when(key.get() != column, [&] {
          step.set(step.get() + 1);
          slot.set((slot.get() + step.get()) & (team.bin.tuple.table - 1));
          Bool goesOn = step.get() < patience.get();
          patience.set(select(goesOn, patience.get(), k.integer(0)));
          key.set((keys + slot.get())
                      .load({.active = goesOn, .otherwise = column}));
        });
      });
  return slot.get();
}
