//===- TermBuilder.cpp - Dense factors as tensors and numbers -------------===//

#include "TermBuilder.h"
#include "Temporaries.h"
#include "sparseditto/Dialect/SparseDitto/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;

Value sparseditto::widenTo(OpBuilder &builder, Value number, Type type) {
  return number.getType() == type
             ? number
             : arith::ExtFOp::create(builder, number.getLoc(), type, number);
}

Loops sparseditto::join(LoopGroups groups) {
  Loops all;
  for (ArrayRef<unsigned> group : groups)
    llvm::append_range(all, group);
  return all;
}

SmallVector<ReassociationIndices> sparseditto::collapsing(LoopGroups groups) {
  SmallVector<ReassociationIndices> result;
  for (int64_t next = 0; ArrayRef<unsigned> group : groups)
    if (!group.empty()) {
      llvm::append_range(result.emplace_back(),
                         llvm::seq(next, next + std::ssize(group)));
      next += std::ssize(group);
    }
  return result;
}

TermBuilder::TermBuilder(linalg::LinalgOp op, unsigned loopCount)
    : builder(op.getLoc(), op), type(getElementTypeOrSelf(op.getDpsInits()[0])),
      extents(loopCount) {}

void TermBuilder::note(const IndexedValue &own) {
  for (auto [dimension, index] : llvm::enumerate(own.map.getResults()))
    if (auto loop = dyn_cast<AffineDimExpr>(index);
        loop && !extents[loop.getPosition()].first)
      extents[loop.getPosition()] = {own.value, dimension};
}

bool TermBuilder::has(const DenseFactor &factor, LoopList loops) const {
  llvm::SmallBitVector own = factor.loops(extents.size());
  return llvm::any_of(loops, [&](unsigned loop) { return own[loop]; });
}

int64_t TermBuilder::staticSize(ArrayRef<unsigned> loops) const {
  int64_t size = 1;
  for (unsigned loop : loops) {
    auto [tensor, dimension] = extents[loop];
    int64_t own = cast<ShapedType>(tensor.getType()).getDimSize(dimension);
    if (ShapedType::isStatic(own) && llvm::MulOverflow(size, own, size))
      return INT64_MAX;
  }
  return size;
}

SmallVector<OpFoldResult> TermBuilder::sizesOf(ArrayRef<unsigned> loops) {
  return llvm::map_to_vector(loops, [&](unsigned loop) {
    auto [tensor, dimension] = extents[loop];
    return tensor::getMixedSize(builder, builder.getLoc(), tensor, dimension);
  });
}

Value TermBuilder::allocate(LoopGroups groups) {
  SmallVector<OpFoldResult> sizes;
  for (ArrayRef<unsigned> group : groups) {
    Value size;
    for (Value own : sizeValuesOf(group))
      size = size ? builder.createOrFold<arith::MulIOp>(size, own) : own;
    if (size)
      sizes.push_back(getAsOpFoldResult(size));
  }
  return temporaries.emplace_back(allocateTemporary(builder, sizes, type));
}

SmallVector<Value> TermBuilder::placeOf(const IndexedValue &own,
                                        ArrayRef<unsigned> loops,
                                        ValueRange indices) {
  return llvm::map_to_vector(own.map.getResults(), [&](AffineExpr index) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    return loop ? indices[llvm::find(loops, loop.getPosition()) - loops.begin()]
                : arith::ConstantIndexOp::create(builder, 0).getResult();
  });
}

Value TermBuilder::multiply(Value product,
                            ArrayRef<const DenseFactor *> factors,
                            ValueRange numbers) {
  auto next = numbers.begin();
  for (const DenseFactor *factor : factors) {
    IRMapping mapping;
    for (Value argument : llvm::make_first_range(factor->inputs))
      mapping.map(argument, *next++);
    for (Operation *step : factor->steps)
      builder.clone(*step, mapping);
    Value own = mapping.lookupOrDefault(factor->number);
    product = product ? arith::MulFOp::create(builder, product, own) : own;
  }
  return product ? product
                 : arith::ConstantOp::create(builder,
                                             builder.getFloatAttr(type, 1));
}

SmallVector<Value> TermBuilder::sizeValuesOf(LoopList loops) {
  return getValueOrCreateConstantIndexOp(builder, builder.getLoc(),
                                         sizesOf(loops));
}

Value TermBuilder::multiplyAt(Value product, Factors factors, LoopList loops,
                              ValueRange indices) {
  SmallVector<Value> numbers;
  for (const DenseFactor *factor : factors)
    for (const IndexedValue &input : llvm::make_second_range(factor->inputs))
      numbers.push_back(
          isa<TensorType>(input.value.getType())
              ? tensor::ExtractOp::create(builder, input.value,
                                          placeOf(input, loops, indices))
              : input.value);
  return multiply(product, factors, numbers);
}

Value TermBuilder::buildOperand(Factors factors, LoopGroups groups,
                                bool mayBeNarrow) {
  Loops loops = join(groups);
  auto merged = collapsing(groups);
  const IndexedValue *given =
      factors.size() == 1 ? factors[0]->asElement() : nullptr;
  if (given && given->map == mapOf(loops))
    if (Type own = getElementTypeOrSelf(given->value);
        (mayBeNarrow ? sumTypeOf(own) : own) == type)
      return builder.createOrFold<tensor::CollapseShapeOp>(given->value,
                                                           merged);
  SmallVector<Value> sizes = sizeValuesOf(loops);
  auto write = [&](ValueRange indices, Value operand) -> Value {
    Value product = multiplyAt({}, factors, loops, indices);
    return tensor::InsertOp::create(
        builder, product, operand,
        collapseIndices(builder, indices, sizes, merged));
  };
  return updateEach(builder, sizes, allocate(groups), write);
}

void TermBuilder::freeTemporaries() {
  for (Value temporary : temporaries)
    freeTemporary(builder, temporary);
}
