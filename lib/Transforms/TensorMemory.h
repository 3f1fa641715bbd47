//===- TensorMemory.h - The host memory behind a tensor ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_TENSORMEMORY_H
#define SPARSEDITTO_LIB_TRANSFORMS_TENSORMEMORY_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

namespace sparseditto {

/// Whether the program frees, exposes or adopts the memory of a dense tensor. A
/// tensor can reach such an op through calls and loops, so one anywhere counts.
bool showsTensorMemory(mlir::ModuleOp module);

/// Whether `tensor`, or one that it may stand for, is used after an op that may
/// overwrite it. Bufferization then gives that op other memory.
bool isContested(mlir::Value tensor);

/// Whether `tensor` may stand for a memref that ops may compute into.
bool isWritableMemRef(mlir::Value tensor);

/// Bufferization gives a linalg product new memory if its init is also its
/// dense input. Our ops can do without, as a loop that carries the init must.
/// This gives `init`, or a copy of it where the program could tell.
mlir::Value initBeside(mlir::ImplicitLocOpBuilder &builder, mlir::Value input,
                       mlir::Value init);

/// Whether `first`, `last` and all ops between them are without side effects,
/// but for those with the attribute `exempt`.
bool hasNoEffects(mlir::Operation *first, mlir::Operation *last,
                  llvm::StringRef exempt = {});

/// The op that makes a sparse `tensor`, if that is known to have no entries.
mlir::Operation *findEmpty(mlir::Value tensor);

/// Erases `tensor`, and any that it is filled into, as far as they are unused.
void eraseUnusedEmpty(mlir::Value tensor);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_TENSORMEMORY_H
