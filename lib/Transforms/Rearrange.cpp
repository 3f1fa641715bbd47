//===- Rearrange.cpp - From a sum of terms to a plain product -------------===//
//
// Each loop counts batches, rows, the inner dimension or columns. Factors that
// do not vary with the rows make the dense operand, and the others scale the
// matrix's entries. Scaling the result would be less work, but would give a NaN
// for an empty row whose factor is infinite, as one over its degree is.
//
//===----------------------------------------------------------------------===//

#include "Rearrange.h"
#include "MatrixOrigin.h"
#include "Sequential.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Dialect/SparseDitto/Types.h"
#include "sparseditto/Matrix/Csr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;
using utils::IteratorType;
namespace sparse = mlir::sparse_tensor;

static Value widen(OpBuilder &builder, Value number, Type type) {
  return number.getType() == type
             ? number
             : arith::ExtFOp::create(builder, number.getLoc(), type, number);
}

LinalgOp sparseditto::createProduct(ImplicitLocOpBuilder &builder,
                                    const IndexedValue &left,
                                    const IndexedValue &right,
                                    const IndexedValue &init,
                                    ArrayRef<IteratorType> iterators) {
  return linalg::GenericOp::create(
      builder, init.value.getType(), {left.value, right.value}, init.value,
      {left.map, right.map, init.map}, iterators,
      [](OpBuilder &body, Location location, ValueRange numbers) {
        Type type = numbers[2].getType();
        Value first = widen(body, numbers[0], type);
        Value term = arith::MulFOp::create(body, location, first,
                                           widen(body, numbers[1], type));
        Value sum = arith::AddFOp::create(body, location, numbers[2], term);
        linalg::YieldOp::create(body, location, sum);
      });
}

Value sparseditto::extractCollapsed(OpBuilder &body, Value collapsed,
                                    ArrayRef<ReassociationIndices> groups,
                                    ValueRange indices, ValueRange sizes) {
  ImplicitLocOpBuilder builder(collapsed.getLoc(), body);
  SmallVector<Value> places;
  for (const ReassociationIndices &group : groups) {
    Value place;
    for (int64_t loop : group) {
      Value index = indices[loop];
      if (place) {
        place = arith::MulIOp::create(builder, place, sizes[loop]);
        index = arith::AddIOp::create(builder, place, index);
      }
      place = index;
    }
    places.push_back(place);
  }
  return tensor::ExtractOp::create(builder, collapsed, places);
}

namespace {

using Loops = SmallVector<unsigned>;

class Rearrangement {
public:
  Rearrangement(LinalgOp op, const Term &term)
      : op(op), term(term), builder(op.getLoc(), op), matrix(term.matrices[0]),
        init{op.getDpsInits()[0], op.getIndexingMapsArray().back()},
        type(getElementTypeOrSelf(init.value)) {}

  Status plan();
  Rearranged build();

private:
  Status groupLoops();
  Status assignFactors();
  Status planMatrix();
  AffineMap mapOf(ArrayRef<unsigned> loops) {
    return AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops,
                                                op.getContext());
  }
  int64_t staticSize(ArrayRef<unsigned> loops) const;
  SmallVector<OpFoldResult> sizesOf(ArrayRef<unsigned> loops);
  Value emptyTensor(ArrayRef<unsigned> loops, Attribute encoding = {});
  Value multiply(ArrayRef<const DenseFactor *> factors,
                 ArrayRef<unsigned> loops, Value entries = {});
  Value buildMatrix();
  Value buildOperand();
  Value addToInit(Value sums);

  LinalgOp op;
  const Term &term;
  ImplicitLocOpBuilder builder;
  IndexedValue matrix, init;
  Type type;
  Loops ofMatrix, batch, rows, inner, columns;
  /// For each loop, a tensor that has it, and as which dimension.
  SmallVector<std::pair<Value, unsigned>> extents;
  SmallVector<const DenseFactor *> ofEntries, ofOperand;
  bool convertsMatrix = false;
  /// The sparse tensors to free after the product.
  SmallVector<Value> temporaries;
};

} // namespace

static Loops join(std::initializer_list<ArrayRef<unsigned>> groups) {
  Loops all;
  for (ArrayRef<unsigned> group : groups)
    llvm::append_range(all, group);
  return all;
}

