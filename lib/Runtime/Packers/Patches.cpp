//===- Patches.cpp - Cutting an SpGEMM into patches -----------------------===//

#include "SpGEMMPacker.h"

#include "sparseditto/Matrix/Ordering.h"
#include "sparseditto/Runtime/PatchFormat.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>

using namespace sparseditto;

namespace {

using Words = std::array<int32_t, 2>;
static_assert(patches::ShareWords == 2);

/// The patches of some groups. Its numbers count from its own start, and those
/// of the result's entries from their row's.
struct PatchSection {
  int64_t bytes() const {
    return 8 * int64_t(patches.size() + steps.size() + targets.size()) +
           4 * int64_t(masks.size() + sources.size());
  }

  std::vector<Words> patches, steps, targets;
  std::vector<uint32_t> masks;
  std::vector<int32_t> sources;
  /// For each patch, the place of its first row in the order of rows.
  std::vector<int32_t> groups;
};

/// Adds one group after the other to a section.
class GroupCutter {
public:
  GroupCutter(const SpGEMMPacker &packer, int height, int width,
              PatchSection &section)
      : a(packer.a), b(packer.b), height(height), width(width),
        section(section), isInner(a.cols) {}

  /// Moves rows that are like the first of `rows` to follow it, and returns how
  /// many make the best group.
  size_t chooseGroup(std::span<int32_t> rows);
  /// Returns false if the rows span or have too many columns. Sets their
  /// `lengths`.
  bool add(std::span<const int32_t> rows, int32_t place,
           std::span<int64_t> lengths);

private:
  struct Step {
    int32_t patch, firstEntry, line;
    uint64_t columns;
  };

  void joinRows(std::span<const int32_t> rows);
  bool findSteps();
  void cutColumns(int32_t first);
  void addStep(const Step &step);

  const CsrPattern &a, &b;
  int height, width;
  PatchSection &section;

  /// The group's rows of B, and its columns in the result, less the first.
  std::vector<int32_t> inner, columns;
  /// A column's number, and later its patch times 64 and its bit.
  std::vector<int32_t> placeOf;
  std::vector<int32_t> newcomers;
  std::vector<bool> isInner;
  std::vector<Step> steps;
};

} // namespace

/// Cutting takes 4 bytes for each column that a group spans, and up to 300 for
/// each that it has.
static constexpr int32_t kWidestGroup = 1 << 24, kMostColumns = 1 << 18;

size_t GroupCutter::chooseGroup(std::span<int32_t> rows) {
  constexpr size_t kReach = 96;
  rows = rows.first(std::min(rows.size(), kReach));
  double entries = 0, joined = 1, bestYield = 0;
  // The steps grow faster than the rows of B, since the columns grow too.
  auto yieldOf = [](double entries, double joined) {
    return entries / (joined * std::sqrt(joined));
  };
  size_t best = 0, most = std::min<size_t>(height, rows.size());
  for (size_t size = 0; size < most; ++size) {
    double yield = -1, added = 0;
    size_t chosen = size;
    for (size_t i = size; i < (size ? rows.size() : 1); ++i) {
      auto fresh = double(std::ranges::count_if(
          a.row(rows[i]), [&](int32_t column) { return !isInner[column]; }));
      if (double own = yieldOf(entries + a.rowLength(rows[i]), joined + fresh);
          own > yield)
        std::tie(yield, added, chosen) = std::tuple(own, fresh, i);
    }
    std::rotate(&rows[size], &rows[chosen], &rows[chosen] + 1);
    for (int32_t column : a.row(rows[size]))
      isInner[column] = true;
    entries += a.rowLength(rows[size]);
    joined += added;
    if (2 * size < size_t(height) || yield >= bestYield)
      std::tie(best, bestYield) = std::pair(size + 1, yield);
  }
  for (int32_t row : rows.first(most))
    for (int32_t column : a.row(row))
      isInner[column] = false;
  return best;
}

