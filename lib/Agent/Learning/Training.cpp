//===- Training.cpp - From records to weights -----------------------------===//

#include "OperatorWeights.h"

#include "sparseditto/Agent/Records.h"
#include "sparseditto/Support/Parallel.h"

#include <cmath>
#include <set>

using namespace sparseditto;

RankingExample sparseditto::rankingExampleOf(const TuningRecord &record) {
  RankingExample example{record.problem.features};
  for (const auto &[design, us] : record.times) {
    double &least = example.us.try_emplace(std::string(strategyOf(design)), us)
                        .first->second;
    least = std::min(least, us);
  }
  return example;
}

static std::vector<ForestExample> examplesOf(const TuningRecord &record) {
  double least = *llvm::min_element(llvm::make_second_range(record.times));
  std::vector<ForestExample> examples;
  // How slow a hopeless design is matters little.
  for (const auto &[design, us] : record.times)
    examples.push_back(
        {traitsOf(record.problem, design),
         std::log(us / record.problem.op().baseTime(record.problem, design)),
         1 / (1 + std::log(us / least))});
  return examples;
}

/// First how the designs of a task differ, and then, from its features alone,
/// what they have in common.
static Forest fitCorrection(std::span<const TuningRecord *const> records,
                            uint64_t seed) {
  std::vector<std::vector<ForestExample>> groups, levels;
  for (const TuningRecord *record : records)
    groups.push_back(examplesOf(*record));
  Forest forest = fitForest(
      groups,
      {.trees = 600, .depth = 6, .rate = 0.08, .leaf = 6, .relative = true},
      seed);
  for (const std::vector<ForestExample> &group : groups) {
    double sum = 0, weights = 0;
    for (const ForestExample &example : group) {
      sum += example.weight * (example.target - forest.predict(example.inputs));
      weights += example.weight;
    }
    ForestExample level{group[0].inputs, sum / weights, 4};
    level.inputs.resize(featureTable().size());
    levels.push_back({level});
  }
  Forest common = fitForest(
      levels,
      {.trees = 150, .depth = 3, .rate = 0.15, .leaf = 8, .relative = false},
      seed);
  llvm::append_range(forest.trees, common.trees);
  return forest;
}

Weights Weights::train(std::span<const TuningRecord> records, uint64_t seed) {
  std::map<std::string, std::vector<const TuningRecord *>> byOperator;
  for (const TuningRecord &record : records)
    if (record.times.size() > 1)
      byOperator[record.problem.signature.op].push_back(&record);
  Weights weights;
  for (const auto &[op, own] : byOperator)
    weights.own[op];
  parallelFor(std::ssize(byOperator), 1, [&](int64_t index, int64_t) {
    const auto &[op, own] = *std::next(byOperator.begin(), index);
    std::set<std::string> devices;
    std::vector<RankingExample> examples;
    for (const TuningRecord *record : own) {
      devices.insert(record->problem.target.name);
      examples.push_back(rankingExampleOf(*record));
    }
    weights.own.at(op) = std::make_shared<OperatorWeights>(OperatorWeights{
        llvm::join(devices, ", "), std::ssize(own),
        fitEnergyModel(examples, seed), fitCorrection(own, seed)});
  });
  return weights;
}
