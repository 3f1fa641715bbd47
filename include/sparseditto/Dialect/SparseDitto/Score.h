//===- Score.h - What attention weighs an entry by --------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_SCORE_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_SCORE_H

#include "sparseditto/Dialect/SparseDitto/Semiring.h"

namespace sparseditto {

/// Before its scale and its bias, a score is the sum of one term for each
/// column of the query and the key.
struct Score {
  /// The leaves: an element of the query, the key and the weights, and a number
  /// that each call gives.
  static constexpr Formula::Kind kQuery = Formula::Entry,
                                 kKey = Formula::Operand,
                                 kWeight = Formula::Left,
                                 kSlope = Formula::Right;

  /// One of kBuiltInScores, or a formula of q, k, w and c.
  static Result<Score> parse(std::string_view text);
  /// Its name, if it has one with such keys.
  std::string print(bool hasScalarKeys) const;

  /// Of the term. At a kink it is that of one side.
  Formula derivative(Formula::Kind leaf) const;
  bool hasWeights() const { return term.contains(kWeight); }
  /// Whether columns of zeros add nothing.
  bool ignoresZeros() const;

  Formula term;
};

} // namespace sparseditto

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_SCORE_H
