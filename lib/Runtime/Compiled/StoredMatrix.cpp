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

/// Lists the place of every stored value. Each level's ranges follow one
/// another without gaps, so the values that it meets are consecutive.
class Traversal {
public:
  explicit Traversal(const StoredMatrix &matrix) : matrix(matrix) {}

  Status visit(size_t depth, int64_t parent, Place place) {
    if (depth == matrix.levels.size())
      return addValue(parent, place);
    const StoredLevel &level = matrix.levels[depth];
    SD_ASSIGN(Range range, childrenOf(depth, parent));
    int dimension = level.format.dimension;
    int64_t extent = dimension ? matrix.cols : matrix.rows;
    for (int64_t child = range.begin; child < range.end; ++child) {
      uint64_t coordinate = level.format.kind == LevelKind::Dense
                                ? child - range.begin
                                : level.coordinates[child];
      if (coordinate >= uint64_t(level.size) ||
          place[dimension] + int64_t(coordinate) * level.format.scale >= extent)
        return fail("entry ", child, " of level ", depth, " has ",
                    dimension ? "column" : "row", " index ",
                    int64_t(coordinate), ", which is outside the ", matrix.rows,
                    " x ", matrix.cols, " matrix");
      Place inner = place;
      inner[dimension] += coordinate * level.format.scale;
      SD_TRY(visit(depth + 1, child, inner));
    }
    return ok();
  }

  std::vector<Place> places;
  int64_t firstValue = 0;

private:
  struct Range {
    int64_t begin, end;
  };

  Result<Range> childrenOf(size_t depth, int64_t parent) const {
    const StoredLevel &level = matrix.levels[depth];
    if (level.format.kind == LevelKind::Dense)
      return Range{parent * level.size, (parent + 1) * level.size};
    uint64_t begin = parent, end = parent + 1;
    if (level.format.kind == LevelKind::Compressed) {
      if (parent + 1 >= level.positions.count)
        return fail("level ", depth, " has only ", level.positions.count,
                    " positions");
      begin = level.positions[parent];
      end = level.positions[parent + 1];
      if (begin > end)
        return fail("position ", parent + 1, " of level ", depth, " is ", end,
                    ", which is less than the one before it");
    }
    if (end > uint64_t(level.coordinates.count))
      return fail("level ", depth, " needs ", end, " coordinates but has ",
                  level.coordinates.count);
    return Range{int64_t(begin), int64_t(end)};
  }

  Status addValue(int64_t position, Place place) {
    if (position >= matrix.valueCount)
      return fail("the matrix has more entries than its ", matrix.valueCount,
                  " values");
    if (position >= kMaxExtent)
      return fail("the matrix exceeds the limit of ", kMaxExtent, " entries");
    if (places.empty())
      firstValue = position;
    places.push_back(place);
    return ok();
  }

  const StoredMatrix &matrix;
};
} // namespace

/// The numbers of `places`, ordered by row and then by column.
static std::vector<int32_t> sortPlaces(const std::vector<Place> &places,
                                       int32_t rows) {
  std::vector<int32_t> next(size_t(rows) + 1), order(places.size());
  for (const Place &place : places)
    ++next[place[0] + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (size_t i = 0; i < places.size(); ++i)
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

Result<StoredPattern> sparseditto::readPattern(const StoredMatrix &matrix,
                                               bool transposed) {
  if (std::min(matrix.rows, matrix.cols) < 0 ||
      std::max(matrix.rows, matrix.cols) > kMaxExtent)
    return fail("the shape ", matrix.rows, " x ", matrix.cols,
                " is outside 0..", kMaxExtent);
  Traversal traversal(matrix);
  SD_TRY(traversal.visit(0, 0, {0, 0}));
  std::vector<Place> &places = traversal.places;

  StoredPattern result;
  auto &[pattern, values] = result;
  pattern.rows = transposed ? matrix.cols : matrix.rows;
  pattern.cols = transposed ? matrix.rows : matrix.cols;
  if (transposed)
    for (Place &place : places)
      std::swap(place[0], place[1]);
  values.first = traversal.firstValue;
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
    values.entryOf.resize(places.size());
    Place last = {-1, -1};
    for (int32_t i : sortPlaces(places, pattern.rows)) {
      if (places[i] != last)
        addEntry(last = places[i]);
      values.entryOf[i] = pattern.entries() - 1;
    }
  }
  std::partial_sum(pattern.rowPtr.begin(), pattern.rowPtr.end(),
                   pattern.rowPtr.begin());
  return result;
}
