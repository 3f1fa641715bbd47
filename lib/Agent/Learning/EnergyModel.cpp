//===- EnergyModel.cpp - The additive model that ranks strategies ---------===//

#include "sparseditto/Agent/Weights.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

using namespace sparseditto;

namespace {

/// Between the knot `lower` and the next, of which it has `share`.
struct Place {
  size_t lower;
  double share;
};

/// An example as the fit sees it.
struct Row {
  /// The parameters of a strategy that count, and how much.
  std::vector<std::pair<size_t, double>> terms;
  /// The numbers of its strategies, and the logarithms of their slowdowns.
  std::vector<std::pair<size_t, double>> behind;
};

} // namespace

static Place locate(std::span<const double> knots, double value) {
  // Shares and spreads may be 0.
  auto scale = [](double x) { return std::log(std::max(x, 0.0) + 0.01); };
  size_t above = std::ranges::upper_bound(knots, value) - knots.begin();
  if (above == 0 || above == knots.size())
    return {above ? above - 1 : 0, 0};
  double low = scale(knots[above - 1]), high = scale(knots[above]);
  return {above - 1, high > low ? (scale(value) - low) / (high - low) : 0};
}

std::vector<double> EnergyModel::contributions(std::string_view strategy,
                                               const Features &features) const {
  std::vector<double> result(featureTable().size());
  auto found = strategies.find(strategy);
  if (found == strategies.end())
    return result;
  for (auto [feature, own, heights, sum] :
       llvm::zip_equal(featureTable(), knots, found->second.heights, result)) {
    if (own.empty())
      continue;
    auto [lower, share] = locate(own, features.*feature.member);
    sum = share > 0 ? std::lerp(heights[lower], heights[lower + 1], share)
                    : heights[lower];
  }
  return result;
}

double EnergyModel::energy(std::string_view strategy,
                           const Features &features) const {
  auto found = strategies.find(strategy);
  if (found == strategies.end())
    return INFINITY;
  std::vector<double> terms = contributions(strategy, features);
  return std::accumulate(terms.begin(), terms.end(), found->second.bias);
}

/// Quantiles, or none if the feature never changes or repeats an earlier one.
static std::vector<double> chooseKnots(std::span<const RankingExample> examples,
                                       const FeatureInfo &feature) {
  for (const FeatureInfo &earlier : std::span(featureTable().data(), &feature))
    if (llvm::all_of(examples, [&](const RankingExample &example) {
          return example.features.*earlier.member ==
                 example.features.*feature.member;
        }))
      return {};
  std::vector<double> values, knots;
  for (const RankingExample &example : examples)
    values.push_back(example.features.*feature.member);
  std::ranges::sort(values);
  for (double share : {0.02, 0.25, 0.5, 0.75, 0.9, 0.98})
    if (double value = values[size_t(share * double(values.size()))];
        knots.empty() || value > 1.02 * knots.back() + 1e-4)
      knots.push_back(value);
  return knots.size() > 1 ? knots : std::vector<double>();
}

/// The slope of an example's loss in each of its energies.
static std::vector<double> slopesOf(const Row &row,
                                    std::span<const double> energies) {
  // A strategy that is slower by kTie is still half as good an answer, and a
  // pair counts in full once it is kClear apart.
  constexpr double kTie = 0.05, kClear = 0.3, kPairwise = 2;
  size_t count = energies.size();
  double least = std::ranges::min(energies), allGiven = 0, allWanted = 0;
  std::vector<double> given(count), wanted(count), slopes(count);
  for (size_t i = 0; i < count; ++i) {
    allGiven += given[i] = std::exp(least - energies[i]);
    allWanted += wanted[i] = std::exp2(-row.behind[i].second / kTie);
  }
  for (size_t i = 0; i < count; ++i) {
    slopes[i] += wanted[i] / allWanted - given[i] / allGiven;
    for (size_t j = 0; j < count; ++j)
      if (double gap = row.behind[j].second - row.behind[i].second; gap > 0) {
        double slope = kPairwise / double(count) * std::min(gap / kClear, 1.0) *
                       std::exp2(-row.behind[i].second / kClear) /
                       (1 + std::exp(energies[j] - energies[i]));
        slopes[i] += slope;
        slopes[j] -= slope;
      }
  }
  return slopes;
}

using Parameters = std::vector<std::vector<double>>;

static void addSlopes(const Row &row, const Parameters &parameters,
                      Parameters &slopes) {
  std::vector<double> energies;
  for (auto [strategy, behind] : row.behind) {
    double &energy = energies.emplace_back();
    for (auto [index, weight] : row.terms)
      energy += weight * parameters[strategy][index];
  }
  for (auto [entry, slope] :
       llvm::zip_equal(row.behind, slopesOf(row, energies)))
    for (auto [index, weight] : row.terms)
      slopes[entry.first][index] += weight * slope;
}