/// Each group that is not empty becomes one dimension.
static SmallVector<ReassociationIndices>
collapsing(std::initializer_list<ArrayRef<unsigned>> groups) {
  SmallVector<ReassociationIndices> result;
  for (int64_t next = 0; ArrayRef<unsigned> group : groups)
    if (!group.empty()) {
      llvm::append_range(result.emplace_back(),
                         llvm::seq(next, next + std::ssize(group)));
      next += std::ssize(group);
    }
  return result;
}

Status Rearrangement::groupLoops() {
  Failure mismatch = fail("its indexing maps are not those of a product");
  if (!matrix.map.isProjectedPermutation() ||
      !init.map.isProjectedPermutation(/*allowZeroInResults=*/true))
    return mismatch;
  extents.resize(op.getNumLoops());
  auto note = [&](const IndexedValue &own) {
    for (auto [dimension, index] : llvm::enumerate(own.map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && !extents[loop.getPosition()].first)
        extents[loop.getPosition()] = {own.value, dimension};
  };
  note(matrix);
  note(init);
  SmallVector<IteratorType> iterators = op.getIteratorTypesArray();
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop)
    if (!extents[loop].first || init.map.isFunctionOfDim(loop) !=
                                    (iterators[loop] == IteratorType::parallel))
      return fail("it sums over a loop that the sparse tensor does not have");
  for (unsigned i = 0; i < matrix.map.getNumResults(); ++i) {
    unsigned loop = ofMatrix.emplace_back(matrix.map.getDimPosition(i));
    (init.map.isFunctionOfDim(loop) ? rows : inner).push_back(loop);
  }
  for (AffineExpr index : init.map.getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(index);
        loop && !matrix.map.isFunctionOfDim(loop.getPosition()))
      columns.push_back(loop.getPosition());
  if (rows.empty())
    return fail("it sums over all of the sparse tensor");
  return ok();
}

Status Rearrangement::assignFactors() {
  auto has = [&](const DenseFactor &factor, ArrayRef<unsigned> loops) {
    llvm::SmallBitVector own = factor.loops(op.getNumLoops());
    return llvm::any_of(loops, [&](unsigned loop) { return own[loop]; });
  };
  // The first of three dimensions counts batches if an operand has it too, or
  // if it is not next to the other rows.
  auto hasOnlyFirst = [&](const DenseFactor &factor) {
    return has(factor, rows[0]) && !has(factor, rows[1]);
  };
  if (rows.size() == 2 && rows[0] == ofMatrix[0] &&
      (rows[1] != ofMatrix[1] || llvm::any_of(term.factors, hasOnlyFirst))) {
    batch = {rows[0]};
    rows.erase(rows.begin());
  }
  for (const DenseFactor &factor : term.factors) {
    if (has(factor, rows) && has(factor, columns))
      return fail("a dense factor varies with both the rows of the matrix and "
                  "the columns of the result");
    (has(factor, rows) ? ofEntries : ofOperand).push_back(&factor);
  }
  return ok();
}

int64_t Rearrangement::staticSize(ArrayRef<unsigned> loops) const {
  int64_t size = 1;
  for (unsigned loop : loops) {
    auto [tensor, dimension] = extents[loop];
    int64_t own = cast<ShapedType>(tensor.getType()).getDimSize(dimension);
    if (ShapedType::isStatic(own) && llvm::MulOverflow(size, own, size))
      return INT64_MAX;
  }
  return size;
}

Status Rearrangement::planMatrix() {
  auto stored = cast<RankedTensorType>(matrix.value.getType());
  SD_TRY(describeStorage(stored));
  Type element = stored.getElementType();
  convertsMatrix = !ofEntries.empty() || sumTypeOf(element) != type;
  if (ofMatrix != join({batch, rows, inner}) &&
      ofMatrix != join({batch, inner, rows}))
    return fail("it sums over the first and the last of three dimensions");
  bool merges = ofMatrix.size() == 3 && batch.empty();
  if (ofMatrix.size() == 3 && convertsMatrix)
    return fail("it scales or widens a sparse tensor of rank 3");
  auto encoding = sparse::getSparseTensorEncoding(stored);
  if (merges && (encoding.getBatchLvlRank() || !encoding.isPermutation()))
    return fail("it merges dimensions of a tensor with batch levels or blocks");
  if (std::max({staticSize(join({batch, rows})),
                staticSize(join({batch, inner})), staticSize(columns)}) >
      kMaxExtent)
    return fail("it has more than ", kMaxExtent, " rows or columns");
  return ok();
}

