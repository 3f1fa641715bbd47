//===- Offsets.cpp - From lengths to row pointers -------------------------===//

#include "Kernels.h"
#include "Team.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

static constexpr int kOffsetTiles = 8;

std::vector<std::string> spgemm::reportedScalars(int bins) {
  std::vector<std::string> names = {"spilled", "unbinned"};
  for (int bin = 1; bin < bins; ++bin)
    names.push_back(Bin::name(bin, "rows"));
  names.emplace_back("entries");
  return names;
}

static Buffer<Int> ownCounter(KernelBuilder &k) {
  static_assert(state::kSpilled == 0 && state::kUnbinned == state::kLine &&
                state::listed(1) == 2 * state::kLine &&
                state::kStashParts == kWarpSize);
  return k.ints("state") + k.lane() * state::kLine;
}

/// One warp posts the counters to the host, or zeros unless it `reads` them.
/// The host goes on as soon as `postEntries` has run too.
static void postCounters(KernelBuilder &k, int bins, bool reads = true) {
  k.when(k.lane() <= bins, [&] {
    (k.ints("mailbox") + k.lane() * 2)
        .storeWide(reads ? ownCounter(k).load({Access::Volatile})
                         : k.integer(0),
                   Access::Volatile);
  });
}

/// The same warp clears them for the next call.
static void clearCounters(KernelBuilder &k, int bins) {
  k.when(k.lane() <= bins, [&] { ownCounter(k).store(k.integer(0)); });
  (ownCounter(k) + state::kCursors).store(k.integer(0));
}

static void postEntries(KernelBuilder &k, int bins, Int entries) {
  (k.ints("mailbox") + 2 * (int64_t(bins) + 1))
      .storeWide(entries, Access::Volatile);
}

