//===- RuntimeCalls.h - Host ops as calls into the runtime ------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_RUNTIMECALLS_H
#define SPARSEDITTO_LIB_TRANSFORMS_RUNTIMECALLS_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"
#include "sparseditto/Transforms/CallBuilder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace sparseditto {

/// Replaces ops with calls to the functions of Runtime/Compiled/EntryPoints.h.
/// A handle becomes an `i64`, so the IR is valid again only once every op has
/// been replaced and every other PackedType too.
class RuntimeCalls : public CallBuilder {
public:
  /// After a failure the program calls `onFailure`, unless that is empty, and
  /// then ends.
  RuntimeCalls(mlir::ModuleOp module, std::string onFailure)
      : CallBuilder(module), onFailure(std::move(onFailure)) {}

  /// Adds a constant with the bytes of a plan file, in reach of `user`.
  mlir::Operation *embedPlan(llvm::StringRef bytes, mlir::Operation *user);

  /// `plan` comes from embedPlan. `type` is the one that the result had.
  void replace(PackOp op, PackedType type, mlir::Operation *plan);
  void replace(PatternOp op, mlir::Operation *plan);
  /// Takes `set_values` or `release`.
  void replace(mlir::Operation *op);

  // The pieces of other replacements, which go where `builder` points.
  /// `name` is that of an entry point, without its prefix. Returns its result,
  /// which has been checked.
  mlir::Value call(llvm::StringRef name, mlir::ValueRange arguments);
  /// Passes cannot tell that an address is in use. This is a use of the memref
  /// or sparse tensor that they see, to follow the runtime's last one.
  void hold(mlir::Value buffer);
  /// A temporary. Its first size must come from a call, which keeps passes from
  /// hoisting it out of a loop that frees it.
  mlir::Value allocate(mlir::MemRefType type, mlir::ValueRange sizes);
  void free(mlir::Value temporary);
  mlir::Value toDouble(mlir::Value real, double otherwise);
  /// Like `describe`, but a vector is a matrix of one column.
  Values describeOperand(mlir::Value memref, bool transposed);
  /// The handle of a description in the runtime. The matrix must be held.
  /// Its values are converted if `element` is another type than theirs.
  mlir::Value describeMatrix(mlir::Value matrix, mlir::Type element = {});
  /// Its address and its size.
  Values describePlan(mlir::Operation *plan);
  /// A memref for `dense`: itself, or for a tensor a new one.
  mlir::Value borrow(mlir::Value dense, bool withContents);
  mlir::Value copyInto(mlir::Value tensor, mlir::Value memref);
  /// Ends the use of what `borrow` gave.
  void giveBack(mlir::Value memref, mlir::Value dense);

private:
  /// An IndexArray for the last dimension, or an empty one for null.
  Values describeArray(mlir::Value memref);
  mlir::Value hide(mlir::Value word);
  /// Calls a function of the module's own, which `body` fills the first time.
  void callHelper(llvm::StringRef name, mlir::Value argument,
                  llvm::function_ref<void(mlir::Value)> body);

  std::string onFailure;
  int64_t packSites = 0;
  /// By the module, the first choice of a name, and the argument's type.
  llvm::DenseMap<std::tuple<mlir::Operation *, llvm::StringRef, mlir::Type>,
                 mlir::Operation *>
      helpers;
};

/// One that is neither inlined nor exported. It has no body, and is in no
/// module.
mlir::func::FuncOp createHelperFunction(mlir::Location location,
                                        llvm::StringRef name,
                                        mlir::FunctionType type);

/// Lowers `sparse_tensor.new`, and makes every other sparse tensor that the
/// module builds right or refused.
mlir::LogicalResult guardEncodings(mlir::ModuleOp module, RuntimeCalls &calls);

/// Replaces each `tensor.dim` that upstream would get wrong.
void correctDims(mlir::ModuleOp module);

/// Takes the ops in the order of the program, each with its embedded plan.
void replaceSpGEMMs(
    llvm::ArrayRef<std::pair<SpGEMMOp, mlir::Operation *>> planned,
    RuntimeCalls &calls);

/// Replaces every product of a packed matrix. A result that is a tensor stays
/// on the device for the products that it feeds, also around an `scf.for`, and
/// is copied back only if something else reads it.
void replaceSpMMs(mlir::ModuleOp module, RuntimeCalls &calls);

/// Adds a wait wherever something else could meet the unfinished work of
/// products on device memrefs. It must come before their replacement.
void addWaits(mlir::ModuleOp module, RuntimeCalls &calls);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_RUNTIMECALLS_H
