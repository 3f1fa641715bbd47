//===- DenseOps.h - Linalg ops on device memrefs ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNNER_DENSEOPS_H
#define SPARSEDITTO_LIB_RUNNER_DENSEOPS_H

#include "DenseKernel.h"

#include "mlir/IR/BuiltinOps.h"

namespace sparseditto {

/// Replaces each linalg op that has a device memref with the launch of a
/// kernel, which it adds to `kernels`.
mlir::LogicalResult lowerDenseOps(mlir::ModuleOp module,
                                  const DeviceInfo &target,
                                  std::vector<DenseKernel> &kernels);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNNER_DENSEOPS_H
