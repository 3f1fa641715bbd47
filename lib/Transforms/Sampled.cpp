//===- Sampled.cpp - Dense products at the entries of a pattern -----------===//

#include "Sampled.h"
#include "EntryLists.h"
#include "Temporaries.h"
#include "TensorMemory.h"
#include "TermBuilder.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensorType.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;
namespace sparse = mlir::sparse_tensor;

namespace {

/// What an op does with the sum for an entry.
enum class Effect : uint8_t {
  /// Multiplies it by the entry, and adds that to the init or writes it.
  Adds,
  Writes,
  /// Adds it to the entry itself.
  Updates
};

struct SampledTerm : Term {
  /// It has the loops of the op that sums.
  AffineMap ofInit;
  Effect effect = Effect::Adds;
  /// If not null, it takes the place of an init that is only overwritten.
  Value init;
};

class Sampling : TermBuilder {
public:
  Sampling(LinalgOp op, const SampledTerm &term)
      : TermBuilder(op, term.ofInit.getNumDims()), op(op), term(term),
        matrix(term.matrices[0]),
        init{term.init ? term.init : op.getDpsInits()[0], term.ofInit},
        stored(cast<RankedTensorType>(matrix.value.getType())) {}

  Status plan();
  SDDMMOp build();

private:
  Status checkResult() const;
  Value startResult();
  Value claimMatrix(Value count);
  /// Gives `result` the sum for one entry, which is value number `position`.
  Value use(Value sum, ValueRange coordinates, Value position, Value result);
  /// Fills a row of `list` for each entry, and returns their number.
  Value listCoordinates(Value list);

  LinalgOp op;
  const SampledTerm &term;
  IndexedValue matrix, init;
  sparse::SparseTensorType stored;
  Loops ofMatrix, inner;
  SmallVector<const DenseFactor *> ofSides[2], ofEntries;
  Value values;
};

} // namespace

/// Upstream's form for a sparse tensor that is updated in place.
static std::optional<SampledTerm> readInPlace(LinalgOp op) {
  if (op->getNumResults() != 1 || op.getNumDpsInputs() != 2 ||
      llvm::any_of(op.getDpsInputs(), isSparse))
    return std::nullopt;
  Block &body = *op.getBlock();
  Value old = body.getArgument(2);
  auto yielded = [](Region &region) {
    return region.front().back().getOperand(0);
  };
  auto sum = yielded(*body.getParent()).getDefiningOp<sparse::ReduceOp>();
  if (!sum || sum.getX() != old ||
      !matchPattern(sum.getIdentity(), m_AnyZeroFloat()))
    return std::nullopt;
  auto unary = sum.getY().getDefiningOp<sparse::UnaryOp>();
  if (!unary || unary.getX() != old || !unary.getAbsentRegion().empty() ||
      unary.getPresentRegion().empty() || !isMemoryEffectFree(op))
    return std::nullopt;
  auto combinesTwo = [](Operation *own, ValueRange two) {
    return own && two[0] != two[1] &&
           llvm::is_contained(own->getOperands(), two[0]) &&
           llvm::is_contained(own->getOperands(), two[1]);
  };
  if (!combinesTwo(yielded(sum.getRegion()).getDefiningOp<arith::AddFOp>(),
                   sum.getRegion().getArguments()) ||
      !combinesTwo(
          yielded(unary.getPresentRegion()).getDefiningOp<arith::MulFOp>(),
          body.getArguments().take_front(2)))
    return std::nullopt;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SampledTerm term{
      {{{op.getDpsInits()[0], maps[2]}}}, maps[2], Effect::Updates};
  for (int i : {0, 1}) {
    if (!maps[i].isProjectedPermutation())
      return std::nullopt;
    term.factors.push_back(
        {body.getArgument(i),
         {{body.getArgument(i), {op->getOperand(i), maps[i]}}}});
  }
  return term;
}

