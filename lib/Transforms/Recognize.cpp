//===- Recognize.cpp - From linalg to the dialect's products --------------===//

#include "Recognize.h"
#include "Contraction.h"
#include "Fuse.h"
#include "MatrixOrigin.h"
#include "Rearrange.h"
#include "Sampled.h"
#include "Temporaries.h"
#include "TensorMemory.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Matrix/Tensor.h"
#include "sparseditto/Passes/Passes.h"
#include "sparseditto/Transforms/Tunable.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace sparseditto {
#define GEN_PASS_DEF_RECOGNIZEPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;

namespace {
/// y += A x, where each of the three may be transposed.
struct Match {
  OpOperand *a = nullptr, *x = nullptr, *y = nullptr;
  bool transposedA = false, transposedX = false, transposedY = false;
  /// Whether all three have one more dimension in front.
  bool batched = false;
  /// Whether x is sparse too.
  bool bothSparse = false;
};
} // namespace

/// Assigns the operands of what createProduct has made their roles.
static Result<Match> matchOperands(LinalgOp op) {
  Match match = {op.getDpsInputOperand(0), op.getDpsInputOperand(1),
                 op.getDpsInitOperand(0)};
  match.bothSparse = isSparse(match.x->get());
  if (isSparse(match.y->get()) && !match.bothSparse)
    return fail("the result is sparse, but a factor is dense");
  auto matrix = cast<RankedTensorType>(match.a->get().getType());
  SD_TRY(describeStorage(matrix));
  for (OpOperand *other : {match.x, match.y}) {
    auto type = dyn_cast<RankedTensorType>(other->get().getType());
    if (!type || (type.getEncoding() && !isSparse(other->get())))
      return fail("a dense operand is not a plain tensor");
  }
  Type sum = getElementTypeOrSelf(match.y->get());
  if (sum.isF16() || sum.isBF16())
    return fail("it sums in 16 bits, and the kernels sum in f32");
  for (OpOperand *factor : {match.a, match.x})
    if (Type type = getElementTypeOrSelf(factor->get());
        !elementTypeOf(type) || sumTypeOf(type) != sum)
      return fail("its operands differ in element type");
  if (match.bothSparse)
    SD_TRY(describeStorage(cast<RankedTensorType>(match.x->get().getType())));
  return match;
}

/// The loops must be y(i[, j]) += A(i, k) x(k[, j]), with the indices of each
/// operand in any order. A batch's index comes first in all three.
static Status matchLoops(LinalgOp op, Match &match) {
  Failure mismatch = fail("its indexing maps are not those of a product");
  AffineMap a = op.getMatchingIndexingMap(match.a);
  AffineMap x = op.getMatchingIndexingMap(match.x);
  AffineMap y = op.getMatchingIndexingMap(match.y);
  if (!a.isProjectedPermutation() || !x.isProjectedPermutation() ||
      !y.isProjectedPermutation())
    return mismatch;
  match.batched = a.getNumResults() == 3;
  if (match.batched) {
    AffineExpr batch = a.getResult(0);
    for (AffineMap *map : {&a, &x, &y}) {
      if (!map->getNumResults() || map->getResult(0) != batch)
        return mismatch;
      *map = map->dropResult(0);
    }
  }
  unsigned rank = y.getNumResults();
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  if (reductions.size() != 1 || rank < 1 || rank > 2 ||
      x.getNumResults() != rank || op.getNumLoops() != rank + 1 + match.batched)
    return mismatch;
  unsigned k = reductions.front();
  match.transposedA = a.getDimPosition(0) == k;
  unsigned i = a.getDimPosition(match.transposedA);
  if (!a.isFunctionOfDim(k) || !x.isFunctionOfDim(k) || y.isFunctionOfDim(k) ||
      x.isFunctionOfDim(i))
    return mismatch;
  match.transposedX = x.getDimPosition(0) != k;
  match.transposedY = y.getDimPosition(0) != i;
  return ok();
}

/// What a product of two sparse factors needs beside its loops.
static Status matchSpGEMM(Match &match) {
  if (match.batched)
    return fail("it is a batch of products of two sparse factors");
  if (Value init = match.y->get(); isSparse(init)) {
    if (Status legal = checkResultType(cast<RankedTensorType>(init.getType()));
        !legal)
      return fail("for its result, ", legal.message());
    if (!findEmpty(init))
      return fail("it adds to a sparse tensor that may have entries");
  }
  // The transpose of A B is the product of the transposes, in reverse.
  if (match.transposedY) {
    std::swap(match.a, match.x);
    match.transposedA = !std::exchange(match.transposedX, !match.transposedA);
    match.transposedY = false;
  }
  return ok();
}

