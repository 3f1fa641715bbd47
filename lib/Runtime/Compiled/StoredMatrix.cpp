//===- StoredMatrix.cpp - From a sparse tensor's arrays to CSR ------------===//

#include "sparseditto/Runtime/Compiled/StoredMatrix.h"

#include <algorithm>
#include <array>
#include <numeric>

using namespace sparseditto;

uint64_t IndexArray::operator[](int64_t i) const {
  switch (bytes) {
  case 1:
    return static_cast<const uint8_t *>(data)[i * stride];
  case 2:
    return static_cast<const uint16_t *>(data)[i * stride];
  case 4:
    return static_cast<const uint32_t *>(data)[i * stride];
  default:
    return static_cast<const uint64_t *>(data)[i * stride];
  }
}

namespace {
/// A row and a column.
using Place = std::array<int32_t, 2>;

constexpr Place kPadding = {-1, -1};
/// By Dimension.
using Indices = std::array<int64_t, 3>;

/// Lists the place of every stored value. Each level's ranges follow one
/// another, so it meets the values in the order of their positions.
template <typename Index>
class Traversal {
public:
  Traversal(const StoredMatrix &matrix, int64_t batches)
      : matrix(matrix), extents{matrix.rows, matrix.cols, batches} {}

  Status visit(size_t depth, int64_t parent, const Indices &outer) {
    if (depth == matrix.levels.size())
      return addValue(parent, outer);
    const StoredLevel &level = matrix.levels[depth];
    SD_ASSIGN(Range range, childrenOf(depth, parent));
    auto dimension = size_t(level.format.dimension);
    bool startsParts = level.format.kind == LevelKind::Batch;
    for (int64_t child = range.begin; child < range.end; ++child) {
      uint64_t coordinate = level.format.hasCoordinates()
                                ? read(level.coordinates, child)
                                : child - range.begin;
      Indices inner = outer;
      inner[dimension] += coordinate * level.format.scale;
      if (coordinate >= uint64_t(level.size) ||
          inner[dimension] >= extents[dimension])
        return fail("entry ", child, " of level ", depth, " has ",
                    std::array{"row", "column", "batch"}[dimension], " index ",
                    int64_t(coordinate), ", which is outside the ", matrix.rows,
                    " x ", matrix.cols, " matrix");
      if (startsParts)
        part = child;
      SD_TRY(visit(depth + 1, startsParts ? 0 : child, inner));
    }
    return ok();
  }

  std::vector<std::array<Index, 2>> places;
  int64_t firstValue = 0;

private:
  struct Range {
    int64_t begin, end;
  };

  uint64_t read(const IndexArray &array, int64_t i) const {
    return array[part * array.count + i];
  }

  Result<Range> childrenOf(size_t depth, int64_t parent) const {
    const StoredLevel &level = matrix.levels[depth];
    if (!level.format.hasCoordinates())
      return Range{parent * level.size, (parent + 1) * level.size};
    uint64_t begin = parent * level.format.perParent,
             end = begin + level.format.perParent;
    if (level.format.hasPositions()) {
      if (parent + 1 >= level.positions.count)
        return fail("level ", depth, " has only ", level.positions.count,
                    " positions");
      begin = read(level.positions, parent);
      end = read(level.positions, parent + 1);
      if (begin > end)
        return fail("position ", parent + 1, " of level ", depth, " is ", end,
                    ", which is less than the one before it");
    }
    if (end > uint64_t(level.coordinates.count))
      return fail("level ", depth, " needs ", end, " coordinates but has ",
                  level.coordinates.count);
    return Range{int64_t(begin), int64_t(end)};
  }

  Status addValue(int64_t position, const Indices &indices) {
    if (position >= matrix.valueCount)
      return fail("the matrix has more entries than its ", matrix.valueCount,
                  " values");
    position += part * matrix.valueCount;
    if (position >= kMaxExtent)
      return fail("the matrix exceeds the limit of ", kMaxExtent, " entries");
    if (places.empty())
      firstValue = position;
    places.resize(position - firstValue, {kPadding[0], kPadding[1]});
    auto [row, col, batch] = indices;
    places.push_back(
        {Index(batch * matrix.rows + row), Index(batch * matrix.cols + col)});
    return ok();
  }

