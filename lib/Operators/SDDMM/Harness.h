//===- Harness.h - Checking and timing SDDMM --------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SDDMM_HARNESS_H
#define SPARSEDITTO_LIB_OPERATORS_SDDMM_HARNESS_H

#include "sparseditto/Measure/Harness.h"

namespace sparseditto {

/// It checks against a reference on the host, with the bounds of Gate: on the
/// task's pattern, and with Inf and gaps on a small one that has every hazard.
/// There a plan's generic program is checked too.
std::unique_ptr<Harness> makeSDDMMHarness(Device &device,
                                          const Patterns &patterns);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SDDMM_HARNESS_H
