//===- Patches.cpp - Patches whose steps a packer has listed --------------===//
//
// A warp takes a share of a patch's steps. Each lane gathers the factors of one
// step into shared memory, from where the whole warp then takes them.
//
//===----------------------------------------------------------------------===//

#include "../Bins/PatchSums.h"
#include "Kernels.h"
#include "sparseditto/Codegen/Sums.h"

#include "sparseditto/Runtime/PatchFormat.h"

#include <numeric>

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// Masks and first entries for 32 steps, and their factors, whose place the
/// sums take if a team joins them.
static int wordsOfPatchWarp(const Settings &s, ElementType type) {
  int elements = s.blockRows * (s.team > 1 ? s.vector : 1);
  return kWarpSize * (2 * s.vector + elements * int(sizeOf(type)) / 4);
}

int64_t spgemm::sharedBytesOfPatches(const Settings &settings,
                                     ElementType type) {
  return int64_t(4) * wordsOfPatchWarp(settings, type) * settings.warps();
}

namespace {

/// What a lane has of one step.
struct ListedStep {
  Int firstEntry;
  Ints masks, sources;
};

/// A warp's share of a patch.
class PatchShare {
public:
  PatchShare(KernelBuilder &k, const Settings &s, Int warp, const Ints &words);

  ListedStep load(Int first) const;
  /// `opening` is from `load(begin)`.
  Reals sum(const ListedStep &opening, bool isCareful) const;
  /// The warp's shared memory for factors or sums.
  Buffer<Real> elementsOf(Int warp) const;

  Int begin, end;
  /// The warps that share the patch.
  Int team;

private:
  /// Calls `body` for each access to a step's factors, with its first row and
  /// the rows that it has.
  void forFactors(Int step,
                  llvm::function_ref<void(Buffer<Real>, int, int)> body) const;
  void stage(const ListedStep &step) const;
  void add(Int first, int count, const Sums &sums, bool isCareful) const;

  KernelBuilder &k;
  const Settings &s;
  Int warp;
  Buffer<Int> masks, entries;
};

} // namespace

PatchShare::PatchShare(KernelBuilder &k, const Settings &s, Int warp,
                       const Ints &words)
    : begin(words[patches::FirstStep]),
      end(begin + (words[patches::Steps] >> patches::kTeamBits)),
      team(k.integer(1) << words[patches::Steps] % (1 << patches::kTeamBits)),
      k(k), s(s), warp(warp),
      masks(k.sharedInts() + warp * wordsOfPatchWarp(s, k.elementType())),
      entries(masks + s.vector * kWarpSize) {}

Buffer<Real> PatchShare::elementsOf(Int other) const {
  return (k.sharedInts() + (other * wordsOfPatchWarp(s, k.elementType()) +
                            2 * s.vector * kWarpSize))
      .asReals(k.elementType());
}

ListedStep PatchShare::load(Int first) const {
  Int own = first + k.lane();
  LoadOptions<Int> options = Part{s, {}, "p"}.matrixLoad<Int>(own < end);
  Ints step = k.ints("p.steps").stride(own, 8).loadMany(2, options);
  ListedStep listed{
      step[0],
      k.ints("p.masks").stride(own, 4 * s.vector).loadMany(s.vector, options)};
  int run = std::gcd(s.blockRows, 4);
  for (int row = 0; row < s.blockRows; row += run)
    listed.sources.append(
        (k.ints("p.sources").stride(step[1], 4 * s.blockRows) + row)
            .loadMany(run, Part::descriptorLoad(own < end, k.integer(-1))));
  return listed;
}

void PatchShare::forFactors(
    Int step, llvm::function_ref<void(Buffer<Real>, int, int)> body) const {
  int most = 16 / int(sizeOf(k.elementType()));
  for (int row = 0; row < s.blockRows; row += most) {
    int run = std::min(most, s.blockRows - row);
    body(elementsOf(warp) + (step * run + row * kWarpSize), row, run);
  }
}

void PatchShare::stage(const ListedStep &step) const {
  Reals factors;
  for (Int source : step.sources)
    factors.push_back(
        (k.reals("aValues") + source).load({.active = source >= 0}));
  for (auto [factor, source] : llvm::zip(factors, step.sources))
    factor = select(source >= 0, asFactor(factor), missingFactor(k));
  k.warpBarrier();
  Int entry = step.firstEntry;
  for (int i = 0; i < s.vector; ++i) {
    (masks + (k.lane() + i * kWarpSize)).store(step.masks[i]);
    (entries + (k.lane() + i * kWarpSize)).store(entry);
    entry = entry + popCount(step.masks[i]);
  }
  forFactors(k.lane(), [&](Buffer<Real> place, int row, int run) {
    place.store(llvm::ArrayRef(factors).slice(row, run));
  });
  k.warpBarrier();
}

