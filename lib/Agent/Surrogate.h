//===- Surrogate.h - What trials say about untried designs ------*- C++ -*-===//
//
// A Gaussian process over the errors of predictTime, in which designs that
// differ in few fields err alike.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_AGENT_SURROGATE_H
#define SPARSEDITTO_LIB_AGENT_SURROGATE_H

#include "sparseditto/Agent/Policy.h"

namespace sparseditto {

class Surrogate {
public:
  /// `standings` must not be empty. `noise` is the relative error of a time.
  Surrogate(std::span<const Candidate> candidates,
            std::span<const size_t> standings, double noise);

  /// The share of the best time that a trial of `design` is expected to save.
  double expectedGain(const Design &design, double predictedUs) const;

private:
  /// Multiplies by the inverse of `factor`.
  std::vector<double> whiten(std::vector<double> values) const;
  /// Its covariance with each known design, whitened.
  std::vector<double> likenessOf(const Design &design) const;

  std::vector<const Design *> known;
  /// The rows of the Cholesky factor of their covariance.
  std::vector<std::vector<double>> factor;
  /// Whitened, and relative to `offset`.
  std::vector<double> errors;
  double offset, logBest;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_AGENT_SURROGATE_H
