//===- Neighbours.cpp - Designs of bins one step apart --------------------===//

#include "Bins.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

static void varyMerge(Moves &m, const Bins &bins, size_t index) {
  const Settings &s = m.origin[index];
  int step = std::max(1, s.cut / 4);
  if (s.cut < bins.f.maxRow)
    m.set(&Settings::cut, s.cut + step, index);
  m.set(&Settings::cut, s.cut - step, index);
  m.doubleAndHalve(&Settings::table, index);
  if (s.upto < bins.f.maxProducts)
    m.set(&Settings::upto, 2 * s.upto, index);
  if (m.origin.size() > 1)
    m.set(&Settings::upto, s.upto / 2, index);
  m.doubleAndHalve(&Settings::block, index);
  if (bins.f.rows > 2e5)
    for (int threads : {1280, 1536})
      m.set(&Settings::occupancy, std::min(32, threads / s.block), index);
}

static void varyNetwork(Moves &m, const Bins &bins, size_t index) {
  const Settings &s = m.origin[index];
  for (int table : {2 * s.table, s.table / 2})
    m.replace(index, bins.network(table, s.team * table / s.table));
  int step = std::max(1, s.table / s.team / 4) * s.team;
  for (int table : {s.table - step, s.table + step}) {
    Settings bin = s;
    bin.table = bin.upto = table;
    m.replace(index, bin);
  }
  for (int team : {2 * s.team, s.team / 2}) {
    Settings bin = s;
    bin.team = team;
    bin.table = bin.upto = (s.table + team - 1) / team * team;
    m.replace(index, bin);
  }
  // More sizes would not fit the instruction cache.
  if (!index || s.team == kWarpSize)
    m.set(&Settings::unroll, s.unroll == 1 ? 4 : 1, index);
  m.doubleAndHalve(&Settings::block, index);
  m.set(&Settings::occupancy, s.occupancy ? 0 : std::min(32, 1536 / s.block),
        index);
  if (s.table >= 128)
    m.replace(index, bins.sort(s.table));
}

static void varyGroups(Moves &m) {
  const Settings &s = m.origin.front();
  for (int rows : {s.blockRows - 2, s.blockRows + 2})
    m.set(&Settings::blockRows, rows);
  for (int team : {2 * s.team, s.team / 2})
    m.vary([&](Settings &bin) {
      bin.team = team;
      bin.block = std::max(team, 64);
      bin.occupancy = 0;
    });
  for (double factor : {0.75, 1.33})
    for (auto [field, step] : {std::pair(&Settings::cut, 8),
                               {&Settings::table, 64},
                               {&Settings::panel, 128},
                               {&Settings::window, 256}})
      m.set(field, int(std::ceil(s.*field * factor / step)) * step);
  m.doubleAndHalve(&Settings::lanes);
  m.doubleAndHalve(&Settings::unroll);
  m.set(&Settings::streamResult, !s.streamResult);
}

static void varyMasks(Moves &m, const Bins &bins) {
  const Settings &s = m.origin.front();
  if (takesGroups(s))
    return varyGroups(m);
  for (int team : {2 * s.team, s.team / 2}) {
    Settings bin = s;
    bin.team = team;
    bin.window = std::max(s.window, 64 * team);
    m.replace(0, bin);
  }
  for (int Settings::*field : {&Settings::window, &Settings::unroll,
                               &Settings::streams, &Settings::block})
    m.doubleAndHalve(field);
  for (double factor : {0.75, 1.5})
    if (factor < 1 || s.table < bins.f.maxResultRow)
      m.set(&Settings::table, int(s.table * factor + 3) / 4 * 4);
  for (int threads : {2048, 1536})
    m.set(&Settings::occupancy, std::min(32, threads / s.block));
  m.set(&Settings::streamResult, !s.streamResult);
}

static void varyTeam(Moves &m, const Bins &bins, size_t index) {
  const Settings &s = m.origin[index];
  for (int team : {2 * s.team, s.team / 2}) {
    if (team < kWarpSize)
      continue;
    Settings bin = s;
    if (s.team == kWarpSize && s.accumulator >= Accumulator::Dense)
      bin.split = Split::Rows;
    else if (s.team == kWarpSize && !bins.w.deterministic)
      bin = Bins::withCombine(bin, Combine::Atomic);
    bin = Bins::withTeam(bin, team);
    // A thread that holds more needs its registers.
    if (s.accumulator == Accumulator::Sort && team < s.team)
      bin.occupancy = 0;
    m.replace(index, bin);
  }
  m.doubleAndHalve(&Settings::unroll, index);
  m.doubleAndHalve(&Settings::streams, index);
  m.set(&Settings::exchange, !s.exchange, index);
  if (bins.elementBytes == 4 && (s.wideSums || bins.takesStretches(s)))
    m.set(&Settings::wideSums, !s.wideSums, index);
  if (bins.f.maxRow > 2 * s.team)
    m.set(&Settings::prefetch, !s.prefetch, index);
  if (bins.meanSegment > 40)
    m.set(&Settings::order,
          s.order == RowOrder::Natural ? RowOrder::Clustered
                                       : RowOrder::Natural,
          index);
  m.replace(index, Bins::withCombine(s, s.combine == Combine::Atomic
                                            ? Combine::Ordered
                                            : Combine::Atomic));
  Settings other = s;
  other.split = s.split == Split::Rows ? Split::Entries : Split::Rows;
  if (s.cluster > 1)
    m.doubleAndHalve(&Settings::cluster, index);
  if (s.team > kWarpSize)
    m.replace(index, Bins::withCombine(other, other.combine));
  else
    m.doubleAndHalve(&Settings::block, index);
  for (int threads : {2048, 1536})
    m.set(&Settings::occupancy, std::min(32, threads / s.block), index);
}

