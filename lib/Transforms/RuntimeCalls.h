//===- RuntimeCalls.h - Host ops as calls into the runtime ------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_RUNTIMECALLS_H
#define SPARSEDITTO_LIB_TRANSFORMS_RUNTIMECALLS_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace sparseditto {

/// Replaces ops with calls to the functions of Runtime/Compiled/EntryPoints.h.
/// A handle becomes an `i64`, so the IR is valid again only once every op has
/// been replaced and every other PackedType too.
class RuntimeCalls {
public:
  explicit RuntimeCalls(mlir::ModuleOp module)
      : symbols(module), builder(module.getLoc(), module.getContext()) {}

  /// Adds a constant with the bytes of a plan file.
  mlir::Operation *embedPlan(llvm::StringRef bytes);

  /// `plan` comes from embedPlan.
  void replace(PackOp op, mlir::Operation *plan);
  /// Takes a product of a packed matrix, `set_values` or `release`.
  void replace(mlir::Operation *op);

private:
  using Values = llvm::SmallVector<mlir::Value>;

  void multiply(ProductOp op);
  void setValues(SetValuesOp op);
  mlir::Value call(llvm::StringRef name, mlir::ValueRange arguments,
                   bool returnsHandle = false);
  mlir::Value integer(int64_t value);
  mlir::Value toInteger(mlir::Value index);
  mlir::Value toDouble(mlir::Value real, double otherwise);
  /// The address of the first element, then the sizes, then the strides.
  Values describe(mlir::Value memref);
  /// An IndexArray for the last dimension, or an empty one for null.
  Values describeArray(mlir::Value memref);
  Values describeOperand(mlir::Value memref, bool transposed);
  /// A memref for `dense`: itself, or for a tensor a new one.
  mlir::Value borrow(mlir::Value dense, bool withContents);
  mlir::Value copyInto(mlir::Value tensor, mlir::Value memref);
  void giveBack(mlir::Value memref, mlir::Value dense);

  mlir::SymbolTable symbols;
  mlir::ImplicitLocOpBuilder builder;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_RUNTIMECALLS_H
