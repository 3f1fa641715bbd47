//===- Encodings.cpp - Sparse tensors that are right or refused -----------===//
//
// Upstream's sparsifier checks nothing about the tensors that it builds, and
// builds some wrongly. Those go through the runtime's lists instead, and the
// others get checks.
//
//===----------------------------------------------------------------------===//

#include "EntryLists.h"
#include "TensorFormats.h"
#include "TensorMemory.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensorType.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace sparseditto;
namespace sparse = mlir::sparse_tensor;
using bufferization::AllocTensorOp;
using bufferization::DeallocTensorOp;
using Values = RuntimeCalls::Values;

/// Null for anything but a sparse tensor.
static RankedTensorType sparseTypeOf(Value value) {
  return sparse::getSparseTensorEncoding(value.getType())
             ? cast<RankedTensorType>(value.getType())
             : nullptr;
}

static bool mayHaveDuplicates(RankedTensorType type) {
  return type &&
         !llvm::all_of(levelsOf(type), std::mem_fn(&TensorLevel::unique));
}

/// Whether upstream cannot be left to fill it with entries of another tensor.
static bool isDelicate(RankedTensorType type) {
  sparse::SparseTensorType tensor(type);
  // It does not sort for these, though only COO can take entries in any order.
  return (!tensor.isAllOrdered() && tensor.isUniqueLvl(0)) ||
         llvm::any_of(tensor.getLvlTypes(), sparse::isNOutOfMLT) ||
         needsWideInsertion(type) ||
         // It would read its own sorted copy back.
         hasWrongInverse(type);
}

/// Whether upstream converts by copying each array.
static bool haveSameLevels(RankedTensorType from, RankedTensorType to) {
  return from && to &&
         sparse::getSparseTensorEncoding(from).withoutBitWidths() ==
             sparse::getSparseTensorEncoding(to).withoutBitWidths();
}

/// Whether a conversion needs a list. Null stands for a dense type.
static bool needsList(RankedTensorType from, RankedTensorType to) {
  if (haveSameLevels(from, to)) {
    std::vector<TensorLevel> levels = levelsOf(from);
    for (auto [level, target] : llvm::zip(levels, levelsOf(to))) {
      auto signedIfWidened = [](int64_t bits, int64_t targetBits) {
        return bits < targetBits ? bits - 1 : 0;
      };
      level.positionBits =
          signedIfWidened(level.positionBits, target.positionBits);
      level.coordinateBits =
          signedIfWidened(level.coordinateBits, target.coordinateBits);
    }
    return !cannotOverflow(from, levels);
  }
  return (mayHaveDuplicates(from) && !mayHaveDuplicates(to)) ||
         (from && hasWrongInverse(from)) || (to && isDelicate(to));
}

static bool listsAnIndexTwice(Value dense) {
  SparseElementsAttr literal;
  if (!matchPattern(dense, m_Constant(&literal)))
    return false;
  auto indices = llvm::to_vector(literal.getIndices().getValues<uint64_t>());
  size_t rank = literal.getType().getRank();
  DenseSet<ArrayRef<uint64_t>> seen;
  for (size_t i = 0; rank && i + rank <= indices.size(); i += rank)
    if (!seen.insert(ArrayRef(indices).slice(i, rank)).second)
      return true;
  return false;
}

static Status checkStaticShape(Value value) {
  if (RankedTensorType type = sparseTypeOf(value))
    for (auto [depth, level] : llvm::enumerate(levelsOf(type)))
      if (!type.isDynamicDim(level.dimension))
        SD_TRY(level.checkExtent(int64_t(depth),
                                 type.getDimSize(level.dimension)));
  return ok();
}

static Status checkElements(RankedTensorType type) {
  if (scalarTypeOf(type.getElementType()))
    return ok();
  return fail("its elements must be f16, bf16, f32, f64, complex f32 or f64, "
              "index, or signless integers of 1, 8, 16, 32 or 64 bits");
}

/// Upstream's conversions cannot make a dynamic extent static.
static bool fixesAnExtent(RankedTensorType from, RankedTensorType to) {
  return llvm::any_of(llvm::seq(to.getRank()), [&](int64_t i) {
    return from.isDynamicDim(i) && !to.isDynamicDim(i);
  });
}

