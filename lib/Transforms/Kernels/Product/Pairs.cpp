//===- Pairs.cpp - Summing a list of products -----------------------------===//

#include "../Part.h"
#include "Kernels.h"
#include "Team.h"

#include "sparseditto/Runtime/PairFormat.h"

using namespace sparseditto;
using namespace sparseditto::product;
using Shuffle = KernelBuilder::Shuffle;

/// A warp's sums in shared memory, with a gap after each 32 against conflicts.
static int placesOf(const Tuple &tuple) { return (kWarpSize + 1) * tuple.cut; }

int64_t product::sharedBytesOfPairs(const Tuple &tuple, ElementType type) {
  return sizeOf(type) * placesOf(tuple) * tuple.warps();
}

/// What the lanes below have left of the entry that this lane begins within.
static Real carryInto(KernelBuilder &k, Real tail, Bool endsAny) {
  Int lane = k.lane(), enders = k.ballot(endsAny);
  Var<Real> carried(tail);
  k.when(enders != -1, [&] {
    // How far it is down to the nearest lane that ends an entry.
    Int reach = min(leadingZeros(enders << (lane ^ 31)), lane);
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      Real below = k.shuffle(Shuffle::Up, carried.get(), distance);
      carried.set(
          select(reach >= distance, carried.get() + below, carried.get()));
    }
  });
  return select(lane == 0, k.real(0), k.shuffle(Shuffle::Up, carried.get(), 1));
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
    for (int distance = 1; distance < kWarpSize; distance *= 2)
      sum.set(sum.get() + k.shuffle(Shuffle::Xor, sum.get(), distance));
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
  Real zero = k.real(0), sum = zero;
  Int ends = k.integer(0);
  for (int i = 0; i < t.cut; ++i) {
    sum = select((records[i] & 1) != 0, zero, fma(a[i], b[i], sum));
    ends = ends + (records[i] & 1);
  }
  Int place = scanWarp(k, ends) - ends, total = k.reduce(Reduction::Add, ends);
  sum = carryInto(k, sum, ends > 0);
  for (int i = 0; i < t.cut; ++i) {
    Bool isLast = (records[i] & 1) != 0;
    sum = fma(a[i], b[i], sum);
    k.when(isLast, [&] { (staged + (place + place / kWarpSize)).store(sum); });
    sum = select(isLast, zero, sum);
    place = place + (records[i] & 1);
  }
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
