//===- Copy.cpp - From the stash to the result ----------------------------===//

#include "Kernels.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

Result<LaunchStep> spgemm::buildCopy(Plan &plan, bool overlaps) {
  constexpr int kBlock = 256, kInFlight = kCopyTile / kWarpSize;
  KernelBuilder k("copy_stash", kBlock, plan.type);
  if (overlaps) {
    k.gridRelease();
    k.gridWait();
  }
  Int tile = k.blockId() * (kBlock / kWarpSize) + k.warpId();
  Int first = tile * kCopyTile, entries = k.scalar("entries");
  // What fits the stash has row pointers of 32 bits.
  auto startOf = [&](Int row) { return k.ints("cRowPtr").stride(row, 8); };
  k.when(first < entries, [&] {
    Int bits = k.scalar("markBits");
    Buffer<Int> starts = k.ints("tileStarts") + (first >> bits);
    Int low = starts.load();
    Int high = (starts + 1)
                   .load({.active = (first | bitsBelow(bits)) + 1 < entries,
                          .otherwise = k.scalar("rows") - 1});
    // Each entry looks for the last row that does not start after it.
    llvm::SmallVector<Var<Int>> rows;
    Ints own;
    for (int i = 0; i < kInFlight; ++i) {
      rows.emplace_back(low);
      own.push_back(first + k.lane() + i * kWarpSize);
    }
    Var<Int> reach(high - low);
    k.loopWhile([&] { return reach.get() > 0; },
                [&] {
                  Int step = (reach.get() + 1) / 2;
                  Ints found;
                  for (const Var<Int> &row : rows)
                    found.push_back(startOf(row.get() + step).load());
                  for (auto [row, start, entry] : llvm::zip(rows, found, own))
                    row.set(
                        select(start <= entry, row.get() + step, row.get()));
                  reach.set(reach.get() - step);
                });
    Ints sources, columns;
    Reals values;
    for (auto [row, entry] : llvm::zip(rows, own)) {
      Int stashed = k.ints("stashed")[row.get()];
      sources.push_back(stashed + (entry - startOf(row.get()).load()));
    }
    for (auto [source, entry] : llvm::zip(sources, own)) {
      columns.push_back((k.ints("stashColumns") + source)
                            .load({Access::Streaming, entry < entries}));
      values.push_back((k.reals("stashValues") + source)
                           .load({Access::Streaming, entry < entries}));
    }
    for (int i = 0; i < kInFlight; ++i)
      k.when(own[i] < entries, [&] {
        (k.ints("cColIdx") + own[i]).store(columns[i]);
        (k.reals("cValues") + own[i]).store(values[i]);
      });
  });
  return finishLaunch(k, plan,
                      ceilDivText("entries", kBlock / kWarpSize * kCopyTile) +
                          " * (1 - spilled)",
                      0, overlaps);
}