namespace {
class Guard {
public:
  explicit Guard(RuntimeCalls &calls) : calls(calls), builder(calls.builder) {}
  Status guard(Operation *op);

private:
  void checkExtents(RankedTensorType type, ArrayRef<TensorLevel> levels,
                    function_ref<Value(int64_t)> extentOf);
  void checkCounts(Value tensor, ArrayRef<TensorLevel> levels);
  void checkInsertion(Value tensor);
  /// Where `builder` points, which ends up behind all that it adds.
  Result<Value> convert(Value source, RankedTensorType type);
  Result<Value> convertAndFree(Value source, RankedTensorType type);
  Status readAsPlain(OpOperand &operand);
  Status computeAs(Value result, RankedTensorType type);
  Status guardLinalg(linalg::LinalgOp op);
  Status guardResult(linalg::LinalgOp op, OpOperand &init);
  Status guardRearrangement(Operation *op);

  RuntimeCalls &calls;
  ImplicitLocOpBuilder &builder;
};
} // namespace

void Guard::checkExtents(RankedTensorType type, ArrayRef<TensorLevel> levels,
                         function_ref<Value(int64_t)> extentOf) {
  for (auto [depth, level] : llvm::enumerate(levels)) {
    TensorLevel coordinates = level;
    coordinates.positionBits = 0;
    if (cannotOverflow(type, coordinates) &&
        (level.scale == 1 || !type.isDynamicDim(level.dimension)))
      continue;
    calls.call("CheckExtent",
               {calls.integer(int64_t(depth)),
                calls.toInteger(extentOf(level.dimension)),
                calls.integer(level.dimension), calls.integer(level.scale),
                calls.integer(level.block),
                calls.integer(level.coordinateBits)});
  }
}

/// Upstream counts in 64 bits, whatever the positions can hold.
void Guard::checkCounts(Value tensor, ArrayRef<TensorLevel> levels) {
  RankedTensorType type = sparseTypeOf(tensor);
  for (auto [depth, level] : llvm::enumerate(levels)) {
    if (!level.positionBits || level.positionBits >= 63 ||
        (!mayHaveDuplicates(type) &&
         cannotOverflow(type, TensorLevel{.positionBits = level.positionBits})))
      continue;
    Value array = sparse::ToCoordinatesOp::create(builder, tensor, depth);
    Value count = memref::DimOp::create(
        builder, array, cast<MemRefType>(array.getType()).getRank() - 1);
    calls.call("CheckCount",
               {calls.integer(int64_t(depth)), calls.toInteger(count),
                calls.integer(level.positionBits)});
  }
}

void Guard::checkInsertion(Value tensor) {
  builder.setInsertionPointAfterValue(tensor);
  RankedTensorType type = sparseTypeOf(tensor);
  std::vector<TensorLevel> levels = levelsForInsertion(type);
  checkExtents(type, levels,
               [&](int64_t i) { return extentOf(builder, tensor, i); });
  checkCounts(tensor, levels);
}

Result<Value> Guard::convertAndFree(Value source, RankedTensorType type) {
  if (source.getType() == type)
    return source;
  SD_ASSIGN(Value result, convert(source, type));
  DeallocTensorOp::create(builder, source);
  return result;
}

Result<Value> Guard::convert(Value source, RankedTensorType type) {
  RankedTensorType from = sparseTypeOf(source);
  RankedTensorType to = sparse::getSparseTensorEncoding(type) ? type : nullptr;
  if (to && listsAnIndexTwice(source))
    return fail("its constant lists an index twice");
  auto given = cast<RankedTensorType>(source.getType());
  if (needsList(from, to) || fixesAnExtent(given, type)) {
    SD_TRY(checkElements(given));
    Value listed = source;
    if (!from)
      listed = sparse::ConvertOp::create(builder, plainTypeOf(given), source);
    Value list = listEntries(calls, listed);
    if (!from)
      DeallocTensorOp::create(builder, listed);
    RankedTensorType built = to ? to : plainTypeOf(type);
    return convertAndFree(
        buildSparse(calls, list, built.clone(given.getElementType())), type);
  }

  bool copies = haveSameLevels(from, to);
  if (to) {
    std::vector<TensorLevel> levels =
        copies ? levelsOf(to) : levelsForInsertion(to);
    checkExtents(to, levels, [&](int64_t i) -> Value {
      return from ? extentOf(builder, source, i)
                  : builder.createOrFold<tensor::DimOp>(source, i);
    });
    if (copies)
      checkCounts(source, levels);
  }
  Value result = sparse::ConvertOp::create(builder, type, source);
  if (to && !copies)
    checkCounts(result, levelsForInsertion(to));
  return result;
}

