//===- Bins.cpp - Sensible bins for an SpGEMM -----------------------------===//

#include "Bins.h"
#include "sparseditto/Agent/Generator.h"

#include "sparseditto/Runtime/Accuracy.h"
#include "sparseditto/Runtime/SpGEMM.h"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace sparseditto;

static int powerOfTwoAbove(double value, int least, int most) {
  return int(std::bit_ceil(
      unsigned(std::clamp<double>(std::ceil(value), least, most))));
}

/// Rounds up in steps of an eighth, so that similar matrices share kernels.
static int windowFor(double span, int most) {
  int step = std::max(128, powerOfTwoAbove(span, 128, 1 << 21) / 16);
  return int(std::clamp<double>(std::ceil(span / step) * step, 128,
                                most - most % 128));
}

Bins::Bins(const Workload &w)
    : w(w), f(w.f), isKnown(w.signature.op == kSpGEMMValues),
      elementBytes(int(sizeOf(w.signature.type))),
      meanProducts(f.products / std::max(1.0, f.rows)),
      compression(std::max(1.0, f.compression)),
      meanSegment(f.products / std::max(1.0, f.entries)) {}

double Bins::rowsOver64() const {
  // As if the logarithm of the rows' products had a normal distribution.
  double mean = std::max(meanProducts, 1e-9),
         skew = std::max(f.typicalProducts / mean, 1.01);
  double share =
      std::erfc(std::log(64 * skew / mean) / (2 * std::sqrt(std::log(skew)))) /
      2;
  return f.maxProducts > 64 ? std::max(share, f.rowsOver512) : 0;
}

double Bins::reuseIn(int rows) const {
  // Six rows are whole nodes of most meshes, and so gain as much as eight.
  double ofMesh =
      std::pow(f.windowReuse4, 1 + std::ceil(std::log2(rows / 4.0)) / 4);
  double density = std::clamp(f.meanRow / std::max(1.0, f.cols), 1e-9, 1.0);
  return std::max(ofMesh, rows * density / (1 - std::pow(1 - density, rows)));
}

double Bins::residentWarps(const Settings &part) const {
  // Left to itself, ptxas takes some 48 registers for a bin.
  int threads = part.accumulator == Accumulator::None ? 2048 : 1280;
  if (part.occupancy)
    threads = std::max(1024, part.occupancy * part.block);
  int64_t blocks = blocksThatFit(
      spgemmFormatOf(part).sharedBytes(part, w.signature), w.target);
  return double(std::clamp<int64_t>(
                    std::min<int64_t>(blocks, threads / part.block), 1, 32) *
                part.warps());
}

Settings Bins::merge(int ways, int products) const {
  int upto = powerOfTwoAbove(products, 1, 1 << 16);
  double entries = std::min<double>(upto, meanProducts / compression);
  return {.cut = int(std::clamp<double>(f.maxRow, 1, ways)),
          .block = f.rows < 3e4 ? 64 : 128,
          .upto = upto,
          .accumulator = Accumulator::Merge,
          .table = powerOfTwoAbove(entries, 4, 16)};
}

Settings Bins::withCombine(Settings bin, Combine combine) {
  bool isOrdered = combine == Combine::Ordered;
  bool takesCopies = bin.accumulator == Accumulator::Dense ||
                     bin.accumulator == Accumulator::Bitmap;
  bin.combine = combine;
  if (bin.team == kWarpSize || (isOrdered && !takesCopies))
    bin.split = Split::Entries;
  if (isOrdered)
    bin.copies = bin.split == Split::Rows ? bin.team / kWarpSize : 1;
  if (!isOrdered || bin.copies * kWarpSize != bin.team)
    bin.streams = 1;
  bin.exchange &= !isOrdered;
  return bin;
}

Settings Bins::withCopies(Settings bin) const {
  bin.split = Split::Rows;
  bin.streams = meanSegment < 9 ? 4 : meanSegment < 18 ? 2 : 1;
  return withCombine(bin, Combine::Ordered);
}