static void varySizes(Moves &m, const Bins &bins, size_t index) {
  const Settings &s = m.origin[index];
  bool sorts =
      s.accumulator == Accumulator::Sort || s.accumulator == Accumulator::Hash;
  for (int table : {2 * s.table, s.table / 2}) {
    Settings bin = s;
    bin.table = table;
    if (sorts && s.upto == s.table)
      bin.upto = table;
    m.replace(index, bin);
  }
  if (sorts) {
    if (std::max(s.window, 32 * s.table) < bins.f.typicalSpan)
      m.set(&Settings::window, std::max(2 * s.window, 128 * s.table), index);
    return;
  }
  for (double factor : {0.5, 0.75, 1.5})
    if (factor < 1 || s.window < bins.f.width)
      m.set(&Settings::window, int(s.window * factor + 127) / 128 * 128, index);
  m.doubleAndHalve(&Settings::copies, index);
  if (s.upto)
    m.doubleAndHalve(&Settings::upto, index);
}

/// Takes a bin away, adds one, or changes the last one's accumulator.
static void varyBins(Moves &m, const Bins &bins) {
  const Design &origin = m.origin;
  const Features &f = bins.f;
  auto insert = [&](size_t index, const Settings &bin) {
    Design design = origin;
    design.insert(design.begin() + int(index), bin);
    m.offer(std::move(design));
  };
  for (size_t i = 0; i < origin.size() && origin.size() > 1; ++i) {
    Design design = origin;
    design.erase(design.begin() + int(i));
    m.offer(std::move(design));
  }
  if (origin.front().accumulator != Accumulator::Merge &&
      bins.rowsOver64() < 0.8)
    insert(0, bins.merge(4, 32));
  if (origin.front().accumulator != Accumulator::Merge && origin.size() > 1)
    insert(0, bins.lister());
  if (origin.front().isNetwork() && bins.rowsOver64() < 0.8)
    insert(0, bins.network(origin.front().table / 4, origin.front().team / 2));
  // The largest network takes half the instructions of a block's sort.
  auto sorter = std::ranges::find_if(origin, [](const Settings &bin) {
    return bin.accumulator == Accumulator::Sort && bin.upto > 512;
  });
  if (sorter != origin.begin() && sorter != origin.end() &&
      sorter[-1].upto < 512)
    insert(sorter - origin.begin(), bins.network(512, kWarpSize));
  size_t last = origin.size() - 1;
  const Settings &heavy = origin[last];
  int lighter = last ? origin[last - 1].upto : 64;
  if (lighter && 4.0 * lighter < f.maxProducts) {
    insert(last, bins.sort(4 * lighter));
    for (int factor : {4, 16}) {
      Settings bin = bins.bitmap(
          std::clamp(factor * lighter / 32, 1, 256) > 32 ? 128 : kWarpSize,
          std::min(factor * lighter / bins.compression, f.maxResultRow),
          f.width);
      bin.upto = factor * lighter;
      insert(last, bin);
    }
  }
  if (last && heavy.accumulator != Accumulator::Merge) {
    int team = std::max(heavy.team, 128);
    m.replace(last, bins.bitmap(team, f.maxResultRow, f.width));
    m.replace(last,
              bins.bitmap(256, std::min(f.maxResultRow, 4096.0), f.width));
    m.replace(last, bins.global(team));
    if (f.width < 16 * f.maxProducts)
      m.replace(last, bins.dense(team, f.width));
    m.replace(last, bins.sort(int(f.maxProducts)));
  }
}

void BinFormat::move(Moves &m) const {
  Bins bins(m.w);
  const Design &origin = m.origin;
  m.found.push_back(bins.finish(origin, !origin.front().stash));
  // The bins behind masks with room for every row are a safeguard.
  if (origin.front().accumulator == Accumulator::Masks &&
      (takesGroups(origin.front())
           ? bins.f.maxProducts < 2 * bins.f.typicalProducts
           : origin.front().table >= bins.f.maxResultRow))
    return varyMasks(m, bins);
  // In all bins at once, since they share the masks.
  if (bins.meanSegment >= 16)
    m.offer(Bins::withMasks(
        origin, !std::ranges::count(origin, 32, &Settings::blockCols)));
  for (size_t i = 0; i < origin.size(); ++i)
    if (origin[i].accumulator == Accumulator::Merge)
      varyMerge(m, bins, i);
    else if (origin[i].accumulator == Accumulator::Masks)
      varyMasks(m, bins);
    else if (origin[i].isNetwork())
      varyNetwork(m, bins, i);
    else
      varyTeam(m, bins, i);
  varyBins(m, bins);
  for (size_t i = 0; i < origin.size(); ++i)
    if (!origin[i].isNarrow())
      varySizes(m, bins, i);
  if (bins.f.resultEntries() > 2e6)
    m.vary([](Settings &bin) { bin.streamResult = !bin.streamResult; },
           Moves::kEveryPart);
}

Design BinFormat::repair(const Workload &w, const Design &origin,
                         Design moved) const {
  return Bins(w).finish(std::move(moved), origin.front().stash);
}
