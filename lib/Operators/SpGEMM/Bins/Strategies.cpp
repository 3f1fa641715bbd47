//===- Strategies.cpp - The families of SpGEMM designs --------------------===//
//
// A family is named after the accumulator that takes its typical rows.
//
//===----------------------------------------------------------------------===//

#include "Bins.h"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace sparseditto;

/// Also without the stash, whose copy is a gain only if it is short beside the
/// pass that it saves.
static void offer(const Bins &bins, Designs &designs, const Design &design) {
  // Any other first bin would count a giant's products, with few threads.
  if (bins.hasGiants() && design.front().isNarrow() &&
      design.back().cluster == 1)
    return offer(bins, designs,
                 bins.withGiants(bins.finish(design, /*withStash=*/false)));
  designs.push_back(bins.finish(design, /*withStash=*/true));
  if (designs.back().front().stash && bins.f.resultEntries() > 4e6 &&
      bins.compression < 4)
    designs.push_back(bins.finish(design, /*withStash=*/false));
  // Where B's rows are long, their masks spare most of a pass.
  if (Design masked = Bins::withMasks(designs.back(), true);
      !bins.isKnown && bins.meanSegment >= 32 && bins.f.products > 1e7 &&
      masked != designs.back())
    designs.push_back(masked);
}

/// Where some rows are far heavier than most, also with a larger team for
/// those.
static void offerWithHeavy(const Bins &bins, Designs &designs, Settings bin) {
  const Features &f = bins.f;
  offer(bins, designs, {bin});
  if (f.maxProducts < 2.5 * f.typicalProducts || f.typicalProducts > 1e6)
    return;
  bin.upto = int(2 * f.typicalProducts + 1);
  Settings heavy = bins.heavy();
  if (bins.meanSegment >= 24 && f.maxResultRow <= 2048)
    heavy = bins.withCopies(bins.bitmap(256, f.maxResultRow, f.width));
  offer(bins, designs, {bins.lister(), bin, heavy});
}

/// Adds sorting bins, each for `factor` times the products of the one before,
/// up to `most` and as long as rows are left.
static Design withSorts(const Bins &bins, Design design, int factor = 8,
                        int most = 16384) {
  const Features &f = bins.f;
  // Beyond this, sweeping a window costs less than sorting.
  most = int(std::min<double>(most, std::max(256.0, f.width / 8)));
  int products = design.empty() ? 0 : design.back().upto;
  while (!bins.isKnown && !bins.covers(design) && products < most) {
    products = products < 256 && (products < 128 ||
                                  bins.f.rowsOver512 < bins.rowsOver64() / 4)
                   ? 256
                   : std::min(products * factor, most);
    if (products <= 256 && f.maxRow <= kWarpSize)
      products = int(std::clamp<double>(f.maxProducts, 1, products));
    else if (products > 256)
      products = int(std::min<double>(
          std::max({f.maxProducts, 8 * f.maxRow, 512.0}), products));
    if (products > 256 && bins.w.deterministic)
      break;
    design.push_back(products <= 256 ? bins.network(products, kWarpSize)
                                     : bins.sort(products));
    products = std::max(design.back().upto, 256);
  }
  return design;
}

static void proposeMerges(const Workload &w, Designs &designs) {
  Bins bins(w);
  int ways = w.f.meanRow > 10 ? 20 : w.f.meanRow > 5 ? 8 : 5;
  int products = int(std::clamp(1.5 * bins.meanProducts, 32.0, 512.0));
  if (w.f.maxRow <= 16 && w.f.maxProducts <= 512)
    offer(bins, designs, {bins.merge(16, int(w.f.maxProducts))});
  offer(bins, designs, withSorts(bins, {bins.merge(ways, products)}, 4));
  offer(bins, designs,
        withSorts(bins, {bins.merge(4, 16), bins.network(64, 16)}, 4));
  offer(bins, designs, withSorts(bins, {bins.merge(4, 32)}));
}

