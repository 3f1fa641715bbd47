//===- Forest.cpp - Boosted regression trees ------------------------------===//

#include "Forest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

using namespace sparseditto;

static double leafOf(std::span<const Forest::Node> tree,
                     std::span<const float> inputs) {
  const Forest::Node *node = tree.data();
  while (node->input >= 0)
    node += inputs[node->input] <= node->value ? 1 : node->skip;
  return node->value;
}

double Forest::predict(std::span<const float> inputs) const {
  double sum = 0;
  for (const std::vector<Node> &tree : trees)
    sum += leafOf(tree, inputs);
  return sum;
}

static constexpr size_t kBins = 32;

namespace {

struct Sample {
  const ForestExample *example;
  /// By input, the number of the first threshold that is not below it.
  std::vector<uint8_t> bins;
  double error = 0, slope = 0;
};

struct Total {
  double slope = 0, weight = 0;

  void add(const Total &other) {
    slope += other.slope;
    weight += other.weight;
  }
  /// Shrunk where there is little evidence.
  double mean() const { return slope / (weight + 5); }
  double score() const { return slope * mean(); }
};

struct TreeGrower {
  void grow(std::span<const Sample *> samples, int depth);

  const ForestOptions &options;
  std::span<const std::vector<float>> thresholds;
  /// Those that this tree may test.
  std::vector<int32_t> inputs;
  std::vector<Forest::Node> nodes;
};

} // namespace

void TreeGrower::grow(std::span<const Sample *> samples, int depth) {
  Total all;
  std::vector<std::array<Total, kBins>> histograms(depth ? inputs.size() : 0);
  for (const Sample *sample : samples) {
    Total own{sample->slope, sample->example->weight};
    all.add(own);
    for (size_t i = 0; i < histograms.size(); ++i)
      histograms[i][sample->bins[inputs[i]]].add(own);
  }
  double best = all.score() + 1e-3;
  int32_t input = -1;
  size_t last = 0;
  for (size_t i = 0; i < histograms.size(); ++i) {
    Total left;
    for (size_t bin = 0; bin < thresholds[inputs[i]].size(); ++bin) {
      left.add(histograms[i][bin]);
      Total right{all.slope - left.slope, all.weight - left.weight};
      if (std::min(left.weight, right.weight) >= options.leaf &&
          left.score() + right.score() > best) {
        best = left.score() + right.score();
        input = inputs[i];
        last = bin;
      }
    }
  }
  // As many digits as a file keeps.
  if (input < 0)
    return nodes.push_back(
        {-1, float(std::round(options.rate * all.mean() * 1e4) / 1e4)});
  size_t own = nodes.size();
  nodes.push_back({input, thresholds[input][last]});
  auto middle = std::stable_partition(
      samples.begin(), samples.end(),
      [&](const Sample *sample) { return sample->bins[input] <= last; });
  grow({samples.begin(), middle}, depth - 1);
  nodes[own].skip = int32_t(nodes.size() - own);
  grow({middle, samples.end()}, depth - 1);
}

/// Short numbers that part the input's values into groups of about one size.
static std::vector<float> chooseThresholds(std::span<const Sample> samples,
                                           size_t input) {
  std::vector<float> values, thresholds;
  for (const Sample &sample : samples)
    values.push_back(sample.example->inputs[input]);
  std::ranges::sort(values);
  std::vector<float> distinct = values;
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  if (distinct.size() <= kBins)
    values = distinct;
  for (size_t i = 0; i + 1 < kBins; ++i) {
    double value = values[(i + 1) * (values.size() - 1) / kBins];
    double unit =
        std::pow(10, std::floor(std::log10(std::abs(value) + 1e-9)) - 2);
    auto threshold =
        value == 0 ? 0 : float(std::ceil(value / unit - 1e-6) * unit);
    if (threshold < values.back() &&
        (thresholds.empty() || threshold > thresholds.back()))
      thresholds.push_back(threshold);
  }
  return thresholds;
}

/// Of a Huber loss, since a few designs are slower than others by far.
static void findSlopes(std::span<Sample> group, bool relative) {
  constexpr double kLargeError = 0.25;
  auto clip = [&](double error) {
    return std::clamp(error, -kLargeError, kLargeError);
  };
  double level = 0;
  for (int round = 0; relative && round < 4; ++round) {
    double sum = 0, weights = 0;
    for (const Sample &sample : group) {
      sum += sample.example->weight *
             (round ? clip(sample.error - level) : sample.error);
      weights += sample.example->weight;
    }
    level += sum / weights;
  }
  for (Sample &sample : group)
    sample.slope = sample.example->weight * clip(sample.error - level);
}

Forest
sparseditto::fitForest(std::span<const std::vector<ForestExample>> groups,
                       const ForestOptions &options, uint64_t seed) {
  std::vector<Sample> samples;
  for (const std::vector<ForestExample> &group : groups)
    for (const ForestExample &example : group)
      samples.push_back({.example = &example, .error = example.target});
  Forest forest;
  if (samples.empty())
    return forest;
  std::vector<std::vector<float>> thresholds;
  for (size_t i = 0; i < samples[0].example->inputs.size(); ++i) {
    const auto &own = thresholds.emplace_back(chooseThresholds(samples, i));
    for (Sample &sample : samples)
      sample.bins.push_back(
          uint8_t(std::ranges::lower_bound(own, sample.example->inputs[i]) -
                  own.begin()));
  }

  // Each tree sees some of the groups and some of the inputs.
  std::mt19937_64 random(seed);
  while (std::ssize(forest.trees) < options.trees) {
    std::vector<const Sample *> chosen;
    std::span<Sample> rest = samples;
    for (const std::vector<ForestExample> &group : groups) {
      std::span<Sample> own = rest.first(group.size());
      rest = rest.subspan(group.size());
      if (random() % 2)
        continue;
      findSlopes(own, options.relative);
      for (const Sample &sample : own)
        chosen.push_back(&sample);
    }
    TreeGrower grower{options, thresholds};
    for (int32_t i = 0; i < std::ssize(thresholds); ++i)
      if (!thresholds[i].empty() && random() % 2)
        grower.inputs.push_back(i);
    grower.grow(chosen, options.depth);
    for (Sample &sample : samples)
      sample.error -= leafOf(grower.nodes, sample.example->inputs);
    forest.trees.push_back(std::move(grower.nodes));
  }
  return forest;
}
