//===- Bufferization.cpp - From tensors to memrefs ------------------------===//

#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace sparseditto;

/// The matrix stays what it is.
static bool isDenseTensor(OpOperand &operand) {
  return operand.getOperandNumber() && isa<TensorType>(operand.get().getType());
}

namespace {
template <typename Op>
struct ProductModel
    : DstBufferizableOpInterfaceExternalModel<ProductModel<Op>, Op> {
  bool hasTensorSemantics(Operation *op) const {
    return llvm::any_of(op->getOpOperands(), isDenseTensor);
  }

  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return &operand != &cast<Op>(op).getYMutable() || cast<Op>(op).readsY();
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    SmallVector<Value> operands = op->getOperands();
    for (auto [buffer, operand] :
         llvm::zip_equal(operands, op->getOpOperands())) {
      if (!isDenseTensor(operand))
        continue;
      FailureOr<Value> own = getBuffer(rewriter, operand.get(), options, state);
      if (failed(own))
        return failure();
      buffer = *own; // NOLINT(bugprone-unchecked-optional-access)
    }
    auto made = cast<Op>(clone(rewriter, op, TypeRange(), operands));
    replaceOpWithBufferizedValues(
        rewriter, op,
        ValueRange(ArrayRef<Value>(operands).slice(
            made.getYMutable().getOperandNumber(), op->getNumResults())));
    return success();
  }
};
} // namespace

void SparseDittoDialect::registerBufferization() {
  ContractOp::attachInterface<ProductModel<ContractOp>>(*getContext());
  AttentionOp::attachInterface<ProductModel<AttentionOp>>(*getContext());
  SDDMMOp::attachInterface<ProductModel<SDDMMOp>>(*getContext());
  SolveOp::attachInterface<ProductModel<SolveOp>>(*getContext());
  SpMVOp::attachInterface<ProductModel<SpMVOp>>(*getContext());
  SpMMOp::attachInterface<ProductModel<SpMMOp>>(*getContext());
  FusedOp::attachInterface<ProductModel<FusedOp>>(*getContext());
}