/// The dense product that only `op` reads, if `factor` is an element of one.
static LinalgOp productOf(LinalgOp op, const DenseFactor &factor) {
  const IndexedValue *element = factor.asElement();
  if (!element || !factor.steps.empty() || !element->map.isPermutation() ||
      llvm::count(op.getDpsInputs(), element->value) != 1 ||
      llvm::any_of(element->value.getUsers(),
                   [&](Operation *user) { return user != op; }))
    return {};
  auto product = element->value.getDefiningOp<LinalgOp>();
  return product && product.getNumReductionLoops() &&
                 product->getBlock() == op->getBlock() &&
                 isZero(product.getDpsInits()[0]) &&
                 product.getIndexingMapsArray()
                     .back()
                     .isProjectedPermutation() &&
                 hasNoEffects(product, op)
             ? product
             : LinalgOp();
}

/// For a sparse matrix times a dense product, element by element.
static std::optional<SampledTerm> readUnfused(LinalgOp op) {
  Result<Term> outer = readTerm(op, /*seesThrough=*/false);
  Effect effect = outer ? Effect::Adds : Effect::Writes;
  if (!outer)
    outer = readWrittenTerm(op);
  if (!outer || outer->matrices.size() != 1)
    return std::nullopt;
  for (const DenseFactor &factor : outer->factors) {
    LinalgOp product = productOf(op, factor);
    Result<Term> inner =
        product ? readTerm(product, /*seesThrough=*/false) : Failure();
    if (!inner || !inner->matrices.empty())
      continue;
    AffineMap points = inversePermutation(factor.asElement()->map)
                           .compose(product.getIndexingMapsArray().back());
    SampledTerm term{*inner, op.getIndexingMapsArray().back().compose(points),
                     effect};
    term.isNegated ^= outer->isNegated;
    term.producers = {product};
    if (op.getDpsInits()[0] == product->getResult(0)) {
      if (effect != Effect::Writes)
        return std::nullopt;
      term.init = product.getDpsInits()[0];
    }
    term.matrices = {
        {outer->matrices[0].value, outer->matrices[0].map.compose(points)}};
    for (const DenseFactor &other : outer->factors) {
      if (&other == &factor)
        continue;
      for (auto &[number, input] : term.factors.emplace_back(other).inputs) {
        // The product would have to be computed whole after all.
        if (number == factor.number)
          return std::nullopt;
        input.map = input.map.compose(points);
      }
    }
    return term;
  }
  return std::nullopt;
}

static std::optional<SampledTerm> readSampled(LinalgOp op) {
  if (!op.getNumReductionLoops())
    return readUnfused(op);
  Result<Term> term = readTerm(op, /*seesThrough=*/true);
  if (!term || term->matrices.size() != 1)
    return op.getNumDpsInits() == 1 && isSparse(op.getDpsInits()[0])
               ? readInPlace(op)
               : std::nullopt;
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  for (unsigned loop : reductions)
    if (term->matrices[0].map.isFunctionOfDim(loop))
      return std::nullopt;
  return SampledTerm{*term, op.getIndexingMapsArray().back()};
}

Status Sampling::checkResult() const {
  auto result = cast<RankedTensorType>(init.value.getType());
  if (term.effect == Effect::Updates)
    return checkResultType(result);
  if (!result.getEncoding())
    return ok();
  if (result.getEncoding() != stored.getEncoding() || init.map != matrix.map ||
      !stored.isAllOrdered() ||
      !llvm::all_of(stored.getLvlTypes(), sparse::isUniqueLT))
    return fail("its sparse result does not have the matrix's own ordered and "
                "unique levels");
  if (!findEmpty(init.value))
    return fail("it adds to a sparse tensor that may have entries");
  return checkResultType(result);
}

