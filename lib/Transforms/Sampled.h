//===- Sampled.h - Dense products at the entries of a pattern ---*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_SAMPLED_H
#define SPARSEDITTO_LIB_TRANSFORMS_SAMPLED_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace sparseditto {

/// Nothing if `op` is not a sum of dense products for each entry of a sparse
/// matrix. Otherwise it replaces `op`, or fails and changes nothing.
std::optional<Result<SDDMMOp>> replaceWithSDDMM(mlir::linalg::LinalgOp op,
                                                bool erasesProducers);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_SAMPLED_H
