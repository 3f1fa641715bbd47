//===- Pairs.cpp - Summing a list of products -----------------------------===//

#include "Bins/Bins.h"
#include "Bins/Kernels.h"
#include "Bins/Runs.h"
#include "sparseditto/Codegen/Sums.h"

#include "sparseditto/Runtime/PairFormat.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;
using Shuffle = KernelBuilder::Shuffle;

/// A warp's sums in shared memory; see Runs::spread.
static int placesOf(const Settings &settings) {
  return settings.run == 1 ? 1 : (kWarpSize + 1) * settings.cut;
}

static int64_t sharedBytesOfPairs(const Settings &s, ElementType type) {
  return sizeOf(type) * placesOf(s) * s.warps();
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
    LongSums ofLane(k, 1);
    k.loop(k.lane(), count, kWarpSize, [&](Int i) {
      ofLane.stretch.add((partials + (first + i)).load({Access::Coherent}));
      ofLane.fold();
    });
    Real sum = sumOverWarp(ofLane.finish().get()[0]);
    k.when(k.lane() == 0,
           [&] { (k.reals("cValues") + chunk[pairs::FirstEntry]).store(sum); });
  });
}

namespace {

/// A lane's products.
struct Factors {
  Reals a, b;
  /// Padding follows the chunk's last end, so no entry sees it.
  llvm::SmallVector<Bool> ends;
};

} // namespace

static Factors gather(KernelBuilder &k, const Ints &chunk, const Ints &records,
                      const Ints &wide) {
  Int shift = chunk[pairs::Shift];
  Buffer<Real> ofA = k.reals("aValues") + chunk[pairs::BaseOfA];
  Buffer<Real> ofB = k.reals("bValues") + chunk[pairs::BaseOfB];
  Factors factors;
  for (auto [record, extra] : llvm::zip(records, wide)) {
    factors.a.push_back(ofA[(record >> 1 & bitsBelow(shift)) | extra]);
    factors.b.push_back(ofB[record >> (shift + 1)]);
    factors.ends.push_back((record & 1) != 0);
  }
  return factors;
}

/// A lane sums its consecutive products, and the warp stores the sums together.
static void sumRuns(KernelBuilder &k, const Settings &s, const Ints &chunk,
                    const Runs &runs, llvm::function_ref<Real(int, Real)> add,
                    Buffer<Real> staged) {
  runs.sum(add, [&](int, Int place, Real sum) {
    (staged + Runs::spread(place)).store(sum);
  });
  k.warpBarrier();
  k.when(chunk[pairs::Pieces] == 0, [&] {
    Int lane = k.lane(), left = runs.total - lane;
    Buffer<Real> result = k.reals("cValues") + chunk[pairs::FirstEntry] + lane;
    for (int64_t i = 0; i < s.cut; ++i)
      k.when(left > i * kWarpSize, [&] {
        (result + i * kWarpSize)
            .store((staged + lane)[i * (kWarpSize + 1)], resultAccess(s));
      });
  });
}

/// The warp takes 32 consecutive products at a time, whose factors lie in fewer
/// lines, and shuffles only as far as their entries reach.
static void sumStripes(KernelBuilder &k, const Settings &s, const Ints &chunk,
                       const Factors &f) {
  Int lane = k.lane(), done = chunk[pairs::FirstEntry];
  Real carry = k.real(0);
  for (int i = 0; i < s.cut; ++i) {
    Int ends = k.ballot(f.ends[i]), below = ends & bitsBelow(lane);
    Real sum =
        sumFromBelow(fma(f.a[i], f.b[i], select(lane == 0, carry, k.real(0))),
                     lane + leadingZeros(below) - kWarpSize);
    Buffer<Real> place = k.reals("cValues") + (done + popCount(below));
    k.when(f.ends[i], [&] { place.store(sum, resultAccess(s)); });
    done = done + popCount(ends);
    if (i + 1 < s.cut)
      carry = select(ends < 0, k.real(0),
                     k.shuffle(Shuffle::From, sum, kWarpSize - 1));
  }
}

