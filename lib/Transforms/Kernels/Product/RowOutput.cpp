//===- RowOutput.cpp - Where a row of the result goes ---------------------===//

#include "RowOutput.h"
#include "../Part.h"

using namespace sparseditto;
using namespace sparseditto::product;

/// Places that stay negative when a row's length is added.
static constexpr int64_t kNoRoom = INT64_MIN, kUnplaced = INT64_MIN / 2;

Int product::rowStart(KernelBuilder &k, Int row, Bool active) {
  return k.ints("cRowPtr").stride(row, 8).loadWide({.active = active});
}

Int product::takeFromStash(KernelBuilder &k, Int row, Int count) {
  // One cursor would take all the rows' atomics in turn.
  static_assert(state::kStashParts == 1 << 5);
  Int part = (row * int32_t(0x9e3779b1)) >> (32 - 5);
  Int size = k.scalar("stashPart");
  Int old = (k.ints("state") + (part * state::kLine + state::kCursors))
                .fetchAdd(count);
  Bool fits = (old >= 0) & (old <= size - count);
  k.when(!fits,
         [&] { (k.ints("state") + state::kSpilled).store(k.integer(1)); });
  return select(fits, part * size + old, k.integer(-1));
}

Int product::placeNarrowRows(const Team &warp, Int row, Bool taken, Int before,
                             Int total) {
  KernelBuilder &k = warp.k;
  if (warp.bin.stage != Stage::Stash)
    return rowStart(k, row, taken);
  Var<Int> first(rowStart(k, row, taken & !isCounting(k, warp.bin)));
  k.when(isCounting(k, warp.bin), [&] {
    Var<Int> place(k.integer(0));
    k.when(warp.lane == 0, [&] { place.set(takeFromStash(k, row, total)); });
    Int base = warp.broadcast(place.get());
    k.when(taken & (warp.lane % warp.bin.tuple.team == 0),
           [&] { (k.ints("stashed") + row).store(base + before); });
    first.set(select(base < 0, k.integer(kNoRoom, 64), widen(base + before)));
  });
  return first.get();
}

static void addToTile(KernelBuilder &k, Int row, Int entries) {
  Int tile = row >> (leadingZeros(k.scalar("tileRows")) ^ 31);
  tileSum(k, tile).addAtomically(widen(entries));
}

void product::recordNarrowRows(const Team &warp, Int row, Bool owns,
                               Int length) {
  KernelBuilder &k = warp.k;
  if (!warp.bin.counts())
    return;
  k.when(isCounting(k, warp.bin), [&] {
    k.when(owns, [&] { k.ints("cRowPtr").stride(row, 8).storeWide(length); });
    // In the first bin, a warp's rows are in one tile.
    if (warp.bin.index == 0) {
      length = k.reduce(Reduction::Add, select(owns, length, k.integer(0)));
      owns = (warp.lane == 0) & (length > 0);
    }
    k.when(owns, [&] { addToTile(k, row, length); });
  });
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
  Access access = resultAccess(bin.tuple);
  first.k->when(active, [&] {
    if (writesColumns(bin))
      (columns + offset).store(column, access);
    if (bin.hasValues())
      (values + offset).store(convert(value, bin.type), access);
  });
}

RowOutput::RowOutput(const Team &team, const Row &row)
    : team(team), row(row), start(team.k.integer(kUnplaced, 64)),
      length(team.k.integer(0)) {
  KernelBuilder &k = team.k;
  if (team.bin.stage != Stage::Count)
    k.when(team.bin.counts() ? !isCounting(k, team.bin) : Bool(),
           [&] { start.set(rowStart(k, row.id)); });
}

Entries RowOutput::append(Int count, Bool isWhole) const {
  KernelBuilder &k = team.k;
  Int before = length.get();
  length.set(before + count);
  if (team.bin.stage != Stage::Stash)
    return {team.bin, start.get() + before};
  k.when(isCounting(k, team.bin) & (start.get() == kUnplaced), [&] {
    // The length of a row in pieces is not known yet, but its products bound
    // it.
    Var<Int> room(count), place(k.integer(0));
    if (isWhole.exists())
      k.when(!isWhole, [&] {
        room.set(min(countProducts(team, row), k.scalar("cols")));
      });
    k.when(team.rank == 0, [&] {
      place.set(takeFromStash(k, row.id, room.get()));
      (k.ints("stashed") + row.id).store(place.get());
    });
    Int first = team.broadcast(place.get());
    start.set(select(first < 0, k.integer(kNoRoom, 64), widen(first)));
  });
  return {team.bin, start.get() + before, start.get() >= 0};
}

void RowOutput::copy(const Entries &to, Int count, Region columns,
                     llvm::function_ref<Real(Int)> sumAt) const {
  team.k.when(to.isOpen, [&] {
    team.forEach(count, [&](Int i) {
      Int column = team.ints(columns)[i];
      to.store(i, column, team.bin.hasValues() ? sumAt(i) : Real());
    });
  });
  team.sync();
}

void RowOutput::finish() const {
  KernelBuilder &k = team.k;
  if (team.bin.counts())
    k.when(isCounting(k, team.bin) & team.leads & (team.rank == 0), [&] {
      k.ints("cRowPtr").stride(row.id, 8).storeWide(length.get());
      addToTile(k, row.id, length.get());
    });
}
