//===- MasksOfB.cpp - B's rows as masks of 32 columns ---------------------===//

#include "Kernels.h"
#include "Team.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

Result<LaunchStep> spgemm::buildMasksOfB(Plan &plan, const Settings &s) {
  constexpr int kBlock = 256;
  // A bin's team tells how long the rows are.
  int lanes = takesGroups(s) ? std::max(s.team / 4, 8) : s.team;
  bool isNarrow = s.isNarrow() && lanes <= kWarpSize;
  int team = isNarrow ? std::min(lanes, 16) : kWarpSize,
      inFlight = isNarrow ? 2 : 4;
  KernelBuilder k("mask_rows", kBlock, plan.type);
  if (s.overlap)
    k.gridRelease();
  Int lane = k.lane(), own = lane % team, firstLane = lane - own,
      lastLane = lane | (team - 1), zero = k.integer(0);
  Int row = k.blockId() * (kBlock / team) + k.threadId() / team;
  Bool exists = row < k.scalar("bRows");
  Buffer<Int> bounds = k.ints("bRowPtr") + row;
  Int begin = bounds.load({.active = exists}),
      length = (bounds + 1).load({.active = exists}) - begin;
  Int group = k.integer(int32_t((int64_t(1) << team) - 1)) << firstLane;
  // The masks so far, and the bits of one that the last step has left open.
  Var<Int> count(zero), open(zero);
  k.loop(
      zero, k.reduce(Reduction::Max, length), inFlight * team, [&](Int first) {
        Ints columns, following;
        for (int64_t i = 0; i < inFlight; ++i) {
          Int offset = first + own + i * team;
          Buffer<Int> place = k.ints("bColIdx") + widen(begin) + offset;
          columns.push_back(place.load(
              {.active = offset < length, .otherwise = k.integer(-1)}));
          following.push_back((place + 1).load(
              {.active = offset + 1 < length, .otherwise = k.integer(-1)}));
        }
        for (int64_t passed = 0; passed < int64_t(inFlight) * team;
             passed += team) {
          Int column = columns[passed / team], next = following[passed / team];
          Bool isLast = column / 32 != next / 32;
          // A mask's bits are distinct, so it is a difference of two sums.
          Int upToHere =
              scanWarp(k, select(column < 0, zero, k.integer(1) << column % 32),
                       team) +
              open.get();
          Int lasts = k.ballot(isLast) & group, below = lasts & bitsBelow(lane);
          Int earlier =
              k.shuffleFrom(upToHere, (leadingZeros(below) ^ 31) % 32);
          Int mask = upToHere - select(below == 0, zero, earlier);
          k.when(isLast, [&] {
            k.ints("bMasks")
                .stride(begin + count.get() + popCount(below), 8)
                .store({column / 32, mask});
            if (takesGroups(s))
              (k.ints("bMaskEntries") + (begin + count.get() + popCount(below)))
                  .store(begin + first + own + (passed + 1) - popCount(mask));
          });
          count.set(count.get() + popCount(lasts));
          open.set(k.shuffleFrom(select(isLast, zero, mask), lastLane));
        }
      });
  k.when(exists & (own == 0),
         [&] { (k.ints("bMaskCounts") + row).store(count.get()); });
  return finishLaunch(k, plan, ceilDivText("bRows", kBlock / team));
}
