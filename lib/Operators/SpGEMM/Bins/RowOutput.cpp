//===- RowOutput.cpp - Where a row of the result goes ---------------------===//

#include "RowOutput.h"
#include "sparseditto/Codegen/Part.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// Places that stay negative when a row's length is added.
static constexpr int64_t kNoRoom = INT64_MIN, kUnplaced = INT64_MIN / 2;

Int spgemm::rowStart(KernelBuilder &k, Int row, Bool active) {
  return k.ints("cRowPtr").stride(row, 8).loadWide({.active = active});
}

/// One cursor would take all the rows' atomics in turn.
static Int stashPartOf(Int row) {
  static_assert(state::kStashParts == 1 << 5);
  return (row * int32_t(0x9e3779b1)) >> (32 - 5);
}

/// One thread asks for `count` places of the stash, and gets a cursor.
static Int advanceStash(KernelBuilder &k, Int row, Int count) {
  return (k.ints("state") + (stashPartOf(row) * state::kLine + state::kCursors))
      .fetchAdd(count);
}

/// The first of those places, or -1 if they are not to be had. The whole stash
/// then counts as lost.
static Int placeInStash(KernelBuilder &k, Int row, Int count, Int cursor) {
  Int size = k.scalar("stashPart");
  Bool fits = (cursor >= 0) & (cursor <= size - count);
  k.when(!fits,
         [&] { (k.ints("state") + state::kSpilled).store(k.integer(1)); });
  return select(fits, stashPartOf(row) * size + cursor, k.integer(-1));
}

NarrowPlaces::NarrowPlaces(const Team &warp, Int row, Bool taken, Int total)
    : warp(warp), row(row), taken(taken), total(total),
      cursor(warp.k.integer(0)) {
  KernelBuilder &k = warp.k;
  bool stashes = warp.bin.stage == Stage::Stash;
  start = rowStart(k, row, stashes ? taken & !isCounting(k, warp.bin) : taken);
  if (stashes)
    k.when(isCounting(k, warp.bin) & (warp.lane == 0),
           [&] { cursor.set(advanceStash(k, row, total)); });
}

Int NarrowPlaces::first(Int before) const {
  KernelBuilder &k = warp.k;
  if (warp.bin.stage != Stage::Stash)
    return start;
  Var<Int> first(start);
  k.when(isCounting(k, warp.bin), [&] {
    Var<Int> place(k.integer(0));
    k.when(warp.lane == 0,
           [&] { place.set(placeInStash(k, row, total, cursor.get())); });
    Int base = warp.broadcast(place.get());
    k.when(taken & (warp.lane % warp.bin.lanesOfRow() == 0),
           [&] { (k.ints("stashed") + row).store(base + before); });
    first.set(select(base < 0, k.integer(kNoRoom, 64), widen(base + before)));
  });
  return first.get();
}

static void addToTile(KernelBuilder &k, Int row, Int entries, Int rows) {
  Int tile = row >> (leadingZeros(k.scalar("tileRows")) ^ 31);
  tileSum(k, tile).addAtomically(widen(rows) << state::kEntryBits | entries);
}

/// Whether a row that starts at `first` has not been spilled.
static Bool isPlaced(const Bin &bin, Int first) {
  return bin.stage == Stage::Stash ? first >= 0 : Bool();
}

static Int countOf(KernelBuilder &k, Bool holds) {
  return select(holds, k.integer(1), k.integer(0));
}

void spgemm::recordNarrowRows(const Team &warp, Int row, Bool owns, Int length,
                              Int first) {
  KernelBuilder &k = warp.k;
  if (!warp.bin.counts())
    return;
  k.when(isCounting(k, warp.bin), [&] {
    k.when(owns, [&] { k.ints("cRowPtr").stride(row, 8).storeWide(length); });
    Bool placed = isPlaced(warp.bin, first);
    if (warp.bin.index || takesGroups(warp.bin.settings))
      return k.when(owns,
                    [&] { addToTile(k, row, length, countOf(k, placed)); });
    // In any other first bin, a warp's rows are in one tile.
    Int entries = k.reduce(Reduction::Add, select(owns, length, k.integer(0))),
        rows = popCount(k.ballot(owns & placed));
    k.when((warp.lane == 0) & ((entries | rows) != 0),
           [&] { addToTile(k, row, entries, rows); });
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
  Access access = resultAccess(bin.settings);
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

void RowOutput::takePlace(Int count, std::optional<Window> window) const {
  KernelBuilder &k = team.k;
  // The length of a row in pieces is not known yet, but its products bound it.
  Var<Int> room(count), place(k.integer(0));
  if (window)
    k.when(window->clips,
           [&] { room.set(min(countProducts(team, row), k.scalar("cols"))); });
  Bool takes = (team.rank == 0) & team.leads;
  k.when(takes, [&] {
    place.set(placeInStash(k, row.id, room.get(),
                           advanceStash(k, row.id, room.get())));
    (k.ints("stashed") + row.id).store(place.get());
  });
  // Of a dense window, only the block that leads gets here.
  Int first = takesGiants(team.bin.settings)
                  ? team.reduceInCluster(Reduction::Or, place.get())
                  : team.broadcast(place.get());
  start.set(select(first < 0, k.integer(kNoRoom, 64), widen(first)));
}

Entries RowOutput::append(Int count, std::optional<Window> window) const {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  Int before = length.get();
  length.set(before + count);
  if (bin.stage == Stage::Stash)
    k.when(isCounting(k, bin) & (start.get() == kUnplaced),
           [&] { takePlace(count, window); });
  Bool placed = isPlaced(bin, start.get());
  // Before the sums are made, so that the host need not wait for them.
  if (bin.counts())
    k.when(isCounting(k, bin) & (window ? window->isLast : Bool()) &
               team.leads & (team.rank == 0),
           [&] {
             k.ints("cRowPtr").stride(row.id, 8).storeWide(length.get());
             addToTile(k, row.id, length.get(), countOf(k, placed));
           });
  return {bin, start.get() + before, placed};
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