Status Sampling::plan() {
  SD_ASSIGN(std::vector<LevelFormat> levels,
            describeStorage(stored.getRankedTensorType()));
  if (stored.getDimRank() != 2 || levels.back().kind == LevelKind::Structured)
    return fail("it samples with a batch or a structured level");
  if (!type.isF32() && !type.isF64())
    return fail("it sums in 16 bits, and the kernels sum in f32");
  Failure mismatch = fail("its indexing maps are not those of a product");
  if (!matrix.map.isProjectedPermutation() ||
      !init.map.isProjectedPermutation() || init.map.getNumResults() != 2)
    return mismatch;
  for (unsigned i : {0, 1})
    if (!init.map.isFunctionOfDim(
            ofMatrix.emplace_back(matrix.map.getDimPosition(i))))
      return mismatch;
  for (unsigned loop = 0; loop < extents.size(); ++loop)
    if (!llvm::is_contained(ofMatrix, loop))
      inner.push_back(loop);
  for (const DenseFactor &factor : term.factors) {
    bool ofColumn = has(factor, ofMatrix[1]);
    if (has(factor, inner) && ofColumn && has(factor, ofMatrix[0]))
      return fail("a dense factor varies with all loops");
    (has(factor, inner) ? ofSides[ofColumn] : ofEntries).push_back(&factor);
  }
  for (int side : {0, 1}) {
    Loops loops = join({ofMatrix[side], inner});
    bool isSpanned = false;
    for (const DenseFactor *factor : ofSides[side])
      for (const IndexedValue &input :
           llvm::make_second_range(factor->inputs)) {
        note(input);
        isSpanned |= llvm::all_of(loops, [&](unsigned loop) {
          return input.map.isFunctionOfDim(loop);
        });
      }
    if (!isSpanned)
      return fail(
          "its dense operand may be far larger than any of its tensors");
    if (std::max(staticSize(ofMatrix[side]), 8 * staticSize(inner)) >
        kMaxExtent)
      return fail("it has more than ", kMaxExtent, " rows or columns");
  }
  return checkResult();
}

Value Sampling::startResult() {
  // The loop must carry something.
  if (term.effect == Effect::Updates)
    return arith::ConstantIndexOp::create(builder, 0);
  if (!isSparse(init.value)) {
    if (term.effect == Effect::Adds)
      return init.value;
    Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(type));
    return linalg::FillOp::create(builder, zero, init.value).getResult(0);
  }
  RankedTensorType byLevels =
      sparse::getSparseTensorType(init.value).getDemappedType();
  SmallVector<Value> sizes;
  for (int64_t level = 0; level < byLevels.getRank(); ++level)
    if (byLevels.isDynamicDim(level))
      sizes.push_back(sparse::LvlOp::create(builder, matrix.value, level));
  return bufferization::AllocTensorOp::create(builder, byLevels, sizes);
}

/// The matrix by its levels, in memory that may be changed. Upstream copies it
/// for an op in place if it must, so this is one that multiplies by 1. That
/// number comes from `count`, so that no pass drops the op or merges it with
/// another.
Value Sampling::claimMatrix(Value count) {
  Value one = arith::UIToFPOp::create(
      builder, type,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, count,
                            arith::ConstantIndexOp::create(builder, 0)));
  // Upstream copies only tensors whose levels are their dimensions.
  Value byLevels = builder.createOrFold<sparse::ReinterpretMapOp>(
      stored.getDemappedType(), init.value);
  auto claim = linalg::GenericOp::create(
      builder, byLevels.getType(), ValueRange(), byLevels,
      builder.getMultiDimIdentityMap(stored.getLvlRank()),
      SmallVector<utils::IteratorType>(stored.getLvlRank(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &body, Location location, ValueRange old) {
        Value same = arith::MulFOp::create(body, location, old[0], one);
        linalg::YieldOp::create(body, location, same);
      });
  return claim.getResult(0);
}

Value Sampling::listCoordinates(Value list) {
  auto index = [&](int64_t number) -> Value {
    return arith::ConstantIndexOp::create(builder, number);
  };
  auto add = [&](ValueRange coordinates, Value,
                 ValueRange count) -> SmallVector<Value> {
    for (auto [level, coordinate] : llvm::enumerate(coordinates))
      memref::StoreOp::create(builder, coordinate, list,
                              ValueRange{count[0], index(int64_t(level))});
    return {arith::AddIOp::create(builder, count[0], index(1))};
  };
  return forEachEntry(builder, matrix.value, index(0), add)[0];
}

