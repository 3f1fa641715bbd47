//===- OperatorWeights.h - All that is learned of one operator --*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LEARNING_OPERATORWEIGHTS_H
#define SPARSEDITTO_LIB_AGENT_LEARNING_OPERATORWEIGHTS_H

#include "Forest.h"

#include "sparseditto/Agent/DesignSpace.h"

namespace sparseditto {

struct OperatorWeights {
  /// The GPUs that it was measured on, and in how many searches.
  std::string devices;
  int64_t searches = 0;
  EnergyModel ranking;
  /// From traitsOf to the logarithm of a time over baseTime.
  Forest correction;
};

/// The problem's features, the design's fields, and how the two relate. The
/// order is that of traitNames.
std::vector<float> traitsOf(const Problem &problem, const Design &design);

/// Stored weights refer to these, so a name may never change its meaning.
std::vector<std::string> traitNames(const Operator &op);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_AGENT_LEARNING_OPERATORWEIGHTS_H