Design Bins::withMasks(Design design, bool fromMasks) {
  // With a stash, a dense window needs no bitmap.
  for (Settings &bin : design)
    if (bin.accumulator == Accumulator::Bitmap ||
        bin.accumulator == Accumulator::Dense)
      bin.blockCols =
          fromMasks && (bin.accumulator == Accumulator::Bitmap || !bin.stash)
              ? 32
              : 1;
  return design;
}

Settings Bins::withTeam(Settings bin, int team) {
  int threads = bin.occupancy * bin.block;
  bin.team = team;
  bin.block = team <= kWarpSize ? 128 : team;
  bin.occupancy = std::min(32, threads / bin.block);
  bin.copies = std::clamp(team / kWarpSize, 1, bin.copies);
  return withCombine(bin, bin.combine);
}

Settings Bins::shared(Accumulator accumulator, int team) const {
  Settings bin = withTeam({.split = Split::Entries,
                           .combine = Combine::Atomic,
                           .unroll = 4,
                           .accumulator = accumulator},
                          team);
  // One row of B at a time needs no atomics, but idles lanes if it is short.
  if ((team == kWarpSize && meanSegment >= 24) || w.deterministic)
    return withCombine(bin, Combine::Ordered);
  return bin;
}

Settings Bins::sort(int products) const {
  int table = powerOfTwoAbove(products, 64, 16384);
  Settings bin =
      withCombine(shared(Accumulator::Sort,
                         table <= 256 ? kWarpSize : std::min(table / 8, 1024)),
                  Combine::Atomic);
  bin.table = bin.upto = table;
  bin.unroll = 2;
  // Left to itself, ptxas takes registers that halve the warps.
  if (table <= 8 * bin.team && table <= 4096 && elementBytes == 4)
    bin.occupancy = 1536 / bin.block;
  return bin;
}

Settings Bins::network(int products, int longestRow) const {
  int table = powerOfTwoAbove(products, 4, 512);
  int team = powerOfTwoAbove(
      std::max<double>(table / 8.0, std::min<double>(longestRow, f.maxRow)), 2,
      kWarpSize);
  // No more places than any row needs.
  table =
      std::max(int(std::ceil(std::min<double>(table, f.maxProducts) / team)),
               2) *
      team;
  return networkOf(team, table);
}

Settings Bins::networkOf(int team, int table) {
  return {.split = Split::Entries,
          .team = team,
          .block = 128,
          .upto = table,
          .accumulator = Accumulator::Sort,
          .table = table};
}

Settings Bins::dense(int team, double span) const {
  Settings bin = shared(Accumulator::Dense, team);
  int64_t room =
      (w.target.sharedBytesPerBlock - (4 + 4) * 4 * int64_t(bin.block)) /
      (bin.block / team);
  bin.window = windowFor(span, int(room / elementBytes));
  bin.prefetch = f.meanRow > 2 * team;
  if (bin.window >= f.width && meanSegment > 100 && f.entries > 60 * f.cols &&
      f.products > (isKnown ? 2e7 : 1e8))
    bin.order = RowOrder::Clustered;
  bin.exchange =
      bin.combine == Combine::Atomic && meanSegment * 32 < span && span > 4096;
  return bin;
}

Settings Bins::bitmap(int team, double entries, double span) const {
  Settings bin = shared(Accumulator::Bitmap, team);
  int64_t room = w.target.sharedBytesPerBlock / (bin.block / team);
  bin.table =
      powerOfTwoAbove(entries, 64, int(std::bit_floor(uint64_t(room / 48))));
  bin.window = windowFor(span, int(2 * room));
  return bin;
}

