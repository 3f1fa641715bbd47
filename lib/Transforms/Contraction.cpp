//===- Contraction.cpp - Linalg ops in other algebras ---------------------===//

#include "Contraction.h"
#include "SparseBody.h"
#include "Temporaries.h"
#include "TensorMemory.h"
#include "Terms.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;

namespace {
struct Roles {
  /// There may be no operand.
  OpOperand *matrix = nullptr, *operand = nullptr, *init = nullptr;
  SmallVector<AffineMap> maps;
  /// The matrix's dimension that is reduced.
  unsigned inner = 0;
  NumberType type;
};
} // namespace

static Result<Roles> assignRoles(LinalgOp op) {
  if (op.getNumDpsInits() != 1 || op->getNumResults() != 1)
    return fail("it does not have one tensor for its result");
  Roles roles{.init = op.getDpsInitOperand(0)};
  for (OpOperand *input : op.getDpsInputOperands())
    if (std::exchange(isSparse(input->get()) ? roles.matrix : roles.operand,
                      input))
      return fail(
          "outside sums of products, it may have only one sparse matrix "
          "and one dense operand");
  if (!roles.matrix)
    return fail("outside sums of products, the matrix must be an input itself");
  Type element = getElementTypeOrSelf(roles.init->get());
  std::optional<NumberType> type = NumberType::of(element);
  if (!type || !isMemoryEffectFree(op))
    return fail("its body does not reduce numbers of f32, f64, i32 or i1");
  roles.type = *type;
  for (OpOperand *dense : {roles.operand, roles.init}) {
    if (!dense)
      continue;
    auto own = dyn_cast<RankedTensorType>(dense->get().getType());
    if (!own || own.getEncoding())
      return fail("a dense operand is not a plain tensor");
    if (own.getElementType() != element)
      return fail("its operands differ in element type");
  }
  SD_TRY(describeStorage(cast<RankedTensorType>(roles.matrix->get().getType()),
                         /*takesIntegers=*/true));
  return roles;
}

static Status assignMaps(LinalgOp op, Roles &roles) {
  // The sparsifier needs no memory for the columns.
  constexpr int64_t kMostForNoOperand = 1 << 22;
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  AffineMap a = op.getMatchingIndexingMap(roles.matrix);
  AffineMap y = op.getMatchingIndexingMap(roles.init);
  if (reductions.size() != 1 || y.isFunctionOfDim(reductions[0]))
    return fail("its indexing maps are not those of a product");
  roles.maps = {a,
                roles.operand
                    ? op.getMatchingIndexingMap(roles.operand)
                    : AffineMap::getMultiDimMapWithTargets(
                          op.getNumLoops(), reductions, op.getContext()),
                y};
  SD_ASSIGN(auto transposed, ContractOp::orient(roles.maps));
  roles.inner = !transposed[0];
  for (OpOperand &own : op->getOpOperands())
    if (std::ranges::max(op.getShape(&own)) > kMaxExtent)
      return fail("it has more than ", kMaxExtent, " rows or columns");
  ArrayRef<int64_t> shape = op.getShape(roles.matrix);
  if (!roles.operand &&
      (ShapedType::isDynamic(shape[roles.inner]) ||
       shape[roles.inner] > std::max(kMostForNoOperand, shape[!roles.inner])))
    return fail("its dense operand may be far larger than any of its tensors");
  return ok();
}

static TypedAttr attributeOf(double number, Type type) {
  if (isa<FloatType>(type))
    return FloatAttr::get(type, number);
  return IntegerAttr::get(type, APInt(64, int64_t(number), /*isSigned=*/true)
                                    .trunc(type.getIntOrFloatBitWidth()));
}

static Value filledWith(ImplicitLocOpBuilder &builder, double number,
                        Value tensor) {
  Value constant = arith::ConstantOp::create(
      builder, attributeOf(number, getElementTypeOrSelf(tensor)));
  return linalg::FillOp::create(builder, constant, tensor).getResult(0);
}

/// The number that all of `tensor` is known to be.
static std::optional<double> uniformNumber(Value tensor, NumberType type) {
  auto fill = tensor.getDefiningOp<linalg::FillOpInterface>();
  Attribute constant;
  matchPattern(fill ? fill.value() : tensor, m_Constant(&constant));
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(constant))
    constant = splat.getSplatValue<Attribute>();
  return numberIn(constant, type);
}

static bool isUndefined(Value tensor) {
  auto allocation = tensor.getDefiningOp<bufferization::AllocTensorOp>();
  return allocation ? !allocation.getCopy()
                    : bool(tensor.getDefiningOp<tensor::EmptyOp>());
}

Result<ContractOp> sparseditto::replaceWithContraction(LinalgOp op) {
  SD_ASSIGN(Roles roles, assignRoles(op));
  SD_TRY(assignMaps(op, roles));
  SD_ASSIGN(SparseBody body,
            readSparseBody(op, roles.matrix, roles.operand, roles.type));
  const Semiring &ring = body.semiring;
  Value y = roles.init->get();
  std::optional<double> start = uniformNumber(y, ring);
  // For some encodings upstream starts from the identity, and ignores the init.
  if (body.identity && start && *start != *body.identity &&
      !(std::isnan(*start) && std::isnan(*body.identity)))
    return fail("its init is not the identity of its sparse_tensor.reduce");

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  if (body.identity && isUndefined(y))
    y = filledWith(builder, *(start = body.identity), y);
  Type element = getElementTypeOrSelf(y);
  Value x = roles.operand ? roles.operand->get() : Value(), temporary;
  if (!x) {
    temporary = allocateTemporary(
        builder, {builder.getIndexAttr(op.getShape(roles.matrix)[roles.inner])},
        element);
    x = filledWith(builder, 0, temporary);
  }
  auto contraction = ContractOp::create(
      builder, roles.matrix->get(), x, initBeside(builder, x, y),
      builder.getAffineMapArrayAttr(roles.maps));
  contraction.getRegion().push_back(body.block.release());
  contraction.setOverwrite(start &&
                           Formula::of(*start) == Formula::of(ring.neutral));
  if (!ring.reducesBy())
    contraction.setNeutralAttr(attributeOf(ring.neutral, element));
  if (ring.absent)
    contraction.setAbsentAttr(attributeOf(*ring.absent, element));
  contraction.setSampleAttr(
      op->getAttrOfType<StringAttr>(SparseDittoDialect::kSampleAttrName));
  if (temporary)
    freeTemporary(builder, temporary);
  op->replaceAllUsesWith(contraction);
  op->erase();
  return contraction;
}