/// The slopes of the penalties on one function: on its heights, on the steps
/// between them, and on its norm, which leaves most functions flat.
static void addPenalties(std::span<const double> heights,
                         std::span<double> slopes) {
  constexpr double kSmall = 0.1, kSmooth = 1, kSparse = 0.3;
  double norm = std::sqrt(std::inner_product(heights.begin(), heights.end(),
                                             heights.begin(), 1e-4));
  for (size_t i = 0; i < heights.size(); ++i) {
    slopes[i] += (kSmall + kSparse / norm) * heights[i];
    if (i) {
      slopes[i] += kSmooth * (heights[i] - heights[i - 1]);
      slopes[i - 1] -= kSmooth * (heights[i] - heights[i - 1]);
    }
  }
}

/// Adam, on random halves of the rows. Parameter 0 is the bias, and those from
/// `starts[i]` to `starts[i + 1]` are the heights of feature i.
static Parameters minimise(std::span<const Row> rows, size_t strategies,
                           std::span<const size_t> starts, uint64_t seed) {
  constexpr int kSteps = 400;
  std::mt19937_64 random(seed);
  const Parameters zeros(strategies, std::vector<double>(starts.back()));
  Parameters parameters = zeros, means = zeros, squares = zeros;
  for (int step = 0; step < kSteps; ++step) {
    Parameters slopes = zeros;
    for (const Row &row : rows)
      if (random() % 2)
        addSlopes(row, parameters, slopes);
    double rate = 0.05 * (kSteps - step) / kSteps;
    for (auto [own, slope, mean, square] :
         llvm::zip_equal(parameters, slopes, means, squares)) {
      for (size_t i = 0; i + 1 < starts.size(); ++i)
        addPenalties(std::span(own).first(starts[i + 1]).subspan(starts[i]),
                     std::span(slope).subspan(starts[i]));
      for (size_t i = 0; i < own.size(); ++i) {
        mean[i] = std::lerp(mean[i], slope[i], 0.1);
        square[i] = std::lerp(square[i], slope[i] * slope[i], step ? 0.01 : 1);
        own[i] -= rate * mean[i] / (std::sqrt(square[i]) + 1e-8);
      }
    }
  }
  return parameters;
}

/// Moves the mean of each function into the bias.
static void centre(EnergyModel &model,
                   std::span<const RankingExample> examples) {
  for (auto &[name, terms] : model.strategies) {
    std::vector<double> means(model.knots.size());
    for (const RankingExample &example : examples)
      for (auto [mean, own] :
           llvm::zip_equal(means, model.contributions(name, example.features)))
        mean += own / double(examples.size());
    for (auto [mean, heights] : llvm::zip_equal(means, terms.heights)) {
      terms.bias += mean;
      for (double &height : heights)
        height -= mean;
    }
  }
}

EnergyModel
sparseditto::fitEnergyModel(std::span<const RankingExample> examples,
                            uint64_t seed) {
  EnergyModel model;
  if (examples.empty())
    return model;
  std::vector<size_t> starts = {1};
  for (const FeatureInfo &feature : featureTable())
    starts.push_back(
        starts.back() +
        model.knots.emplace_back(chooseKnots(examples, feature)).size());
  for (const RankingExample &example : examples)
    for (const auto &[name, us] : example.us)
      model.strategies[name];

  std::vector<Row> rows;
  for (const RankingExample &example : examples) {
    if (example.us.size() < 2)
      continue;
    Row &row = rows.emplace_back(Row{{{0, 1}}});
    for (auto [feature, knots, start] :
         llvm::zip(featureTable(), model.knots, starts)) {
      if (knots.empty())
        continue;
      auto [lower, share] = locate(knots, example.features.*feature.member);
      row.terms.emplace_back(start + lower, 1 - share);
      if (share > 0)
        row.terms.emplace_back(start + lower + 1, share);
    }
    double least = *llvm::min_element(llvm::make_second_range(example.us));
    for (const auto &[name, us] : example.us)
      row.behind.emplace_back(
          std::distance(model.strategies.begin(), model.strategies.find(name)),
          std::log(us / least));
  }

  Parameters parameters = minimise(rows, model.strategies.size(), starts, seed);
  for (auto [strategy, own] : llvm::zip_equal(model.strategies, parameters)) {
    strategy.second.bias = own[0];
    for (size_t i = 0; i + 1 < starts.size(); ++i)
      strategy.second.heights.emplace_back(own.data() + starts[i],
                                           own.data() + starts[i + 1]);
  }
  centre(model, examples);
  return model;
}

std::vector<double>
sparseditto::featureImportance(const EnergyModel &model,
                               std::span<const RankingExample> examples) {
  std::vector<double> shares(featureTable().size());
  for (const RankingExample &example : examples) {
    std::vector<std::vector<double>> all;
    for (const auto &[name, us] : example.us)
      all.push_back(model.contributions(name, example.features));
    for (auto [feature, share] : llvm::enumerate(shares))
      for (const std::vector<double> &one : all)
        for (const std::vector<double> &other : all)
          share += std::abs(one[feature] - other[feature]) / double(all.size());
  }
  double total = std::accumulate(shares.begin(), shares.end(), 1e-300);
  for (double &share : shares)
    share /= total;
  return shares;
}