static void proposeSorts(const Workload &w, Designs &designs) {
  Bins bins(w);
  if (bins.isKnown)
    return;
  if (w.f.maxRow <= kWarpSize && w.f.maxProducts <= 512)
    offer(bins, designs, {bins.network(int(w.f.maxProducts), kWarpSize)});
  for (double scale : {1.15, 2.3, 0.6}) {
    Settings light =
        bins.network(int(std::min(scale * bins.meanProducts, 256.0)),
                     int(std::ceil(scale * w.f.meanRow)));
    offer(bins, designs, withSorts(bins, {light}));
    if (w.f.rowsOver512 > 0.01)
      offer(bins, designs, withSorts(bins, {bins.lister(), light}, 4));
    // Where the GPU is far from full, each launch counts.
    offer(bins, designs,
          w.f.products < 3e6 ? Design{light} : withSorts(bins, {light}, 4));
  }
  // Scattered rows of a few thousand products may also go by their bits.
  if (w.f.maxProducts > 1024 && !w.deterministic)
    for (const Settings &heavy :
         {bins.bitmap(256, std::min(w.f.maxResultRow, 4096.0), w.f.width),
          bins.global(512)}) {
      Design design = {bins.network(64, 8), bins.network(256, kWarpSize),
                       bins.sort(1024), heavy};
      if (w.f.products < 1e6)
        design = {bins.sort(128), heavy};
      offer(bins, designs, design);
    }
  for (int products : {128, 256}) {
    offer(bins, designs, withSorts(bins, {bins.sort(products)}));
    offer(bins, designs, {bins.sort(products)});
  }
}

static void proposeDense(const Workload &w, Designs &designs) {
  Bins bins(w);
  double span = bins.usualSpan();
  int team = span > 24000 ? 1024 : span > 8000 ? 512 : span > 2000 ? 256 : 128;
  if (span <= 4096 && w.f.rows > 1000)
    offerWithHeavy(bins, designs, bins.dense(kWarpSize, span));
  // A copy for each warp, and enough warps to fill the GPU.
  if (span <= 4096)
    for (int own : {w.f.rows < 300 ? 1024 : w.f.rows < 1000 ? 256 : 128, 64}) {
      Settings bin = bins.withCopies(bins.dense(own, span));
      offerWithHeavy(bins, designs, bin);
      if (bins.meanSegment < 24)
        offer(bins, designs, {Bins::withCombine(bin, Combine::Atomic)});
    }
  offer(bins, designs, {bins.dense(team, span)});
  if (bins.meanSegment > 100)
    offer(bins, designs,
          {Bins::withCombine(bins.dense(std::clamp(int(std::bit_floor(unsigned(
                                                       bins.meanSegment))),
                                                   128, 1024),
                                        span),
                             Combine::Ordered)});
  if (span > 24000)
    offer(bins, designs, {bins.dense(512, std::min(span / 2, 18000.0))});
  if (bins.meanProducts < span / 2) {
    Design design = withSorts(bins, {bins.network(64, 8)});
    design.push_back(bins.dense(team, span));
    offer(bins, designs, design);
  }
}

/// Whether some rows are too heavy for one multiprocessor to keep up.
static bool hasGiantRows(const Workload &w) {
  return w.f.maxRow > 1024 && w.f.width <= 24576 &&
         w.f.maxProducts * w.target.multiprocessors > 0.5 * w.f.products;
}

static void proposeClusters(const Workload &w, Designs &designs) {
  Bins bins(w);
  Settings light = bins.dense(256, w.f.width);
  light.split = Split::Rows;
  light.upto = int(std::clamp(w.f.maxProducts / 16, 1.0, 1e6));
  for (int team : {1024, 512}) {
    if (w.f.rows < 300)
      offer(bins, designs, {bins.cluster(team)});
    else if (bins.meanProducts < 256)
      offer(bins, designs,
            {bins.network(int(1.5 * bins.meanProducts), int(2 * w.f.meanRow)),
             bins.cluster(team)});
    else
      offer(bins, designs,
            {Bins::withCombine(light, light.combine), bins.cluster(team)});
  }
  // Where there are many rows, fewer blocks share one and more warps the
  // others.
  if (w.f.rows >= 300 && bins.meanProducts >= 256) {
    Settings giant = bins.cluster(1024);
    giant.cluster = 4;
    giant.wideSums |= bins.takesStretches(giant);
    light = Bins::withTeam(light, 512);
    light.copies = 2;
    offer(bins, designs, {Bins::withCombine(light, light.combine), giant});
  }
}