  const StoredMatrix &matrix;
  Indices extents;
  /// The coordinate of the batch level, if there is one.
  int64_t part = 0;
};
} // namespace

/// The numbers of `places` that are no padding, by row and then by column.
static std::vector<int32_t> sortPlaces(const std::vector<Place> &places,
                                       int32_t rows) {
  std::vector<int32_t> next(size_t(rows) + 1);
  for (const Place &place : places)
    next[place[0] + 1] += place != kPadding;
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<int32_t> order(next.back());
  for (size_t i = 0; i < places.size(); ++i)
    if (places[i] != kPadding)
      order[next[places[i][0]]++] = i;
  auto byColumn = [&](int32_t a, int32_t b) {
    return places[a][1] < places[b][1];
  };
  for (int32_t row = 0; row < rows; ++row) {
    auto begin = order.begin() + (row ? next[row - 1] : 0);
    auto end = order.begin() + next[row];
    if (!std::is_sorted(begin, end, byColumn))
      std::sort(begin, end, byColumn);
  }
  return order;
}

static StoredPattern patternOf(std::vector<Place> places, int64_t firstValue,
                               int64_t rows, int64_t cols, bool transposed,
                               bool keepsDuplicates = false) {
  StoredPattern result;
  auto &[pattern, values] = result;
  pattern.rows = transposed ? cols : rows;
  pattern.cols = transposed ? rows : cols;
  if (transposed)
    for (Place &place : places)
      std::swap(place[0], place[1]);
  values.first = firstValue;
  values.end = values.first + places.size();

  pattern.rowPtr.assign(size_t(pattern.rows) + 1, 0);
  pattern.colIdx.reserve(places.size());
  auto addEntry = [&result](Place place) {
    ++result.pattern.rowPtr[place[0] + 1];
    result.pattern.colIdx.push_back(place[1]);
  };
  if (std::ranges::adjacent_find(places, std::greater_equal()) ==
      places.end()) {
    std::ranges::for_each(places, addEntry);
  } else {
    values.entryOf.assign(places.size(), -1);
    Place last = kPadding;
    for (int32_t i : sortPlaces(places, pattern.rows)) {
      if (keepsDuplicates || places[i] != last)
        addEntry(last = places[i]);
      values.entryOf[i] = pattern.entries() - 1;
    }
  }
  std::partial_sum(pattern.rowPtr.begin(), pattern.rowPtr.end(),
                   pattern.rowPtr.begin());
  return result;
}

Result<StoredPattern> sparseditto::readPattern(const StoredMatrix &matrix,
                                               bool transposed,
                                               bool keepsDuplicates) {
  int64_t batches = 1;
  for (const StoredLevel &level : matrix.levels)
    if (level.format.dimension == Dimension::Batch)
      batches = level.size;
  if (std::min({matrix.rows, matrix.cols, batches}) < 0 ||
      std::max(matrix.rows, matrix.cols) >
          kMaxExtent / std::max<int64_t>(batches, 1))
    return fail("the shape ", batches == 1 ? "" : concat(batches, " x "),
                matrix.rows, " x ", matrix.cols, " is outside 0..", kMaxExtent);
  Traversal<int32_t> traversal(matrix, batches);
  SD_TRY(traversal.visit(0, 0, {}));
  return patternOf(std::move(traversal.places), traversal.firstValue,
                   batches * matrix.rows, batches * matrix.cols, transposed,
                   keepsDuplicates);
}

Result<CompactPattern>
sparseditto::readCompactPattern(const StoredMatrix &matrix, bool transposed) {
  Traversal<int64_t> traversal(matrix, /*batches=*/1);
  SD_TRY(traversal.visit(0, 0, {}));
  std::vector<Place> places(traversal.places.size());
  std::vector<int64_t> ids[2];
  for (int side : {0, 1}) {
    std::vector<int64_t> &used = ids[side];
    for (const auto &place : traversal.places)
      used.push_back(place[side]);
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    for (size_t i = 0; i < places.size(); ++i)
      places[i][side] =
          int32_t(std::ranges::lower_bound(used, traversal.places[i][side]) -
                  used.begin());
  }
  return CompactPattern{
      patternOf(std::move(places), traversal.firstValue, std::ssize(ids[0]),
                std::ssize(ids[1]), transposed),
      std::move(ids[transposed]), std::move(ids[!transposed])};
}
