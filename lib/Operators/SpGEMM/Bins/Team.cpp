//===- Team.cpp - The threads that share a row ----------------------------===//

#include "Team.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

Team::Team(KernelBuilder &k, const Bin &bin)
    : k(k), bin(bin), size(std::max(bin.settings.team, kWarpSize)),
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

Int Team::reduceInCluster(Reduction kind, Int value) const {
  assert(kind != Reduction::Add && "several lanes read each block's value");
  value = reduce(kind, value);
  if (bin.cluster() == 1)
    return value;
  Buffer<Int> scratch = ints(Region::Scratch);
  k.when(rank == 0, [&] { scratch.store(value); });
  k.clusterBarrier();
  value = scratch.loadRemote(lane % bin.cluster());
  k.clusterBarrier();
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

Buffer<Real> Team::ownSums() const {
  const Settings &s = bin.settings;
  return sums(Region::Sums) +
         (warp % s.copies * s.streams + lane / (kWarpSize / s.streams)) *
             bin.copyStride();
}

void Team::clearSums(Int count) const {
  // Each copy is cleared by the threads that use it.
  const Settings &s = bin.settings;
  Buffer<Real> own = ownSums();
  int run = 16 / own.elementBytes(), lanes = kWarpSize / s.streams;
  k.loop((warp / s.copies * lanes + lane % lanes) * run, count,
         size / bin.sumCopies() * run, [&](Int i) {
           (own + i).store(Reals(run, k.real(-0.0, bin.sumType())));
         });
  sync();
}

Real Team::totalAt(Int offset, int copies) const {
  Buffer<Real> place = sums(Region::Sums) + offset;
  Real sum = place.load();
  for (int copy = 1; copy < (copies ? copies : bin.sumCopies()); ++copy)
    sum = sum + place[int64_t(copy) * bin.copyStride()];
  return sum;
}

Int Team::countBits(Int words, Ranks ranks) const {
  constexpr int kRun = 4, kRound = kRun * kWarpSize;
  Int share = roundUp((words + (warps() - 1)) / warps(), kRound);
  Int begin = warp * share,
      end = warps() == 1 ? words : min(begin + share, words);
  auto sweep = [&](llvm::function_ref<void(Int, const Ints &)> visit) {
    k.loop(begin, end, kRound, [&](Int first) {
      Int own = first + lane * kRun;
      visit(
          own,
          (ints(Region::Masks) + own).loadMany(kRun, {.active = own < words}));
    });
  };
  Var<Int> count(k.integer(0));
  Sums counts = {count.get(), count.get()};
  if (ranks == Ranks::None || warps() > 1) {
    sweep([&](Int, const Ints &masks) {
      for (Int mask : masks)
        count.set(count.get() + popCount(mask));
    });
    counts = scanWarps(k.reduce(Reduction::Add, count.get()))[0];
  }
  if (ranks == Ranks::None)
    return counts.total;
  count.set(counts.before);
  sweep([&](Int own, const Ints &masks) {
    Bool hasBits = ranks == Ranks::OfAll
                       ? own < words
                       : (masks[0] | masks[1] | masks[2] | masks[3]) != 0;
    k.when(k.ballot(hasBits) != 0, [&] {
      Ints bases;
      Int bits = k.integer(0);
      for (Int mask : masks) {
        bases.push_back(bits);
        bits = bits + popCount(mask);
      }
      Int before = count.get() + (scanWarp(k, bits) - bits);
      for (Int &base : bases)
        base = base + before;
      k.when(hasBits, [&] { (ints(Region::Bases) + own).store(bases); });
      count.set(count.get() + k.reduce(Reduction::Add, bits));
    });
  });
  sync();
  return warps() > 1 ? counts.total : count.get();
}

Int Team::rankOf(Int word, Int bit, Bool active) const {
  Int mask = (ints(Region::Masks) + word).load({.active = active});
  Int base = (ints(Region::Bases) + word).load({.active = active});
  return base + popCount(mask & bitsBelow(bit));
}
