//===- TermBuilder.h - Dense factors as tensors and numbers -----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_TERMBUILDER_H
#define SPARSEDITTO_LIB_TRANSFORMS_TERMBUILDER_H

#include "Terms.h"

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

namespace sparseditto {

using Loops = llvm::SmallVector<unsigned>;
using LoopGroups = std::initializer_list<llvm::ArrayRef<unsigned>>;

Loops join(LoopGroups groups);
/// Each group that is not empty becomes one dimension.
llvm::SmallVector<mlir::ReassociationIndices> collapsing(LoopGroups groups);
mlir::Value widenTo(mlir::OpBuilder &builder, mlir::Value number,
                    mlir::Type type);

/// Builds before an op, for a Term with so many loops.
class TermBuilder {
protected:
  using Factors = llvm::ArrayRef<const DenseFactor *>;
  using LoopList = llvm::ArrayRef<unsigned>;

  TermBuilder(mlir::linalg::LinalgOp op, unsigned loopCount);

  /// Takes the sizes of its loops from it, unless they are known.
  void note(const IndexedValue &own);
  bool has(const DenseFactor &factor, LoopList loops) const;
  mlir::AffineMap mapOf(LoopList loops) const {
    return mlir::AffineMap::getMultiDimMapWithTargets(extents.size(), loops,
                                                      type.getContext());
  }
  /// Dynamic sizes count as 1.
  int64_t staticSize(LoopList loops) const;
  llvm::SmallVector<mlir::OpFoldResult> sizesOf(LoopList loops);
  llvm::SmallVector<mlir::Value> sizeValuesOf(LoopList loops);
  /// A temporary with a dimension for each group that is not empty.
  mlir::Value allocate(LoopGroups groups);
  /// Of the element of `own` at these indices of `loops`.
  llvm::SmallVector<mlir::Value>
  placeOf(const IndexedValue &own, LoopList loops, mlir::ValueRange indices);
  /// Multiplies `product`, which may be null, by each of `factors`. `numbers`
  /// has what their inputs read.
  mlir::Value multiply(mlir::Value product, Factors factors,
                       mlir::ValueRange numbers);
  /// The same at these indices of `loops`.
  mlir::Value multiplyAt(mlir::Value product, Factors factors, LoopList loops,
                         mlir::ValueRange indices);
  /// The products of `factors`, in the shape that `allocate` gives.
  mlir::Value buildOperand(Factors factors, LoopGroups groups,
                           bool mayBeNarrow);
  void freeTemporaries();

  mlir::ImplicitLocOpBuilder builder;
  /// Of the op's result.
  mlir::Type type;
  /// For each loop, a tensor that has it, and as which dimension.
  llvm::SmallVector<std::pair<mlir::Value, unsigned>> extents;
  /// The tensors to free after the product.
  llvm::SmallVector<mlir::Value> temporaries;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_TERMBUILDER_H