/// A piece has one end, and is one sum.
static void sumPiece(KernelBuilder &k, const Settings &s, const Factors &f,
                     Buffer<Real> staged) {
  int stride = s.run == 1 ? kWarpSize : 1;
  Int first = k.lane() * s.run, count = k.integer(0);
  for (int64_t i = 0; i < s.cut; ++i)
    count = select(f.ends[i], first + (i * stride + 1), count);
  Int left = k.reduce(Reduction::Max, count) - first;
  Real sum = k.real(0);
  for (int64_t i = 0; i < s.cut; ++i)
    sum = select(left > i * stride, fma(f.a[i], f.b[i], sum), sum);
  sum = sumOverWarp(sum);
  k.when(k.lane() == 0, [&] { staged.store(sum); });
}

static void sumPairs(KernelBuilder &k, const Part &part, Int index, Bool exists,
                     const Ints &chunk, Buffer<Real> staged) {
  const Settings &s = part.settings;
  auto loadOwn = [&](const char *name, Int chunk, Bool active) {
    int run = pairs::runOf(s.cut);
    Buffer<Int> own =
        k.ints(name).stride(chunk, int64_t(4) * kWarpSize * s.cut) +
        k.lane() * run;
    Ints words;
    for (int i = 0; i < s.cut; i += run)
      words.append((own + pairs::placeOf(0, i, s.cut))
                       .loadMany(run, part.matrixLoad<Int>(active)));
    return words;
  };
  Ints records = loadOwn("p.records", index, exists);
  Ints wide = loadOwn("p.wide", chunk[pairs::WideChunk],
                      exists & (chunk[pairs::WideChunk] >= 0));
  part.awaitOperands(k);
  k.when(exists, [&] {
    Factors f = gather(k, chunk, records, wide);
    k.when(
        chunk[pairs::Pieces] > 0, [&] { sumPiece(k, s, f, staged); },
        [&] {
          if (s.run == 1)
            return sumStripes(k, s, chunk, f);
          sumRuns(
              k, s, chunk, Runs(k, f.ends, /*sparesShuffles=*/true),
              [&](int i, Real sum) { return fma(f.a[i], f.b[i], sum); },
              staged);
        });
  });
}

/// For each of the lane's products, its entries of A and of B.
static auto findFactors(KernelBuilder &k, const Ints &chunk, const Ints &starts,
                        Bool exists) {
  Int lane = k.lane(), upToOwn = k.integer(-1) >> (lane ^ 31),
      before = chunk[pairs::FirstStretch] - 1;
  Ints numbers;
  llvm::SmallVector<Var<Int>> ofA, ofB;
  for (Int bits : starts) {
    numbers.push_back(before + popCount(bits & upToOwn));
    before = before + popCount(bits);
    ofA.emplace_back(lane);
    ofB.emplace_back(lane);
  }
  Int shift = chunk[pairs::Shift];
  auto load = [&](Int word) {
    return (k.ints("p.stretches") + word).load(Part::descriptorLoad());
  };
  k.when(exists, [&] {
    k.when(
        shift >= 0,
        [&] {
          for (auto [number, a, b] : llvm::zip(numbers, ofA, ofB)) {
            Int word = load(number);
            a.set(word & bitsBelow(shift));
            b.set(word >> shift);
          }
        },
        [&] {
          for (auto [number, a, b] : llvm::zip(numbers, ofA, ofB)) {
            Int word = number * 2 - chunk[pairs::FirstStretch];
            b.set(load(word));
            a.set(load(word + 1));
          }
        });
  });
  llvm::SmallVector<std::pair<Int, Int>> factors;
  Int first = chunk[pairs::BaseOfB] + lane;
  for (int64_t i = 0; i < std::ssize(starts); ++i)
    factors.emplace_back(ofA[i].get(), first + ofB[i].get() + i * kWarpSize);
  return factors;
}

