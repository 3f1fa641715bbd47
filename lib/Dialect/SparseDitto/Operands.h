//===- Operands.h - What all products ask of their operands -----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_DIALECT_SPARSEDITTO_OPERANDS_H
#define SPARSEDITTO_LIB_DIALECT_SPARSEDITTO_OPERANDS_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"

namespace sparseditto {

/// Whether two sizes are known not to be the same.
inline bool differ(int64_t a, int64_t b) {
  return mlir::ShapedType::isStatic(a) && mlir::ShapedType::isStatic(b) &&
         a != b;
}

mlir::LogicalResult verifyMatrix(TunableOp op);
mlir::LogicalResult verifyDense(mlir::Operation *op, llvm::StringRef name,
                                mlir::Value operand, int64_t rank,
                                mlir::Type elementType);

using Effects = llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance>;

/// Tensors are values, so using one is no effect.
template <typename Effect>
void addEffect(Effects &effects, mlir::OpOperand &operand) {
  if (!llvm::isa<mlir::TensorType>(operand.get().getType()))
    effects.emplace_back(Effect::get(), &operand);
}

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_DIALECT_SPARSEDITTO_OPERANDS_H
