//===- KernelOps.h - Device ops ---------------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELOPS_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELOPS_H

#include "sparseditto/Dialect/SparseDitto/Dialect.h"
#include "sparseditto/Dialect/SparseDitto/Enums.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"

#define GET_OP_CLASSES
#include "sparseditto/Dialect/SparseDitto/KernelOps.h.inc"

namespace sparseditto {

/// The bytes that `types`, which are all the same, take in memory.
inline unsigned bytesOf(mlir::TypeRange types) {
  return types.size() * types.front().getIntOrFloatBitWidth() / 8;
}

inline bool isShared(mlir::Value address) {
  return llvm::cast<mlir::LLVM::LLVMPointerType>(address.getType())
             .getAddressSpace() == 3;
}

} // namespace sparseditto

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELOPS_H
