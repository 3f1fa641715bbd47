//===- Ordering.cpp - Row orders with good locality -----------------------===//
//
// Recursive graph bisection (Dhulipala et al., KDD 2016): split the rows in
// two, move rows to the half that uses their columns more, and recurse.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Matrix/Ordering.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

using namespace sparseditto;

namespace {

/// Some rows, with their columns renumbered to be small.
struct Group {
  /// Where the rows go in the final order.
  int32_t position = 0;
  std::vector<int32_t> ids;
  CsrPattern pattern;
};

class Bisection {
public:
  Bisection(const Group &group, bool parallel);
  /// One round of moves. Returns how many rows changed sides.
  int64_t improve(int round);
  Group half(int side) const;

private:
  const Group &group;
  const CsrPattern &pattern;
  int32_t leftRows;
  int64_t grain;
  std::vector<uint8_t> sides;
  /// For each column, its entries on either side.
  std::vector<std::array<int32_t, 2>> degrees;
  std::vector<std::array<float, 2>> pulls;
  std::vector<std::pair<float, int32_t>> leanings;
};

} // namespace

/// What the last of a column's `degree` entries in one half saves, if the cost
/// of that half is degree * log(size / (degree + 1)).
static float benefit(int32_t degree) {
  static const auto table = [] {
    std::array<float, 4096> values = {};
    for (size_t d = 1; d < values.size(); ++d)
      values[d] =
          float(double(d) * std::log2(d + 1) - double(d - 1) * std::log2(d));
    return values;
  }();
  return degree < int32_t(table.size())
             ? table[degree]
             : std::log2(float(degree)) + std::numbers::log2e_v<float>;
}

Bisection::Bisection(const Group &group, bool parallel)
    : group(group), pattern(group.pattern), sides(pattern.rows, 1),
      degrees(pattern.cols), pulls(pattern.cols), leanings(pattern.rows) {
  // A multiple of 8, so that the smallest groups line up with row windows.
  leftRows = pattern.rows > 8 ? (pattern.rows + 15) / 16 * 8 : 4;
  grain = parallel ? 1 + (int64_t(pattern.rows) << 17) / (pattern.entries() + 1)
                   : pattern.rows;
  std::fill_n(sides.begin(), leftRows, 0);
  for (int32_t row = 0; row < pattern.rows; ++row)
    for (int32_t column : pattern.row(row))
      ++degrees[column][sides[row]];
}

int64_t Bisection::improve(int round) {
  for (int32_t column = 0; column < pattern.cols; ++column) {
    auto [left, right] = degrees[column];
    pulls[column] = {benefit(right + 1) - benefit(left),
                     benefit(right) - benefit(left + 1)};
  }
  // All rows move at once, and without a growing reluctance to move they would
  // swap back and forth.
  float reluctance = 0.01F + 0.25F * float(round);
  parallelFor(pattern.rows, grain, [&](int64_t begin, int64_t end) {
    for (auto row = int32_t(begin); row < end; ++row) {
      float toRight = sides[row] ? reluctance : -reluctance;
      for (int32_t column : pattern.row(row))
        toRight += pulls[column][sides[row]];
      leanings[row] = {toRight, row};
    }
  });
  std::ranges::nth_element(leanings, leanings.begin() + leftRows);
  int64_t moved = 0;
  for (int32_t i = 0; i < pattern.rows; ++i) {
    int32_t row = leanings[i].second;
    uint8_t side = i >= leftRows;
    if (side == sides[row])
      continue;
    for (int32_t column : pattern.row(row)) {
      --degrees[column][!side];
      ++degrees[column][side];
    }
    sides[row] = side;
    ++moved;
  }
  return moved;
}

Group Bisection::half(int side) const {
  Group result;
  result.position = group.position + (side ? leftRows : 0);
  // A column with a single entry ties no rows together.
  std::vector<int32_t> renumbered(pattern.cols, -1);
  int64_t entries = 0;
  for (int32_t column = 0; column < pattern.cols; ++column)
    if (degrees[column][side] > 1) {
      renumbered[column] = result.pattern.cols++;
      entries += degrees[column][side];
    }
  result.pattern.colIdx.reserve(entries);
  for (int32_t row = 0; row < pattern.rows; ++row) {
    if (sides[row] != side)
      continue;
    for (int32_t column : pattern.row(row))
      if (renumbered[column] >= 0)
        result.pattern.colIdx.push_back(renumbered[column]);
    result.pattern.rowPtr.push_back(int32_t(result.pattern.entries()));
    result.ids.push_back(group.ids[row]);
  }
  result.pattern.rows = int32_t(result.ids.size());
  return result;
}

static bool isLeaf(const Group &group) {
  return group.pattern.rows <= 4 || !group.pattern.entries();
}

static std::array<Group, 2> bisect(const Group &group, bool parallel) {
  Bisection bisection(group, parallel);
  int rounds = group.pattern.rows > 4096 ? 12 : group.pattern.rows > 32 ? 6 : 3;
  for (int round = 0; round < rounds; ++round)
    if (bisection.improve(round) <= group.pattern.rows / 200)
      break;
  return {bisection.half(0), bisection.half(1)};
}

static void finish(const Group &group, std::vector<int32_t> &order) {
  if (isLeaf(group)) {
    std::ranges::copy(group.ids, order.begin() + group.position);
    return;
  }
  for (const Group &half : bisect(group, false))
    finish(half, order);
}

std::vector<int32_t> sparseditto::clusterRows(const CsrPattern &pattern) {
  std::vector<int32_t> order(pattern.rows);
  std::iota(order.begin(), order.end(), 0);
  std::vector<Group> level = {{0, order, pattern}};
  // Level by level until there are enough groups to occupy all cores.
  for (int depth = 0; depth < 7; ++depth) {
    std::vector<Group> next(2 * level.size());
    parallelFor(std::ssize(level), 1, [&](int64_t i, int64_t) {
      if (isLeaf(level[i]))
        next[2 * i] = std::move(level[i]);
      else
        std::ranges::move(bisect(level[i], level.size() < coreCount() / 2),
                          next.begin() + 2 * i);
    });
    level = std::move(next);
  }
  parallelFor(std::ssize(level), 1,
              [&](int64_t i, int64_t) { finish(level[i], order); });
  return order;
}