Value Sampling::use(Value sum, ValueRange coordinates, Value position,
                    Value result) {
  Value factor = memref::LoadOp::create(builder, values, position);
  if (term.effect == Effect::Updates) {
    sum = arith::AddFOp::create(builder, factor, sum);
    memref::StoreOp::create(builder, sum, values, position);
    return result;
  }
  SmallVector<Value> indices =
      indicesAt(builder, stored.getRankedTensorType(), coordinates);
  if (Attribute only = stored.getExplicitVal())
    factor = arith::ConstantOp::create(builder, cast<TypedAttr>(only));
  factor =
      multiplyAt(widenTo(builder, factor, type), ofEntries, ofMatrix, indices);
  sum = arith::MulFOp::create(builder, factor, sum);
  if (term.isNegated)
    sum = arith::NegFOp::create(builder, sum);
  if (isSparse(result))
    return tensor::InsertOp::create(builder, sum, result, coordinates);
  SmallVector<Value> place = placeOf(init, ofMatrix, indices);
  sum = arith::AddFOp::create(
      builder, tensor::ExtractOp::create(builder, result, place), sum);
  return tensor::InsertOp::create(builder, sum, result, place);
}

SDDMMOp Sampling::build() {
  Value sides[2];
  for (int side : {0, 1})
    sides[side] = buildOperand(ofSides[side], {ofMatrix[side], inner},
                               /*mayBeNarrow=*/false);
  Value end = sparse::NumberOfEntriesOp::create(builder, matrix.value);
  auto product = SDDMMOp::create(
      builder, matrix.value, sides[0], sides[1],
      temporaries.emplace_back(allocateTemporary(builder, {end}, type)));
  product.setSampleAttr(
      op->getAttrOfType<StringAttr>(SparseDittoDialect::kSampleAttrName));

  Value list = temporaries.emplace_back(allocateTemporaryRows(
      builder, end, stored.getLvlRank(), builder.getIndexType()));
  Value count = listCoordinates(list);
  // The positions of an assembled tensor need not start at 0.
  Value first = arith::SubIOp::create(builder, end, count);
  Value holder =
      term.effect == Effect::Updates ? claimMatrix(count) : matrix.value;
  values = sparse::ToValuesOp::create(builder, holder);
  Value result = updateEach(
      builder, count, startResult(), [&](ValueRange number, Value own) {
        SmallVector<Value> coordinates;
        for (int64_t level : llvm::seq<int64_t>(stored.getLvlRank()))
          coordinates.push_back(memref::LoadOp::create(
              builder, list,
              ValueRange{number[0],
                         arith::ConstantIndexOp::create(builder, level)}));
        Value position = arith::AddIOp::create(builder, first, number[0]);
        return use(
            tensor::ExtractOp::create(builder, product.getResult(), position),
            coordinates, position, own);
      });
  if (term.effect == Effect::Updates)
    result = holder;
  if (isSparse(result))
    result = builder.createOrFold<sparse::ReinterpretMapOp>(
        init.value.getType(),
        sparse::LoadOp::create(builder, result,
                               /*hasInserts=*/term.effect != Effect::Updates));
  freeTemporaries();
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
  if (term.effect != Effect::Updates)
    eraseUnusedEmpty(init.value);
  return product;
}

std::optional<Result<SDDMMOp>>
sparseditto::replaceWithSDDMM(LinalgOp op, bool erasesProducers) {
  std::optional<SampledTerm> term = readSampled(op);
  if (!term)
    return std::nullopt;
  Sampling sampling(op, *term);
  if (Status legal = sampling.plan(); !legal)
    return legal.failure();
  SDDMMOp product = sampling.build();
  if (erasesProducers)
    term->eraseUnusedProducers();
  return product;
}
