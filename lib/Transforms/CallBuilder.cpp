//===- CallBuilder.cpp - Calls of C functions that take words -------------===//

#include "sparseditto/Transforms/CallBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;

SymbolTable &CallBuilder::symbols() {
  return tables.getSymbolTable(SymbolTable::getNearestSymbolTable(
      builder.getInsertionBlock()->getParentOp()));
}

Value CallBuilder::callFunction(StringRef name, ValueRange arguments,
                                bool returnsInteger) {
  SmallVector<Type> results(returnsInteger, builder.getI64Type());
  if (!symbols().lookup(name)) {
    auto declaration = func::FuncOp::create(
        builder.getLoc(), name,
        builder.getFunctionType(arguments.getTypes(), results));
    declaration.setPrivate();
    symbols().insert(declaration);
  }
  auto op = func::CallOp::create(builder, name, results, arguments);
  return returnsInteger ? op.getResult(0) : Value();
}

Value CallBuilder::integer(int64_t value) {
  return arith::ConstantOp::create(builder, builder.getI64IntegerAttr(value));
}

Value CallBuilder::toInteger(Value index) {
  return arith::IndexCastOp::create(builder, builder.getI64Type(), index);
}

Value CallBuilder::toIndex(Value integer) {
  return arith::IndexCastOp::create(builder, builder.getIndexType(), integer);
}

Value CallBuilder::toBits(Value scalar) {
  unsigned width = scalar.getType().getIntOrFloatBitWidth();
  Value bits = builder.createOrFold<arith::BitcastOp>(
      builder.getIntegerType(width), scalar);
  if (width < 64)
    bits = arith::ExtUIOp::create(builder, builder.getI64Type(), bits);
  return bits;
}

static int64_t bytesOf(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * bytesOf(complex.getElementType());
  return type.isIndex() ? 8 : (type.getIntOrFloatBitWidth() + 7) / 8;
}

Value CallBuilder::elementBytes(Value shaped) {
  return integer(bytesOf(getElementTypeOrSelf(shaped)));
}

CallBuilder::Values CallBuilder::describe(Value memref) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, memref);
  Value base = toInteger(
      memref::ExtractAlignedPointerAsIndexOp::create(builder, memref));
  Value offset = toInteger(layout.getOffset());
  offset = arith::MulIOp::create(builder, offset, elementBytes(memref));
  Values values = {arith::AddIOp::create(builder, base, offset)};
  for (Value size : layout.getSizes())
    values.push_back(toInteger(size));
  for (Value stride : layout.getStrides())
    values.push_back(toInteger(stride));
  return values;
}
