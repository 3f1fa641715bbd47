//===- EntryLists.cpp - Tensors to and from the runtime's lists -----------===//

#include "EntryLists.h"
#include "TensorFormats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensorType.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace sparseditto;
namespace sparse = mlir::sparse_tensor;
using Values = RuntimeCalls::Values;

static Value scalarCode(RuntimeCalls &calls, RankedTensorType type) {
  return calls.integer(int(*scalarTypeOf(type.getElementType())));
}

static Value timesConstant(ImplicitLocOpBuilder &builder, Value index,
                           int64_t factor) {
  return builder.createOrFold<arith::MulIOp>(
      index, arith::ConstantIndexOp::create(builder, factor));
}

Value sparseditto::extentOf(ImplicitLocOpBuilder &builder, Value tensor,
                            int64_t dimension) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.isDynamicDim(dimension))
    for (auto [depth, level] : llvm::enumerate(levelsOf(type)))
      if (level.dimension == dimension && !level.block)
        return timesConstant(
            builder, sparse::LvlOp::create(builder, tensor, int64_t(depth)),
            level.scale);
  return arith::ConstantIndexOp::create(builder, type.getDimSize(dimension));
}

Value sparseditto::readList(RuntimeCalls &calls, Value path,
                            RankedTensorType type) {
  return calls.call("ReadList", {path, calls.integer(type.getRank()),
                                 scalarCode(calls, type)});
}

static void addValue(RuntimeCalls &calls, Value list, Value value) {
  ImplicitLocOpBuilder &builder = calls.builder;
  if (isa<ComplexType>(value.getType())) {
    addValue(calls, list, complex::ReOp::create(builder, value));
    return addValue(calls, list, complex::ImOp::create(builder, value));
  }
  if (value.getType().isIndex())
    value = calls.toInteger(value);
  calls.call("AddValue",
             {list, calls.toBits(value), calls.elementBytes(value)});
}

SmallVector<Value> sparseditto::indicesAt(ImplicitLocOpBuilder &builder,
                                          RankedTensorType type,
                                          ValueRange coordinates) {
  Values place(type.getRank(), arith::ConstantIndexOp::create(builder, 0));
  for (auto [level, coordinate] : llvm::zip_equal(levelsOf(type), coordinates))
    place[level.dimension] = builder.createOrFold<arith::AddIOp>(
        timesConstant(builder, coordinate, level.scale),
        place[level.dimension]);
  return place;
}

