//===- EnergyModel.h - The additive model that ranks strategies -*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_ENERGYMODEL_H
#define SPARSEDITTO_AGENT_ENERGYMODEL_H

#include "sparseditto/Matrix/Features.h"

#include <map>

namespace sparseditto {

/// A strategy's energy is a bias plus one function of each feature. The lower
/// it is, the likelier the strategy is to be the fastest.
struct EnergyModel {
  struct Terms {
    double bias = 0;
    /// By feature and knot. Between knots a function is linear in the logarithm
    /// of its feature, and outside them it is constant.
    std::vector<std::vector<double>> heights;
  };
  /// By feature, rising.
  std::vector<std::vector<double>> knots;
  std::map<std::string, Terms, std::less<>> strategies;

  /// Infinite for a strategy that it has never seen.
  double energy(std::string_view strategy, const Features &features) const;
  /// What each feature adds to the bias. It is 0 for an average task.
  std::vector<double> contributions(std::string_view strategy,
                                    const Features &features) const;
};

struct RankingExample {
  Features features;
  /// The least time of each strategy that was tried.
  std::map<std::string, double, std::less<>> us;
};

/// Minimises a listwise and a pairwise ranking loss. Equal arguments give equal
/// models.
EnergyModel fitEnergyModel(std::span<const RankingExample> examples,
                           uint64_t seed);

/// By feature, its share in what moves the energies of the strategies apart.
std::vector<double> featureImportance(const EnergyModel &model,
                                      std::span<const RankingExample> examples);

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_ENERGYMODEL_H