/// Cuts the columns into the patches that take the fewest steps.
void GroupCutter::cutColumns(int32_t first) {
  // What it costs to begin a patch and to write it.
  constexpr int64_t kStepsForPatch = 8;
  size_t count = columns.size(), most = 32 * size_t(width);
  // For each column and each distance, the rows of B that have it and none of
  // so many columns before it.
  newcomers.assign(count * most, 0);
  for (int32_t row : inner)
    for (int64_t last = -int64_t(most); int32_t column : b.row(row)) {
      int64_t place = placeOf[column - first];
      ++newcomers[place * most + std::min<size_t>(place - last, most) - 1];
      last = place;
    }
  for (size_t end = newcomers.size(); end; end -= most)
    for (size_t i = end - 1; i > end - most; --i)
      newcomers[i - 1] += newcomers[i];
  // From each column on: the least cost, and the end of its first patch.
  std::vector<std::pair<int64_t, size_t>> best(count + 1);
  for (size_t begin = count; begin-- > 0;) {
    best[begin].first = INT64_MAX;
    int64_t cost = kStepsForPatch;
    for (size_t last = begin; last < std::min(begin + most, count); ++last) {
      cost += newcomers[last * most + last - begin];
      best[begin] =
          std::min(best[begin], {cost + best[last + 1].first, last + 1});
    }
  }
  for (size_t begin = 0, patch = 0; begin < count;
       begin = best[begin].second, ++patch)
    for (size_t i = begin; i < best[begin].second; ++i)
      placeOf[columns[i]] = int32_t(patch * 64 + i - begin);
}

void GroupCutter::joinRows(std::span<const int32_t> rows) {
  inner.clear();
  for (int32_t row : rows) {
    auto known = std::ssize(inner);
    inner.insert(inner.end(), a.row(row).begin(), a.row(row).end());
    std::inplace_merge(inner.begin(), inner.begin() + known, inner.end());
    inner.erase(std::unique(inner.begin(), inner.end()), inner.end());
  }
  size_t first = section.sources.size();
  section.sources.resize(first + inner.size() * height, -1);
  for (int32_t row : rows) {
    size_t line = 0;
    for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p) {
      while (inner[line] != a.colIdx[p])
        ++line;
      section.sources[first + line * height] = p;
    }
    ++first;
  }
}

bool GroupCutter::findSteps() {
  int32_t first = INT32_MAX, last = -1;
  for (int32_t row : inner)
    if (std::span own = b.row(row); !own.empty()) {
      first = std::min(first, own.front());
      last = std::max(last, own.back());
    }
  steps.clear();
  if (last < 0)
    return true;
  if (last - first >= kWidestGroup)
    return false;
  if (std::ssize(placeOf) <= last - first)
    placeOf.resize(last - first + 1, -1);
  columns.clear();
  for (int32_t row : inner)
    for (int32_t column : b.row(row))
      if (std::exchange(placeOf[column - first], 0) < 0)
        columns.push_back(column - first);
  if (std::ssize(columns) > kMostColumns)
    return false;
  std::ranges::sort(columns);
  for (int32_t place = 0; int32_t column : columns)
    placeOf[column] = place++;
  cutColumns(first);

  auto line = int32_t(section.sources.size() / height - inner.size());
  for (int32_t row : inner) {
    for (int32_t q = b.rowPtr[row], open = -1; q < b.rowPtr[row + 1]; ++q) {
      int32_t place = placeOf[b.colIdx[q] - first];
      if (std::exchange(open, place / 64) != place / 64)
        steps.push_back({open, q, line, 0});
      steps.back().columns |= uint64_t(1) << place % 64;
    }
    ++line;
  }
  for (int32_t column : columns)
    placeOf[column] = -1;
  std::ranges::stable_sort(steps, {}, &Step::patch);
  return true;
}

/// To the last patch.
void GroupCutter::addStep(const Step &step) {
  ++section.patches.back()[patches::Steps];
  section.steps.push_back({step.firstEntry, step.line});
  Words *target = &section.targets.back() + 1 - ptrdiff_t(height) * width;
  for (int i = 0; i < width; ++i) {
    auto mask = uint32_t(step.columns >> 32 * i);
    section.masks.push_back(mask);
    for (int row = 0; row < height; ++row, ++target)
      if (section.sources[size_t(step.line) * height + row] >= 0)
        (*target)[1] |= int32_t(mask);
  }
}

bool GroupCutter::add(std::span<const int32_t> rows, int32_t place,
                      std::span<int64_t> lengths) {
  joinRows(rows);
  if (!findSteps())
    return false;
  size_t firstTarget = section.targets.size();
  for (int32_t open = -1; const Step &step : steps) {
    if (std::exchange(open, step.patch) != step.patch) {
      section.patches.push_back({int32_t(section.steps.size()), 0});
      section.groups.push_back(place);
      section.targets.resize(section.targets.size() + size_t(height) * width);
    }
    addStep(step);
  }
  for (size_t i = firstTarget; i < section.targets.size(); ++i)
    if (Words &target = section.targets[i]; target[1]) {
      int64_t &length = lengths[rows[i % height]];
      target[0] = int32_t(length);
      length += std::popcount(uint32_t(target[1]));
    }
  return true;
}