static Status matchLimits(const Match &match) {
  // For a sparse result the sparsifier takes memory for each column. The
  // runtime does not, since it drops the empty ones.
  if (Value y = match.y->get(); isSparse(y))
    if (int64_t cols = cast<ShapedType>(y.getType()).getDimSize(1);
        ShapedType::isDynamic(cols) || isHypersparse(cols, 0))
      return ok();
  for (OpOperand *operand : {match.a, match.x, match.y}) {
    ArrayRef<int64_t> shape =
        cast<ShapedType>(operand->get().getType()).getShape();
    int64_t batches = match.batched ? std::max<int64_t>(shape[0], 1) : 1;
    for (int64_t extent : shape.drop_front(match.batched))
      if (extent > kMaxExtent / batches)
        return fail("it has more than ", kMaxExtent, " rows or columns");
  }
  return ok();
}

static Result<Match> matchProduct(LinalgOp op) {
  SD_ASSIGN(Match match, matchOperands(op));
  SD_TRY(matchLoops(op, match));
  if (match.bothSparse)
    SD_TRY(matchSpGEMM(match));
  SD_TRY(matchLimits(match));
  return match;
}

/// The dimensions that make one when a batch is stacked.
static SmallVector<ReassociationIndices> stackingOf(Value batch) {
  if (cast<RankedTensorType>(batch.getType()).getRank() == 2)
    return {{0, 1}};
  return {{0, 1}, {2}};
}

static Value stack(ImplicitLocOpBuilder &builder, Value batch) {
  // Folded, so that one product feeds the next.
  return builder.createOrFold<tensor::CollapseShapeOp>(batch,
                                                       stackingOf(batch));
}

static Value unstack(ImplicitLocOpBuilder &builder, Value stacked, Value like) {
  return tensor::ExpandShapeOp::create(
      builder, like.getType(), stacked, stackingOf(like),
      tensor::getMixedSizes(builder, builder.getLoc(), like));
}

/// Gives the products before `op` memory of their own, and returns the tensor
/// that they went into. A loop that carries it needs the result there.
static Value divert(ImplicitLocOpBuilder &builder, tensor::ExpandShapeOp op) {
  auto first = op.getSrc().getDefiningOp<SpMMLikeOp>();
  while (auto earlier = first.getY().getDefiningOp<SpMMLikeOp>())
    first = earlier;
  auto stacking = first.getY().getDefiningOp<tensor::CollapseShapeOp>();
  if (!stacking || stacking.getSrcType() != op.getResultType())
    return tensor::EmptyOp::create(builder, op.getMixedOutputShape(),
                                   op.getResultType().getElementType());
  OpBuilder before(first);
  first.getYMutable().set(bufferization::AllocTensorOp::create(
      before, op.getLoc(), stacking.getResultType(), ValueRange(), stacking));
  return stacking.getSrc();
}

/// For one that no other product has folded with. Upstream crashes where it
/// expands a dimension into two dynamic ones, so those are copied.
static void finishUnstacking(tensor::ExpandShapeOp op) {
  RankedTensorType type = op.getResultType();
  if (!op.use_empty()) {
    if (type.getRank() < 2 || !type.isDynamicDim(0) || !type.isDynamicDim(1))
      return;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    SmallVector<Value> sizes = getValueOrCreateConstantIndexOp(
        builder, op.getLoc(), op.getMixedOutputShape());
    auto copy = [&](ValueRange indices, Value into) -> Value {
      Value own = tensor::ExtractOp::create(
          builder, op.getSrc(),
          collapseIndices(builder, indices, sizes,
                          op.getReassociationIndices()));
      return tensor::InsertOp::create(builder, own, into, indices);
    };
    op.getResult().replaceAllUsesWith(
        updateEach(builder, sizes, divert(builder, op), copy));
  }
  op->erase();
}

/// A tensor for the transposes of a batch's members.
static Value emptyTransposes(ImplicitLocOpBuilder &builder, Value batch) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), batch);
  std::swap(sizes[1], sizes[2]);
  return tensor::EmptyOp::create(builder, sizes, getElementTypeOrSelf(batch));
}

