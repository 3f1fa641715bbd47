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
#include "Temporaries.h"
#include "TermBuilder.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Dialect/SparseDitto/Types.h"
#include "sparseditto/Matrix/Csr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;
using utils::IteratorType;
namespace sparse = mlir::sparse_tensor;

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
        Value first = widenTo(body, numbers[0], type);
        Value term = arith::MulFOp::create(body, location, first,
                                           widenTo(body, numbers[1], type));
        Value sum = arith::AddFOp::create(body, location, numbers[2], term);
        linalg::YieldOp::create(body, location, sum);
      });
}

namespace {

class Rearrangement : TermBuilder {
public:
  Rearrangement(LinalgOp op, const Term &term)
      : TermBuilder(op, op.getNumLoops()), op(op), term(term),
        matrix(term.matrices[0]),
        init{op.getDpsInits()[0], op.getIndexingMapsArray().back()} {}

  Status plan();
  Rearranged build();

private:
  Status groupLoops();
  Status assignFactors();
  Status planMatrix();
  Status checkOperandSize() const;
  Value moveBatchFirst();
  Value mergeDimensions();
  Value scaleEntries();
  Value addToInit(Value sums);

  LinalgOp op;
  const Term &term;
  IndexedValue matrix, init;
  Loops ofMatrix, batch, rows, inner, columns;
  SmallVector<const DenseFactor *> ofEntries, ofOperand;
  bool convertsMatrix = false;
  /// Where the matrix has it. `ofMatrix` has it first.
  int64_t batchDimension = 0;
};

} // namespace

Status Rearrangement::groupLoops() {
  Failure mismatch = fail("its indexing maps are not those of a product");
  if (!matrix.map.isProjectedPermutation() ||
      !init.map.isProjectedPermutation(/*allowZeroInResults=*/true))
    return mismatch;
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
  // The first of three dimensions counts batches if an operand has it too, or
  // if it is not next to the other rows.
  auto hasOnlyFirst = [&](const DenseFactor &factor) {
    return has(factor, rows[0]) && !has(factor, rows[1]);
  };
  if (rows.size() == 2 && rows[0] == ofMatrix[0] &&
      (rows[1] != ofMatrix[1] || llvm::any_of(term.factors, hasOnlyFirst))) {
    batch = {rows[0]};
  }
  // So does another, as heads do, if the dense operand has it.
  for (const DenseFactor &factor : term.factors)
    if (rows.size() == 2 && has(factor, inner) &&
        has(factor, rows[0]) != has(factor, rows[1]))
      batch = {rows[has(factor, rows[1])]};
  if (!batch.empty()) {
    llvm::erase(rows, batch[0]);
    batchDimension = llvm::find(ofMatrix, batch[0]) - ofMatrix.begin();
    std::rotate(ofMatrix.begin(), &ofMatrix[batchDimension],
                &ofMatrix[batchDimension] + 1);
  }
  for (const DenseFactor &factor : term.factors) {
    if (has(factor, rows) && has(factor, columns))
      return fail("a dense factor varies with both the rows of the matrix and "
                  "the columns of the result");
    (has(factor, rows) ? ofEntries : ofOperand).push_back(&factor);
  }
  return ok();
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
  if ((merges || convertsMatrix) &&
      (encoding.getExplicitVal() ||
       llvm::any_of(encoding.getLvlTypes(), sparse::isNOutOfMLT)))
    return fail("it would have to convert a tensor with fixed values or a "
                "structured level");
  if ((merges || batchDimension) &&
      (encoding.getBatchLvlRank() || !encoding.isPermutation()))
    return fail("it merges or reorders dimensions of a tensor with batch "
                "levels or blocks");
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
  SD_TRY(planMatrix());
  return checkOperandSize();
}

/// The sparsifier visits only what entries name, so a dense operand must not be
/// much larger than what the program already has.
Status Rearrangement::checkOperandSize() const {
  constexpr int64_t kAlwaysFine = 1 << 22;
  Loops loops = join({batch, inner, columns});
  auto spans = [&](const DenseFactor *factor) {
    return llvm::any_of(factor->inputs, [&](const auto &input) {
      return llvm::all_of(loops, [&](unsigned loop) {
        return input.second.map.isFunctionOfDim(loop);
      });
    });
  };
  bool isStatic = llvm::none_of(loops, [&](unsigned loop) {
    auto [tensor, dimension] = extents[loop];
    return cast<ShapedType>(tensor.getType()).isDynamicDim(dimension);
  });
  if (llvm::any_of(ofOperand, spans) ||
      (isStatic &&
       staticSize(loops) <=
           std::max(kAlwaysFine, staticSize(join({batch, rows, columns})))))
    return ok();
  return fail("its dense operand may be far larger than any of its tensors");
}

static Attribute csrEncoding(MLIRContext *context) {
  return sparse::SparseTensorEncodingAttr::get(
      context, {sparse::LevelFormat::Dense, sparse::LevelFormat::Compressed});
}

