//===- Bin.cpp - One kernel for one class of rows -------------------------===//

#include "Bin.h"

#include "sparseditto/Runtime/Accuracy.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// The driver reserves a little more than this for every thread anyway.
static constexpr int kLocalBytes = 768;

/// An entry of the result has at most one term for each entry in the row of A.
int sparseditto::stretchOf(const Settings &settings, ElementType type) {
  if ((settings.wideSums && type == ElementType::F32) || takesGiants(settings))
    return INT32_MAX;
  // The entries are dealt out in turn to so many copies of the sums, which are
  // then added too. The blocks of a cluster get one for each thread at a time.
  int most = longestSum(type);
  if (settings.isNarrow())
    return most;
  int ways =
      (settings.split == Split::Rows ? settings.copies : 1) * settings.streams;
  int ofBlock =
      ways * (most + 2 - settings.copies * settings.streams - settings.cluster);
  return std::max({most, ofBlock,
                   ofBlock / settings.team * settings.team * settings.cluster});
}

int sparseditto::longestRowOf(const Settings &settings, ElementType type) {
  // For longer rows, wide sums are faster than stretches.
  constexpr int kLongestNarrowRow = 4096;
  int stretch = stretchOf(settings, type);
  if (takesGiants(settings))
    return stretch;
  if (!settings.isNarrow() && settings.cut) {
    Settings open = settings;
    open.cut = 0;
    return std::min(settings.cut, longestRowOf(open, type));
  }
  if (settings.accumulator == Accumulator::Merge ||
      settings.accumulator == Accumulator::Masks)
    return std::min(settings.cut, stretch);
  // In f32, a sort adds up a longer row in f64.
  if (settings.accumulator == Accumulator::Sort)
    return type == ElementType::F32 ? settings.team
                                    : std::min(settings.team, stretch);
  if (!Bin{settings, type}.takesStretches())
    return stretch;
  if (type == ElementType::F64)
    return INT32_MAX;
  return std::max(stretch,
                  kLongestNarrowRow * settings.copies * settings.cluster);
}

int Bin::sumCount() const {
  if (settings.accumulator == Accumulator::Global)
    return settings.team * (kLocalBytes / int(sizeOf(type)));
  return settings.accumulator == Accumulator::Dense ? settings.window
                                                    : settings.table;
}

bool Bin::takesStretches() const {
  return sumType() == type &&
         sumCount() * sizeOf(type) <= int64_t(kLocalBytes) * settings.team;
}

int Bin::window() const {
  // Without values a dense window is a bitmap, which is far smaller.
  if (settings.accumulator == Accumulator::Dense && !hasValues())
    return std::min(8 * settings.window, 1 << 21);
  if (settings.accumulator >= Accumulator::Bitmap && stage == Stage::Count)
    return 2 * settings.window;
  return std::max(settings.window,
                  settings.accumulator == Accumulator::Sort ||
                          settings.accumulator == Accumulator::Hash
                      ? 32 * settings.table
                      : 0);
}

/// The words of the masks, bases, columns and sums.
static std::array<int, 4> accumulatorWords(const Bin &bin) {
  const Settings &s = bin.settings;
  int sum = bin.hasValues() ? int(sizeOf(bin.sumType())) / 4 : 0;
  int bits = bin.window() / 32;
  bool isKnown = bin.stage == Stage::Values,
       onlyCounts = bin.stage == Stage::Count;
  if (s.isNetwork()) {
    int places =
        onlyCounts ? 0 : (kWarpSize + 1) * s.table / s.team + kWarpSize;
    return {0, 0, places, places * sum};
  }
  if (takesGroups(s))
    return {s.window / 64, s.window / 64, 0, wordsOfGroup(bin)};
  switch (s.accumulator) {
  case Accumulator::Merge: {
    int tile = onlyCounts ? 0 : kWarpSize * (s.table + 1);
    return {0, 0, isKnown ? 0 : tile, tile * sum};
  }
  case Accumulator::Masks: {
    // A key and a mask for each slot, a list of the keys, and the sums, which
    // the columns pass through first. Neighbouring rows have the same keys,
    // which gaps keep on different banks.
    int slots = s.window / s.team;
    if (onlyCounts)
      return {2 * slots + kWarpSize, 0, 0, 0};
    return {2 * slots + kWarpSize, slots + kWarpSize, 0,
            (kWarpSize / s.team * s.table + kWarpSize) * sum};
  }
  case Accumulator::Hash:
    if (isKnown || onlyCounts)
      return {s.table, s.table * sum, 0, 0};
    [[fallthrough]];
  case Accumulator::Sort:
    // Columns and sums take the place of the masks and bases.
    return {bits, std::max(bits, s.table * sum), 0, 0};
  case Accumulator::Dense:
    if (bin.hasValues())
      return {0, 0, 0, bin.copyStride() * bin.sumCopies() * sum};
    [[fallthrough]];
  default:
    if (onlyCounts)
      return {bits, 0, 0, 0};
    return {bits, bits, isKnown ? 0 : s.table,
            s.table ? bin.copyStride() * bin.sumCopies() * sum : 0};
  }
}

int Bin::wordsOf(Region region) const {
  bool isMerge = settings.accumulator == Accumulator::Merge;
  if (region == Region::Scratch)
    return isMerge ? 4 * kWarpSize * (stage != Stage::Count)
                   : 2 * kWarpSize * (settings.team > kWarpSize);
  if (region != Region::Walk)
    return accumulatorWords(*this)[int(region) - int(Region::Masks)];
  // See SegmentTable and FlatShare.
  int factor = hasValues() ? int(sizeOf(type)) / 4 : 0;
  if (isMerge || takesGroups(settings))
    return 0;
  return isOrdered()
             ? 4 * std::max(settings.team, kWarpSize)
             : settings.team / crew() * ((2 + factor) * crew() + kWarpSize);
}

int Bin::offsetOf(Region region) const {
  int offset = 0;
  for (int before = 0; before < int(region); ++before)
    offset += (wordsOf(Region(before)) + 3) / 4 * 4;
  return offset;
}

int64_t Bin::sharedBytes() const {
  return int64_t(4) * offsetOf(Region::End) *
         (settings.block / std::max(settings.team, kWarpSize));
}

Row spgemm::loadRow(KernelBuilder &k, Int id, Bool exists) {
  Buffer<Int> bounds = k.ints("aRowPtr") + id;
  return {id, bounds.load({.active = exists}),
          (bounds + 1).load({.active = exists})};
}

static constexpr int kSumsInLine = state::kLine / 2,
                     kSumLines = state::kMostTiles / kSumsInLine;

Buffer<Int> spgemm::tileSum(KernelBuilder &k, Int tile) {
  return (k.ints("state") + state::kTileSums).asWide() +
         (tile % kSumLines * kSumsInLine + tile / kSumLines);
}

Int spgemm::tileAt(Int place) {
  return place % kSumsInLine * kSumLines + place / kSumsInLine;
}

Bool spgemm::isCounting(KernelBuilder &k, const Bin &bin) {
  return bin.stage == Stage::Stash ? k.scalar("counting") != 0 : Bool();
}

Int spgemm::lowerBound(KernelBuilder &k, Buffer<Int> sorted, Int begin, Int end,
                       Int value) {
  Var<Int> low(begin), high(end);
  k.loopWhile([&] { return low.get() < high.get(); },
              [&] {
                Int middle = (low.get() + high.get()) >> 1;
                Bool isLess = sorted[middle] < value;
                low.set(select(isLess, middle + 1, low.get()));
                high.set(select(isLess, high.get(), middle));
              });
  return low.get();
}