/// Where products meet, a row's columns tend to lie close together.
static bool suitsMasks(const Workload &w) {
  return w.signature.op == kFullSpGEMM && w.f.compression > 2 &&
         w.f.typicalResultRow < 600;
}

static void proposeBitmaps(const Workload &w, Designs &designs) {
  Bins bins(w);
  // A small product would only wait for the phases of one group.
  if (suitsMasks(w) && w.f.windowReuse4 > 1.8 && bins.meanSegment >= 12 &&
      w.f.products > 1e7) {
    int team = w.f.typicalProducts < 1024   ? 64
               : w.f.typicalProducts < 4096 ? 128
                                            : 256;
    Settings rest = bins.withCopies(
        bins.bitmap(256, std::min(w.f.maxResultRow, 2048.0), w.f.width));
    for (int rows : {6, 8})
      designs.push_back(
          bins.finish({bins.groups(rows, team), rest}, /*withStash=*/true));
    designs.push_back(bins.finish({bins.groups(6, team)}, /*withStash=*/false));
  }
  if (suitsMasks(w)) {
    int team = int(
        std::bit_ceil(unsigned(std::clamp(0.9 * bins.meanSegment, 8.0, 32.0))));
    for (int own : {team, team / 2})
      offer(bins, designs, {bins.masks(own)});
  }
  double span = bins.usualSpan(), entries = 1.3 * w.f.typicalResultRow;
  if (entries <= 1024) {
    // A wide bitmap is shared, so that enough warps fit.
    int team = span > 40000 ? 128 : span > 10000 ? 64 : kWarpSize;
    for (int own : {team, 2 * team})
      offerWithHeavy(bins, designs,
                     bins.withCopies(bins.bitmap(own, entries, span)));
    if (bins.meanSegment < 24)
      offerWithHeavy(bins, designs, bins.bitmap(kWarpSize, entries, span));
  }
  for (int team : {128, 512})
    offer(bins, designs,
          {bins.bitmap(team, std::min(w.f.maxResultRow, 16.0 * team),
                       w.f.width)});
}

static void proposeGlobal(const Workload &w, Designs &designs) {
  Bins bins(w);
  Design design = w.f.rowsOver512 < 0.8
                      ? withSorts(bins, {bins.network(64, 8)}, 8, 2048)
                      : Design();
  design.push_back(bins.global(w.f.width > 1e5 ? 1024 : 256));
  offer(bins, designs, design);
}

std::vector<Strategy> BinFormat::strategies() const {
  using W = const Workload &;
  return {
      {"clusters", proposeClusters, hasGiantRows},
      {"merge", proposeMerges,
       [](W w) { return w.f.meanRow < 20 && w.f.rowsOver512 < 0.5; }},
      {"sort", proposeSorts,
       [](W w) { return w.f.rowsOver4k < 0.5 && w.f.rowsOver512 < 0.9; }},
      {"hash"},
      {"dense", proposeDense, suitsDenseSums},
      {"bitmap", proposeBitmaps,
       [](W w) { return w.f.typicalSpan < 256 * w.f.typicalProducts; }},
      {"global", proposeGlobal, [](W w) { return w.f.maxResultRow > 4096; }}};
}

std::string_view BinFormat::strategyOf(const Design &design) const {
  const Settings &bin = firstWorkingBin(design);
  if (design.back().cluster > 1)
    return "clusters";
  if (bin.accumulator == Accumulator::Masks)
    return "bitmap";
  return stringifyAccumulator(bin.accumulator);
}
