//===- FeedBack.h - The kernel between two products -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_FEEDBACK_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_FEEDBACK_H

#include "sparseditto/Codegen/Signature.h"
#include "sparseditto/Runtime/Instance.h"

namespace sparseditto {

/// Work that launches an ordinary kernel. That reads all of y and writes all of
/// x again as it was, and so stands for a vector update or an activation.
Result<Work> makeFeedBack(Device &device, const CsrPattern &pattern,
                          const Signature &signature, const Operands &operands);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_FEEDBACK_H
