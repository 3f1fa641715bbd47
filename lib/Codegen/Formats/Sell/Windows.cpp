//===- Windows.cpp - Rows that share their indices, on the GPU ------------===//
//
// A window is `height` neighbouring rows, and a warp takes every `stride`th.
// Its columns are those of its first row, then those that the second adds, and
// so on. The kernel counts them into `table`, and once that has been scanned it
// `writes` them.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/DevicePacking.h"
#include "sparseditto/Codegen/Scans.h"
#include "sparseditto/Runtime/DevicePacking.h"

using namespace sparseditto;

static constexpr int kMergeBlock = 128, kLongestMergedRow = 1 << 13;
/// A sample sees only the start of a longer row.
static constexpr int kLongestSampledRow = 128;

Int sparseditto::findGivenEntry(Int row, Int column, Bool active) {
  KernelBuilder &k = *row.k;
  Buffer<Int> bounds = k.ints("givenRowPtr") + row;
  Var<Int> low(bounds.load({.active = active})),
      high((bounds + 1).load({.active = active})), found(k.integer(-1));
  k.loopWhile([&] { return low.get() < high.get(); },
              [&] {
                Int middle = low.get() + (high.get() - low.get()) / 2;
                Int there = k.ints("givenColIdx")[middle];
                found.set(select(there == column, middle, found.get()));
                low.set(select(there <= column, middle + 1, low.get()));
                high.set(select(there >= column, middle, high.get()));
              });
  return found.get();
}

static void emitMergeWindow(KernelBuilder &k, Int number) {
  Int first = number * k.scalar("stride") * k.scalar("height"),
      zero = k.integer(0);
  Int last = min(first + k.scalar("height"), k.scalar("givenRows"));
  Buffer<Int> rowPtr = k.ints("givenRowPtr"), colIdx = k.ints("givenColIdx"),
              place = k.ints("table") + number,
              tallies = k.ints("windowTallies");
  Bool writes = k.scalar("writes") != 0, samples = k.scalar("samples") != 0;
  Var<Int> count(place.load({.active = writes})), isUnfit(zero), seen(zero);
  k.loop(first, last, 1, [&](Int row) {
    Int begin = rowPtr[row], end = rowPtr[row + 1];
    Bool isLong = end - begin > kLongestMergedRow;
    isUnfit.set(select(isLong, k.integer(1), isUnfit.get()));
    end = select(isLong, begin, end);
    end = select(samples, min(end, begin + kLongestSampledRow), end);
    seen.set(seen.get() + (end - begin));
    k.loop(begin, end, kWarpSize, [&](Int chunk) {
      Int p = chunk + k.lane(), column = (colIdx + p).load({.active = p < end});
      Bool hasNext = p + 1 < end;
      Bool falls =
          hasNext & ((colIdx + p + 1).load({.active = hasNext}) <= column);
      isUnfit.set(isUnfit.get() | k.ballot(falls));
      Var<Int> earlier(select(p < end, k.integer(-1), zero));
      k.loop(first, row, 1, [&](Int other) {
        earlier.set(max(earlier.get(),
                        findGivenEntry(other, column, earlier.get() < 0)));
      });
      Int fresh = k.ballot(earlier.get() < 0);
      k.when(writes & (earlier.get() < 0), [&] {
        (k.ints("colIdx") +
         (count.get() + popCount(fresh & ((k.integer(1) << k.lane()) - 1))))
            .store(column);
      });
      count.set(count.get() + popCount(fresh));
    });
  });
  k.when(!writes & (k.lane() == 0), [&] {
    k.when(isUnfit.get() != 0, [&] {
      (tallies + offsetof(WindowTallies, isUnfit) / 4).fetchOr(k.integer(1));
    });
    k.when(
        !samples, [&] { place.store(count.get()); },
        [&] {
          (tallies + offsetof(WindowTallies, entries) / 4).fetchAdd(seen.get());
          (tallies + offsetof(WindowTallies, columns) / 4)
              .fetchAdd(count.get());
        });
  });
}

Status sparseditto::addWindowMerging(Plan &plan) {
  return addCalledKernel(plan, "merge_windows", kMergeBlock, 0,
                         [](KernelBuilder &k) {
                           Int number = k.blockId() * (kMergeBlock / kWarpSize);
                           number = number + k.warpId();
                           k.when(number < k.scalar("windows"),
                                  [&] { emitMergeWindow(k, number); });
                         });
}