Status Guard::readAsPlain(OpOperand &operand) {
  builder.setInsertionPoint(operand.getOwner());
  SD_ASSIGN(Value plain,
            convert(operand.get(), plainTypeOf(sparseTypeOf(operand.get()))));
  operand.set(plain);
  builder.setInsertionPointAfter(operand.getOwner());
  DeallocTensorOp::create(builder, plain);
  return ok();
}

Status Guard::computeAs(Value result, RankedTensorType type) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  RankedTensorType wanted = sparseTypeOf(result);
  result.setType(type);
  builder.setInsertionPointAfterValue(result);
  SD_ASSIGN(Value converted, convertAndFree(result, wanted));
  for (OpOperand *use : uses)
    use->set(converted);
  return ok();
}

static Value extentOfEmpty(ImplicitLocOpBuilder &builder, Operation *empty,
                           int64_t dimension) {
  RankedTensorType type = sparseTypeOf(empty->getResult(0));
  if (type.isDynamicDim(dimension))
    return empty->getOperand(type.getDynamicDimIndex(dimension));
  return arith::ConstantIndexOp::create(builder, type.getDimSize(dimension));
}

static bool hasBlocks(RankedTensorType type) {
  return !sparse::SparseTensorType(type).isPermutation();
}

/// Whether the sparsifier can walk the blocks of all the op's sparse tensors
/// together. Where they differ, it may crash.
static bool haveSameBlocks(linalg::LinalgOp op) {
  SmallVector<std::pair<AffineMap, AffineMap>> walks;
  for (OpOperand &operand : op->getOpOperands())
    if (RankedTensorType type = sparseTypeOf(operand.get()))
      walks.emplace_back(sparse::SparseTensorType(type).getDimToLvl(),
                         op.getMatchingIndexingMap(&operand));
  return llvm::all_equal(walks);
}

Status Guard::guardLinalg(linalg::LinalgOp op) {
  if (isa<linalg::FillOpInterface>(*op))
    return ok();
  bool fillsSparse = llvm::any_of(op.getDpsInits(), [](Value init) {
    return sparseTypeOf(init) && findEmpty(init);
  });
  // It cannot fill a result from blocks, nor a result in blocks.
  bool keepsBlocks = !fillsSparse && haveSameBlocks(op);
  for (OpOperand *input : op.getDpsInputOperands())
    if (RankedTensorType type = sparseTypeOf(input->get());
        type && (hasWrongInverse(type) || (hasBlocks(type) && !keepsBlocks)))
      SD_TRY(readAsPlain(*input));
  for (OpOperand &init : op.getDpsInitsMutable())
    if (sparseTypeOf(init.get()))
      SD_TRY(guardResult(op, init));
  return ok();
}

Status Guard::guardResult(linalg::LinalgOp op, OpOperand &init) {
  RankedTensorType type = sparseTypeOf(init.get());
  Value result = op.getTiedOpResult(&init);
  Operation *empty = findEmpty(init.get());
  if (!empty && hasWrongInverse(type))
    return fail("the sparsifier mistakes the dimensions of its result, where "
                "one with blocks comes before one without");
  if (!empty)
    return ok();
  if (hasBlocks(type) || isDelicate(type)) {
    RankedTensorType plain = plainTypeOf(type);
    builder.setInsertionPoint(op);
    Value unused = init.get();
    init.set(AllocTensorOp::create(
        builder, plain,
        empty->getOperands().take_front(type.getNumDynamicDims())));
    eraseUnusedEmpty(unused);
    return computeAs(result, plain);
  }
  checkInsertion(result);
  // Upstream would merge a conversion that is the only use into the op, and
  // forget that a dense result must start from zeros.
  calls.call("Identity", calls.toInteger(sparse::NumberOfEntriesOp::create(
                             builder, result)));
  return ok();
}

