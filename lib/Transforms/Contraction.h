//===- Contraction.h - Linalg ops in other algebras -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_CONTRACTION_H
#define SPARSEDITTO_LIB_TRANSFORMS_CONTRACTION_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace sparseditto {

/// Replaces an op of one sparse matrix and at most one dense operand. A failure
/// changes nothing.
Result<ContractOp> replaceWithContraction(mlir::linalg::LinalgOp op);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_CONTRACTION_H
