//===- HostLowering.h - From a tuned program to LLVM IR ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNNER_HOSTLOWERING_H
#define SPARSEDITTO_LIB_RUNNER_HOSTLOWERING_H

#include "DenseKernel.h"

#include "mlir/IR/BuiltinOps.h"

namespace sparseditto {

/// Lowers our ops for `target`, and all the others for this host.
mlir::LogicalResult lowerToLLVM(mlir::ModuleOp module, const DeviceInfo &target,
                                std::vector<DenseKernel> &kernels);

/// Replaces each linalg op that has a device memref with the launch of a
/// kernel, which it adds to `kernels`.
mlir::LogicalResult lowerDenseOps(mlir::ModuleOp module,
                                  const DeviceInfo &target,
                                  std::vector<DenseKernel> &kernels);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNNER_HOSTLOWERING_H
