//===- Ptx.h - From a kernel's IR to PTX ------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_CODEGEN_PTX_H
#define SPARSEDITTO_LIB_CODEGEN_PTX_H

#include "sparseditto/Runtime/Device.h"

#include "mlir/IR/Operation.h"

namespace sparseditto {

/// Replaces the device ops in a `gpu.module` with inline PTX for chip `sm`.
void lowerDeviceOpsToPtx(mlir::Operation *gpuModule, int sm);

/// With `isSpecific` it is for sm_90a, and no later chip runs it.
Result<std::string> translateToPtx(const Kernel &kernel, int sm,
                                   bool isSpecific = false);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_CODEGEN_PTX_H
