//===- Scans.cpp - Running totals of integers -----------------------------===//

#include "sparseditto/Codegen/Scans.h"

using namespace sparseditto;

Int sparseditto::scanWarp(KernelBuilder &k, Int value, int width) {
  for (int distance = 1; distance < width; distance *= 2) {
    Int below = k.shuffle(KernelBuilder::Shuffle::Up, value, distance);
    value = select(k.lane() % width >= distance, value + below, value);
  }
  return value;
}

BlockScan sparseditto::scanBlock(Int value, int warps, Buffer<Int> scratch) {
  KernelBuilder &k = *value.k;
  Int upToHere = scanWarp(k, value), warp = k.warpId();
  k.when(k.lane() == kWarpSize - 1, [&] { (scratch + warp).store(upToHere); });
  k.barrier();
  Int ofWarp = (scratch + k.lane()).load({.active = k.lane() < warps});
  k.barrier();
  Int earlier =
      k.reduce(Reduction::Add, select(k.lane() < warp, ofWarp, k.integer(0)));
  return {earlier + (upToHere - value), k.reduce(Reduction::Add, ofWarp)};
}

Status
sparseditto::addCalledKernel(Plan &plan, const char *name, int block,
                             int64_t sharedBytes,
                             llvm::function_ref<void(KernelBuilder &)> emit) {
  KernelBuilder k(name, block, plan.type);
  emit(k);
  SD_ASSIGN(plan.tuned.onCall.emplace_back(),
            finishLaunch(k, plan, "0", sharedBytes));
  return ok();
}

Status sparseditto::addTableScan(Plan &plan) {
  constexpr int kBlock = 1024, kWarps = kBlock / kWarpSize;
  return addCalledKernel(
      plan, "scan_table", kBlock, int64_t(4) * kWarps, [](KernelBuilder &k) {
        Int width = k.scalar("tableWidth");
        Buffer<Int> row = k.ints("table") + widen(k.blockId()) * width;
        Var<Int> carry(k.integer(0));
        k.loop(k.integer(0), width, kBlock, [&](Int first) {
          Int i = first + k.threadId();
          BlockScan scan = scanBlock((row + i).load({.active = i < width}),
                                     kWarps, k.sharedInts());
          k.when(i < width,
                 [&] { (row + i).store(carry.get() + scan.before); });
          carry.set(carry.get() + scan.total);
        });
        k.when(k.threadId() == 0,
               [&] { (k.ints("totals") + k.blockId()).store(carry.get()); });
      });
}
