//===- Temporaries.cpp - Tensors that only a product needs ----------------===//

#include "Temporaries.h"
#include "RuntimeCalls.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace sparseditto;
using bufferization::AllocTensorOp;
using bufferization::DeallocTensorOp;

Value sparseditto::allocateTemporary(ImplicitLocOpBuilder &builder,
                                     ArrayRef<OpFoldResult> sizes,
                                     Type element) {
  auto [shape, dynamicSizes] = decomposeMixedValues(sizes);
  auto op = AllocTensorOp::create(
      builder, RankedTensorType::get(shape, element), dynamicSizes);
  op->setAttr(kTemporaryAttrName, builder.getUnitAttr());
  return op;
}

Value sparseditto::allocateTemporaryRows(ImplicitLocOpBuilder &builder,
                                         Value rows, int64_t width,
                                         Type element) {
  auto op = memref::AllocOp::create(
      builder, MemRefType::get({ShapedType::kDynamic, width}, element), rows);
  op->setAttr(kTemporaryAttrName, builder.getUnitAttr());
  return op;
}

void sparseditto::freeTemporary(ImplicitLocOpBuilder &builder,
                                Value temporary) {
  Operation *end =
      isa<MemRefType>(temporary.getType())
          ? memref::DeallocOp::create(builder, temporary).getOperation()
          : DeallocTensorOp::create(builder, temporary);
  end->setAttr(kTemporaryAttrName, builder.getUnitAttr());
}

Value sparseditto::makeInFunction(ImplicitLocOpBuilder &builder,
                                  function_ref<Value()> build) {
  func::FuncOp function = createHelperFunction(
      builder.getLoc(), "sparseditto_matrix", builder.getFunctionType({}, {}));
  SymbolTable(SymbolTable::getNearestSymbolTable(
                  builder.getInsertionBlock()->getParentOp()))
      .insert(function);
  Block *body = function.addEntryBlock();
  Value result;
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(body);
    result = build();
    func::ReturnOp::create(builder, result);
  }
  SetVector<Value> used;
  function.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (!function.getBody().isAncestor(operand.getParentRegion()))
        used.insert(operand);
  });
  for (Value value : used)
    replaceAllUsesInRegionWith(
        value, body->addArgument(value.getType(), value.getLoc()),
        function.getBody());
  function.setType(
      builder.getFunctionType(body->getArgumentTypes(), result.getType()));
  auto call = func::CallOp::create(builder, function, used.getArrayRef());
  call->setAttr(kTemporaryAttrName, builder.getUnitAttr());
  return call.getResult(0);
}

Value sparseditto::updateEach(ImplicitLocOpBuilder &builder, ValueRange sizes,
                              Value tensor,
                              function_ref<Value(ValueRange, Value)> update) {
  SmallVector<Value> zeros(sizes.size(),
                           arith::ConstantIndexOp::create(builder, 0));
  SmallVector<Value> ones(sizes.size(),
                          arith::ConstantIndexOp::create(builder, 1));
  auto step = [&](OpBuilder &body, Location, ValueRange indices,
                  ValueRange carried) -> scf::ValueVector {
    OpBuilder::InsertionGuard guard(builder);
    builder.restoreInsertionPoint(body.saveInsertionPoint());
    return {update(indices, carried[0])};
  };
  return scf::buildLoopNest(builder, builder.getLoc(), zeros, sizes, ones,
                            tensor, step)
      .results[0];
}

SmallVector<Value>
sparseditto::collapseIndices(ImplicitLocOpBuilder &builder, ValueRange indices,
                             ValueRange sizes,
                             ArrayRef<ReassociationIndices> groups) {
  return llvm::map_to_vector(groups, [&](ArrayRef<int64_t> group) {
    Value place = indices[group.front()];
    for (int64_t dimension : group.drop_front()) {
      place = arith::MulIOp::create(builder, place, sizes[dimension]);
      place = arith::AddIOp::create(builder, place, indices[dimension]);
    }
    return place;
  });
}

void sparseditto::lowerTemporaries(ModuleOp module, RuntimeCalls &calls) {
  SmallVector<Operation *> ends;
  module.walk([&](Operation *op) {
    if (isa<DeallocTensorOp, memref::DeallocOp>(op) &&
        op->hasAttr(kTemporaryAttrName))
      ends.push_back(op);
  });
  ImplicitLocOpBuilder &builder = calls.builder;
  for (Operation *end : ends) {
    Operation *start = end->getOperand(0).getDefiningOp();
    if (!isa_and_present<AllocTensorOp, memref::AllocOp>(start) ||
        !start->hasAttr(kTemporaryAttrName))
      continue;
    auto shaped = cast<ShapedType>(start->getResult(0).getType());
    auto type =
        RankedTensorType::get(shaped.getShape(), shaped.getElementType());
    calls.moveTo(start);
    Value memref = calls.borrow(
        tensor::EmptyOp::create(builder, type, start->getOperands()),
        /*withContents=*/false);
    Value own = memref;
    if (shaped == type) {
      own = bufferization::ToTensorOp::create(
          builder, type.clone(cast<MemRefType>(memref.getType()).getShape()),
          memref, /*restrict=*/true, /*writeable=*/true);
      own = builder.createOrFold<tensor::CastOp>(type, own);
    }
    start->getResult(0).replaceAllUsesWith(own);
    start->erase();
    calls.moveTo(end);
    calls.free(memref);
    end->erase();
  }
}
