//===- Forest.h - Boosted regression trees ----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LEARNING_FOREST_H
#define SPARSEDITTO_LIB_AGENT_LEARNING_FOREST_H

#include <cstdint>
#include <span>
#include <vector>

namespace sparseditto {

/// The sum of some trees' leaves.
struct Forest {
  struct Node {
    /// The input that it tests, or -1 for a leaf.
    int32_t input;
    /// Inputs up to this go to the next node, or it is the leaf's value.
    float value;
    /// How far on the other child is.
    int32_t skip = 0;
  };
  /// Each in preorder.
  std::vector<std::vector<Node>> trees;

  double predict(std::span<const float> inputs) const;
};

struct ForestExample {
  std::vector<float> inputs;
  double target, weight = 1;
};

struct ForestOptions {
  int trees, depth;
  double rate;
  /// The least weight of a leaf.
  double leaf;
  /// Whether only the differences within a group count.
  bool relative;
};

Forest fitForest(std::span<const std::vector<ForestExample>> groups,
                 const ForestOptions &options, uint64_t seed);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_AGENT_LEARNING_FOREST_H
