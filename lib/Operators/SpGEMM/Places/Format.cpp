//===- Format.cpp - Products whose places a packer has found --------------===//

#include "../Bins/Bins.h"
#include "Kernels.h"
#include "sparseditto/Runtime/Accuracy.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// An estimate of the steps that all warps take.
static double panelSteps(const Bins &bins, const Settings &s) {
  const Features &f = bins.f;
  double panels = std::ceil(std::max(1.0, f.width) / s.panel);
  return f.products / kWarpSize +
         f.entries * std::min(panels / 2, bins.meanSegment) +
         f.rows * panels * s.unroll / 2;
}

// The rates were fitted to an H100. Stored weights rely on them.

static double cyclesOfPanels(const Bins &bins, const Settings &s) {
  double sweeps = bins.f.rows * bins.f.width / kWarpSize;
  return (6.5 * panelSteps(bins, s) + 0.65 * sweeps) *
         std::hypot(1, 8 / bins.residentWarps(s)) /
         bins.w.target.multiprocessors;
}

static double cyclesOfPlaces(const Bins &bins, const Settings &s) {
  const Features &f = bins.f;
  // A warp's rows all take as long as the longest.
  double skew = std::clamp<double>(
      std::pow(f.typicalProducts / std::max(1.0, bins.meanProducts), 2), 1,
      s.slots());
  double steps = (0.6 * f.entries * s.lanes + f.products) / kWarpSize * skew /
                 bins.w.target.multiprocessors;
  double inFlight = std::sqrt(s.unroll);
  return std::hypot(4.6 * steps, 640 * steps / bins.residentWarps(s) / inFlight,
                    380 * (0.6 * f.maxRow + f.maxProducts / s.lanes) /
                        inFlight);
}

/// Large patches of such a result are no emptier than small ones.
static bool hasFullRows(const Features &f) {
  return f.typicalResultRow > 0.9 * f.width;
}

/// An estimate. In meshes, a step has about a quarter of its lanes in use.
static double patchSteps(const Bins &bins, const Settings &s) {
  double reuse = bins.reuseIn(s.blockRows);
  // Rows that have many products in common may lie anywhere.
  if (s.order == RowOrder::Clustered)
    reuse = std::max(reuse, std::min(bins.compression / 8, s.blockRows / 2.0));
  double lanes = std::clamp(bins.meanSegment / 2.5, 1.0, 10.0);
  return bins.f.products / reuse / lanes /
         (hasFullRows(bins.f) ? s.vector : std::sqrt(s.vector));
}

/// Loads from shared memory bound them.
static double cyclesOfPatches(const Bins &bins, const Settings &s) {
  return patchSteps(bins, s) * (s.blockRows / 2.0 + 4 * s.vector) /
         bins.w.target.multiprocessors;
}

static bool suitsPatches(const Workload &w) {
  return w.f.compression > 4 && Bins(w).meanSegment >= 12 &&
         (w.f.windowReuse4 > 1.5 ||
          (w.f.compression > 12 && w.f.maxProducts > 4 * Bins(w).meanProducts));
}

static void proposePatches(const Workload &w, Designs &designs) {
  Bins bins(w);
  if (!bins.isKnown || !suitsPatches(w))
    return;
  auto offer = [&](int rows, int vector, RowOrder order) {
    Settings s{.layout = "places",
               .order = order,
               .blockRows = rows,
               .team = w.f.maxRow > 256 ? 8 : 4,
               .vector = vector,
               .unroll = 8 / vector,
               .overlap = w.target.sm >= 90};
    s.block = s.team * kWarpSize;
    // Enough shares for the warps of every multiprocessor, twice over.
    s.cut = int(std::bit_ceil(unsigned(std::clamp(
        patchSteps(bins, s) / 128 / w.target.multiprocessors, 16.0, 256.0))));
    if (s.cut == 16)
      s.unroll = 4;
    designs.push_back({s});
  };
  if (w.f.windowReuse4 > 1.5) {
    offer(6, 1, RowOrder::Natural);
    offer(hasFullRows(w.f) ? 16 : 4, 2, RowOrder::Natural);
  }
  if (w.f.maxProducts > 4 * bins.meanProducts)
    offer(6, 1, RowOrder::Clustered);
}

