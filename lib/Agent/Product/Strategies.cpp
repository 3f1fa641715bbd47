//===- Strategies.cpp - The families of SpGEMM designs --------------------===//
//
// A family is named after the accumulator that takes its typical rows.
//
//===----------------------------------------------------------------------===//

#include "Bins.h"

#include <algorithm>

using namespace sparseditto;
using Designs = std::vector<Design>;

/// Also without the stash, whose copy is a gain only if it is short beside the
/// pass that it saves.
static void offer(const Bins &bins, Designs &designs, const Design &design) {
  designs.push_back(bins.finish(design, /*withStash=*/true));
  if (designs.back().front().stash && bins.f.resultEntries > 4e6 &&
      bins.compression < 4)
    designs.push_back(bins.finish(design, /*withStash=*/false));
}

/// Adds a sorting bin for each of `limits`, as long as rows are left.
static Design withSorts(const Bins &bins, Design design,
                        std::initializer_list<int> limits) {
  for (int limit : limits)
    if (!bins.covers(design) && !bins.isKnown && !bins.problem.deterministic)
      design.push_back(bins.sort(int(std::min<double>(
          limit,
          std::max(bins.f.maxProducts,
                   8 * (bins.f.maxRow > kWarpSize ? bins.f.maxRow : 0))))));
  return design;
}

static void proposeMerges(const Workload &w, Designs &designs) {
  Bins bins(w.problem);
  int ways = w.f.meanRow > 10 ? 20 : w.f.meanRow > 5 ? 10 : 6;
  int products = int(std::clamp(2 * bins.meanProducts, 32.0, 512.0));
  if (w.f.maxRow <= 16 && w.f.maxProducts <= 512)
    offer(bins, designs, {bins.merge(16, int(w.f.maxProducts))});
  offer(bins, designs, withSorts(bins, {bins.merge(ways, products)}, {256}));
  offer(bins, designs, withSorts(bins, {bins.merge(4, 32)}, {256, 2048}));
  offer(bins, designs, withSorts(bins, {bins.merge(8, 64)}, {256, 1024, 4096}));
  offer(bins, designs, {bins.merge(ways, products)});
}

static void proposeSorts(const Workload &w, Designs &designs) {
  Bins bins(w.problem);
  if (bins.isKnown)
    return;
  for (auto limits : {std::array{256, 2048}, {128, 1024}, {64, 512}}) {
    if (limits[0] < 256 && bins.meanProducts > limits[0])
      break;
    offer(bins, designs, withSorts(bins, {}, {limits[0], limits[1]}));
    if (w.f.maxProducts > limits[0])
      offer(bins, designs, withSorts(bins, {}, {limits[0]}));
  }
}

static void proposeHashes(const Workload &w, Designs &designs) {
  Bins bins(w.problem);
  for (double entries :
       {w.f.typicalResultRow, 2 * w.f.typicalResultRow, w.f.maxResultRow})
    offer(bins, designs, {bins.hash(entries)});
  offer(bins, designs,
        {Bins::withCombine(Bins::withTeam(bins.hash(w.f.typicalResultRow), 128),
                           Combine::Atomic)});
}

/// The span of most rows.
static double usualSpan(const Features &f) {
  return std::min(f.rhsCols, 1.5 * f.typicalSpan);
}

static void proposeDense(const Workload &w, Designs &designs) {
  Bins bins(w.problem);
  double span = usualSpan(w.f);
  int team = span > 24000 ? 1024 : span > 8000 ? 512 : span > 2000 ? 256 : 128;
  if (span <= 4096 && w.f.rows > 1000)
    offer(bins, designs, {bins.dense(kWarpSize, span)});
  // A copy for each warp, and enough warps to fill the GPU.
  if (span <= 4096)
    for (int own : {w.f.rows < 300 ? 1024 : w.f.rows < 1000 ? 256 : 128, 64}) {
      Tuple bin = Bins::withCombine(bins.dense(own, span), Combine::Ordered);
      offer(bins, designs, {bin});
      offer(bins, designs, {Bins::withCombine(bin, Combine::Atomic)});
    }
  offer(bins, designs, {bins.dense(team, span)});
  if (span > 24000)
    offer(bins, designs, {bins.dense(512, std::min(span / 2, 18000.0))});
  if (bins.meanProducts < span / 2)
    offer(bins, designs, [&] {
      Design design = withSorts(bins, {}, {256, 2048});
      design.push_back(bins.dense(team, span));
      return design;
    }());
}

static void proposeBitmaps(const Workload &w, Designs &designs) {
  Bins bins(w.problem);
  double span = usualSpan(w.f), entries = 1.3 * w.f.typicalResultRow;
  if (entries <= 1024) {
    Tuple bin = bins.bitmap(kWarpSize, entries, span);
    offer(bins, designs, {bin});
    bin.upto = int(std::min(4 * w.f.typicalProducts + 1, 1e6));
    offer(bins, designs, {bin});
  }
  for (int team : {128, 512})
    offer(bins, designs,
          {bins.bitmap(team, std::min(w.f.maxResultRow, 16.0 * team),
                       w.f.rhsCols)});
}

static void proposeGlobal(const Workload &w, Designs &designs) {
  Bins bins(w.problem);
  Design design = w.f.rowsOver512 < 0.8
                      ? withSorts(bins, {bins.merge(4, 32)}, {256, 2048})
                      : Design();
  design.push_back(bins.global(w.f.rhsCols > 1e5 ? 1024 : 256));
  offer(bins, designs, design);
}

static void proposePairs(const Workload &w, Designs &designs) {
  bool fitsL2 = 4 * (w.f.products + w.f.resultEntries) <
                0.5 * double(w.problem.target.l2Bytes);
  int cut = w.f.products < 3e5 ? 2 : w.f.products < 3e6 ? 4 : 8;
  for (int own : {cut, cut / 2})
    designs.push_back(
        {{.layout = Layout::Pairs,
          .split = Split::Entries,
          .cut = own,
          .block = 256,
          .cache = fitsL2 ? CachePolicy::Normal : CachePolicy::Stream,
          .overlap = w.problem.target.sm >= 90}});
}

std::span<const Strategy> sparseditto::productStrategies() {
  using W = const Workload &;
  static const Strategy all[] = {
      {"pairs", [](W) { return true; }, proposePairs},
      {"merge", [](W w) { return w.f.meanRow < 20 && w.f.rowsOver512 < 0.5; },
       proposeMerges},
      {"sort",
       [](W w) { return w.f.rowsOver4k < 0.5 && w.f.rowsOver512 < 0.9; },
       proposeSorts},
      {"hash",
       [](W w) {
         return w.f.typicalResultRow < 1500 &&
                w.f.typicalSpan > 2 * w.f.typicalResultRow;
       },
       proposeHashes},
      {"dense", [](W w) { return w.f.typicalSpan < 16 * w.f.typicalProducts; },
       proposeDense},
      {"bitmap",
       [](W w) { return w.f.typicalSpan < 256 * w.f.typicalProducts; },
       proposeBitmaps},
      {"global", [](W w) { return w.f.maxResultRow > 4096; }, proposeGlobal}};
  return all;
}
