//===- Weights.h - What is learned from measurements ------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_WEIGHTS_H
#define SPARSEDITTO_AGENT_WEIGHTS_H

#include "sparseditto/Matrix/Features.h"

#include <map>
#include <memory>

namespace sparseditto {

struct OperatorWeights;
struct TuningRecord;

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

/// For each operator, the energy model that ranks strategies and the trees that
/// predict a design's time. Copies share their contents.
class Weights {
public:
  /// With no operator of its own, so that the shipped ones answer.
  Weights() = default;

  static Result<Weights> parse(std::string_view text);
  /// Reads a file that may be compressed. Without a path it reads the one that
  /// $SPARSEDITTO_WEIGHTS names, if any.
  static Result<Weights> read(std::string path);
  std::string print() const;

  /// Fits the operators of which some record has two times or more. Equal
  /// arguments give equal weights.
  static Weights train(std::span<const TuningRecord> records, uint64_t seed);

  /// Its own operators.
  std::vector<std::string> operators() const;
  const OperatorWeights &of(std::string_view op) const;
  const EnergyModel &ranking(std::string_view op) const;
  /// What the operator's weights were trained on, for people.
  std::string origin(std::string_view op) const;

private:
  std::map<std::string, std::shared_ptr<const OperatorWeights>, std::less<>>
      own;
};

/// What the energy model learns from a record.
RankingExample rankingExampleOf(const TuningRecord &record);

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_WEIGHTS_H
