//===- Team.cpp - The threads that share a row ----------------------------===//

#include "Team.h"

using namespace sparseditto;
using namespace sparseditto::product;

Int product::scanWarp(KernelBuilder &k, Int value, int width) {
  for (int distance = 1; distance < width; distance *= 2) {
    Int below = k.shuffle(KernelBuilder::Shuffle::Up, value, distance);
    value = select(k.lane() % width >= distance, value + below, value);
  }
  return value;
}

Real product::sumOverWarp(Real value) {
  for (int distance = 1; distance < kWarpSize; distance *= 2)
    value =
        value + value.k->shuffle(KernelBuilder::Shuffle::Xor, value, distance);
  return value;
}

Team::Team(KernelBuilder &k, const Bin &bin)
    : k(k), bin(bin), size(std::max(bin.tuple.team, kWarpSize)),
      index(k.integer(0)), rank(k.threadId()), warp(k.warpId()), lane(k.lane()),
      member(k.blockId() % bin.cluster()) {
  if (bin.cluster() > 1)
    leads = member == 0;
  if (size == kWarpSize) {
    std::swap(index, warp);
    rank = lane;
  }
  shared = k.sharedInts() + index * bin.offsetOf(Region::End);
}

Team Team::ownWarp() const {
  Team own = *this;
  own.size = kWarpSize;
  own.rank = lane;
  own.warp = k.integer(0);
  return own;
}

void Team::sync() const { warps() > 1 ? k.barrier() : k.warpBarrier(); }

Int Team::reduce(Reduction kind, Int value) const {
  value = k.reduce(kind, value);
  if (warps() == 1)
    return value;
  Buffer<Int> scratch = ints(Region::Scratch);
  k.when(lane == 0, [&] { (scratch + warp).store(value); });
  sync();
  Int neutral = k.integer(kind == Reduction::Min   ? INT32_MAX
                          : kind == Reduction::Max ? INT32_MIN
                                                   : 0);
  value =
      (scratch + lane).load({.active = lane < warps(), .otherwise = neutral});
  sync();
  return k.reduce(kind, value);
}

Int Team::broadcast(Int value) const {
  return reduce(Reduction::Or, select(rank == 0, value, k.integer(0)));
}

llvm::SmallVector<Team::Sums, 2>
Team::scanWarps(llvm::ArrayRef<Int> values) const {
  llvm::SmallVector<Sums, 2> sums;
  Int zero = k.integer(0);
  if (warps() == 1) {
    for (Int value : values)
      sums.push_back({zero, value});
    return sums;
  }
  Buffer<Int> scratch = ints(Region::Scratch);
  auto count = int(values.size());
  k.when(lane == 0, [&] { (scratch + warp * count).store(values); });
  sync();
  Ints all =
      (scratch + lane * count).loadMany(count, {.active = lane < warps()});
  sync();
  for (Int value : all)
    sums.push_back({k.reduce(Reduction::Add, select(lane < warp, value, zero)),
                    k.reduce(Reduction::Add, value)});
  return sums;
}

Team::Sums Team::scan(Int value) const {
  Int upToHere = scanWarp(k, value);
  Sums sums = scanWarps(k.reduce(Reduction::Add, value))[0];
  return {sums.before + (upToHere - value), sums.total};
}

void Team::forEach(Int count, llvm::function_ref<void(Int)> body) const {
  k.loop(rank, count, size, body);
}

Int Team::countBits(Int words, bool ranks) const {
  constexpr int kRun = 4;
  Var<Int> total(k.integer(0));
  k.loop(k.integer(0), words, size * kRun, [&](Int first) {
    Int own = first + rank * kRun;
    Ints bases;
    Int count = k.integer(0);
    for (Int mask :
         (ints(Region::Masks) + own).loadMany(kRun, {.active = own < words})) {
      bases.push_back(count);
      count = count + popCount(mask);
    }
    if (!ranks)
      return total.set(total.get() + count);
    Sums sums = scan(count);
    Int before = total.get() + sums.before;
    for (Int &base : bases)
      base = base + before;
    k.when(own < words, [&] { (ints(Region::Bases) + own).store(bases); });
    total.set(total.get() + sums.total);
  });
  if (!ranks)
    return reduce(Reduction::Add, total.get());
  sync();
  return total.get();
}

Int Team::rankOf(Int word, Int bit, Bool active) const {
  Int mask = (ints(Region::Masks) + word).load({.active = active});
  Int base = (ints(Region::Bases) + word).load({.active = active});
  return base + popCount(mask & bitsBelow(bit));
}