Settings Bins::masks(int team) const {
  double entries = std::min(1.1 * f.maxResultRow + 4, 2.5 * f.typicalResultRow);
  return {.team = team,
          .cut = powerOfTwoAbove(std::min(f.maxRow, 6 * f.meanRow), 32, 4096),
          .streams = meanSegment < 24 ? std::min(team / 2, 4) : 2,
          .block = 128,
          .unroll = meanProducts < 256 ? 2 : 4,
          .accumulator = Accumulator::Masks,
          .table = std::min(int(std::ceil(entries / 16)) * 16, 1008),
          .window = 32 * powerOfTwoAbove(f.typicalResultRow / 1.5, 2 * team,
                                         8 * team)};
}

Settings Bins::groups(int rows, int team) const {
  auto multipleOf = [](int step, double value, int most) {
    return std::clamp(int(std::ceil(std::min<double>(value, most) / step)) *
                          step,
                      step, most);
  };
  double inner = 1.6 * rows * f.typicalProducts / meanSegment / reuseIn(rows);
  double span =
      std::max(2.5 * f.typicalSpan, team > kWarpSize ? 16384.0 : 8192.0);
  return {.panel = multipleOf(512, 5 * f.typicalResultRow + 512, 1 << 14),
          .blockRows = rows,
          .team = team,
          .cut = multipleOf(16, inner, 256),
          .combine = Combine::Atomic,
          .block = std::max(team, 64),
          .lanes = masksInSegment() > 8 ? 4 : 2,
          .unroll = team > kWarpSize ? 8 : 4,
          .accumulator = Accumulator::Masks,
          .table = multipleOf(128, 1.15 * inner * masksInSegment(), 1 << 12),
          .window = multipleOf(
              2048, std::min(span, 2 * std::max(f.width, f.cols)), 30 << 10)};
}

Settings Bins::global(int team) const {
  Settings bin =
      withCombine(shared(Accumulator::Global, team), Combine::Atomic);
  bin.window = windowFor(f.width, int(3 * w.target.sharedBytesPerBlock));
  return bin;
}

Settings Bins::cluster(int team) const {
  Settings bin = dense(team, f.width);
  bin.split = Split::Rows;
  bin.cluster = 8;
  bin.prefetch = true;
  bin.copies = int(std::bit_floor(
      unsigned(std::clamp(24576 / bin.window, 1, team / kWarpSize))));
  bin.wideSums = takesStretches(bin);
  return bin.window <= 256 ? withCopies(bin) : withCombine(bin, bin.combine);
}

Settings Bins::giants() const {
  Settings bin = global(1024);
  bin.split = Split::Rows;
  bin.window = windowFor(f.width, 1 << 18);
  bin.cluster = 8;
  bin.wideSums = bin.prefetch = true;
  return bin;
}

bool Bins::hasGiants() const {
  return !isKnown && !w.deterministic && w.target.sm >= 90 &&
         f.maxProducts > 8192 &&
         f.maxProducts * w.target.multiprocessors > 2 * f.products;
}

Design Bins::withGiants(Design design) const {
  // A multiprocessor's share, if that is worth the barriers of a cluster.
  int limit =
      int(std::clamp(f.products / w.target.multiprocessors, 8192.0, 1e9));
  auto open = std::ranges::find(design, 0, &Settings::upto);
  if (open != design.end()) {
    design.erase(open + 1, design.end());
    if (design.back().accumulator != Accumulator::Masks)
      design.back().upto = limit;
  }
  design.resize(std::min<size_t>(design.size(), kMostParts - 1));
  design.push_back(giants());
  return design;
}

Settings Bins::heavy() const {
  int team = powerOfTwoAbove(
      std::sqrt(f.maxProducts) * (f.products < 3e6 ? 6 : 2), 128, 1024);
  if (f.width * elementBytes < 0.7 * double(w.target.sharedBytesPerBlock) &&
      f.width < 8 * std::max(f.typicalProducts, f.maxProducts / 8))
    return dense(std::max(team / 2, powerOfTwoAbove(f.width / 40, 128, 1024)),
                 f.width);
  Settings bin =
      bitmap(std::max(team, powerOfTwoAbove(f.width / 512, 128, 1024)),
             f.maxResultRow, f.width);
  // Each stretch of a long row would search for each window anew.
  if (elementBytes == 4 && bin.window < f.width && f.maxRow > bin.team)
    return widened(bin);
  return bin;
}

