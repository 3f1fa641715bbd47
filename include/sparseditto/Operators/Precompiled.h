//===- Precompiled.h - Generating what the runtime embeds -------*- C++ -*-===//

#ifndef SPARSEDITTO_OPERATORS_PRECOMPILED_H
#define SPARSEDITTO_OPERATORS_PRECOMPILED_H

#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto {

struct PlanForOperands {
  OperandClass operands;
  Plan plan;
};

/// A set of plans as Runtime/Precompiled.h describes it, not yet compiled.
Result<std::vector<PlanForOperands>> generatePrecompiled(ElementType type);

} // namespace sparseditto

#endif // SPARSEDITTO_OPERATORS_PRECOMPILED_H