static Value transposeEach(ImplicitLocOpBuilder &builder, Value batch) {
  return linalg::TransposeOp::create(builder, batch,
                                     emptyTransposes(builder, batch), {0, 2, 1})
      ->getResult(0);
}

static Value addTransposes(ImplicitLocOpBuilder &builder, Value batch,
                           Value init) {
  AffineMap same = builder.getMultiDimIdentityMap(3);
  return linalg::GenericOp::create(
             builder, init.getType(), batch, init,
             {same.getSubMap({0, 2, 1}), same},
             SmallVector<utils::IteratorType>(3, utils::IteratorType::parallel),
             [](OpBuilder &body, Location location, ValueRange terms) {
               Value sum =
                   arith::AddFOp::create(body, location, terms[1], terms[0]);
               linalg::YieldOp::create(body, location, sum);
             })
      .getResult(0);
}

static TunableOp replaceWithSpGEMM(LinalgOp op, const Match &match) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value init = match.y->get();
  auto product = SpGEMMOp::create(
      builder, init.getType(), match.a->get(), match.x->get(),
      isSparse(init) ? Value() : init, match.transposedA, match.transposedX);
  auto sampleOf = [&](OpOperand *input) {
    return op->getAttrOfType<StringAttr>(
        input->getOperandNumber() == 0 ? SparseDittoDialect::kSampleAttrName
                                       : SpGEMMOp::kRhsSampleAttrName);
  };
  product.setSampleAttr(sampleOf(match.a));
  product.setRhsSampleAttr(sampleOf(match.x));
  op->replaceAllUsesWith(product);
  op->erase();
  // An empty sparse tensor owns memory, which the result no longer takes over.
  eraseUnusedEmpty(init);
  return product;
}

static SpMMLikeOp replaceProduct(LinalgOp op, const Match &match,
                                 bool isNegated) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value a = match.a->get(), x = match.x->get(), y = match.y->get(), beta;
  y = initBeside(builder, x, y);
  // Only the rows of a batch can be stacked, so the host transposes its
  // members.
  bool turnsX = match.batched && match.transposedX;
  bool turnsY = match.batched && match.transposedY;
  Value init = y;
  Value members = turnsY ? emptyTransposes(builder, y) : y;
  if (match.batched) {
    x = stack(builder, turnsX ? transposeEach(builder, x) : x);
    y = stack(builder, members);
  }
  auto type = cast<RankedTensorType>(y.getType());
  if (!turnsY && !isZero(match.y->get()))
    beta = arith::ConstantOp::create(
        builder, builder.getFloatAttr(type.getElementType(), 1));
  Value alpha;
  if (isNegated)
    alpha = arith::ConstantOp::create(
        builder, builder.getFloatAttr(type.getElementType(), -1));
  StringAttr sample =
      op->getAttrOfType<StringAttr>(SparseDittoDialect::kSampleAttrName);
  auto scaled = [&](auto made) -> SpMMLikeOp {
    if (alpha)
      made.getAlphaMutable().assign(alpha);
    return made;
  };
  SpMMLikeOp product =
      type.getRank() == 1
          ? scaled(SpMVOp::create(builder, type, a, x, y, beta))
          : scaled(SpMMOp::create(builder, type, a, x, y, beta,
                                  match.transposedX && !turnsX,
                                  match.transposedY && !turnsY));
  product.setTransposed(match.transposedA);
  product.setSampleAttr(sample);
  Value result = product->getResult(0);
  if (match.batched)
    result = unstack(builder, result, members);
  op->getResult(0).replaceAllUsesWith(
      turnsY ? addTransposes(builder, result, init) : result);
  op->erase();
  return product;
}

/// If the term has two factors and both are elements of tensors, this adds a
/// product of those in the loops of `op`.
static LinalgOp restate(LinalgOp op, const Term &term) {
  SmallVector<IndexedValue, 2> factors = term.matrices;
  for (const DenseFactor &factor : term.factors) {
    if (!factor.asElement())
      return {};
    factors.push_back(*factor.asElement());
  }
  if (factors.size() != 2)
    return {};
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  return createProduct(builder, factors[0], factors[1],
                       {op.getDpsInits()[0], op.getIndexingMapsArray().back()},
                       op.getIteratorTypesArray());
}

