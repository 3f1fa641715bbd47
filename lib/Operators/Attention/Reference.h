//===- Reference.h - The right results of attention -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_ATTENTION_REFERENCE_H
#define SPARSEDITTO_LIB_OPERATORS_ATTENTION_REFERENCE_H

#include "Attention.h"

namespace sparseditto::attention {

/// The arrays of AttentionOperands and AttentionGradients, on the host. Those
/// that a call lacks are empty.
struct HostArrays {
  using Numbers = std::vector<double>;
  uint64_t seed = 0;
  Numbers queries, keys, values, weights, bias, ofResult;
  Numbers result, statistics, ofQueries, ofKeys, ofValues, ofWeights, ofBias;
};

/// Compares with a stable softmax in f64, within the bound of
/// docs/reference/attention.md. The gradients are those for the result and the
/// statistics that the forward pass gave. No element may be a NaN. Beyond
/// `mostTerms` it compares only the longest row and column, and a random sample
/// of the others.
Finding findError(const CsrPattern &pattern, const TransposedPattern &turned,
                  const AttentionOperands &call, const HostArrays &arrays,
                  int64_t mostTerms);

} // namespace sparseditto::attention

#endif // SPARSEDITTO_LIB_OPERATORS_ATTENTION_REFERENCE_H
