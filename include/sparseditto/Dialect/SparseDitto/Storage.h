//===- Storage.h - The sparse tensors that can be packed --------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_STORAGE_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_STORAGE_H

#include "sparseditto/Runtime/Compiled/Levels.h"
#include "sparseditto/Support/Result.h"

#include "mlir/IR/BuiltinTypes.h"

namespace sparseditto {

/// Whether `encoding`, which may be null, is a `#sparse_tensor.encoding`.
bool isSparseEncoding(mlir::Attribute encoding);

/// `type` without the `#sparseditto.encoding` wrapper, if it has one.
mlir::RankedTensorType withoutFeatures(mlir::RankedTensorType type);

/// The levels of a sparse matrix, or the reason why the runtime cannot read it.
/// Integers are i32 and i1.
Result<std::vector<LevelFormat>> describeStorage(mlir::RankedTensorType type,
                                                 bool takesIntegers = false);

/// Refuses a type that a product of two sparse matrices cannot have.
Status checkResultType(mlir::RankedTensorType type);

/// Whether `type` is a memref in memory space 1 or in the GPU's global one.
bool isOnDevice(mlir::Type type);

} // namespace sparseditto

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_STORAGE_H