Result<LaunchStep> spgemm::buildReport(Plan &plan, const std::string &name,
                                       int bins) {
  KernelBuilder k(name, kWarpSize, plan.type);
  postCounters(k, bins);
  clearCounters(k, bins);
  k.when(k.lane() == 0, [&] { postEntries(k, bins, k.integer(0)); });
  return finishLaunch(k, plan, "1");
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

static Int entriesIn(Int sum) {
  return sum & ((int64_t(1) << state::kEntryBits) - 1);
}

namespace {

struct Tally {
  Int entries, rows;
};

} // namespace

/// The tiles that each thread of a block loads.
static constexpr int kOwnTiles = state::kMostTiles / kOffsetTiles / kWarpSize;

/// Of the tiles below `tiles` that the warp's lanes name.
static Tally sumOwnTiles(KernelBuilder &k, Int tiles, Access access,
                         llvm::function_ref<Int(int)> tileOf) {
  Ints sums;
  for (int i = 0; i < kOwnTiles; ++i) {
    Int tile = tileOf(i);
    sums.push_back(tileSum(k, tile).load({access, tile < tiles}));
  }
  Int entries = k.integer(0, 64), rows = k.integer(0);
  for (Int sum : sums) {
    entries = entries + entriesIn(sum);
    rows = rows + narrow(sum >> state::kEntryBits);
  }
  return {sumWide(k, entries), k.reduce(Reduction::Add, rows)};
}

/// Of the first `tiles` tiles, summed by the block.
static Tally sumTiles(KernelBuilder &k, Int tiles, Access access) {
  Tally own = sumOwnTiles(k, tiles, access, [&](int i) {
    return tileAt(k.threadId() + i * kOffsetTiles * kWarpSize);
  });
  Buffer<Int> scratch = k.sharedInts().asWide();
  k.when(k.lane() == 0, [&] {
    (scratch + k.threadId() / kWarpSize * 2)
        .store({own.entries, widen(own.rows)});
  });
  k.barrier();
  Ints all =
      (scratch + k.lane() * 2).loadMany(2, {.active = k.lane() < kOffsetTiles});
  return {sumWide(k, all[0]), k.reduce(Reduction::Add, narrow(all[1]))};
}

/// The first block watches the sums while the bins still run, and reports once
/// they hold every row, so the host's next launch is on its way earlier. They
/// never do if a row was spilled or left over. Tells its first warp whether it
/// reported.
static Bool reportEarly(KernelBuilder &k, int bins, bool hasStash, Int tiles) {
  // About 0.1 ms, beside which a few microseconds would not matter.
  constexpr int kLooks = 128;
  Int rows = k.scalar("rows");
  // With no rows, no bin has waited for the launches before.
  Bool watches = (k.blockId() == 0) & (rows > 0) &
                 (k.scalar("tileRows") < 1 << (64 - state::kEntryBits));
  Var<Int> looks(select(watches, k.integer(kLooks), k.integer(0))),
      hasReported(k.integer(0));
  k.gridDetach();
  auto watch = [&](llvm::function_ref<Tally()> look) {
    k.loopWhile([&] { return looks.get() > 0; },
                [&] {
                  looks.set(looks.get() - 1);
                  Tally tally = look();
                  k.when(tally.rows == rows, [&] {
                    k.when(k.threadId() == 0,
                           [&] { postEntries(k, bins, tally.entries); });
                    k.when(k.threadId() < kWarpSize, [&] {
                      postCounters(k, bins, /*reads=*/!hasStash && bins > 1);
                    });
                    looks.set(k.integer(0));
                    hasReported.set(k.integer(1));
                  });
                });
  };
  // One warp looks more often than a block, where it can see all tiles.
  k.when(
      tiles <= kOwnTiles * kWarpSize,
      [&] {
        k.when(k.warpId() == 0, [&] {
          looks.set(looks.get() * 2);
          watch([&] {
            return sumOwnTiles(k, tiles, Access::Volatile,
                               [&](int i) { return k.lane() + i * kWarpSize; });
          });
        });
      },
      [&] {
        watch([&] {
          Tally tally = sumTiles(k, tiles, Access::Volatile);
          k.barrier();
          return tally;
        });
      });
  return hasReported.get() != 0;
}

static void markCopyTiles(KernelBuilder &k, Int row, Int start, Int length) {
  Int room = widen(k.scalar("stashPart") * state::kStashParts);
  Int stop = narrow(min(start + length, room));
  Int bits = k.scalar("markBits");
  k.loop((narrow(min(start, room)) + bitsBelow(bits)) >> bits,
         (stop + bitsBelow(bits)) >> bits, 1,
         [&](Int mark) { (k.ints("tileStarts") + mark).store(row); });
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

Result<LaunchStep> spgemm::buildOffsets(Plan &plan, const std::string &name,
                                        int bins, bool hasStash,
                                        bool overlaps) {
  KernelBuilder k(name, kOffsetTiles * kWarpSize, plan.type);
  Int warp = k.warpId(), lane = k.lane(), block = k.blockId();
  Int tiles = k.blockCount() * kOffsetTiles, firstTile = block * kOffsetTiles;
  Bool reports;
  if (overlaps) {
    reports = !reportEarly(k, bins, hasStash, tiles);
    k.gridWait();
    k.gridRelease();
  }
  // The first block has no tiles before it, and sums all for the host.
  k.when((block == 0) & (warp == 0), [&] {
    k.when(reports, [&] { postCounters(k, bins); });
    clearCounters(k, bins);
  });
  Int near = tileSum(k, firstTile + lane).load({Access::Coherent, lane < warp});
  Int far = sumTiles(k, select(block == 0, tiles, firstTile), Access::Coherent)
                .entries;
  k.when((block == 0) & (k.threadId() == 0), [&] {
    k.when(reports, [&] { postEntries(k, bins, far); });
    k.ints("cRowPtr").stride(k.scalar("rows"), 8).storeWide(far);
  });
  Int before =
      select(block == 0, k.integer(0, 64), far) + sumWide(k, entriesIn(near));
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
  return finishLaunch(k, plan,
                      concat("(rows - 1) / tileRows / ", kOffsetTiles, " + 1"),
                      16 * kOffsetTiles, overlaps);
}
