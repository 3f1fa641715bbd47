//===- Spread.cpp - Dealing B's rows out by banks -------------------------===//
//
// The 32 columns that a warp adds to at once fall on a bank three or four times
// over, if they are random. A row is therefore dealt out in rounds, each of
// which has one column from every bank that has any left.
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

static constexpr int kWarps = 4;

/// Calls `visit` with each entry of the warp's share, its column, and the lanes
/// whose column is in the bank that has this lane's number.
static void forEntries(KernelBuilder &k, Int begin, Int end,
                       llvm::function_ref<void(Int, Int, Int)> visit) {
  constexpr int kInFlight = 4;
  Int lane = k.lane();
  k.loop(begin, end, kInFlight * kWarpSize, [&](Int first) {
    Ints columns;
    for (int i = 0; i < kInFlight; ++i) {
      Int entry = first + lane + i * kWarpSize;
      columns.push_back(
          (k.ints("bColIdx") + entry).load({.active = entry < end}));
    }
    for (int i = 0; i < kInFlight; ++i)
      k.when(first + i * kWarpSize < end, [&] {
        Int entry = first + lane + i * kWarpSize,
            inBank = k.ballot(entry < end);
        for (int bit = 1; bit < kWarpSize; bit *= 2) {
          Int votes = k.ballot((columns[i] & bit) != 0);
          inBank = inBank & select((lane & bit) != 0, votes, votes ^ -1);
        }
        visit(entry, columns[i], inBank);
      });
  });
}

Result<LaunchStep> spgemm::buildSpread(Plan &plan, bool forLater) {
  KernelBuilder k("spread_rows", kWarps * kWarpSize, plan.type);
  Int lane = k.lane(), warp = k.warpId();
  Buffer<Int> bounds = k.ints("bRowPtr") + k.blockId(), counts = k.sharedInts();
  Int start = bounds[0], stop = bounds[1];
  Int share = roundUp((stop - start + (kWarps - 1)) / kWarps, kWarpSize);
  Int begin = min(start + warp * share, stop), end = min(begin + share, stop);
  Var<Int> seen(k.integer(0));
  forEntries(k, begin, end, [&](Int, Int, Int inBank) {
    seen.set(seen.get() + popCount(inBank));
  });
  (counts + k.threadId()).store(seen.get());
  k.barrier();
  Int total = k.integer(0);
  seen.set(total);
  for (int64_t other = 0; other < kWarps; ++other) {
    seen.set(select(warp == other, total, seen.get()));
    total = total + (counts + lane)[other * kWarpSize];
  }
  Ints totals;
  for (int bank = 0; bank < kWarpSize; ++bank)
    totals.push_back(k.shuffle(KernelBuilder::Shuffle::From, total, bank));
  forEntries(k, begin, end, [&](Int entry, Int column, Int inBank) {
    Int bank = column % kWarpSize;
    Int round = k.shuffleFrom(seen.get(), bank);
    round = round + popCount(k.shuffleFrom(inBank, bank) & bitsBelow(lane));
    seen.set(seen.get() + popCount(inBank));
    // Before it come the earlier rounds, and the lower banks of its own.
    Int place = start;
    for (int other = 0; other < kWarpSize; ++other)
      place =
          place + min(totals[other], select(bank > other, round + 1, round));
    k.when(entry < end, [&] {
      (k.ints("spreadColumns") + place).store(column);
      if (forLater)
        (k.ints("spreadSources") + place).store(entry);
      else
        (k.reals("spreadValues") + place).store(k.reals("bValues")[entry]);
    });
  });
  return finishLaunch(k, plan, "bRows", 4 * kWarps * kWarpSize);
}

Result<LaunchStep> spgemm::buildSpreadValues(Plan &plan, const char *sources,
                                             const char *count, bool overlaps) {
  constexpr int kBlock = 512;
  KernelBuilder k("spread_values", kBlock, plan.type);
  if (overlaps)
    k.gridRelease();
  Int entry = k.blockId() * kBlock + k.threadId();
  Bool exists = entry < k.scalar(count);
  Int source = (k.ints(sources) + entry).load({Access::Constant, exists});
  if (overlaps)
    k.gridWait();
  k.when(exists, [&] {
    (k.reals("spreadValues") + entry).store(k.reals("bValues")[source]);
  });
  return finishLaunch(k, plan, ceilDivText(count, kBlock), 0, overlaps);
}
