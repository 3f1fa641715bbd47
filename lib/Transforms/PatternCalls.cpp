//===- PatternCalls.cpp - SDDMM, attention and solves ---------------------===//

#include "RuntimeCalls.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"

using namespace mlir;
using namespace sparseditto;

void RuntimeCalls::replace(PatternOp op, Operation *plan) {
  moveTo(op);
  Value matrix = op.getMatrixMutable().get(), result;
  Value description = describeMatrix(matrix);
  SmallVector<std::pair<Value, Value>> borrowed;
  for (OpOperand &operand : op->getOpOperands().drop_front()) {
    bool isResult = &operand == &op.getYMutable();
    Value memref = borrow(operand.get(), /*withContents=*/!isResult);
    borrowed.emplace_back(memref, operand.get());
    result = isResult ? memref : result;
    Values arguments = {description, integer(isOnDevice(memref.getType())),
                        elementBytes(memref)};
    int64_t rank = cast<MemRefType>(memref.getType()).getRank();
    llvm::append_range(arguments,
                       ArrayRef<Value>(describe(memref)).take_front(1 + rank));
    arguments.append(3 - rank, integer(-1));
    call("AddOperand", arguments);
  }
  Values arguments = {description};
  arguments.append(describePlan(plan));
  arguments.push_back(integer(packSites++));
  auto attention = dyn_cast<AttentionOp>(*op);
  if (attention) {
    FloatAttr scale = attention.getScaleAttr();
    arguments.append({integer(bool(attention.getWeights())),
                      integer(bool(scale)),
                      toDouble({}, scale ? scale.getValueAsDouble() : 0)});
  }
  call(attention           ? "Attend"
       : isa<SolveOp>(*op) ? "Solve"
                           : "Sample",
       arguments);
  hold(matrix);
  if (op->getNumResults())
    op->getResult(0).replaceAllUsesWith(
        copyInto(op.getYMutable().get(), result));
  for (auto [memref, dense] : borrowed)
    giveBack(memref, dense);
  op->erase();
}
