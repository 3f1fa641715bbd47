//===- Rearrange.h - From a sum of terms to a plain product -----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_REARRANGE_H
#define SPARSEDITTO_LIB_TRANSFORMS_REARRANGE_H

#include "Terms.h"

namespace sparseditto {

/// Adds a `linalg.generic` for init += left * right, with these iterators.
mlir::linalg::LinalgOp
createProduct(mlir::ImplicitLocOpBuilder &builder, const IndexedValue &left,
              const IndexedValue &right, const IndexedValue &init,
              llvm::ArrayRef<mlir::utils::IteratorType> iterators);

struct Rearranged {
  /// Of a sparse matrix or batch and a dense operand. It lacks the term's sign.
  mlir::linalg::LinalgOp product;
  /// What takes the place of the old op's result.
  mlir::Value result;
};

/// Computes what `op` does before it, with one plain product. A failure adds no
/// ops.
Result<Rearranged> rearrange(mlir::linalg::LinalgOp op, const Term &term);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_REARRANGE_H
