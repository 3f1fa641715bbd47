//===- Offsets.cpp - From lengths to row pointers -------------------------===//

#include "Kernels.h"
#include "Team.h"

using namespace sparseditto;
using namespace sparseditto::product;

std::vector<std::string> product::reportedScalars(int bins) {
  std::vector<std::string> names = {"spilled", "unbinned"};
  for (int bin = 1; bin < bins; ++bin)
    names.push_back(Bin::name(bin, "rows"));
  names.emplace_back("entries");
  return names;
}

/// One warp posts the counters to the host, and clears them for the next call.
/// The host may read as soon as `postEntries` has run too.
static void postCounters(KernelBuilder &k, int bins) {
  static_assert(state::kSpilled == 0 && state::kUnbinned == state::kLine &&
                state::listed(1) == 2 * state::kLine &&
                state::kStashParts == kWarpSize);
  Buffer<Int> own = k.ints("state") + k.lane() * state::kLine;
  k.when(k.lane() <= bins, [&] {
    (k.ints("mailbox") + k.lane() * 2)
        .storeWide(own.load({Access::Coherent}), Access::Volatile);
    own.store(k.integer(0));
  });
  (own + state::kCursors).store(k.integer(0));
}

static void postEntries(KernelBuilder &k, int bins, Int entries) {
  (k.ints("mailbox") + 2 * (int64_t(bins) + 1))
      .storeWide(entries, Access::Volatile);
}

Result<LaunchStep> product::buildReport(Plan &plan, const std::string &name,
                                        int bins) {
  KernelBuilder k(name, kWarpSize, plan.type);
  postCounters(k, bins);
  k.when(k.lane() == 0, [&] { postEntries(k, bins, k.integer(0)); });
  return k.finish(plan);
}

namespace {

/// Blocks take tiles of rows in the order in which they start. Each publishes
/// its sum and adds up those of all earlier tiles, whose blocks are running.
class OffsetKernel {
public:
  static constexpr int kBlock = 512, kWarps = kBlock / kWarpSize,
                       kInFlight = kOffsetRows / kBlock;
  static_assert(state::kMostTiles <= kBlock);

  OffsetKernel(KernelBuilder &k, int bins, bool hasStash)
      : k(k), bins(bins), hasStash(hasStash), warp(k.warpId()), lane(k.lane()) {
  }
  void emit();

private:
  Buffer<Int> rowPtr(Int row) const { return k.ints("cRowPtr").stride(row, 8); }
  Buffer<Int> tileSum(Int tile) const {
    return k.ints("state") + (tile * 2 + state::kTileSums);
  }
  /// Calls `body` with 32 of the warp's rows at a time, and their lengths.
  void forRows(llvm::function_ref<void(Int, Int)> body) const;
  /// The sum over the threads of earlier warps, and over all.
  Team::Sums sumOverBlock(Int value) const;
  Int sumEarlierTiles(Int tile, Int ownSum) const;
  void markCopyTiles(Int row, Int start, Int length) const;

  KernelBuilder &k;
  int bins;
  bool hasStash;
  Int warp, lane, begin, end;
};

} // namespace

static Int sumOverWarp(KernelBuilder &k, Int value) {
  // In three pieces of which no sum overflows.
  Int total = k.integer(0, 64);
  for (int shift : {0, 21, 42})
    total = total + (widen(k.reduce(Reduction::Add,
                                    narrow(value >> shift) & ((1 << 21) - 1)))
                     << shift);
  return total;
}

void OffsetKernel::forRows(llvm::function_ref<void(Int, Int)> body) const {
  k.loop(begin, end, kInFlight * kWarpSize, [&](Int first) {
    Ints lengths;
    for (int i = 0; i < kInFlight; ++i) {
      Int row = first + lane + i * kWarpSize;
      lengths.push_back(rowPtr(row).load({.active = row < end}));
    }
    for (int i = 0; i < kInFlight; ++i)
      body(first + lane + i * kWarpSize, lengths[i]);
  });
}