/// For the ops that insert their operands' entries into their result.
Status Guard::guardRearrangement(Operation *op) {
  for (OpOperand &operand : op->getOpOperands())
    if (RankedTensorType type = sparseTypeOf(operand.get());
        type && (hasWrongInverse(type) || mayHaveDuplicates(type)))
      SD_TRY(readAsPlain(operand));
  RankedTensorType type = sparseTypeOf(op->getResult(0));
  if (!type)
    return ok();
  // A result in blocks forgets the size that it should have had.
  if (isDelicate(type) || hasBlocks(type))
    return computeAs(op->getResult(0), plainTypeOf(type));
  checkInsertion(op->getResult(0));
  return ok();
}

Status Guard::guard(Operation *op) {
  calls.moveTo(op);
  auto replaceWith = [op](Value value) {
    op->getResult(0).replaceAllUsesWith(value);
    op->erase();
    return ok();
  };
  if (auto reader = dyn_cast<sparse::NewOp>(op)) {
    RankedTensorType type = sparseTypeOf(reader.getResult());
    SD_TRY(checkElements(type));
    return replaceWith(
        buildSparse(calls, readList(calls, reader.getSource(), type), type));
  }
  // Upstream turns a cast into a conversion too, unless it is of a slice.
  if (isa<sparse::ConvertOp, tensor::CastOp>(op)) {
    Value source = op->getOperand(0);
    auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
    if (!type || source.getType() == type ||
        !isa<RankedTensorType>(source.getType()) ||
        (isa<tensor::CastOp>(op) &&
         source.getDefiningOp<tensor::ExtractSliceOp>()))
      return ok();
    SD_ASSIGN(Value result, convert(source, type));
    return replaceWith(result);
  }
  if (auto linalg = dyn_cast<linalg::LinalgOp>(op))
    return guardLinalg(linalg);
  if (isa<sparse::ConcatenateOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
          tensor::ReshapeOp>(op))
    return guardRearrangement(op);

  if (isa<tensor::EmptyOp, AllocTensorOp>(op) && findEmpty(op->getResult(0))) {
    RankedTensorType type = sparseTypeOf(op->getResult(0));
    checkExtents(type, levelsOf(type),
                 [&](int64_t i) { return extentOfEmpty(builder, op, i); });
  } else if (auto load = dyn_cast<sparse::LoadOp>(op);
             load && load.getHasInserts()) {
    checkInsertion(load.getResult());
  } else if (isa<sparse::ForeachOp, sparse::OutOp, sparse::PrintOp>(op)) {
    RankedTensorType type = sparseTypeOf(op->getOperand(0));
    if (!type || !hasWrongInverse(type))
      return ok();
    if (!isa<sparse::PrintOp>(op))
      return readAsPlain(op->getOpOperand(0));
    if (!type.hasStaticShape())
      return fail("the sparsifier mistakes the dimensions of its operand, "
                  "where one with blocks comes before one without");
  }
  return ok();
}

LogicalResult sparseditto::guardEncodings(ModuleOp module,
                                          RuntimeCalls &calls) {
  SmallVector<Operation *> ops;
  WalkResult checked = module.walk([&](Operation *op) -> WalkResult {
    Values all = op->getOperands();
    llvm::append_range(all, op->getResults());
    for (Value value : all)
      if (Status fits = checkStaticShape(value); !fits)
        return emitError(value.getLoc())
               << value.getType() << " cannot be stored: " << fits.message();
    if (llvm::any_of(all, sparseTypeOf))
      ops.push_back(op);
    return WalkResult::advance();
  });
  if (checked.wasInterrupted())
    return failure();
  Guard guard(calls);
  for (Operation *op : ops)
    if (Status guarded = guard.guard(op); !guarded)
      return emitError(op->getLoc())
             << op->getName() << " cannot be lowered: " << guarded.message();
  return success();
}

void sparseditto::correctDims(ModuleOp module) {
  module.walk([](tensor::DimOp op) {
    RankedTensorType type = sparseTypeOf(op.getSource());
    if (!type || !hasWrongInverse(type))
      return;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Value extent = extentOf(builder, op.getSource(), 0);
    for (int64_t i = 1; i < type.getRank(); ++i) {
      Value isAsked = builder.createOrFold<arith::CmpIOp>(
          arith::CmpIPredicate::eq, op.getIndex(),
          arith::ConstantIndexOp::create(builder, i));
      extent = builder.createOrFold<arith::SelectOp>(
          isAsked, extentOf(builder, op.getSource(), i), extent);
    }
    op.replaceAllUsesWith(extent);
    op.erase();
  });
}