ValueRange sparseditto::forEachEntry(
    ImplicitLocOpBuilder &builder, Value tensor, ValueRange carried,
    function_ref<SmallVector<Value>(ValueRange, Value, ValueRange)> visit) {
  auto type = cast<RankedTensorType>(tensor.getType());
  // This walks the levels, and so needs no inverse from upstream.
  sparse::SparseTensorType mapped(type);
  if (!mapped.isIdentity())
    tensor = sparse::ReinterpretMapOp::create(
        builder, mapped.getEncoding().withoutDimToLvl(), tensor);
  // Calls can only be built in a body that is already within the module.
  auto loop = sparse::ForeachOp::create(
      builder, tensor, carried,
      [](OpBuilder &, Location, ValueRange, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  ValueRange arguments = loop.getBody()->getArguments();
  int64_t depth = mapped.getLvlRank();
  sparse::YieldOp::create(builder,
                          visit(arguments.take_front(depth), arguments[depth],
                                arguments.take_back(carried.size())));
  return loop.getResults();
}

Value sparseditto::listEntries(RuntimeCalls &calls, Value tensor) {
  ImplicitLocOpBuilder &builder = calls.builder;
  auto type = cast<RankedTensorType>(tensor.getType());
  Value list = calls.call("StartList", scalarCode(calls, type));
  for (int64_t i = 0; i < type.getRank(); ++i)
    calls.call("AddExtent",
               {list, calls.toInteger(extentOf(builder, tensor, i))});
  forEachEntry(builder, tensor, {},
               [&](ValueRange coordinates, Value value, ValueRange) {
                 for (Value index : indicesAt(builder, type, coordinates))
                   calls.call("AddCoordinate", {list, calls.toInteger(index)});
                 addValue(calls, list, value);
                 return Values();
               });
  return list;
}

static Value coordinateIn(OpBuilder &builder, Location location,
                          const TensorLevel &level, Value index) {
  if (!level.block && level.scale == 1)
    return index;
  Value divisor = arith::ConstantIndexOp::create(
      builder, location, level.block ? level.block : level.scale);
  if (level.block)
    return arith::RemUIOp::create(builder, location, index, divisor);
  return arith::DivUIOp::create(builder, location, index, divisor);
}

/// Uses up the list, whose entries have `rank` indices. Inserts them into a
/// sparse tensor, or adds them to a dense one. Its dimensions are `levels`.
static Value scatter(RuntimeCalls &calls, Value list, Value count, int64_t rank,
                     ArrayRef<TensorLevel> levels, Value tensor) {
  ImplicitLocOpBuilder &builder = calls.builder;
  auto type = cast<RankedTensorType>(tensor.getType());
  count = calls.toIndex(count);
  Value coordinates = calls.allocate(
      MemRefType::get({ShapedType::kDynamic, rank}, builder.getIndexType()),
      count);
  Value values = calls.allocate(
      MemRefType::get(ShapedType::kDynamic, type.getElementType()), count);
  calls.call("TakeEntries",
             {list, calls.describe(coordinates)[0], calls.describe(values)[0]});

  auto insertOne = [&](OpBuilder &body, Location location, ValueRange number,
                       ValueRange carried) -> scf::ValueVector {
    Values place;
    for (const TensorLevel &level : levels) {
      Value dimension =
          arith::ConstantIndexOp::create(body, location, level.dimension);
      Value index = memref::LoadOp::create(body, location, coordinates,
                                           Values{number[0], dimension});
      place.push_back(coordinateIn(body, location, level, index));
    }
    Value value = memref::LoadOp::create(body, location, values, number);
    if (!type.getEncoding())
      value = arith::AddFOp::create(
          body, location,
          tensor::ExtractOp::create(body, location, carried[0], place), value);
    return {tensor::InsertOp::create(body, location, value, carried[0], place)};
  };
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  Value filled = scf::buildLoopNest(builder, builder.getLoc(), zero, count, one,
                                    tensor, insertOne)
                     .results[0];
  calls.free(coordinates);
  calls.free(values);
  return filled;
}

Value sparseditto::addToDense(RuntimeCalls &calls, Value list, Value tensor) {
  return scatter(calls, list, calls.call("OrderEntries", list), /*rank=*/2,
                 {{.dimension = 0}, {.dimension = 1}}, tensor);
}

// By insertion, since `sparse_tensor.assemble` takes only static shapes, and by
// levels, since upstream may take the wrong way back from them.
Value sparseditto::buildSparse(RuntimeCalls &calls, Value list,
                               RankedTensorType type) {
  ImplicitLocOpBuilder &builder = calls.builder;
  Values extents, sizes;
  for (auto [dimension, expected] : llvm::enumerate(type.getShape()))
    extents.push_back(
        calls.call("Extent", {list, calls.integer(int64_t(dimension)),
                              calls.integer(expected)}));
  bool isWide = needsWideInsertion(type);
  std::vector<TensorLevel> levels =
      isWide ? levelsOf(type) : levelsForInsertion(type);
  for (const TensorLevel &level : levels) {
    Values arguments = {list};
    for (int64_t number :
         {level.dimension, level.scale, level.block, int64_t(level.unique),
          level.perBlock, level.positionBits, level.coordinateBits})
      arguments.push_back(calls.integer(number));
    calls.call("AddResultLevel", arguments);
    if (!level.block && type.isDynamicDim(level.dimension))
      sizes.push_back(coordinateIn(builder, builder.getLoc(), level,
                                   calls.toIndex(extents[level.dimension])));
  }
  Value count = calls.call("OrderEntries", list);

  RankedTensorType byLevels = sparse::SparseTensorType(type).getDemappedType();
  RankedTensorType built = byLevels;
  if (isWide)
    built = sparse::SparseTensorType(byLevels).withoutBitWidths();
  // Unlike two of `tensor.empty`, two of these are never merged.
  Value empty = bufferization::AllocTensorOp::create(builder, built, sizes);
  Value filled = sparse::LoadOp::create(
      builder, scatter(calls, list, count, type.getRank(), levels, empty),
      /*hasInserts=*/true);
  if (isWide) {
    Value narrowed = sparse::ConvertOp::create(builder, byLevels, filled);
    bufferization::DeallocTensorOp::create(builder, filled);
    filled = narrowed;
  }
  return builder.createOrFold<sparse::ReinterpretMapOp>(type, filled);
}
