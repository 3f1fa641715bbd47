//===- SharedMma.h - mma_shared for any device ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_SHAREDMMA_H
#define SPARSEDITTO_CODEGEN_SHAREDMMA_H

#include "mlir/IR/Operation.h"

namespace sparseditto {

/// Replaces sparseditto.mma_shared with loads and sparseditto.mma.
void expandSharedMmas(mlir::Operation *root);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_SHAREDMMA_H