/// Narrow panels let more warps run, and wide ones fill their steps.
static void proposePanels(const Workload &w, Designs &designs) {
  Bins bins(w);
  if (!bins.isKnown || bins.meanSegment < 24)
    return;
  for (double most : {1800, 3000, 1000}) {
    double panels = std::ceil(bins.f.width * bins.elementBytes / 4 / most);
    if (bins.meanSegment >= 12 * panels)
      designs.push_back(
          {{.layout = "places",
            .panel = int(std::ceil(bins.f.width / panels / 32)) * 32,
            .block = 64,
            .unroll = 16,
            .cache = CachePolicy::Stream,
            .streamResult = true,
            .overlap = bins.w.target.sm >= 90}});
  }
}

static void proposePlaces(const Workload &w, Designs &designs) {
  Bins bins(w);
  // The longest row is known only from a sample.
  int table =
      int(std::min(std::min(w.f.maxProducts, 1.15 * w.f.maxResultRow + 4),
                   6e4) +
          3) /
      4 * 4;
  if (w.f.maxResultRow <= 256)
    table = std::min(table, 256);
  int lanes = int(
      std::bit_ceil(unsigned(std::clamp(0.9 * bins.meanSegment, 2.0, 32.0))));
  for (int own : {lanes / 2, lanes, lanes / 4})
    designs.push_back(
        {{.layout = "places",
          .block = 128,
          .lanes = own,
          .unroll = std::min(own, bins.meanProducts < 256 ? 2 : 4),
          .occupancy =
              bins.meanProducts < 256 && bins.elementBytes == 4 ? 16 : 0,
          .overlap = w.target.sm >= 90,
          .table = table}});
}

namespace {

class PlaceFormat final : public SpGEMMFormat {
public:
  PlaceFormat()
      : SpGEMMFormat(
            "places", Split::Rows,
            {"panel", "lanes", "unroll", "cache", "keep", "table", "order",
             "block_rows", "team", "cut", "vector"},
            "`layout = places` is for an SpGEMM on known patterns. For each "
            "product it has the place in a row of at most `table` entries, "
            "which `lanes` threads sum. Rows with the same places share them. "
            "With a `panel`, a warp sums so many columns of a row, from a copy "
            "of B in aligned steps of 32 entries. With `block_rows`, a warp "
            "sums a patch in registers: `vector` times 32 of the columns that "
            "so many similar rows have. These lie near one another, in the "
            "matrix or in `order = clustered`. Up to `team` warps share a "
            "patch that multiplies over `cut` rows of B.") {}

private:
  Status verifyPart(const Settings &s) const override {
    if (s.blockRows > 1)
      return verifyPatches(s);
    SD_TRY(require(s.order == RowOrder::Natural && s.team == 1 && !s.cut &&
                       s.vector == 1,
                   "places take an order, a team, a cut or a vector only with "
                   "block_rows"));
    if (s.panel) {
      SD_TRY(require(s.lanes == 1 && !s.table,
                     "places in panels take no lanes or table"));
      SD_TRY(inRange("panel", s.panel, 4, 1 << 15));
      return powerOfTwo("unroll", s.unroll, 2, 16);
    }
    SD_TRY(require(s.table && s.table % 4 == 0,
                   "table must be a positive multiple of 4"));
    return powerOfTwo("unroll", s.unroll, 1, s.lanes);
  }

  static Status verifyPatches(const Settings &s) {
    SD_TRY(require(!s.panel && s.lanes == 1 && !s.table,
                   "places in patches take no panel, lanes or table"));
    SD_TRY(require(s.blockRows >= 4 && s.blockRows % 2 == 0,
                   "block_rows must be even, and at least 4"));
    SD_TRY(inRange("cut", s.cut, 1, 1 << 16));
    SD_TRY(powerOfTwo("vector", s.vector, 1, 2));
    SD_TRY(powerOfTwo("team", s.team, 1, std::min(s.warps(), 16)));
    return powerOfTwo("unroll", s.unroll, 2, 16);
  }

