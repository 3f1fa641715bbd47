//===- Weights.h - What is learned from measurements ------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_WEIGHTS_H
#define SPARSEDITTO_AGENT_WEIGHTS_H

#include "sparseditto/Agent/EnergyModel.h"

#include <memory>

namespace sparseditto {

struct OperatorWeights;
struct TuningRecord;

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
