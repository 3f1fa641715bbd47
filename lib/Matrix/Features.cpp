//===- Features.cpp - What the tuner knows of a pattern -------------------===//

#include "sparseditto/Matrix/Features.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

std::span<const FeatureInfo> sparseditto::featureTable() {
  static constexpr FeatureInfo table[] = {
      {"rows", &Features::rows, "number of rows"},
      {"cols", &Features::cols, "number of columns"},
      {"entries", &Features::entries, "number of entries"},
      {"mean_row", &Features::meanRow, "mean entries in a row"},
      {"max_row", &Features::maxRow, "entries in the longest row"},
      {"row_spread", &Features::rowSpread,
       "standard deviation of the row lengths over their mean"},
      {"empty_rows", &Features::emptyRows, "share of rows without entries"},
      {"sell_fill", &Features::sellFill,
       "share of places with entries if 32 rows are padded to their longest"},
      {"window_reuse_2", &Features::windowReuse2,
       "entries over distinct columns in 2 neighbouring rows"},
      {"window_reuse_3", &Features::windowReuse3, "the same in 3 rows"},
      {"window_reuse_4", &Features::windowReuse4, "the same in 4 rows"},
      {"window_reuse_8", &Features::windowReuse8, "the same in 8 rows"},
      {"tile_reuse", &Features::tileReuse, "the same in 96 rows"},
      {"block_fill_2", &Features::blockFill2,
       "share of places with entries in blocks of 2 x 2"},
      {"block_fill_3", &Features::blockFill3, "the same for 3 x 3"},
      {"block_fill_4", &Features::blockFill4, "the same for 4 x 4"},
      {"block_fill_6", &Features::blockFill6, "the same for 6 x 6"},
      {"diagonal_fill", &Features::diagonalFill,
       "share of places with entries on the used diagonals of 32 rows"},
      {"near_8", &Features::near8,
       "share of the entries of 32 rows within 112 columns of their median"},
      {"near_16", &Features::near16, "the same within 30,000 columns"}};
  return table;
}

namespace {

/// The rows of a sample. Every window height divides it.
constexpr int kTileRows = 96;

/// Counts over the sampled tiles, each to be set against `entries`.
struct Counts {
  double entries = 0, sellPlaces = 0, diagonalPlaces = 0, near8 = 0, near16 = 0;
  /// By the height of the window or block.
  double columns[kTileRows + 1] = {}, blocks[kTileRows + 1] = {};
};

} // namespace

/// The sorted columns that rows `begin` to `end` use, less `slope` * row.
static std::vector<int32_t> columnsOf(const CsrPattern &pattern, int32_t begin,
                                      int32_t end, int slope) {
  std::vector<int32_t> result;
  if (end - begin == 1) {
    for (int32_t column : pattern.row(begin))
      result.push_back(column - slope * begin);
    return result;
  }
  int32_t middle = begin + (end - begin) / 2;
  std::ranges::set_union(columnsOf(pattern, begin, middle, slope),
                         columnsOf(pattern, middle, end, slope),
                         std::back_inserter(result));
  return result;
}

static void countSlice(const CsrPattern &pattern, int32_t begin, int32_t end,
                       Counts &counts) {
  int32_t longest = 0;
  for (int32_t row = begin; row < end; ++row)
    longest = std::max(longest, pattern.rowLength(row));
  if (!longest)
    return;
  counts.sellPlaces += 32.0 * longest;
  counts.diagonalPlaces +=
      32.0 * double(columnsOf(pattern, begin, end, 1).size());
  std::vector<int32_t> all(pattern.colIdx.begin() + pattern.rowPtr[begin],
                           pattern.colIdx.begin() + pattern.rowPtr[end]);
  auto middle = all.begin() + std::ssize(all) / 2;
  std::ranges::nth_element(all, middle);
  for (int32_t column : all) {
    counts.near8 += std::abs(column - *middle) <= 112;
    counts.near16 += std::abs(column - *middle) <= 30000;
  }
}

static Counts countTile(const CsrPattern &pattern, int32_t first) {
  int32_t last = std::min(pattern.rows, first + kTileRows);
  Counts counts;
  counts.entries = pattern.rowPtr[last] - pattern.rowPtr[first];
  for (int32_t row = first; row < last; row += 32)
    countSlice(pattern, row, std::min(last, row + 32), counts);
  for (int height : {2, 3, 4, 6, 8, kTileRows})
    for (int32_t row = first; row < last; row += height) {
      int32_t covered = 0;
      for (int32_t column :
           columnsOf(pattern, row, std::min(last, row + height), 0)) {
        ++counts.columns[height];
        if (column >= covered) {
          ++counts.blocks[height];
          covered = column + height;
        }
      }
    }
  return counts;
}

/// Fills in the features that come from evenly spread samples of the rows.
static void sampleTiles(const CsrPattern &pattern, Features &features) {
  int64_t tiles = (pattern.rows + kTileRows - 1) / kTileRows;
  int64_t samples = std::clamp<int64_t>(tiles * 1000000 / pattern.entries(), 1,
                                        std::min<int64_t>(tiles, 512));
  std::vector<Counts> found(samples);
  parallelFor(samples, 1, [&](int64_t i, int64_t) {
    int64_t tile = (2 * i + 1) * tiles / (2 * samples);
    found[i] = countTile(pattern, int32_t(tile * kTileRows));
  });
  auto total = [&](auto of) {
    double sum = 0;
    for (const Counts &counts : found)
      sum += std::invoke(of, counts);
    return sum;
  };
  double entries = total(&Counts::entries);
  if (entries == 0)
    return;
  auto reuse = [&](int height) {
    return entries / total([=](const Counts &c) { return c.columns[height]; });
  };
  auto fill = [&](int side) {
    return entries / (side * side) /
           total([=](const Counts &c) { return c.blocks[side]; });
  };
  features.sellFill = entries / total(&Counts::sellPlaces);
  features.diagonalFill = entries / total(&Counts::diagonalPlaces);
  features.near8 = total(&Counts::near8) / entries;
  features.near16 = total(&Counts::near16) / entries;
  features.windowReuse2 = reuse(2);
  features.windowReuse3 = reuse(3);
  features.windowReuse4 = reuse(4);
  features.windowReuse8 = reuse(8);
  features.tileReuse = reuse(kTileRows);
  features.blockFill2 = fill(2);
  features.blockFill3 = fill(3);
  features.blockFill4 = fill(4);
  features.blockFill6 = fill(6);
}

Features sparseditto::analyze(const CsrPattern &pattern) {
  Features features;
  features.rows = pattern.rows;
  features.cols = pattern.cols;
  features.entries = double(pattern.entries());
  if (!pattern.entries()) {
    features.emptyRows = pattern.rows ? 1 : 0;
    return features;
  }
  features.meanRow = features.entries / features.rows;
  double squares = 0, empty = 0;
  for (int32_t row = 0; row < pattern.rows; ++row) {
    double length = pattern.rowLength(row);
    features.maxRow = std::max(features.maxRow, length);
    squares += (length - features.meanRow) * (length - features.meanRow);
    empty += length == 0;
  }
  features.rowSpread = std::sqrt(squares / features.rows) / features.meanRow;
  features.emptyRows = empty / features.rows;
  sampleTiles(pattern, features);
  return features;
}
