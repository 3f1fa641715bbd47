//===- Temporaries.h - Tensors that only a product needs --------*- C++ -*-===//
//
// They are filled and read by loops, since upstream gives a linalg op another
// init, and fuses it into later ones.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_TEMPORARIES_H
#define SPARSEDITTO_LIB_TRANSFORMS_TEMPORARIES_H

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

namespace sparseditto {

/// On the ops that make and free one.
constexpr const char *kTemporaryAttrName = "sparseditto.temporary";

mlir::Value allocateTemporary(mlir::ImplicitLocOpBuilder &builder,
                              llvm::ArrayRef<mlir::OpFoldResult> sizes,
                              mlir::Type element);
/// A memref of so many rows, for where no tensor can be written.
mlir::Value allocateTemporaryRows(mlir::ImplicitLocOpBuilder &builder,
                                  mlir::Value rows, int64_t width,
                                  mlir::Type element);
void freeTemporary(mlir::ImplicitLocOpBuilder &builder, mlir::Value temporary);

/// Calls a new function, whose body `build` writes with `builder`. Sparse
/// tensors come from pure ops, which passes would merge, fold and hoist
/// although each is freed.
mlir::Value makeInFunction(mlir::ImplicitLocOpBuilder &builder,
                           llvm::function_ref<mlir::Value()> build);

/// Loops over all indices below `sizes`. `update` gets them and the tensor, and
/// gives the next one. `builder` is in the innermost loop meanwhile.
mlir::Value updateEach(
    mlir::ImplicitLocOpBuilder &builder, mlir::ValueRange sizes,
    mlir::Value tensor,
    llvm::function_ref<mlir::Value(mlir::ValueRange, mlir::Value)> update);

/// The place of an element once each group of dimensions has become one.
/// Upstream cannot expand a dimension into several dynamic ones.
llvm::SmallVector<mlir::Value>
collapseIndices(mlir::ImplicitLocOpBuilder &builder, mlir::ValueRange indices,
                mlir::ValueRange sizes,
                llvm::ArrayRef<mlir::ReassociationIndices> groups);

class RuntimeCalls;
/// Gives the dense ones memory that no later pass frees again, or hoists.
void lowerTemporaries(mlir::ModuleOp module, RuntimeCalls &calls);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_TEMPORARIES_H