bool Bins::takesStretches(const Settings &bin) const {
  return bin.accumulator > Accumulator::Sort && !bin.isNarrow() &&
         stretchOf(bin, w.signature.type) < f.maxRow;
}

Settings Bins::widened(Settings bin) const {
  if (bin.accumulator == Accumulator::Global)
    bin = heavy();
  bin.wideSums = true;
  if (bin.accumulator == Accumulator::Dense && bin.combine == Combine::Atomic)
    bin.split = Split::Rows;
  while ((!checkDesign({bin}, w.signature, w.target) ||
          longestRowOf(bin, w.signature.type) < f.maxRow) &&
         bin.window > 128)
    bin.window = windowFor(bin.window / 2.0, bin.window);
  return bin;
}

bool Bins::covers(const Design &design) const {
  return std::ranges::any_of(design, [&](const Settings &bin) {
    bool isWeighed =
        isKnown || f.maxRow <= kLongestWeighedRow || !design.front().isNarrow();
    // No feature tells how many masks a row's columns take, or a group's.
    if (takesGroups(bin))
      return false;
    if (bin.accumulator == Accumulator::Masks &&
        (bin.table < std::min(f.maxProducts, 1.1 * f.maxResultRow) ||
         bin.window < std::min(f.width, 32 * f.maxProducts)))
      return false;
    return (!bin.upto || (bin.upto >= f.maxProducts && isWeighed)) &&
           longestRowOf(bin, w.signature.type) >= f.maxRow &&
           (bin.accumulator != Accumulator::Hash || isKnown ||
            bin.table >= std::min(f.maxProducts, 1.1 * f.maxResultRow));
  });
}

int Bins::stashFor(const Design &design) const {
  constexpr double kMiB = 1 << 20;
  // A merge takes room for its products, and rows do not spread evenly.
  double entries = f.resultEntries();
  if (design.front().accumulator == Accumulator::Merge)
    entries += std::min(f.products, f.rows * design.front().upto) *
               (1 - 1 / compression);
  double bytes = 4 + elementBytes, least = 1.03 * entries * bytes;
  double limit = double(w.signature.maxWorkspace ? w.signature.maxWorkspace
                                                 : kDefaultWorkspace);
  if (isKnown || least > limit)
    return 0;
  return powerOfTwoAbove(
      (2 * entries + 64 * (f.maxResultRow + 2048)) * bytes / kMiB, 1, 256);
}

Design Bins::finish(Design design, bool withStash) const {
  auto isOpen = [](const Settings &bin) {
    return !bin.upto && bin.accumulator != Accumulator::Hash &&
           bin.accumulator != Accumulator::Masks;
  };
  if (!covers(design) && (design.empty() || !isOpen(design.back())))
    design.push_back(heavy());
  // What an open bin still leaves are rows too long for narrow sums.
  if (!covers(design))
    design.push_back(widened(design.back()));
  int stash = withStash ? stashFor(design) : 0;
  for (Settings &bin : design) {
    bin.stash = stash;
    bin.overlap = w.target.sm >= 90;
  }
  return design;
}

double Bins::room() const {
  return double(boundWorkspace(w.signature.maxWorkspace, int64_t(f.rows),
                               int64_t(f.resultEntries()), w.signature.type));
}

bool BinFormat::suits(const Workload &w, const Design &design) const {
  const Features &f = w.f;
  return Bins(w).covers(design) &&
         std::ranges::none_of(design, [&](const Settings &s) {
           return (s.isNetwork() && f.width * sortKeyBase(s) > kLastSortKey) ||
                  (s.accumulator == Accumulator::Masks &&
                   f.width > kWidestMasked) ||
                  (s.order == RowOrder::Clustered && s.window < f.width);
         });
}