Status Rearrangement::plan() {
  if (cast<RankedTensorType>(init.value.getType()).getEncoding())
    return fail("the result is sparse, but a factor is dense");
  if (!type.isF32() && !type.isF64())
    return fail("it sums in 16 bits, and the kernels sum in f32");
  SD_TRY(groupLoops());
  SD_TRY(assignFactors());
  return planMatrix();
}

SmallVector<OpFoldResult> Rearrangement::sizesOf(ArrayRef<unsigned> loops) {
  return llvm::map_to_vector(loops, [&](unsigned loop) {
    auto [tensor, dimension] = extents[loop];
    return tensor::getMixedSize(builder, builder.getLoc(), tensor, dimension);
  });
}

/// Nothing frees a dense one, so the iterations of a loop share it if they can.
Value Rearrangement::emptyTensor(ArrayRef<unsigned> loops, Attribute encoding) {
  OpBuilder::InsertionGuard guard(builder);
  auto isKnownBefore = [&](Operation *parent) {
    return llvm::all_of(loops, [&](unsigned loop) {
      auto [tensor, dimension] = extents[loop];
      return !cast<ShapedType>(tensor.getType()).isDynamicDim(dimension) ||
             !parent->isAncestor(tensor.getParentRegion()->getParentOp());
    });
  };
  for (Operation *parent = op->getParentOp();
       !encoding && isSequential(parent) && isKnownBefore(parent);
       parent = parent->getParentOp())
    builder.setInsertionPoint(parent);
  return tensor::EmptyOp::create(builder, sizesOf(loops), type, encoding);
}

/// A tensor with a dimension for each of `loops`. With `entries`, which is such
/// a sparse one, it has only those.
Value Rearrangement::multiply(ArrayRef<const DenseFactor *> factors,
                              ArrayRef<unsigned> loops, Value entries) {
  AffineMap same = builder.getMultiDimIdentityMap(loops.size());
  AffineMap points = inverseAndBroadcastProjectedPermutation(mapOf(loops));
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  if (entries) {
    inputs.push_back(entries);
    maps.push_back(same);
  }
  for (const DenseFactor *factor : factors)
    for (const IndexedValue &input : llvm::make_second_range(factor->inputs)) {
      inputs.push_back(input.value);
      maps.push_back(input.map.compose(points));
    }
  maps.push_back(same);
  auto compute = [&](OpBuilder &body, Location location, ValueRange numbers) {
    auto next = numbers.begin();
    Value product = entries ? widen(body, *next++, type) : Value();
    for (const DenseFactor *factor : factors) {
      IRMapping mapping;
      for (Value argument : llvm::make_first_range(factor->inputs))
        mapping.map(argument, *next++);
      for (Operation *step : factor->steps)
        body.clone(*step, mapping);
      Value own = mapping.lookupOrDefault(factor->number);
      product =
          product ? arith::MulFOp::create(body, location, product, own) : own;
    }
    if (!product)
      product =
          arith::ConstantOp::create(body, location, body.getFloatAttr(type, 1));
    linalg::YieldOp::create(body, location, product);
  };
  Value empty = emptyTensor(
      loops, entries ? sparse::getSparseTensorEncoding(entries.getType())
                     : Attribute());
  return linalg::GenericOp::create(
             builder, empty.getType(), inputs, empty, maps,
             SmallVector<IteratorType>(loops.size(), IteratorType::parallel),
             compute)
      .getResult(0);
}

Value Rearrangement::buildMatrix() {
  Value value = matrix.value;
  auto csr = sparse::SparseTensorEncodingAttr::get(
      op.getContext(),
      {sparse::LevelFormat::Dense, sparse::LevelFormat::Compressed});
  auto stored = cast<RankedTensorType>(value.getType());
  if (ofMatrix.size() == 3 && batch.empty()) {
    // Upstream merges only dimensions that it meets in order.
    auto ordered =
        stored.cloneWithEncoding(sparse::SparseTensorEncodingAttr::get(
            op.getContext(), SmallVector<sparse::LevelType>(
                                 3, sparse::LevelFormat::Compressed)));
    if (auto own = sparse::getSparseTensorEncoding(stored);
        !own.isIdentity() || !own.isAllOrdered() || !own.isUniqueLvl(0) ||
        !own.isUniqueLvl(1) || !own.isUniqueLvl(2))
      value = temporaries.emplace_back(
          sparse::ConvertOp::create(builder, ordered, value));
    auto groups = ofMatrix[0] == rows[0] ? collapsing({rows, inner})
                                         : collapsing({inner, rows});
    RankedTensorType flat =
        tensor::CollapseShapeOp::inferCollapsedType(stored, groups);
    return temporaries.emplace_back(tensor::CollapseShapeOp::create(
        builder, flat.cloneWithEncoding(csr), value, groups));
  }
  if (!convertsMatrix)
    return value;
  if (RankedTensorType plain = stored.cloneWithEncoding(csr); plain != stored)
    value = temporaries.emplace_back(
        sparse::ConvertOp::create(builder, plain, value));
  value = temporaries.emplace_back(multiply(ofEntries, ofMatrix, value));
  value.getDefiningOp()->setAttr(kSamePatternAttrName, builder.getUnitAttr());
  return value;
}

