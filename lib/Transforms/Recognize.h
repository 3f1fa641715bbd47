//===- Recognize.h - Taking over one op -------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_RECOGNIZE_H
#define SPARSEDITTO_LIB_TRANSFORMS_RECOGNIZE_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace sparseditto {

/// Replaces `op` as --sparseditto-recognize does, but erases and fuses no other
/// linalg op.
Result<TunableOp> recognizeAlone(mlir::linalg::LinalgOp op);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_RECOGNIZE_H
