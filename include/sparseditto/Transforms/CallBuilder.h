//===- CallBuilder.h - Calls of C functions that take words -----*- C++ -*-===//

#ifndef SPARSEDITTO_TRANSFORMS_CALLBUILDER_H
#define SPARSEDITTO_TRANSFORMS_CALLBUILDER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace sparseditto {

/// Builds where `builder` points. All of its integers and addresses are `i64`.
class CallBuilder {
public:
  using Values = llvm::SmallVector<mlir::Value>;

  explicit CallBuilder(mlir::ModuleOp module)
      : builder(module.getLoc(), module.getContext()) {}

  /// Builds before `op`, and with its location.
  void moveTo(mlir::Operation *op) { builder = {op->getLoc(), op}; }
  /// Declares the function if the nearest module lacks it.
  mlir::Value callFunction(llvm::StringRef name, mlir::ValueRange arguments,
                           bool returnsInteger = false);
  mlir::Value integer(int64_t value);
  mlir::Value toInteger(mlir::Value index);
  mlir::Value toIndex(mlir::Value integer);
  /// The bits of an integer or a float.
  mlir::Value toBits(mlir::Value scalar);
  mlir::Value elementBytes(mlir::Value shaped);
  /// The address of the first element, then the sizes, then the strides.
  Values describe(mlir::Value memref);

  mlir::ImplicitLocOpBuilder builder;

protected:
  /// Those of the module that `builder` points into.
  mlir::SymbolTable &symbols();

private:
  mlir::SymbolTableCollection tables;
};

} // namespace sparseditto

#endif // SPARSEDITTO_TRANSFORMS_CALLBUILDER_H