/// Uploads the shares and their targets, if `room` suffices for those that
/// patches have beyond their first. Patches with equal teams keep their order,
/// in which they have rows of B in common.
static Status addShares(SpGEMMPacker &packer,
                        std::span<const PatchSection> sections,
                        size_t targetsOfPatch, int64_t room) {
  // Kernels take up to so many steps at a time.
  constexpr int32_t kRound = 8;
  SD_ASSIGN(int largest, packer.powerOfTwo("team", 16));
  SD_ASSIGN(int cut, packer.parameter("cut", 1, 1 << 16));
  std::vector<Words> shares, targets;
  for (int team = largest; team; team /= 2) {
    if (team == 1)
      packer.addScalar("joinedShares", std::ssize(shares));
    for (const PatchSection &section : sections)
      for (size_t i = 0; i < section.patches.size(); ++i) {
        auto [first, steps] = section.patches[i];
        if (std::min(int(std::bit_ceil(unsigned(ceilDiv(steps, cut)))),
                     largest) != team)
          continue;
        room -= (team - 1) * int64_t(8 * (targetsOfPatch + 1));
        if (room < 0)
          return packer.refuse(packer.cutRows(INT64_MAX).products);
        std::span own = std::span(section.targets)
                            .subspan(i * targetsOfPatch, targetsOfPatch);
        for (int left = team; left; --left) {
          int32_t taken = std::min(steps, (steps - 1 + left * kRound) /
                                              (left * kRound) * kRound);
          shares.push_back({first, taken << patches::kTeamBits |
                                       std::countr_zero(unsigned(team))});
          targets.insert(targets.end(), own.begin(), own.end());
          first += taken;
          steps -= taken;
        }
      }
  }
  packer.addScalar("shareCount", std::ssize(shares));
  SD_TRY(packer.addBuffer("shares", shares));
  return packer.addBuffer("targets", targets);
}

Status sparseditto::packPatches(SpGEMMPacker &packer) {
  SD_ASSIGN(int height, packer.parameter("rows", 1, 16));
  SD_ASSIGN(int width, packer.powerOfTwo("masks", 2));
  SD_ASSIGN(int isClustered, packer.parameter("clustered", 0, 1));
  const CsrPattern &a = packer.a;
  int64_t products = packer.cutRows(INT64_MAX).products;
  // So the steps are few enough for their word.
  int64_t room = std::min(packer.mostBytes, kMaxExtent);
  SD_TRY(
      checkMemory(2 * std::min(room, 24 * products + 4 * a.entries() * height) +
                      12 * int64_t(a.rows),
                  concat("the patches of ", products, " products")));
  std::vector<int32_t> order(a.rows);
  std::iota(order.begin(), order.end(), 0);
  if (isClustered)
    order = clusterRows(a);

  // Groups of 3, 4 or 6 equal rows do not straddle two sections.
  int64_t grain = 192 * (a.rows / 192 / 256 + 1);
  std::vector<PatchSection> sections(ceilDiv(int64_t(a.rows), grain));
  std::vector<int64_t> starts(size_t(a.rows) + 1);
  std::atomic<int64_t> used = 0;
  std::atomic<bool> isTooWide = false;
  parallelFor(a.rows, grain, [&](int64_t begin, int64_t end) {
    PatchSection &section = sections[begin / grain];
    GroupCutter cutter(packer, height, width, section);
    for (int64_t first = begin; first < end && used <= room && !isTooWide;) {
      int64_t before = section.bytes();
      std::span rows = std::span(order).subspan(first, end - first);
      rows = rows.first(cutter.chooseGroup(rows));
      if (!cutter.add(rows, int32_t(first), starts))
        isTooWide = true;
      used += section.bytes() - before;
      first += std::ssize(rows);
    }
  });
  if (isTooWide)
    return fail("a group of rows of the result spans over ", kWidestGroup,
                " columns, or has over ", kMostColumns);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), int64_t(0));
  if (used > room || starts.back() > kMaxExtent)
    return packer.refuse(products);

  int32_t steps = 0, lines = 0;
  size_t targetsOfPatch = size_t(height) * width;
  for (PatchSection &section : sections) {
    for (Words &patch : section.patches)
      patch[patches::FirstStep] += steps;
    for (Words &step : section.steps)
      step[1] += lines;
    for (size_t i = 0; i < section.targets.size(); ++i)
      if (Words &target = section.targets[i]; target[1])
        target[0] += int32_t(
            starts[order[section.groups[i / targetsOfPatch] + i % height]]);
    steps += int32_t(section.steps.size());
    lines += int32_t(section.sources.size() / height);
  }
  SD_TRY(addShares(packer, sections, targetsOfPatch, room - used));
  SD_TRY(packer.addJoined("steps", sections, &PatchSection::steps));
  SD_TRY(packer.addJoined("masks", sections, &PatchSection::masks));
  return packer.addJoined("sources", sections, &PatchSection::sources);
}