static Result<TunableOp> takeOverSum(LinalgOp op, bool seesThrough,
                                     bool erasesProducers) {
  SD_ASSIGN(Term term, readTerm(op, seesThrough));
  LinalgOp plain = restate(op, term);
  Result<Match> match = plain ? matchProduct(plain)
                              : fail("it has several sparse factors, and more");
  if (match && match->bothSparse && term.isNegated)
    match = fail("it subtracts a product of two sparse factors");
  Value result = match ? plain->getResult(0) : Value();
  if (!match) {
    if (plain)
      plain->erase();
    if (term.matrices.size() != 1)
      return term.matrices.empty() ? fail("its terms have no sparse factor")
                                   : match.failure();
    SD_ASSIGN(Rearranged made, rearrange(op, term));
    plain = made.product;
    result = made.result;
    SD_ASSIGN(match, matchProduct(plain));
  }
  plain->setDiscardableAttrs(llvm::filter_to_vector(
      op->getDiscardableAttrs(), [](NamedAttribute attribute) {
        return attribute.getName().strref().starts_with("sparseditto.");
      }));
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
  TunableOp product = match->bothSparse
                          ? replaceWithSpGEMM(plain, *match)
                          : replaceProduct(plain, *match, term.isNegated);
  if (erasesProducers)
    term.eraseUnusedProducers();
  return product;
}

static Result<TunableOp> takeOver(LinalgOp op, bool erasesProducers) {
  if (auto sampled = replaceWithSDDMM(op, erasesProducers))
    return *sampled ? Result<TunableOp>(**sampled) : sampled->failure();
  if (!op.getNumReductionLoops())
    return fail("it sums over no loop");
  Result<TunableOp> sum =
      takeOverSum(op, /*seesThrough=*/true, erasesProducers);
  if (sum)
    return sum;
  if (Result<TunableOp> direct =
          takeOverSum(op, /*seesThrough=*/false, erasesProducers))
    return direct;
  Result<ContractOp> other = replaceWithContraction(op);
  if (other)
    return TunableOp(*other);
  return sum.message() == kIsNoSum ? other.failure() : sum.failure();
}

static bool hasSparseOperand(LinalgOp op) {
  return readsSparse(op) || (op.getNumReductionLoops() &&
                             llvm::any_of(op.getDpsInits(), isSparse));
}

static void finishUnstackings(Operation *product) {
  for (Operation *user : llvm::to_vector(product->getUsers()))
    if (auto unstacking = dyn_cast<tensor::ExpandShapeOp>(user))
      finishUnstacking(unstacking);
}

Result<TunableOp> sparseditto::recognizeAlone(LinalgOp op) {
  if (!hasSparseOperand(op))
    return fail("it reduces no sparse tensor");
  SD_ASSIGN(TunableOp product, takeOver(op, /*erasesProducers=*/false));
  if (isa<SpMVOp, SpMMOp>(*product))
    finishUnstackings(product);
  return product;
}

namespace {
struct Recognize : sparseditto::impl::RecognizePassBase<Recognize> {
  void runOnOperation() override {
    if (getOperation()->hasAttr(kChosenAttrName))
      return;
    GivenFeatures given = takeGivenFeatures(getOperation());
    auto remark = [](LinalgOp op, StringRef reason) {
      emitRemark(op.getLoc())
          << op->getName() << " is left to the sparsifier: " << reason;
    };
    SmallVector<LinalgOp> sums;
    getOperation().walk([&](LinalgOp op) {
      if (op.getNumReductionLoops())
        sums.push_back(op);
    });
    SmallVector<SpMMLikeOp> products;
    for (LinalgOp op : sums) {
      if (!hasSparseOperand(op))
        continue;
      Result<TunableOp> taken = takeOver(op, /*erasesProducers=*/true);
      if (!taken)
        remark(op, taken.message());
      else if (isa<SpMVOp, SpMMOp>(**taken))
        products.push_back(cast<SpMMLikeOp>(**taken));
    }
    SmallVector<LinalgOp> others;
    getOperation().walk([&](LinalgOp op) {
      if (!op.getNumReductionLoops() && !op->hasAttr(kSamePatternAttrName) &&
          llvm::any_of(op.getDpsInputs(), isSparse))
        others.push_back(op);
    });
    for (LinalgOp op : others)
      if (Result<TunableOp> taken = takeOver(op, /*erasesProducers=*/true);
          !taken)
        remark(op, taken.message());
    for (SpMMLikeOp product : products)
      finishUnstackings(product);
    fuseEpilogues(products);
    attachGivenFeatures(getOperation(), given);
  }
};
} // namespace