  std::vector<Strategy> strategies() const override {
    return {{"places", proposePatches, suitsPatches},
            {"places", proposePlaces,
             [](const Workload &w) {
               return w.f.maxResultRow < 1024 &&
                      w.f.maxProducts < 16 * w.f.typicalProducts;
             }},
            {"dense", proposePanels, suitsDenseSums}};
  }

  std::string_view strategyOf(const Design &design) const override {
    return design.front().panel ? "dense" : layout;
  }

  bool suits(const Workload &w, const Design &design) const override {
    Bins bins(w);
    const Features &f = w.f;
    const Settings &s = design.front();
    if (s.blockRows > 1)
      return 10 * patchSteps(bins, s) < bins.room();
    if (s.panel)
      return 8 * panelSteps(bins, s) < bins.room() &&
             f.rows * std::ceil(f.width / s.panel) < f.products / 32 + 1024;
    // Rows that share their places may take far less than a byte for a product.
    return f.maxRow <= longestSum(w.signature.type) &&
           s.table >= f.maxResultRow && f.products < 8 * bins.room();
  }

  static void movePatches(Moves &m) {
    const Settings &s = m.origin.front();
    for (int rows : {4, 6, 8, 12, 16})
      if (rows <= 2 * s.blockRows && 2 * rows >= s.blockRows)
        m.set(&Settings::blockRows, rows);
    m.trade(&Settings::vector, &Settings::unroll);
    m.doubleAndHalve(&Settings::cut);
    m.vary([](Settings &other) { other.team = 1; });
    for (int team : {2 * s.team, s.team / 2})
      m.vary([&](Settings &other) {
        other.team = team;
        other.block = std::max(team, 2) * kWarpSize;
        other.occupancy = 0;
      });
    m.set(&Settings::order, s.order == RowOrder::Natural ? RowOrder::Clustered
                                                         : RowOrder::Natural);
    m.set(&Settings::cache, s.cache == CachePolicy::Normal
                                ? CachePolicy::Stream
                                : CachePolicy::Normal);
  }

  void move(Moves &m) const override {
    SpGEMMFormat::move(m);
    const Settings &s = m.origin.front();
    m.doubleAndHalve(&Settings::unroll);
    if (s.blockRows > 1)
      return movePatches(m);
    if (s.panel) {
      m.set(&Settings::block, kWarpSize);
      double panels = std::ceil(m.w.f.width / s.panel),
             step = std::ceil(panels / 4);
      for (double other : {panels - step, panels + step})
        if (other > 0)
          m.set(&Settings::panel,
                int(std::ceil(m.w.f.width / other / 32)) * 32);
      return;
    }
    m.doubleAndHalve(&Settings::lanes);
    m.set(&Settings::occupancy, std::min(32, 1536 / s.block));
  }

  double formulaTime(const Bins &bins, const Design &design,
                     double copyUs) const override {
    const Settings &s = design.front();
    if (s.blockRows > 1)
      return 2 + copyUs / 2 + cyclesOfPatches(bins, s) / kCyclesPerUs;
    return 1 + copyUs +
           (s.panel ? cyclesOfPanels : cyclesOfPlaces)(bins, s) / kCyclesPerUs;
  }

  int64_t sharedBytes(const Settings &s,
                      const Signature &signature) const override {
    if (s.blockRows > 1)
      return sharedBytesOfPatches(s, signature.type);
    return (s.panel ? sharedBytesOfPanels
                    : sharedBytesOfPlaces)(s, signature.type);
  }

  Result<Program> generate(Plan &plan, const Design &design, const DeviceInfo &,
                           const char *) const override {
    const Settings &s = design.front();
    if (s.blockRows > 1)
      return buildPatches(plan, s);
    return (s.panel ? buildPanels : buildPlaces)(plan, s);
  }
};

} // namespace

SD_DEFINE_FORMAT(places, PlaceFormat)
