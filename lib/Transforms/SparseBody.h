//===- SparseBody.h - What a linalg body does at one place ------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_SPARSEBODY_H
#define SPARSEDITTO_LIB_TRANSFORMS_SPARSEBODY_H

#include "sparseditto/Dialect/SparseDitto/Semiring.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace sparseditto {

struct SparseBody {
  /// What happens at a stored entry, as the body of a `contract`.
  std::unique_ptr<mlir::Block> block;
  Semiring semiring;
  /// That of a `sparse_tensor.reduce`, if the body has one.
  std::optional<double> identity;
};

/// Resolves `sparse_tensor.unary`, `binary` and `reduce`. `operand` may be
/// null.
Result<SparseBody> readSparseBody(mlir::linalg::LinalgOp op,
                                  mlir::OpOperand *matrix,
                                  mlir::OpOperand *operand, NumberType type);

/// The number that a constant attribute holds, as `type` has it.
std::optional<double> numberIn(mlir::Attribute attribute, NumberType type);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_SPARSEBODY_H
