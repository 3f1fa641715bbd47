//===- RowOutput.cpp - Where a row of the result goes ---------------------===//

#include "RowOutput.h"

using namespace sparseditto;
using namespace sparseditto::product;

Int product::rowStart(KernelBuilder &k, Int row, Bool active) {
  return k.ints("cRowPtr").stride(row, 8).loadWide({.active = active});
}

Int product::takeFromStash(KernelBuilder &k, Int row, Int count, Bool wanted) {
  // One cursor would take all the rows' atomics in turn.
  static_assert(state::kStashParts == 1 << 5);
  Int part = (row * int32_t(0x9e3779b1)) >> (32 - 5);
  Int size = k.scalar("stashPart");
  Int old = (k.ints("state") + (part * state::kLine + state::kCursors))
                .fetchAdd(count);
  Bool fits = wanted & (old >= 0) & (old <= size - count);
  k.when(!fits,
         [&] { (k.ints("state") + state::kSpilled).store(k.integer(1)); });
  return select(fits, part * size + old, k.integer(-1));
}

static bool writesColumns(const Bin &bin) {
  return bin.stage != Stage::Values && bin.stage != Stage::Count;
}

Entries::Entries(const Bin &bin, Int first, Bool isOpen)
    : bin(bin), first(first), isOpen(isOpen) {
  if (writesColumns(bin))
    columns = first.k->ints("cColIdx") + first;
  if (bin.hasValues())
    values = first.k->reals("cValues") + first;
}

void Entries::store(Int offset, Int column, Real value, Bool active) const {
  Access access = bin.tuple.streamResult ? Access::Streaming : Access::Plain;
  first.k->when(active, [&] {
    if (writesColumns(bin))
      (columns + offset).store(column, access);
    if (bin.hasValues())
      (values + offset).store(convert(value, bin.type), access);
  });
}

RowOutput::RowOutput(const Team &team, Int row)
    : team(team), row(row), length(team.k.integer(0)) {
  KernelBuilder &k = team.k;
  if (team.bin.stage == Stage::Count)
    start = k.integer(0, 64);
  else
    start =
        rowStart(k, row, team.bin.counts() ? !isCounting(k, team.bin) : Bool());
}

Entries RowOutput::append(Int count, Bool isWhole) const {
  KernelBuilder &k = team.k;
  Var<Int> first(start + length.get());
  length.set(length.get() + count);
  if (team.bin.stage != Stage::Stash)
    return {team.bin, first.get()};
  Var<Int> place(k.integer(0));
  k.when(isCounting(k, team.bin), [&] {
    k.when(team.rank == 0, [&] {
      place.set(takeFromStash(k, row, count, isWhole));
      (k.ints("stashed") + row).store(place.get());
    });
    place.set(team.broadcast(place.get()));
    first.set(widen(place.get()));
  });
  return {team.bin, first.get(), place.get() >= 0};
}

void RowOutput::copy(const Entries &to, Int count, Region columns,
                     Region sums) const {
  team.k.when(to.isOpen, [&] {
    team.forEach(count, [&](Int i) {
      Int column = team.ints(columns)[i];
      to.store(i, column, team.bin.hasValues() ? team.sums(sums)[i] : Real());
    });
  });
  team.sync();
}

void RowOutput::finish() const {
  KernelBuilder &k = team.k;
  if (team.bin.counts())
    k.when(isCounting(k, team.bin) & (team.rank == 0),
           [&] { k.ints("cRowPtr").stride(row, 8).storeWide(length.get()); });
}
