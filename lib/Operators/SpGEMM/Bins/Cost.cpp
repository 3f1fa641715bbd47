//===- Cost.cpp - A formula for the time of bins --------------------------===//
//
// A kernel is bound by its multiprocessors' cycles, by the latency of the rows
// that fit on them at once, or by its longest row. The rates were fitted to an
// H100's times: to some of the shipped records, or for masks to a
// few of the benchmark's. Stored weights correct the formula, and rely on it
// staying as it is.
//
//===----------------------------------------------------------------------===//

#include "Bins.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace sparseditto;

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

static Rates ratesOf(const Settings &s) {
  switch (s.accumulator) {
  case Accumulator::Merge:
    return {{46, 16, 0, 12, 41, 43}, 1800, 5, 0.1};
  case Accumulator::Sort:
    return s.isNetwork() ? Rates{{30, 19, 0, 8, 31, 14}, 3000, 10, 0.6}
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

static bool hasWindows(const Settings &s) {
  return s.accumulator >= Accumulator::Dense && !s.isNarrow();
}

/// How often a row's products are searched for those that fit.
static double piecesOf(const Bins &bins, const Settings &s,
                       const RowClass &row) {
  double pieces = 1;
  // Some rows span more than the typical one.
  if (hasWindows(s) && s.window < bins.f.width)
    pieces = std::ceil(row.span / s.window) +
             std::pow(std::min(1.0, row.span / s.window), 2);
  if (s.accumulator == Accumulator::Bitmap)
    pieces = std::max(pieces, std::ceil(row.entries / s.table));
  if (s.accumulator == Accumulator::Hash && bins.isKnown)
    pieces = std::ceil(row.entries / s.table / 0.75);
  return std::min(pieces, std::max(1.0, row.entries));
}

static double warpsOf(const Settings &s) {
  return double(s.team) * s.cluster / kWarpSize;
}

static Steps stepsOf(const Settings &s, const RowClass &row, double pieces) {
  double segment = row.products / row.length, copies = s.copies * s.streams;
  double ordered = 0, atomic = 0, sweep = s.table;
  if (s.accumulator == Accumulator::Merge) {
    ordered = row.entries * s.cut;
    sweep = s.cut;
  } else if (s.isNetwork()) {
    ordered = s.table * std::log2(s.table) / 6;
  } else if (s.combine == Combine::Ordered) {
    double crew = s.isNarrow()
                      ? s.team
                      : (s.split == Split::Entries ? s.team : kWarpSize) /
                            double(s.streams);
    ordered = row.products + 0.6 * row.length * pieces * crew;
  } else {
    atomic = row.products + pieces * s.team * s.cluster * s.unroll / 2;
  }
  if (s.accumulator == Accumulator::Dense)
    sweep = std::min(row.span, pieces * s.window) * copies / 4;
  else if (hasWindows(s))
    sweep = row.span / 128 + row.entries * (copies - 1) / 4;
  double search = row.length * (1 + (pieces - 1) * std::log2(2 + segment));
  return {warpsOf(s) * pieces, ordered / kWarpSize, atomic / kWarpSize,
          sweep / kWarpSize,   search / kWarpSize,  row.entries / kWarpSize};
}

/// The share of a class that a bin admits. Its rows are not quite alike.
static double shareOf(const Bins &bins, const Settings &s,
                      const RowClass &row) {
  auto within = [](double value, double limit, double most) {
    return limit >= most
               ? 1
               : std::clamp(0.5 + 1.5 * std::log(limit / value), 0.0, 1.0);
  };
  const Features &f = bins.f;
  double share = within(row.length,
                        longestRowOf(s, bins.w.signature.type) + 0.5, f.maxRow);
  if (s.upto)
    share *= within(row.products, s.upto, f.maxProducts);
  if (s.accumulator == Accumulator::Masks ||
      (s.accumulator == Accumulator::Hash && !bins.isKnown))
    share *= within(row.entries, s.table, f.maxResultRow);
  return share;
}

/// Shared memory bounds both the sorting of the steps and their sums.
static Load loadOfGroups(const Bins &bins, const Settings &s,
                         std::span<RowClass> classes) {
  double cycles = s.blockRows / 2.0 + (s.stash ? 8.5 : 11);
  Load load;
  for (RowClass &row : classes)
    if (row.length <= longestRowOf(s, bins.w.signature.type))
      load.work += std::exchange(row.rows, 0) * row.length /
                   bins.reuseIn(s.blockRows) * bins.masksInSegment() * cycles /
                   bins.w.target.multiprocessors;
  return load;
}

/// Takes the bin's rows out of `classes`.
static Load loadOf(const Bins &bins, const Settings &s, bool isLast,
                   std::span<RowClass> classes) {
  if (takesGroups(s))
    return loadOfGroups(bins, s, classes);
  // Where the pattern is known, nothing is marked, counted or swept.
  constexpr Steps kKnown = {0.08, 0.74, 0.7, 0.03, 0.8, 0.35};
  Rates rates = ratesOf(s);
  for (auto [cycles, share] : llvm::zip_equal(rates.cycles, kKnown))
    cycles *= bins.isKnown ? share : 1;
  double passes = bins.isKnown || s.stash ? 1 : 1 + rates.counting;
  double resident = bins.residentWarps(s) / warpsOf(s);
  Load load;
  for (RowClass &row : classes) {
    double rows = row.rows * (isLast ? 1 : shareOf(bins, s, row));
    row.rows -= rows;
    if (rows < 0.05)
      continue;
    double pieces = piecesOf(bins, s, row);
    double work = std::inner_product(rates.cycles.begin(), rates.cycles.end(),
                                     stepsOf(s, row, pieces).begin(), 0.0);
    double latency =
        passes * (rates.latency * pieces + rates.stretch * work / warpsOf(s));
    double each = rows / bins.w.target.multiprocessors;
    load.work += each * work * passes;
    load.waiting += each * latency / resident;
    load.longest = std::max(load.longest, latency * std::min(1.0, rows));
  }
  return load;
}

double BinFormat::formulaTime(const Bins &bins, const Design &design,
                              double copyUs) const {
  std::vector<RowClass> classes = estimateRows(bins.f);
  Load first = loadOf(bins, design[0], design.size() == 1, classes);
  // The later bins run side by side.
  double busy = 0, longest = 0;
  for (const Settings &s : llvm::drop_begin(design)) {
    Load load = loadOf(bins, s, &s == &design.back(), classes);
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
