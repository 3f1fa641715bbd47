//===- SDDMM.h - Dot products at the entries of a pattern -------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SDDMM_SDDMM_H
#define SPARSEDITTO_LIB_OPERATORS_SDDMM_SDDMM_H

#include "sparseditto/Measure/Harness.h"
#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto {

/// It checks against a reference on the host, with the bounds of Gate: on the
/// task's pattern, and with Inf and gaps on a small one that has every hazard.
/// There a plan's generic program is checked too.
std::unique_ptr<Harness> makeSDDMMHarness(Device &device,
                                          const Patterns &patterns);

Result<Plan> generatePrecompiledSDDMM(const PlanKey &key);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SDDMM_SDDMM_H
