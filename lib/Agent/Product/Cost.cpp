//===- Cost.cpp - A formula for the time of an SpGEMM ---------------------===//
//
// A kernel is bound by its multiprocessors' cycles, by the latency of the rows
// that fit on them at once, or by its longest row. The rates were fitted to an
// H100's times: to some of the shipped records, or for masks and panels to a
// few of the benchmark's. Stored weights correct the formula, and rely on it
// staying as it is.
//
//===----------------------------------------------------------------------===//

#include "Bins.h"
#include "RowClasses.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace sparseditto;

static constexpr double kCyclesPerUs = 1750;

namespace {

/// The warps that are set up for a row, and a warp's steps: through ordered and
/// through atomic products, over the accumulator, through the row of A, and
/// through the row of the result.
using Steps = std::array<double, 6>;

struct Rates {
  Steps cycles;
  /// A row takes so many cycles for each piece, and so many times its cycles
  /// for each warp.
  double latency, stretch;
  /// The share that a pass adds which only counts.
  double counting;
};

/// The three bounds, in cycles.
struct Load {
  double work = 0, waiting = 0, longest = 0;
  double busy() const { return std::hypot(work, waiting); }
};

} // namespace

static Rates ratesOf(const Tuple &t) {
  switch (t.accumulator) {
  case Accumulator::Merge:
    return {{46, 16, 0, 12, 41, 43}, 1800, 5, 0.1};
  case Accumulator::Sort:
    return t.isNetwork() ? Rates{{30, 19, 0, 8, 31, 14}, 3000, 10, 0.6}
                         : Rates{{29, 0, 18, 18, 38, 22}, 2800, 21, 0.45};
  case Accumulator::Hash:
    return {{28, 10, 23, 14, 48, 150}, 4000, 34, 0.2};
  case Accumulator::Dense:
    return {{25, 6.3, 16, 6.6, 22, 13}, 4600, 30, 0.3};
  case Accumulator::Global:
    return {{22, 0, 40, 8.5, 35, 46}, 1700, 22, 0.4};
  case Accumulator::Masks:
    return {{40, 14, 0, 0, 40, 40}, 4000, 20, 0.4};
  default:
    return {{61, 9, 23, 8, 35, 19}, 3500, 32, 0.2};
  }
}

static bool hasWindows(const Tuple &t) {
  return t.accumulator >= Accumulator::Dense && !t.isNarrow();
}

/// How often a row's products are searched for those that fit.
static double piecesOf(const Bins &bins, const Tuple &t, const RowClass &row) {
  double pieces = 1;
  // Some rows span more than the typical one.
  if (hasWindows(t) && t.window < bins.f.width)
    pieces = std::ceil(row.span / t.window) +
             std::pow(std::min(1.0, row.span / t.window), 2);
  if (t.accumulator == Accumulator::Bitmap)
    pieces = std::max(pieces, std::ceil(row.entries / t.table));
  if (t.accumulator == Accumulator::Hash && bins.isKnown)
    pieces = std::ceil(row.entries / t.table / 0.75);
  return std::min(pieces, std::max(1.0, row.entries));
}

static double warpsOf(const Tuple &t) {
  return double(t.team) * t.cluster / kWarpSize;
}

static Steps stepsOf(const Tuple &t, const RowClass &row, double pieces) {
  double segment = row.products / row.length, copies = t.copies * t.streams;
  double ordered = 0, atomic = 0, sweep = t.table;
  if (t.accumulator == Accumulator::Merge) {
    ordered = row.entries * t.cut;
    sweep = t.cut;
  } else if (t.isNetwork()) {
    ordered = t.table * std::log2(t.table) / 6;
  } else if (t.combine == Combine::Ordered) {
    double crew = t.isNarrow()
                      ? t.team
                      : (t.split == Split::Entries ? t.team : kWarpSize) /
                            double(t.streams);
    ordered = row.products + 0.6 * row.length * pieces * crew;
  } else {
    atomic = row.products + pieces * t.team * t.cluster * t.unroll / 2;
  }
  if (t.accumulator == Accumulator::Dense)
    sweep = std::min(row.span, pieces * t.window) * copies / 4;
  else if (hasWindows(t))
    sweep = row.span / 128 + row.entries * (copies - 1) / 4;
  double search = row.length * (1 + (pieces - 1) * std::log2(2 + segment));
  return {warpsOf(t) * pieces, ordered / kWarpSize, atomic / kWarpSize,
          sweep / kWarpSize,   search / kWarpSize,  row.entries / kWarpSize};
}

