//===- Dependencies.cpp - The features of a triangle's rows' needs --------===//

#include "sparseditto/Matrix/Features.h"

#include <algorithm>

using namespace sparseditto;

std::vector<FeatureInfo> sparseditto::knownFeatures(const Features &features) {
  using F = Features;
  static constexpr FeatureInfo table[] = {
      {"depth", &F::depth, "triangle", "number of levels"},
      {"mean_needs", &F::meanNeeds, "triangle",
       "mean entries of a row beside the diagonal"},
      {"widest_level", &F::widestLevel, "triangle", "rows in the widest level"},
      {"thin_levels", &F::thinLevels, "triangle",
       "share of levels with at most 8 rows"},
      {"depth_by_8", &F::depthBy8, "triangle",
       "levels if chains within 8 neighbouring rows share one"},
      {"depth_by_32", &F::depthBy32, "triangle", "the same within 32 rows"}};
  std::vector<FeatureInfo> all(featureTable().begin(), featureTable().end());
  if (features.depth > 0)
    std::ranges::copy(table, std::back_inserter(all));
  return all;
}

void sparseditto::describeDependencies(const CsrPattern &pattern, bool isUpper,
                                       Features &f) {
  if (!pattern.rows)
    return;
  auto turnOf = [&](int32_t row) {
    return isUpper ? int32_t(pattern.rows - 1 - row) : row;
  };
  std::vector<int32_t> levels(pattern.rows);
  int64_t needs = 0;
  for (auto [group, depth] :
       {std::pair(32, &f.depthBy32), {8, &f.depthBy8}, {1, &f.depth}}) {
    needs = 0;
    for (int32_t turn = 0; turn < pattern.rows; ++turn) {
      int32_t level = 1, first = turn - turn % group;
      for (int32_t column : pattern.row(turnOf(turn)))
        if (int32_t other = turnOf(column); other < turn) {
          level = std::max(level, levels[other] + (other < first));
          ++needs;
        }
      levels[turn] = level;
    }
    *depth = std::ranges::max(levels);
  }
  std::vector<int32_t> widths(std::ranges::max(levels));
  for (int32_t level : levels)
    ++widths[level - 1];
  f.meanNeeds = double(needs) / double(pattern.rows);
  f.widestLevel = std::ranges::max(widths);
  f.thinLevels = double(std::ranges::count_if(
                     widths, [](int32_t width) { return width <= 8; })) /
                 f.depth;
}
