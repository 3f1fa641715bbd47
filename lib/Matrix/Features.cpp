//===- Features.cpp - What the tuner knows of a pattern -------------------===//

#include "sparseditto/Matrix/Features.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <cmath>
#include <random>

using namespace sparseditto;

namespace {

/// The rows of a sample. Every window height divides it.
constexpr int kTileRows = 96;

/// Counts over the sampled tiles, each to be set against `entries`.
struct Counts {
  double entries = 0, diagonalPlaces = 0, near8 = 0, near16 = 0;
  double distance = 0, inDenseTiles = 0;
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
  if (pattern.rowPtr[begin] == pattern.rowPtr[end])
    return;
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

/// The entries of the rows that lie in tiles of 16 columns with at least 64.
static double countInDenseTiles(const CsrPattern &pattern, int32_t begin,
                                int32_t end) {
  std::vector<int32_t> tiles;
  for (int32_t row = begin; row < end; ++row) {
    auto known = std::ssize(tiles);
    for (int32_t column : pattern.row(row))
      tiles.push_back(column / 16);
    std::ranges::inplace_merge(tiles, tiles.begin() + known);
  }
  double count = 0;
  for (auto first = tiles.begin(), last = first; first != tiles.end();
       first = last) {
    last = std::find_if(first, tiles.end(),
                        [&](int32_t tile) { return tile != *first; });
    count += last - first >= 64 ? double(last - first) : 0;
  }
  return count;
}

static Counts countTile(const CsrPattern &pattern, int32_t first) {
  int32_t last = std::min(pattern.rows, first + kTileRows);
  Counts counts;
  counts.entries = pattern.rowPtr[last] - pattern.rowPtr[first];
  for (int32_t row = first; row < last; row += 32)
    countSlice(pattern, row, std::min(last, row + 32), counts);
  for (int32_t row = first; row < last; row += 16)
    counts.inDenseTiles +=
        countInDenseTiles(pattern, row, std::min(last, row + 16));
  for (int32_t row = first; row < last; ++row)
    for (int32_t column : pattern.row(row))
      counts.distance +=
          std::abs(column - double(row) * pattern.cols / pattern.rows);
  for (int height : {2, 3, 4, 8, 16, kTileRows})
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
  features.bandwidth = total(&Counts::distance) / entries;
  features.denseTiles = total(&Counts::inDenseTiles) / entries;
  features.diagonalFill = entries / total(&Counts::diagonalPlaces);
  features.near8 = total(&Counts::near8) / entries;
  features.near16 = total(&Counts::near16) / entries;
  features.windowReuse2 = reuse(2);
  features.windowReuse3 = reuse(3);
  features.windowReuse4 = reuse(4);
  features.tileReuse = reuse(kTileRows);
  features.blockFill4 = fill(4);
  features.blockFill8 = fill(8);
  features.blockFill16 = fill(16);
}

static double sellFill(std::span<const int32_t> lengths, size_t height,
                       double entries) {
  double places = 0;
  for (size_t row = 0; row < lengths.size(); row += height)
    places += double(height) *
              std::ranges::max(
                  lengths.subspan(row, std::min(height, lengths.size() - row)));
  return entries / places;
}

/// The sum of the squared column lengths is the number of pairs of entries that
/// share a column, which a sample estimates with no counter for each column.
static double columnSpread(const CsrPattern &pattern) {
  constexpr int64_t kDraws = 1 << 18;
  bool isExact = pattern.entries() <= kDraws;
  std::vector<int32_t> columns(std::min(kDraws, pattern.entries()));
  std::mt19937_64 random(1);
  for (size_t i = 0; i < columns.size(); ++i)
    columns[i] = pattern.colIdx[isExact ? i : random() % pattern.colIdx.size()];
  std::ranges::sort(columns);
  double pairs = 0, earlier = 0, draws = double(columns.size());
  for (size_t i = 1; i < columns.size(); ++i) {
    earlier = columns[i] == columns[i - 1] ? earlier + 1 : 0;
    pairs += 2 * earlier;
  }
  double chance = isExact ? (pairs + draws) / (draws * draws)
                          : pairs / (draws * (draws - 1));
  return std::sqrt(std::max(0.0, chance * pattern.cols - 1));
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
  std::vector<int32_t> lengths(pattern.rows);
  for (int32_t row = 0; row < pattern.rows; ++row) {
    double length = lengths[row] = pattern.rowLength(row);
    squares += (length - features.meanRow) * (length - features.meanRow);
    empty += length == 0;
  }
  features.rowSpread = std::sqrt(squares / features.rows) / features.meanRow;
  features.emptyRows = empty / features.rows;
  features.colSpread = columnSpread(pattern);
  features.sellFill16 = sellFill(lengths, 16, features.entries);
  features.sellFill32 = sellFill(lengths, 32, features.entries);
  features.sellFill512 = sellFill(lengths, 512, features.entries);
  sampleTiles(pattern, features);

  describeRowLoads(lengths, features);
  features.maxRow = features.maxProducts;
  features.compression = features.entries / (features.rows - empty);
  features.maxResultRow = features.typicalResultRow = features.typicalSpan = 1;
  return features;
}
