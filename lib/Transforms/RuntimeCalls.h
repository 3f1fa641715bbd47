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
  void replace(SpGEMMOp op, mlir::Operation *plan);
  /// Takes a product of a packed matrix, `set_values` or `release`.
  void replace(mlir::Operation *op);

private:
  using Values = llvm::SmallVector<mlir::Value>;

  /// Memrefs with the rows, the columns and the values of a product's entries.
  struct Entries {
    mlir::Value count, rows, cols, values;
  };

  void multiply(ProductOp op);
  void setValues(SetValuesOp op);
  mlir::Value call(llvm::StringRef name, mlir::ValueRange arguments,
                   bool returnsInteger = false);
  mlir::Value integer(int64_t value);
  mlir::Value toInteger(mlir::Value index);
  mlir::Value toDouble(mlir::Value real, double otherwise);
  /// The address of the first element, then the sizes, then the strides.
  Values describe(mlir::Value memref);
  /// An IndexArray for the last dimension, or an empty one for null.
  Values describeArray(mlir::Value memref);
  Values describeOperand(mlir::Value memref, bool transposed);
  /// The handle of a description in the runtime.
  mlir::Value describeMatrix(mlir::Value matrix);
  /// Its address and its size.
  Values describePlan(mlir::Operation *plan);
  /// The rows and the columns.
  Values shapeOfResult(SpGEMMOp op);
  Entries takeEntries(mlir::Value product, mlir::Type elementType);
  /// Inserts the entries into a sparse tensor, or adds them to a dense one.
  mlir::Value scatter(const Entries &entries, mlir::Value tensor);
  mlir::Value buildSparse(const Entries &entries, mlir::RankedTensorType type,
                          mlir::ValueRange shape);
  /// A memref for `dense`: itself, or for a tensor a new one.
  mlir::Value borrow(mlir::Value dense, bool withContents);
  mlir::Value copyInto(mlir::Value tensor, mlir::Value memref);
  void giveBack(mlir::Value memref, mlir::Value dense);

  mlir::SymbolTable symbols;
  mlir::ImplicitLocOpBuilder builder;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_RUNTIMECALLS_H