/// The warp multiplies along B's rows, and sorts through shared memory.
static void sumStretches(KernelBuilder &k, const Part &part, Int index,
                         Bool exists, const Ints &chunk, Buffer<Real> staged) {
  const Settings &s = part.settings;
  Int lane = k.lane();
  Buffer<Int> records =
      k.ints("p.records").stride(index, int64_t(4) * pairs::stagedWords(s.cut));
  LoadOptions<Int> options = part.matrixLoad<Int>(exists);
  Ints starts = records.loadMany(s.cut, options);
  Int ends = (records + pairs::kEnds).stride(lane, 2).loadBytes(2, options)[0];
  Ints places =
      (records + pairs::kPlaces).stride(lane, s.cut).loadBytes(s.cut, options);
  auto factors = findFactors(k, chunk, starts, exists);
  part.awaitOperands(k);
  k.when(exists, [&] {
    Reals products;
    for (auto [a, b] : factors)
      products.push_back((k.reals("aValues") + chunk[pairs::BaseOfA])[a] *
                         k.reals("bValues")[b]);
    for (int64_t i = 0; i < s.cut; ++i)
      (staged + (places[i / 4] >> i % 4 * 8 & 255)).store(products[i]);
    k.warpBarrier();
    products.clear();
    int run = pairs::runOf(s.cut);
    for (int i = 0; i < s.cut; i += run)
      products.append(
          (staged + (lane * run + pairs::placeOf(0, i, s.cut))).loadMany(run));
    k.warpBarrier();
    sumRuns(
        k, s, chunk, Runs(ends & 255, s.cut, ends >> 8),
        [&](int i, Real sum) { return sum + products[i]; }, staged);
  });
}

/// Sums the chunks of PairFormat.h, one in each warp.
static Result<LaunchStep> buildPairs(Plan &plan, const Settings &s) {
  KernelBuilder k("sum_pairs", s.block, plan.type);
  beginKernel(k, s);
  Int warp = k.warpId(), index = k.blockId() * s.warps() + warp;
  Bool exists = index < k.scalar("p.chunks");
  Ints chunk =
      k.ints("p.descriptors")
          .stride(index, int64_t(4) * pairs::DescriptorWords)
          .loadMany(pairs::DescriptorWords, Part::descriptorLoad(exists));
  Buffer<Real> staged = k.sharedReals() + warp * placesOf(s);
  (s.flow == Flow::Staged ? sumStretches : sumPairs)(k, Part{s, {}, "p"}, index,
                                                     exists, chunk, staged);
  k.when(chunk[pairs::Pieces] > 0, [&] { joinPieces(k, chunk, staged); });
  return finishLaunch(k, plan, ceilDivText("p.chunks", s.warps()),
                      sharedBytesOfPairs(s, plan.type), s.overlap);
}

/// An estimate: a chunk has a stretch for each entry of A in its rows.
static double stretchesPerProduct(const Bins &bins, const Settings &s) {
  const Features &f = bins.f;
  return std::min(1.0, (1 + f.typicalProducts / kWarpSize / s.cut) /
                           std::max(1.0, bins.meanSegment));
}

static void proposePairs(const Workload &w, Designs &designs) {
  bool fitsL2 =
      4 * (w.f.products + w.f.resultEntries()) < 0.5 * double(w.target.l2Bytes);
  int cut = w.f.products < 3e5 ? 2 : w.f.products < 3e6 ? 4 : 8;
  for (auto [own, run] : {std::pair(cut, cut),
                          {std::max(cut, 4), 1},
                          {cut == 8 ? 4 : 2 * cut, cut == 8 ? 4 : 2 * cut}})
    designs.push_back(
        {{.layout = "pairs",
          .run = run,
          .split = Split::Entries,
          .cut = own,
          .block = 256,
          .cache = fitsL2 ? CachePolicy::Normal : CachePolicy::Stream,
          .overlap = w.target.sm >= 90}});
  for (int own : {8, 4}) {
    Settings staged = designs.back().front();
    staged.flow = Flow::Staged;
    staged.cut = staged.run = own;
    designs.push_back({staged});
  }
  // Long sums come in fewer pieces.
  if (w.f.compression > 64) {
    Settings longest = designs.back().front();
    longest.flow = Flow::Gather;
    longest.cut = 16;
    longest.run = 1;
    designs.push_back({longest});
  }
}