Value Rearrangement::buildOperand() {
  Loops loops = join({batch, inner, columns});
  const IndexedValue *given =
      ofOperand.size() == 1 ? ofOperand[0]->asElement() : nullptr;
  Value operand = given && given->map == mapOf(loops) &&
                          sumTypeOf(getElementTypeOrSelf(given->value)) == type
                      ? given->value
                      : multiply(ofOperand, loops);
  return builder.createOrFold<tensor::CollapseShapeOp>(
      operand, collapsing({batch, inner, columns}));
}

Value Rearrangement::addToInit(Value sums) {
  Loops loops = join({batch, rows, columns});
  SmallVector<Value> sizes = getValueOrCreateConstantIndexOp(
      builder, builder.getLoc(), sizesOf(loops));
  auto add = [&](OpBuilder &body, Location location, ValueRange old) {
    SmallVector<Value> indices;
    for (size_t loop = 0; loop < loops.size(); ++loop)
      indices.push_back(linalg::IndexOp::create(body, location, loop));
    Value own = extractCollapsed(body, sums, collapsing({batch, rows, columns}),
                                 indices, sizes);
    Value sum = arith::AddFOp::create(body, location, old[0], own);
    linalg::YieldOp::create(body, location, sum);
  };
  AffineMap points = inverseAndBroadcastProjectedPermutation(mapOf(loops));
  return linalg::GenericOp::create(
             builder, init.value.getType(), ValueRange(), init.value,
             init.map.compose(points),
             SmallVector<IteratorType>(loops.size(), IteratorType::parallel),
             add)
      .getResult(0);
}

Rearranged Rearrangement::build() {
  Value a = buildMatrix(), x = buildOperand();
  // The first loop of each group stands for it.
  auto firsts = [](std::initializer_list<ArrayRef<unsigned>> groups) {
    Loops loops;
    for (ArrayRef<unsigned> group : groups)
      llvm::append_range(loops, group.take_front());
    return loops;
  };
  Loops all = firsts({batch, rows, columns, inner});
  AffineMap points = inverseAndBroadcastProjectedPermutation(mapOf(all));
  auto indexed = [&](Value value, const Loops &loops) {
    return IndexedValue{value, mapOf(loops).compose(points)};
  };
  SmallVector<IteratorType> iterators(all.size(), IteratorType::parallel);
  iterators.back() = IteratorType::reduction;

  Loops ofResult = join({batch, rows, columns}),
        ofProduct = firsts({batch, rows, columns});
  bool isDirect = ofResult == ofProduct && init.map.isProjectedPermutation() &&
                  (batch.empty() || init.map.getDimPosition(0) == batch[0]);
  IndexedValue y{init.value, init.map.compose(points)};
  if (!isDirect) {
    Value zero =
        arith::ConstantOp::create(builder, builder.getFloatAttr(type, 0));
    Value flat = builder.createOrFold<tensor::CollapseShapeOp>(
        emptyTensor(ofResult), collapsing({batch, rows, columns}));
    y = indexed(linalg::FillOp::create(builder, zero, flat).getResult(0),
                ofProduct);
  }
  bool isTransposed = ofMatrix.back() == rows.back();
  Rearranged made;
  made.product =
      createProduct(builder,
                    indexed(a, isTransposed ? firsts({batch, inner, rows})
                                            : firsts({batch, rows, inner})),
                    indexed(x, firsts({batch, inner, columns})), y, iterators);
  made.result = made.product->getResult(0);
  for (Value temporary : temporaries)
    bufferization::DeallocTensorOp::create(builder, temporary);
  if (!isDirect)
    made.result = addToInit(made.result);
  return made;
}

Result<Rearranged> sparseditto::rearrange(LinalgOp op, const Term &term) {
  Rearrangement rearrangement(op, term);
  SD_TRY(rearrangement.plan());
  return rearrangement.build();
}
