//===- TensorMemory.cpp - The host memory behind a tensor -----------------===//

#include "TensorMemory.h"
#include "Temporaries.h"
#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace sparseditto;
using namespace mlir::bufferization;

bool sparseditto::showsTensorMemory(ModuleOp module) {
  bool shows = false;
  module.walk([&](Operation *op) {
    if (auto dealloc = dyn_cast<DeallocTensorOp>(op);
        dealloc && !op->hasAttr(kTemporaryAttrName)) {
      auto type = dyn_cast<RankedTensorType>(dealloc.getTensor().getType());
      shows |= !type || !type.getEncoding();
    }
    shows |= isa<ToTensorOp, ToBufferOp>(op);
  });
  return shows;
}

/// The tensor that `tensor` is a view of, through any number of them.
static Value withoutViews(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp, tensor::ExtractSliceOp,
                         tensor::ReshapeOp>(op)
             ? withoutViews(op->getOperand(0))
             : tensor;
}

/// Whether `test` holds for `tensor`, or for one that it may merely hand on, as
/// a view, a choice or a call does.
static bool anySource(Value tensor, function_ref<bool(Value)> test) {
  SetVector<Value> sources;
  sources.insert(tensor);
  auto addOperands = [&](Operation *op) {
    for (Value operand : op->getOperands())
      if (auto type = dyn_cast<TensorType>(operand.getType());
          type && !sparse_tensor::getSparseTensorEncoding(type))
        sources.insert(operand);
  };
  for (size_t i = 0; i < sources.size(); ++i) {
    Operation *op = sources[i].getDefiningOp();
    if (!op || isa<SpMMLikeOp, DestinationStyleOpInterface, AllocTensorOp>(op))
      continue;
    addOperands(op);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (block.mightHaveTerminator())
          addOperands(block.getTerminator());
  }
  return llvm::any_of(sources, test);
}

static bool comesAfter(Operation *later, Operation *op) {
  for (; op->getBlock(); op = op->getParentOp())
    if (Operation *peer = op->getBlock()->findAncestorOpInBlock(*later))
      return op->isBeforeInBlock(peer) ||
             (peer == op && later != op && op->getNumRegions() == 1);
  return true;
}

static bool isUsedAfterWrite(Value tensor) {
  if (matchPattern(tensor, m_Constant()))
    return false;
  auto users = llvm::make_filter_range(tensor.getUsers(), [](Operation *user) {
    return !isa<tensor::DimOp, DeallocTensorOp>(user);
  });
  for (Operation *writer : users) {
    auto product = dyn_cast<SpMMLikeOp>(writer);
    if (product && product.getY() != tensor)
      continue;
    for (Operation *user : users)
      if (comesAfter(user, writer))
        return true;
  }
  return false;
}

bool sparseditto::isContested(Value tensor) {
  return anySource(tensor, isUsedAfterWrite);
}

bool sparseditto::isWritableMemRef(Value tensor) {
  return anySource(tensor, [](Value source) {
    auto adopted = source.getDefiningOp<ToTensorOp>();
    return adopted && adopted.getWritable();
  });
}

/// Whether `tensor` is computed into an argument of a loop.
static bool isCarried(Value tensor) {
  tensor = withoutViews(tensor);
  if (auto product = tensor.getDefiningOp<SpMMLikeOp>())
    return isCarried(product.getY());
  if (auto op = tensor.getDefiningOp<DestinationStyleOpInterface>())
    return isCarried(op.getTiedOpOperand(cast<OpResult>(tensor))->get());
  return isa<BlockArgument>(tensor) &&
         isa<LoopLikeOpInterface>(tensor.getParentBlock()->getParentOp());
}

Value sparseditto::initBeside(ImplicitLocOpBuilder &builder, Value input,
                              Value init) {
  if (withoutViews(input) != withoutViews(init) || isCarried(init) ||
      !showsTensorMemory(
          builder.getInsertionPoint()->getParentOfType<ModuleOp>()))
    return init;
  return AllocTensorOp::create(builder, cast<RankedTensorType>(init.getType()),
                               ValueRange(), /*copy=*/init);
}

bool sparseditto::hasNoEffects(Operation *first, Operation *last,
                               StringRef exempt) {
  if (first->getBlock() != last->getBlock())
    return false;
  for (; first != last->getNextNode(); first = first->getNextNode())
    if (!isMemoryEffectFree(first) && !first->hasAttr(exempt))
      return false;
  return true;
}

Operation *sparseditto::findEmpty(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto fill = dyn_cast_if_present<linalg::FillOpInterface>(op))
    return matchPattern(fill.value(), m_AnyZeroFloat()) ||
                   matchPattern(fill.value(), m_Zero())
               ? findEmpty(fill.output())
               : nullptr;
  if (auto fresh = dyn_cast_if_present<AllocTensorOp>(op))
    return fresh.getCopy() ? nullptr : op;
  return dyn_cast_if_present<tensor::EmptyOp>(op);
}

void sparseditto::eraseUnusedEmpty(Value tensor) {
  while (tensor && tensor.use_empty()) {
    Operation *maker = tensor.getDefiningOp();
    auto fill = dyn_cast<linalg::FillOpInterface>(maker);
    tensor = fill ? fill.output() : Value();
    maker->erase();
  }
}
