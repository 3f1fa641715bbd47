//===- OperatorWeights.h - All that is learned of one operator --*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LEARNING_OPERATORWEIGHTS_H
#define SPARSEDITTO_LIB_AGENT_LEARNING_OPERATORWEIGHTS_H

#include "Forest.h"

#include "sparseditto/Agent/Weights.h"

namespace sparseditto {

struct OperatorWeights {
  /// The GPUs that it was measured on, and in how many searches.
  std::string devices;
  int64_t searches = 0;
  EnergyModel ranking;
  /// From traitsOf to the logarithm of a time over baseTime.
  Forest correction;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_AGENT_LEARNING_OPERATORWEIGHTS_H
