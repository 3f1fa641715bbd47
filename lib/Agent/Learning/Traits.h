//===- Traits.h - What the trees know of a design ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LEARNING_TRAITS_H
#define SPARSEDITTO_LIB_AGENT_LEARNING_TRAITS_H

#include "sparseditto/Agent/DesignSpace.h"

namespace sparseditto {

/// The problem's features, the design's fields, and how the two relate. The
/// order is that of traitNames.
std::vector<float> traitsOf(const Problem &problem, const Design &design);

/// Stored weights refer to these, so a name may never change its meaning.
std::vector<std::string> traitNames(const Operator &op);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_AGENT_LEARNING_TRAITS_H