/// The share of a class that a bin admits. Its rows are not quite alike.
static double shareOf(const Bins &bins, const Tuple &t, const RowClass &row) {
  auto within = [](double value, double limit, double most) {
    return limit >= most
               ? 1
               : std::clamp(0.5 + 1.5 * std::log(limit / value), 0.0, 1.0);
  };
  const Features &f = bins.f;
  double share = within(
      row.length, longestRowOf(t, bins.problem.signature.type) + 0.5, f.maxRow);
  if (t.upto)
    share *= within(row.products, t.upto, f.maxProducts);
  if (t.accumulator == Accumulator::Masks ||
      (t.accumulator == Accumulator::Hash && !bins.isKnown))
    share *= within(row.entries, t.table, f.maxResultRow);
  return share;
}

/// Takes the bin's rows out of `classes`.
static Load loadOf(const Bins &bins, const Tuple &t, bool isLast,
                   std::span<RowClass> classes) {
  // Where the pattern is known, nothing is marked, counted or swept.
  constexpr Steps kKnown = {0.08, 0.74, 0.7, 0.03, 0.8, 0.35};
  Rates rates = ratesOf(t);
  for (auto [cycles, share] : llvm::zip_equal(rates.cycles, kKnown))
    cycles *= bins.isKnown ? share : 1;
  double passes = bins.isKnown || t.stash ? 1 : 1 + rates.counting;
  double resident = bins.residentWarps(t) / warpsOf(t);
  Load load;
  for (RowClass &row : classes) {
    double rows = row.rows * (isLast ? 1 : shareOf(bins, t, row));
    row.rows -= rows;
    if (rows < 0.05)
      continue;
    double pieces = piecesOf(bins, t, row);
    double work = std::inner_product(rates.cycles.begin(), rates.cycles.end(),
                                     stepsOf(t, row, pieces).begin(), 0.0);
    double latency =
        passes * (rates.latency * pieces + rates.stretch * work / warpsOf(t));
    double each = rows / bins.problem.target.multiprocessors;
    load.work += each * work * passes;
    load.waiting += each * latency / resident;
    load.longest = std::max(load.longest, latency * std::min(1.0, rows));
  }
  return load;
}

static double timeOfBins(const Bins &bins, const Design &design,
                         double copyUs) {
  std::vector<RowClass> classes = estimateRows(bins.f);
  Load first = loadOf(bins, design[0], design.size() == 1, classes);
  // The later bins run side by side.
  double busy = 0, longest = 0;
  for (const Tuple &t : llvm::drop_begin(design)) {
    Load load = loadOf(bins, t, &t == &design.back(), classes);
    busy += load.busy();
    longest = std::max(longest, load.longest);
  }
  double us =
      (std::hypot(first.busy(), first.longest) + std::hypot(busy, longest)) /
      kCyclesPerUs;
  auto launches = double(design.size());
  return us + (bins.isKnown      ? 1.1 * launches + 1.1 * copyUs
               : design[0].stash ? 12 + 4.5 * launches + 1.8 * copyUs
                                 : 8 + 5 * launches + 0.4 * copyUs);
}

/// Staging takes instructions, which count as bytes here.
static double bytesOfPair(const Bins &bins, const Tuple &t) {
  if (t.flow != Flow::Staged)
    return 4;
  return 2.4 + 6.4 / t.cut + 4 * bins.stretchesPerProduct(t);
}

static double cyclesOfPanels(const Bins &bins, const Tuple &t) {
  double sweeps = bins.f.rows * bins.f.width / kWarpSize;
  return (6.5 * bins.panelSteps(t) + 0.65 * sweeps) *
         std::hypot(1, 8 / bins.residentWarps(t)) /
         bins.problem.target.multiprocessors;
}

static double cyclesOfPlaces(const Bins &bins, const Tuple &t) {
  const Features &f = bins.f;
  // A warp's rows all take as long as the longest.
  double skew = std::clamp<double>(
      std::pow(f.typicalProducts / std::max(1.0, bins.meanProducts), 2), 1,
      t.slots());
  double steps = (0.6 * f.entries * t.lanes + f.products) / kWarpSize * skew /
                 bins.problem.target.multiprocessors;
  double inFlight = std::sqrt(t.unroll);
  return std::hypot(4.6 * steps, 640 * steps / bins.residentWarps(t) / inFlight,
                    380 * (0.6 * f.maxRow + f.maxProducts / t.lanes) /
                        inFlight);
}

double sparseditto::productFormulaTime(const Problem &problem,
                                       const Design &design) {
  Bins bins(problem);
  const Features &f = bins.f;
  const Tuple &t = design.front();
  double copyUs = (2 * f.entries + f.resultEntries()) *
                  (4 + bins.elementBytes) / kDramBytesPerUs;
  if (t.layout == Layout::Pairs)
    return 1 + copyUs / 2 + bytesOfPair(bins, t) * f.products / kDramBytesPerUs;
  if (t.layout == Layout::Places)
    return 1 + copyUs +
           (t.panel ? cyclesOfPanels(bins, t) : cyclesOfPlaces(bins, t)) /
               kCyclesPerUs;
  return timeOfBins(bins, design, copyUs);
}
