//===- Surrogate.cpp - What trials say about untried designs --------------===//

#include "Surrogate.h"

#include <cmath>
#include <numbers>
#include <numeric>

using namespace sparseditto;

static constexpr size_t kMostKnown = 128;

static double covariance(const Design &a, const Design &b) {
  // Of the logarithm of a time. Half of an error reaches over a few fields, and
  // half over many.
  constexpr double kVariance = 0.1 * 0.1;
  double fields = countDifferences(a, b);
  return kVariance * (std::exp(-fields / 3) + std::exp(-fields / 15));
}

static double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::vector<double> Surrogate::whiten(std::vector<double> values) const {
  for (size_t i = 0; i < values.size(); ++i)
    values[i] =
        (values[i] - dot(std::span(values).first(i), factor[i])) / factor[i][i];
  return values;
}

std::vector<double> Surrogate::likenessOf(const Design &design) const {
  std::vector<double> row(known.size());
  for (auto [value, other] : llvm::zip_equal(row, known))
    value = covariance(design, *other);
  return whiten(std::move(row));
}

Surrogate::Surrogate(std::span<const Candidate> candidates,
                     std::span<const size_t> standings, double noise)
    : logBest(std::log(candidates[standings[0]].us())) {
  double total = 0, weights = 0;
  for (size_t number :
       standings.first(std::min(standings.size(), kMostKnown))) {
    const Candidate &candidate = candidates[number];
    std::vector<double> row = likenessOf(candidate.design);
    // A design that fell off a cliff says little about the ground above it.
    double behind = std::log(candidate.us()) - logBest;
    double own = noise + 0.3 * std::max(0.0, behind - 0.2);
    row.push_back(std::sqrt(
        std::max(covariance(candidate.design, candidate.design) - dot(row, row),
                 0.0) +
        own * own));
    factor.push_back(std::move(row));
    known.push_back(&candidate.design);
    errors.push_back(std::log(candidate.us() / candidate.predictedUs));
    total += errors.back() / (0.1 + own);
    weights += 1 / (0.1 + own);
  }
  offset = total / weights;
  for (double &error : errors)
    error -= offset;
  errors = whiten(std::move(errors));
}

double Surrogate::expectedGain(const Design &design, double predictedUs) const {
  std::vector<double> likeness = likenessOf(design);
  double gain =
      logBest - std::log(predictedUs) - offset - dot(likeness, errors);
  double deviation = std::sqrt(
      std::max(covariance(design, design) - dot(likeness, likeness), 1e-6));
  double z = gain / deviation;
  return gain * std::erfc(-z / std::numbers::sqrt2) / 2 +
         deviation * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
}
