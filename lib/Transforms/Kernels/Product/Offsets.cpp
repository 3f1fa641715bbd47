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

/// The sum over a warp of numbers that are not negative.
static Int sumWide(KernelBuilder &k, Int value) {
  // In three pieces of which no sum overflows.
  Int total = k.integer(0, 64);
  for (int shift : {0, 21, 42})
    total = total + (widen(k.reduce(Reduction::Add,
                                    narrow(value >> shift) & ((1 << 21) - 1)))
                     << shift);
  return total;
}

/// The entries in the first `tiles` tiles, summed by the block.
static Int sumTiles(KernelBuilder &k, Int tiles) {
  constexpr int kBlock = kOffsetTiles * kWarpSize;
  Int sum = k.integer(0, 64);
  for (int first = 0; first < state::kMostTiles; first += kBlock) {
    Int tile = tileAt(k.threadId() + first);
    sum = sum + tileSum(k, tile).load({Access::Coherent, tile < tiles});
  }
  sum = sumWide(k, sum);
  Buffer<Int> scratch = k.sharedInts().asWide();
  k.when(k.lane() == 0,
         [&] { (scratch + k.threadId() / kWarpSize).store(sum); });
  k.barrier();
  return sumWide(
      k, (scratch + k.lane()).load({.active = k.lane() < kOffsetTiles}));
}

static void markCopyTiles(KernelBuilder &k, Int row, Int start, Int length) {
  Int room = widen(k.scalar("stashPart") * state::kStashParts);
  Int stop = narrow(min(start + length, room));
  k.loop(roundUp(narrow(min(start, room)), kCopyTile), stop, kCopyTile,
         [&](Int entry) {
           (k.ints("tileStarts") + entry / kCopyTile).store(row);
         });
}

/// One warp replaces the lengths of a tile's rows with their starts.
static void scanTile(KernelBuilder &k, Int tile, Int before, bool hasStash) {
  constexpr int kGroup = kLeastTileRows / kWarpSize, kInFlight = 4 * kGroup;
  auto rowPtr = [&](Int row) { return k.ints("cRowPtr").stride(row, 8); };
  Int begin = tile * k.scalar("tileRows"),
      end = min(begin + k.scalar("tileRows"), k.scalar("rows"));
  Var<Int> sum(before);
  k.loop(begin, end, kInFlight * kWarpSize, [&](Int first) {
    Ints rows, lengths;
    for (int i = 0; i < kInFlight; ++i) {
      rows.push_back(first + k.lane() + i * kWarpSize);
      lengths.push_back(
          rowPtr(rows[i]).load({Access::Coherent, rows[i] < end}));
    }
    for (int group = 0; group < kInFlight; group += kGroup)
      k.when(first + group * kWarpSize < end, [&] {
        Ints starts;
        for (Int length : llvm::ArrayRef(lengths).slice(group, kGroup)) {
          Int upToHere = scanWarp(k, widen(length));
          starts.push_back(sum.get() + (upToHere - length));
          sum.set(sum.get() + k.shuffle(KernelBuilder::Shuffle::From, upToHere,
                                        kWarpSize - 1));
        }
        for (int i = group; Int start : starts) {
          k.when(rows[i] < end, [&] { rowPtr(rows[i]).storeWide(start); });
          if (hasStash)
            markCopyTiles(k, rows[i], start, lengths[i]);
          ++i;
        }
      });
  });
}

Result<LaunchStep> product::buildOffsets(Plan &plan, const std::string &name,
                                         int bins, bool hasStash,
                                         bool overlaps) {
  KernelBuilder k(name, kOffsetTiles * kWarpSize, plan.type);
  if (overlaps)
    k.gridWait();
  Int warp = k.warpId(), lane = k.lane(), block = k.blockId();
  Int tiles = k.blockCount() * kOffsetTiles, firstTile = block * kOffsetTiles;
  // The first block has no tiles before it, and sums all for the host.
  k.when((block == 0) & (warp == 1), [&] { postCounters(k, bins); });
  Int near = tileSum(k, firstTile + lane).load({Access::Coherent, lane < warp});
  Int far = sumTiles(k, select(block == 0, tiles, firstTile));
  k.when((block == 0) & (k.threadId() == 0), [&] {
    postEntries(k, bins, far);
    k.ints("cRowPtr").stride(k.scalar("rows"), 8).storeWide(far);
  });
  Int before = select(block == 0, k.integer(0, 64), far) + sumWide(k, near);
  k.barrier();
  scanTile(k, firstTile + warp, before, hasStash);
  // The last block to have read the sums clears them.
  Int last = k.blockCount() - 1;
  Var<Int> arrival(k.integer(-1));
  k.when(k.threadId() == 0, [&] {
    arrival.set((k.ints("state") + state::kArrivals).ticket(last));
  });
  k.when(k.ballot(arrival.get() == last) != 0, [&] {
    k.warpBarrier();
    k.loop(lane, tiles, kWarpSize,
           [&](Int i) { tileSum(k, i).store(k.integer(0, 64)); });
  });
  SD_ASSIGN(LaunchStep launch, k.finish(plan));
  launch.sharedBytes = concat(8 * kOffsetTiles);
  launch.overlap = overlaps;
  return launch;
}
