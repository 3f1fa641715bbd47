//===- EntryLists.h - Tensors to and from the runtime's lists ---*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_ENTRYLISTS_H
#define SPARSEDITTO_LIB_TRANSFORMS_ENTRYLISTS_H

#include "RuntimeCalls.h"

namespace sparseditto {

/// The index in each dimension, from the coordinate in each level.
llvm::SmallVector<mlir::Value> indicesAt(mlir::ImplicitLocOpBuilder &builder,
                                         mlir::RankedTensorType type,
                                         mlir::ValueRange coordinates);

/// Loops over a sparse tensor in the order of its values. `visit` gets an
/// entry's coordinates, its value and what is carried, and returns what to
/// carry on. Upstream can carry no tensors there.
mlir::ValueRange
forEachEntry(mlir::ImplicitLocOpBuilder &builder, mlir::Value tensor,
             mlir::ValueRange carried,
             llvm::function_ref<llvm::SmallVector<mlir::Value>(
                 mlir::ValueRange, mlir::Value, mlir::ValueRange)>
                 visit);

// These build where `calls.builder` points. Elements must have a ScalarType.

/// A list of the entries in the file whose name `path` points to.
mlir::Value readList(RuntimeCalls &calls, mlir::Value path,
                     mlir::RankedTensorType type);
/// A list of the entries of a sparse tensor.
mlir::Value listEntries(RuntimeCalls &calls, mlir::Value tensor);

/// Uses up the list, for a new sparse tensor.
mlir::Value buildSparse(RuntimeCalls &calls, mlir::Value list,
                        mlir::RankedTensorType type);
/// Uses up the list, and adds its entries to a dense tensor of floats.
mlir::Value addToDense(RuntimeCalls &calls, mlir::Value list,
                       mlir::Value tensor);

/// Like `tensor.dim` of a sparse tensor, also if it has the wrong inverse.
mlir::Value extentOf(mlir::ImplicitLocOpBuilder &builder, mlir::Value tensor,
                     int64_t dimension);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_ENTRYLISTS_H
