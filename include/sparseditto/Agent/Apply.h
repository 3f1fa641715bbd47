//===- Apply.h - What operators share in sd-run apply -----------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_APPLY_H
#define SPARSEDITTO_AGENT_APPLY_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto {

/// Adds to a failed check of a result's range what to do about it.
Status explainRange(const Status &range, ElementType type);

/// convertValues, for values from `file`.
Result<std::string> convertFrom(const std::string &file,
                                std::span<const double> values,
                                ElementType type);

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_APPLY_H
