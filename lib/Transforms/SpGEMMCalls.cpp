//===- SpGEMMCalls.cpp - Products of two sparse matrices ------------------===//

#include "EntryLists.h"
#include "Sequential.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace sparseditto;
using Values = RuntimeCalls::Values;

namespace {
/// A result that stays on the device.
struct Kept {
  Value handle;
  Values shape;
};

class SpGEMMCalls {
public:
  explicit SpGEMMCalls(RuntimeCalls &calls)
      : calls(calls), builder(calls.builder) {}
  void replace(SpGEMMOp op, Operation *plan);

private:
  Value describeFactor(Value matrix);
  /// The rows and the columns.
  Values shapeOfResult(SpGEMMOp op);
  void eraseWithFactors(SpGEMMOp op);
  void keep(SpGEMMOp op, const Kept &result);

  RuntimeCalls &calls;
  ImplicitLocOpBuilder &builder;
  /// Each goes, with its op, when the last of its users has been replaced.
  DenseMap<Value, Kept> kept;
};
} // namespace

Value SpGEMMCalls::describeFactor(Value matrix) {
  if (auto found = kept.find(matrix); found != kept.end())
    return calls.call("DescribeKept", found->second.handle);
  return calls.describeMatrix(matrix);
}

Values SpGEMMCalls::shapeOfResult(SpGEMMOp op) {
  auto extent = [&](int64_t own, Value factor, bool transposed) -> Value {
    if (!op.getType().isDynamicDim(own))
      return arith::ConstantIndexOp::create(builder,
                                            op.getType().getDimSize(own));
    if (Value init = op.getInit())
      return tensor::DimOp::create(builder, init, own);
    if (auto found = kept.find(factor); found != kept.end())
      return found->second.shape[own];
    return tensor::DimOp::create(builder, factor, transposed ? 1 - own : own);
  };
  return {extent(0, op.getMatrix(), op.getTransposed()),
          extent(1, op.getRhs(), op.getTransposedRhs())};
}

void SpGEMMCalls::eraseWithFactors(SpGEMMOp op) {
  Value factors[] = {op.getMatrix(), op.getRhs()};
  op.erase();
  for (Value factor : factors)
    if (kept.contains(factor) && factor.use_empty()) {
      kept.erase(factor);
      eraseWithFactors(factor.getDefiningOp<SpGEMMOp>());
    }
}

/// Whether only full products read the result, and just as it is. Dense levels
/// at the end would give it entries that the product lacks.
static bool mayKeep(SpGEMMOp op) {
  Result<std::vector<LevelFormat>> levels = describeStorage(op.getType());
  if (op.getKnownPatterns() || !levels || levels->size() != 2 ||
      levels->back().kind == LevelKind::Dense)
    return false;
  bool isRead = false;
  for (OpOperand &use : op->getUses()) {
    if (isa<tensor::DimOp, bufferization::DeallocTensorOp>(use.getOwner()))
      continue;
    auto reader = dyn_cast<SpGEMMOp>(use.getOwner());
    if (!reader || reader.getKnownPatterns() || !isInReach(use) ||
        (use.getOperandNumber() ? reader.getTransposedRhs()
                                : reader.getTransposed()))
      return false;
    isRead = true;
  }
  return isRead;
}

void SpGEMMCalls::keep(SpGEMMOp op, const Kept &result) {
  kept[op.getResult()] = result;
  Operation *last = op;
  for (Operation *user : llvm::to_vector(op->getUsers())) {
    if (isa<SpGEMMOp>(user)) {
      user = op->getBlock()->findAncestorOpInBlock(*user);
      last = last->isBeforeInBlock(user) ? user : last;
      continue;
    }
    if (auto size = dyn_cast<tensor::DimOp>(user)) {
      builder.setInsertionPoint(size);
      Value asksRows = builder.createOrFold<arith::CmpIOp>(
          arith::CmpIPredicate::eq, size.getIndex(),
          arith::ConstantIndexOp::create(builder, 0));
      size.replaceAllUsesWith(builder.createOrFold<arith::SelectOp>(
          asksRows, result.shape[0], result.shape[1]));
    }
    user->erase();
  }
  builder.setInsertionPointAfter(last);
  calls.call("FreeKept", result.handle);
}

void SpGEMMCalls::replace(SpGEMMOp op, Operation *plan) {
  calls.moveTo(op);
  Values shape = shapeOfResult(op);
  Values arguments = {
      describeFactor(op.getMatrix()), calls.integer(op.getTransposed()),
      describeFactor(op.getRhs()),    calls.integer(op.getTransposedRhs()),
      calls.toInteger(shape[0]),      calls.toInteger(shape[1])};
  arguments.append(calls.describePlan(plan));
  bool keeps = mayKeep(op);
  Value product =
      calls.call(keeps ? "KeepSparse" : "MultiplySparse", arguments);
  for (Value factor : {op.getMatrix(), op.getRhs()})
    if (!kept.contains(factor))
      calls.hold(factor);
  if (keeps)
    return keep(op, {product, shape});
  op->getResult(0).replaceAllUsesWith(
      op.getInit() ? addToDense(calls, product, op.getInit())
                   : buildSparse(calls, product, op.getType()));
  eraseWithFactors(op);
}

void sparseditto::replaceSpGEMMs(
    ArrayRef<std::pair<SpGEMMOp, Operation *>> planned, RuntimeCalls &calls) {
  SpGEMMCalls replacer(calls);
  for (auto [op, plan] : planned)
    replacer.replace(op, plan);
}