void PatchShare::add(Int first, int count, const Sums &sums,
                     bool isCareful) const {
  llvm::SmallVector<PatchTerm> terms;
  for (int i = 0; i < s.vector; ++i) {
    Ints own = (masks + (first + i * kWarpSize)).loadMany(count);
    for (auto [mask, entry] :
         llvm::zip(own, (entries + (first + i * kWarpSize)).loadMany(count)))
      terms.emplace_back(mask, entry);
  }
  Reals held = sums.get();
  for (int step = 0; step < count; ++step) {
    Reals factors;
    forFactors(first + step, [&](Buffer<Real> place, int, int run) {
      factors.append(place.loadMany(run));
    });
    for (int i = 0; i < s.vector; ++i)
      addStep(llvm::MutableArrayRef(held).slice(i * s.blockRows, s.blockRows),
              factors, terms[i * count + step], isCareful);
  }
  sums.set(held);
}

Reals PatchShare::sum(const ListedStep &opening, bool isCareful) const {
  int unroll = isCareful ? 1 : s.unroll;
  LongSums sums(k, s.blockRows * s.vector);
  stage(opening);
  k.loop(begin, end, kWarpSize, [&](Int base) {
    k.when(base > begin, [&] {
      stage(load(base));
      k.when((base - begin) % longestChain(k.elementType()) == 0,
             [&] { sums.fold(); });
    });
    k.loop(k.integer(0), min(end - base, kWarpSize), unroll,
           [&](Int first) { add(first, unroll, sums.stretch, isCareful); });
  });
  return sums.finish().get();
}

Result<Program> spgemm::buildPatches(Plan &plan, const Settings &s) {
  KernelBuilder k("sum_patches", s.block, plan.type);
  beginKernel(k, s);
  Int warp = k.warpId(), lane = k.lane();
  Int index = k.blockId() * s.warps() + warp;
  Bool exists = index < k.scalar("p.shareCount");
  PatchShare share(
      k, s, warp,
      k.ints("p.shares")
          .stride(index, int64_t(4) * patches::ShareWords)
          .loadMany(patches::ShareWords, Part::descriptorLoad(exists)));
  // A lane for each of the sums that a lane has.
  int count = s.blockRows * s.vector;
  Ints target = k.ints("p.targets")
                    .stride(index, 8 * count)
                    .stride(lane, 8)
                    .loadMany(2, Part::descriptorLoad(exists & (lane < count)));
  ListedStep opening = share.load(share.begin);
  if (s.overlap)
    k.gridWait();
  Reals sums = sumPatch(k, [&](bool isCareful) {
    return share.sum(isCareful ? share.load(share.begin) : opening, isCareful);
  });
  auto write = [&](Int number, Real sum) {
    Int first = k.shuffleFrom(target[0], number);
    auto [isSet, below] = findLaneIn(k.shuffleFrom(target[1], number));
    Buffer<Real> place = k.reals("cValues") + (first + below);
    k.when(isSet, [&] { place.store(sum, resultAccess(s)); });
  };
  auto writeOwn = [&] {
    for (int i = 0; i < count; ++i)
      write(k.integer(i), sums[i]);
  };
  auto writeJoined = [&] {
    k.warpBarrier();
    for (int i = 0; i < count; ++i)
      (share.elementsOf(warp) + (lane + i * kWarpSize)).store(sums[i]);
    k.barrier();
    Int member = warp & (share.team - 1), leader = warp - member;
    k.loop(member, k.integer(count), share.team, [&](Int i) {
      Var<Real> sum(k.real(0));
      k.loop(leader, leader + share.team, 1, [&](Int other) {
        sum.set(sum.get() + share.elementsOf(other)[i * kWarpSize + lane]);
      });
      write(i, sum.get());
    });
  };
  if (s.team == 1)
    writeOwn();
  else
    k.when(index - warp < k.scalar("p.joinedShares"), writeJoined, writeOwn);
  SD_ASSIGN(LaunchStep launch,
            finishLaunch(k, plan, ceilDivText("p.shareCount", s.warps()),
                         sharedBytesOfPatches(s, plan.type), s.overlap));
  return Program{.packers = {{"patches",
                              "p",
                              {{"rows", s.blockRows},
                               {"masks", s.vector},
                               {"team", s.team},
                               {"cut", s.cut},
                               {"clustered", s.order == RowOrder::Clustered}}}},
                 .onCall = {launch}};
}