namespace {

class PairFormat final : public SpGEMMFormat {
public:
  PairFormat()
      : SpGEMMFormat("pairs", Split::Entries,
                     {"cut", "run", "flow", "cache", "keep"},
                     "`layout = pairs` is for an SpGEMM on known patterns. For "
                     "each entry of the result it lists the entries of A and B "
                     "that it multiplies, of which a lane has `cut`, side by "
                     "side or (`run = 1`) a warp apart. With `flow = staged` "
                     "it names stretches of B's rows instead, and a byte for "
                     "each product sorts them through shared memory.") {}

private:
  Status verifyPart(const Settings &s) const override {
    SD_TRY(require(s.flow != Flow::Staged || (s.run == s.cut && s.cut >= 4),
                   "staged pairs need a cut and a run of 4 or 8"));
    SD_TRY(require(s.run == 1 || s.run == s.cut,
                   "layout = pairs needs a run of 1 or of cut"));
    return powerOfTwo("cut", s.cut, 1, 16);
  }

  std::vector<Strategy> strategies() const override {
    return {{"pairs", proposePairs}};
  }

  bool suits(const Workload &w, const Design &design) const override {
    Bins bins(w);
    const Settings &s = design.front();
    double bytes = s.flow == Flow::Staged
                       ? 1.1 + 4.0 / s.cut + 4 * stretchesPerProduct(bins, s)
                       : 4.1;
    return bytes * w.f.products < bins.room();
  }

  void move(Moves &m) const override {
    SpGEMMFormat::move(m);
    const Settings &s = m.origin.front();
    for (CachePolicy cache :
         {CachePolicy::Normal, CachePolicy::Bypass, CachePolicy::Stream})
      m.set(&Settings::cache, cache);
    if (s.cache == CachePolicy::Stream)
      m.set(&Settings::keep,
            s.keep ? s.keep - 1
                   : int(std::min(7.0, double(m.w.target.l2Bytes) /
                                           (m.w.f.products + 1))));
    m.set(&Settings::flow,
          s.flow == Flow::Staged ? Flow::Gather : Flow::Staged);
    for (int cut : {2 * s.cut, s.cut / 2}) {
      Settings other = s;
      other.cut = cut;
      other.run = s.run == 1 ? 1 : cut;
      m.replace(0, other);
    }
  }

  double formulaTime(const Bins &bins, const Design &design,
                     double copyUs) const override {
    const Settings &s = design.front();
    // Staging takes instructions, which count as bytes here.
    double bytes = s.flow == Flow::Staged
                       ? 2.4 + 6.4 / s.cut + 4 * stretchesPerProduct(bins, s)
                       : 4;
    return 1 + copyUs / 2 + bytes * bins.f.products / kDramBytesPerUs;
  }

  int64_t sharedBytes(const Settings &s,
                      const Signature &signature) const override {
    return sharedBytesOfPairs(s, signature.type);
  }

  Result<Program> generate(Plan &plan, const Design &design, const DeviceInfo &,
                           const char *) const override {
    const Settings &s = design.front();
    SD_ASSIGN(LaunchStep launch, buildPairs(plan, s));
    Program program{
        .packers = {{"pairs", "p", {{"cut", s.cut}, {"run", s.run}}}},
        .onBind = {SizeStep{"partials",
                            concat("p.pieces * ", sizeOf(plan.type))},
                   SizeStep{"arrivals", "p.pieces * 4"}, ClearStep{"arrivals"}},
        .onCall = {launch}};
    if (s.flow == Flow::Staged)
      program.packers[0].parameters["staged"] = 1;
    return program;
  }
};

} // namespace

SD_DEFINE_FORMAT(pairs, PairFormat)