Value Rearrangement::moveBatchFirst() {
  auto stored = cast<RankedTensorType>(matrix.value.getType());
  auto encoding = sparse::getSparseTensorEncoding(stored);
  // From the new dimensions to the old ones.
  AffineMap order = matrix.map.compose(
      inverseAndBroadcastProjectedPermutation(mapOf(ofMatrix)));
  auto moved = RankedTensorType::get(
      inversePermutation(order).compose(stored.getShape()),
      stored.getElementType(),
      encoding.withDimToLvl(encoding.getDimToLvl().compose(order)));
  return sparse::ReinterpretMapOp::create(builder, moved, matrix.value);
}

Value Rearrangement::mergeDimensions() {
  Value value = matrix.value;
  auto stored = cast<RankedTensorType>(value.getType());
  // Upstream merges only dimensions that it meets in order.
  auto ordered = stored.cloneWithEncoding(sparse::SparseTensorEncodingAttr::get(
      op.getContext(),
      SmallVector<sparse::LevelType>(3, sparse::LevelFormat::Compressed)));
  if (auto own = sparse::getSparseTensorEncoding(stored);
      !own.isIdentity() || !own.isAllOrdered() || !own.isUniqueLvl(0) ||
      !own.isUniqueLvl(1) || !own.isUniqueLvl(2))
    value = sparse::ConvertOp::create(builder, ordered, value);
  auto groups = ofMatrix[0] == rows[0] ? collapsing({rows, inner})
                                       : collapsing({inner, rows});
  RankedTensorType flat =
      tensor::CollapseShapeOp::inferCollapsedType(stored, groups);
  Value merged = tensor::CollapseShapeOp::create(
      builder, flat.cloneWithEncoding(csrEncoding(op.getContext())), value,
      groups);
  if (value != matrix.value)
    freeTemporary(builder, value);
  return merged;
}

Value Rearrangement::scaleEntries() {
  Value value = matrix.value;
  Attribute csr = csrEncoding(op.getContext());
  auto stored = cast<RankedTensorType>(value.getType());
  if (RankedTensorType plain = stored.cloneWithEncoding(csr); plain != stored)
    value = sparse::ConvertOp::create(builder, plain, value);
  AffineMap same = builder.getMultiDimIdentityMap(2);
  AffineMap points = inverseAndBroadcastProjectedPermutation(mapOf(ofMatrix));
  SmallVector<Value> inputs = {value};
  SmallVector<AffineMap> maps = {same};
  for (const DenseFactor *factor : ofEntries)
    for (const IndexedValue &input : llvm::make_second_range(factor->inputs)) {
      inputs.push_back(input.value);
      maps.push_back(input.map.compose(points));
    }
  maps.push_back(same);
  auto scale = [&](OpBuilder &body, Location, ValueRange numbers) {
    OpBuilder::InsertionGuard guard(builder);
    builder.restoreInsertionPoint(body.saveInsertionPoint());
    Value product = multiply(widenTo(builder, numbers[0], type), ofEntries,
                             numbers.drop_front());
    linalg::YieldOp::create(builder, product);
  };
  Value empty = tensor::EmptyOp::create(builder, sizesOf(ofMatrix), type, csr);
  auto scaled = linalg::GenericOp::create(
      builder, empty.getType(), inputs, empty, maps,
      SmallVector<IteratorType>(2, IteratorType::parallel), scale);
  scaled->setAttr(kSamePatternAttrName, builder.getUnitAttr());
  if (value != matrix.value)
    freeTemporary(builder, value);
  return scaled.getResult(0);
}

Value Rearrangement::addToInit(Value sums) {
  Loops loops = join({batch, rows, columns});
  SmallVector<Value> sizes = sizeValuesOf(loops);
  auto add = [&](ValueRange indices, Value result) -> Value {
    SmallVector<Value> place = placeOf(init, loops, indices);
    Value own = tensor::ExtractOp::create(
        builder, sums,
        collapseIndices(builder, indices, sizes,
                        collapsing({batch, rows, columns})));
    Value old = tensor::ExtractOp::create(builder, result, place);
    Value sum = arith::AddFOp::create(builder, old, own);
    return tensor::InsertOp::create(builder, sum, result, place);
  };
  return updateEach(builder, sizes, init.value, add);
}

Rearranged Rearrangement::build() {
  Value a = batchDimension ? moveBatchFirst() : matrix.value;
  if (convertsMatrix || (ofMatrix.size() == 3 && batch.empty()))
    a = temporaries.emplace_back(makeInFunction(builder, [&] {
      return convertsMatrix ? scaleEntries() : mergeDimensions();
    }));
  Value x =
      buildOperand(ofOperand, {batch, inner, columns}, /*mayBeNarrow=*/true);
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
    Value flat = allocate({batch, rows, columns});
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
  if (!isDirect)
    made.result = addToInit(made.result);
  freeTemporaries();
  return made;
}

Result<Rearranged> sparseditto::rearrange(LinalgOp op, const Term &term) {
  Rearrangement rearrangement(op, term);
  SD_TRY(rearrangement.plan());
  return rearrangement.build();
}
