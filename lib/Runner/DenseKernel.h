//===- DenseKernel.h - A plain kernel for a linalg op -----------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNNER_DENSEKERNEL_H
#define SPARSEDITTO_LIB_RUNNER_DENSEKERNEL_H

#include "sparseditto/Runtime/Instance.h"

#include "mlir/IR/Operation.h"

namespace sparseditto {

/// Runs a linalg op on device memrefs, with a thread for each element of its
/// result. It is not tuned: it only spares a program the way through the host.
///
/// Its arguments are words: for each memref the address, the sizes and the
/// strides, and for each scalar its bits.
class DenseKernel {
public:
  /// A program gives each argument to the first of these functions, and then
  /// the kernel's number to the second.
  static constexpr const char *kAddArgument = "sparsedittoAddArgument",
                              *kLaunch = "sparsedittoLaunch";

  /// `values` receives the memrefs and scalars that the arguments come from.
  static Result<DenseKernel> build(mlir::Operation *op, int sm,
                                   llvm::SmallVectorImpl<mlir::Value> &values);

  Result<std::unique_ptr<Instance>> load(Device &device) const;
  /// Checks the arguments, and returns the work of launching with them.
  Result<Work> bind(Instance &instance, std::vector<int64_t> arguments,
                    Stream stream) const;

private:
  class Builder;

  std::string opName;
  Plan plan;
  /// Of the arguments, in the plan.
  std::vector<std::string> names;
  /// For each loop, the arguments that give its length.
  std::vector<std::vector<size_t>> lengths;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNNER_DENSEKERNEL_H
