//===- DenseOps.cpp - Linalg ops on device memrefs ------------------------===//

#include "HostLowering.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Passes/Passes.h"
#include "sparseditto/Transforms/CallBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace sparseditto;

LogicalResult sparseditto::lowerDenseOps(ModuleOp module,
                                         const DeviceInfo &target,
                                         std::vector<DenseKernel> &kernels) {
  module.getContext()
      ->loadDialect<arith::ArithDialect, func::FuncDialect,
                    memref::MemRefDialect>();
  SmallVector<Operation *> ops;
  module.walk([&](linalg::LinalgOp op) {
    if (llvm::any_of(op->getOperandTypes(), isOnDevice))
      ops.push_back(op);
  });
  CallBuilder calls(module);
  for (Operation *op : ops) {
    SmallVector<Value> values;
    Result<DenseKernel> kernel = DenseKernel::build(op, target.sm, values);
    if (!kernel)
      return emitError(op->getLoc())
             << op->getName()
             << " cannot run on the device: " << kernel.message();
    calls.moveTo(op);
    for (Value value : values)
      for (Value word : isa<MemRefType>(value.getType())
                            ? calls.describe(value)
                            : CallBuilder::Values{calls.toBits(value)})
        calls.callFunction(DenseKernel::kAddArgument, word);
    calls.callFunction(DenseKernel::kLaunch,
                       calls.integer(int64_t(kernels.size())));
    kernels.push_back(std::move(*kernel));
    op->erase();
  }
  module.walk([&](func::FuncOp function) {
    if (function.getName() == DenseKernel::kAddArgument ||
        function.getName() == DenseKernel::kLaunch)
      function->setAttr(kEnqueuesAttrName, calls.builder.getUnitAttr());
  });
  return success();
}
