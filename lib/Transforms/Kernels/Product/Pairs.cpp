//===- Pairs.cpp - Summing a list of products -----------------------------===//

#include "../Part.h"
#include "Kernels.h"
#include "Runs.h"

#include "sparseditto/Runtime/PairFormat.h"

using namespace sparseditto;
using namespace sparseditto::product;
using Shuffle = KernelBuilder::Shuffle;

/// A warp's sums in shared memory; see Runs::spread.
static int placesOf(const Tuple &tuple) { return (kWarpSize + 1) * tuple.cut; }

int64_t product::sharedBytesOfPairs(const Tuple &tuple, ElementType type) {
  return sizeOf(type) * placesOf(tuple) * tuple.warps();
}

/// The last piece of an entry to arrive adds all of them, in a fixed order.
static void joinPieces(KernelBuilder &k, const Ints &chunk, Buffer<Real> own) {
  Buffer<Real> partials = k.reals("partials");
  Int count = chunk[pairs::Pieces], first = chunk[pairs::FirstPiece];
  Var<Int> arrival(k.integer(0));
  k.when(k.lane() == 0, [&] {
    (partials + chunk[pairs::Piece]).store(own.load());
    arrival.set((k.ints("arrivals") + first).ticket(count - 1));
  });
  k.warpBarrier();
  k.when(k.shuffle(Shuffle::From, arrival.get(), 0) == count - 1, [&] {
    Var<Real> sum(k.real(0, ElementType::F64));
    k.loop(k.lane(), count, kWarpSize, [&](Int i) {
      Real partial = (partials + (first + i)).load({Access::Coherent});
      sum.set(sum.get() + convert(partial, ElementType::F64));
    });
    sum.set(sumOverWarp(sum.get()));
    k.when(k.lane() == 0, [&] {
      (k.reals("cValues") + chunk[pairs::FirstEntry])
          .store(convert(sum.get(), k.elementType()));
    });
  });
}

static void sumChunk(KernelBuilder &k, const Tuple &t, const Ints &chunk,
                     const Ints &records, const Ints &wide,
                     Buffer<Real> staged) {
  Int shift = chunk[pairs::Shift], lane = k.lane();
  Buffer<Real> ofA = k.reals("aValues") + chunk[pairs::BaseOfA];
  Buffer<Real> ofB = k.reals("bValues") + chunk[pairs::BaseOfB];
  Reals a, b;
  for (auto [record, extra] : llvm::zip(records, wide)) {
    a.push_back(ofA[(record >> 1 & bitsBelow(shift)) | extra]);
    b.push_back(ofB[record >> (shift + 1)]);
  }
  // Padding follows the chunk's last end, so no entry sees it.
  llvm::SmallVector<Bool> ends;
  for (Int record : records)
    ends.push_back((record & 1) != 0);
  Runs runs(k, ends);
  Int total = runs.total;
  runs.sum([&](int i, Real sum) { return fma(a[i], b[i], sum); },
           [&](int, Int place, Real sum) {
             (staged + Runs::spread(place)).store(sum);
           });
  k.warpBarrier();
  k.when(
      chunk[pairs::Pieces] > 0, [&] { joinPieces(k, chunk, staged); },
      [&] {
        Buffer<Real> result =
            k.reals("cValues") + chunk[pairs::FirstEntry] + lane;
        for (int64_t i = 0; i < t.cut; ++i)
          k.when(lane + i * kWarpSize < total, [&] {
            (result + i * kWarpSize)
                .store((staged + lane)[i * (kWarpSize + 1)],
                       t.streamResult ? Access::Streaming : Access::Plain);
          });
      });
}

Result<LaunchStep> product::buildPairs(Plan &plan, const Tuple &t) {
  KernelBuilder k("sum_pairs", t.block, plan.type);
  if (t.occupancy)
    k.setOccupancy(t.occupancy);
  if (t.overlap)
    k.gridRelease();
  Part part{t, {}, "p"};
  Int warp = k.warpId(), index = k.blockId() * t.warps() + warp;
  Bool exists = index < k.scalar("p.chunks");
  auto loadOwn = [&](const char *name, Int chunk, Bool active) {
    int run = pairs::runOf(t.cut);
    Buffer<Int> own =
        k.ints(name).stride(chunk, int64_t(4) * kWarpSize * t.cut) +
        k.lane() * run;
    Ints words;
    for (int i = 0; i < t.cut; i += run)
      words.append((own + pairs::placeOf(i, t.cut))
                       .loadMany(run, part.matrixLoad<Int>(active)));
    return words;
  };
  Ints chunk =
      k.ints("p.descriptors")
          .stride(index, int64_t(4) * pairs::DescriptorWords)
          .loadMany(pairs::DescriptorWords, Part::descriptorLoad(exists));
  Ints records = loadOwn("p.records", index, exists);
  Ints wide = loadOwn("p.wide", chunk[pairs::WideChunk],
                      exists & (chunk[pairs::WideChunk] >= 0));
  part.awaitOperands(k);
  k.when(exists, [&] {
    sumChunk(k, t, chunk, records, wide, k.sharedReals() + warp * placesOf(t));
  });
  SD_ASSIGN(LaunchStep launch, k.finish(plan));
  launch.sharedBytes = concat(sharedBytesOfPairs(t, plan.type));
  launch.overlap = t.overlap;
  return launch;
}