Team::Sums OffsetKernel::sumOverBlock(Int value) const {
  Buffer<Int> scratch = k.sharedInts();
  value = sumOverWarp(k, value);
  k.barrier();
  k.when(lane == 0, [&] { (scratch + warp * 2).storeWide(value); });
  k.barrier();
  value = (scratch + lane * 2).loadWide({.active = lane < kWarps});
  return {sumOverWarp(k, select(lane < warp, value, k.integer(0, 64))),
          sumOverWarp(k, value)};
}

Int OffsetKernel::sumEarlierTiles(Int tile, Int ownSum) const {
  // One more than the sum, so that 0 means that it is not there yet.
  Int thread = k.threadId();
  k.when(thread == 0,
         [&] { tileSum(tile).storeWide(ownSum + 1, Access::Volatile); });
  Var<Int> seen(select(thread < tile, k.integer(0, 64), k.integer(1, 64)));
  k.loopWhile([&] { return seen.get() == 0; },
              [&] { seen.set(tileSum(thread).loadWide({Access::Volatile})); });
  return sumOverBlock(seen.get() - 1).total;
}

void OffsetKernel::markCopyTiles(Int row, Int start, Int length) const {
  Int room = widen(k.scalar("stashPart") * state::kStashParts);
  Int stop = narrow(min(start + length, room));
  k.loop(roundUp(narrow(min(start, room)), kCopyTile), stop, kCopyTile,
         [&](Int entry) {
           (k.ints("tileStarts") + entry / kCopyTile).store(row);
         });
}

void OffsetKernel::emit() {
  Int last = k.blockCount() - 1;
  Var<Int> tile(k.integer(0));
  k.when(last > 0, [&] {
    k.when(k.threadId() == 0, [&] {
      k.sharedInts().store((k.ints("state") + state::kTicket).ticket(last));
    });
    k.barrier();
    tile.set(k.sharedInts().load());
  });
  k.when((tile.get() == 0) & (warp == 0), [&] { postCounters(k, bins); });
  Int share = k.scalar("tileRows") / kWarps;
  begin = (tile.get() * kWarps + warp) * share;
  end = min(begin + share, k.scalar("rows"));
  Var<Int> sum(k.integer(0, 64));
  forRows([&](Int, Int length) { sum.set(sum.get() + length); });
  Team::Sums sums = sumOverBlock(sum.get());
  Var<Int> earlier(k.integer(0, 64));
  k.when(last > 0,
         [&] { earlier.set(sumEarlierTiles(tile.get(), sums.total)); });
  k.when((tile.get() == last) & (k.threadId() == 0), [&] {
    Int entries = earlier.get() + sums.total;
    postEntries(k, bins, entries);
    rowPtr(k.scalar("rows")).storeWide(entries);
  });

  sum.set(earlier.get() + sums.before);
  forRows([&](Int row, Int length) {
    Int upToHere = scanWarp(k, widen(length));
    Int start = sum.get() + (upToHere - length);
    k.when(row < end, [&] { rowPtr(row).storeWide(start); });
    if (hasStash)
      markCopyTiles(row, start, length);
    sum.set(sum.get() +
            k.shuffle(KernelBuilder::Shuffle::From, upToHere, kWarpSize - 1));
  });
  // The last block to have read the sums clears them.
  k.when((last > 0) & (warp == 0), [&] {
    Var<Int> arrival(k.integer(0));
    k.when(lane == 0, [&] {
      arrival.set((k.ints("state") + state::kArrivals).ticket(last));
    });
    k.when(k.shuffle(KernelBuilder::Shuffle::From, arrival.get(), 0) == last,
           [&] {
             k.loop(lane, last + 1, kWarpSize,
                    [&](Int i) { tileSum(i).storeWide(k.integer(0)); });
           });
  });
}

Result<LaunchStep> product::buildOffsets(Plan &plan, const std::string &name,
                                         int bins, bool hasStash,
                                         bool overlaps) {
  KernelBuilder k(name, OffsetKernel::kBlock, plan.type);
  if (overlaps)
    k.gridWait();
  OffsetKernel(k, bins, hasStash).emit();
  SD_ASSIGN(LaunchStep launch, k.finish(plan));
  launch.sharedBytes = concat(8 * OffsetKernel::kWarps);
  launch.overlap = overlaps;
  return launch;
}
