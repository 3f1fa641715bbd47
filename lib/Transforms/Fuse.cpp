//===- Fuse.cpp - Elementwise ops into a product's kernel -----------------===//

#include "Fuse.h"
#include "TensorMemory.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;

namespace {
/// What happens to a product's result, in the order that a kernel does it.
struct Epilogue {
  OpFoldResult scale;
  Value bias;
  bool rowBias = false;
  bool relu = false, rounds = false;
  /// The tensor that the result goes into.
  Value destination;
};

/// Reads the body of one elementwise op as further steps of an epilogue.
class BodyReader {
public:
  BodyReader(SpMMLikeOp product, Value input, LinalgOp op, Epilogue &epilogue)
      : product(product), input(input), op(op), epilogue(epilogue),
        map(op.getMatchingIndexingMap(op.getDpsInitOperand(0))) {}

  bool read() {
    return map.isPermutation() && read(op.getBlock()->back().getOperand(0));
  }

private:
  OpOperand *operandOf(Value value) {
    auto argument = dyn_cast<BlockArgument>(value);
    return argument && argument.getOwner() == op.getBlock()
               ? op.getMatchingOpOperand(argument)
               : nullptr;
  }
  OpFoldResult asUniform(Value value);
  bool isZero(Value value);
  std::pair<Value, unsigned> asBias(Value value);
  Value asRelu(Operation *step);
  bool read(Value value);
  bool readScale(Value value, Value factor);
  bool readBias(Value value, Value term);
  bool isLinear() const {
    return !epilogue.bias && !epilogue.rounds && !epilogue.relu;
  }

  SpMMLikeOp product;
  Value input;
  LinalgOp op;
  Epilogue &epilogue;
  AffineMap map;
};
} // namespace

/// The constant or the outer scalar that `value` is for all elements, or null.
OpFoldResult BodyReader::asUniform(Value value) {
  Type type = value.getType();
  if (OpOperand *operand = operandOf(value))
    value = operand->get();
  if (auto fill = value.getDefiningOp<linalg::FillOpInterface>())
    value = fill.value();
  if (getElementTypeOrSelf(value) != type)
    return {};
  if (APFloat number(0.0); matchPattern(value, m_ConstantFloat(&number)))
    return FloatAttr::get(type, number);
  if (value.getType() == type && value.getParentBlock() != op.getBlock())
    return value;
  return {};
}

static FloatAttr asConstant(OpFoldResult uniform) {
  return dyn_cast_if_present<FloatAttr>(
      dyn_cast_if_present<Attribute>(uniform));
}

bool BodyReader::isZero(Value value) {
  FloatAttr constant = asConstant(asUniform(value));
  return constant && constant.getValue().isPosZero();
}

/// The vector that `value` is an element of, and the dimension of the result
/// that it runs along.
std::pair<Value, unsigned> BodyReader::asBias(Value value) {
  OpOperand *operand = operandOf(value);
  if (!operand || operand->get() == input)
    return {};
  Value vector = operand->get();
  AffineMap own = op.getMatchingIndexingMap(operand);
  if (auto source = vector.getDefiningOp<LinalgOp>();
      source && own.getNumResults() > 1) {
    AffineMap spread = source.getIndexingMapsArray().back();
    if (source.getNumDpsInputs() != 1 || source.getNumDpsInits() != 1 ||
        !spread.isPermutation() ||
        source.getBlock()->back().getOperand(0) !=
            source.getBlock()->getArgument(0))
      return {};
    vector = source.getDpsInputs()[0];
    // The product reads it later than the program did, when it may be gone.
    if (!matchPattern(vector, m_Constant()) && !hasNoEffects(source, op) &&
        showsTensorMemory(op->getParentOfType<ModuleOp>()))
      return {};
    own = source.getIndexingMapsArray()[0]
              .compose(inversePermutation(spread))
              .compose(own);
  }
  auto type = dyn_cast<RankedTensorType>(vector.getType());
  if (!type || type.getEncoding() || type.getRank() != 1)
    return {};
  std::optional<unsigned> dimension = map.getResultPosition(own.getResult(0));
  return dimension ? std::pair(vector, *dimension) : std::pair(Value(), 0U);
}

/// The operand of a ReLU that keeps a NaN, as the kernels' does.
Value BodyReader::asRelu(Operation *step) {
  if (isa<arith::MaximumFOp>(step))
    for (unsigned side : {0, 1})
      if (isZero(step->getOperand(side)))
        return step->getOperand(1 - side);
  auto select = dyn_cast<arith::SelectOp>(step);
  auto test = select ? select.getCondition().getDefiningOp<arith::CmpFOp>()
                     : arith::CmpFOp();
  if (!test || !isZero(test.getRhs()))
    return {};
  using enum arith::CmpFPredicate;
  Value value = test.getLhs();
  auto asks = [&](arith::CmpFPredicate strictly, arith::CmpFPredicate loosely) {
    return test.getPredicate() == strictly || test.getPredicate() == loosely;
  };
  bool keepsIf =
      select.getTrueValue() == value && isZero(select.getFalseValue());
  bool dropsIf =
      select.getFalseValue() == value && isZero(select.getTrueValue());
  return (keepsIf && asks(UGT, UGE)) || (dropsIf && asks(OLT, OLE)) ? value
                                                                    : Value();
}

/// A scale is not spread over a sum with y: with 0 or Inf that is another
/// result.
bool BodyReader::readScale(Value value, Value factor) {
  return read(value) && isLinear() && !product.getBeta() &&
         !product.getAlpha() &&
         !std::exchange(epilogue.scale, asUniform(factor));
}

bool BodyReader::readBias(Value value, Value term) {
  if (!read(value) || !isLinear())
    return false;
  auto [vector, dimension] = asBias(term);
  epilogue.bias = vector;
  epilogue.rowBias = dimension == unsigned(product.getTransposedY());
  return true;
}

bool BodyReader::read(Value value) {
  if (OpOperand *operand = operandOf(value))
    return operand->get() == input && op.getMatchingIndexingMap(operand) == map;
  Operation *step = value.getDefiningOp();
  if (!step || step->getBlock() != op.getBlock())
    return false;
  if (Value operand = asRelu(step))
    return read(operand) && !std::exchange(epilogue.relu, true);
  // A kernel with a result of 16 bits takes y and the bias in that type too.
  if (auto rounding = dyn_cast<arith::TruncFOp>(step))
    return read(rounding.getIn()) && !rounding.getRoundingmode() &&
           value.getType() == getElementTypeOrSelf(product.getX()) &&
           !product.getBeta() && !epilogue.bias &&
           !std::exchange(epilogue.rounds, true);
  for (unsigned side : {0, 1}) {
    if (isa<arith::MulFOp>(step) && asUniform(step->getOperand(side)))
      return readScale(step->getOperand(1 - side), step->getOperand(side));
    if (isa<arith::AddFOp>(step) && asBias(step->getOperand(side)).first)
      return readBias(step->getOperand(1 - side), step->getOperand(side));
  }
  return false;
}

/// The one op that reads the elements of `tensor`, if it is elementwise and the
/// op that defines `tensor` may move down to it.
static LinalgOp findReader(Value tensor) {
  SetVector<Operation *> readers(tensor.user_begin(), tensor.user_end());
  readers.remove_if(llvm::IsaPred<tensor::DimOp>);
  auto op = readers.size() == 1 ? dyn_cast<LinalgOp>(readers[0]) : LinalgOp();
  if (!op || op->getBlock() != tensor.getParentBlock() ||
      op.getNumReductionLoops() || op->getNumResults() != 1 ||
      cast<RankedTensorType>(op->getResult(0).getType()).getEncoding())
    return {};
  return hasNoEffects(tensor.getDefiningOp(), op) ? op : LinalgOp();
}

/// Whether nothing can tell if a result takes over the memory of `tensor`.
static bool isScratch(Value tensor) {
  if (matchPattern(tensor, m_Constant()))
    return true;
  auto source = tensor.getDefiningOp<LinalgOp>();
  if (!source || source.getNumDpsInits() != 1 || !tensor.hasOneUse())
    return false;
  return source.getDpsInits()[0].getDefiningOp<tensor::EmptyOp>();
}

/// The result must end up in the memory that the program has chosen for it.
static bool chooseDestination(SpMMLikeOp product, Value input, LinalgOp op,
                              Epilogue &epilogue) {
  Value init = op.getDpsInits()[0];
  if (init == input)
    return true;
  if (product.getBeta())
    return init.getType() == product.getY().getType() &&
           init.getDefiningOp<tensor::EmptyOp>() && isScratch(product.getY());
  epilogue.destination = init;
  return true;
}

static SpMMLikeOp create(ImplicitLocOpBuilder &builder, SpMMLikeOp product,
                         const Epilogue &epilogue, bool withEpilogue) {
  FloatAttr constant = asConstant(epilogue.scale);
  Value alpha = constant ? arith::ConstantOp::create(builder, constant)
                         : dyn_cast_if_present<Value>(epilogue.scale);
  // Without an epilogue, kernels that add atomically scale each piece of a sum.
  // An infinite scale would make a NaN of pieces that differ in sign.
  withEpilogue |= alpha && !(constant && constant.getValue().isFinite());
  Value y = epilogue.destination;
  if (withEpilogue)
    return FusedOp::create(
        builder, y.getType(), product->getOperand(0), product.getX(), y,
        alpha ? alpha : product.getAlpha(), product.getBeta(),
        product.getTransposed(), epilogue.bias, product.getTransposedX(),
        product.getTransposedY(), epilogue.rowBias, epilogue.relu,
        product.getSampleAttr(), /*deterministic=*/false, {}, {}, {}, {}, {});
  auto adapt = [&](auto op) -> SpMMLikeOp {
    op.getYMutable().set(y);
    op.getResult().setType(cast<RankedTensorType>(y.getType()));
    if (alpha)
      op.getAlphaMutable().assign(alpha);
    return op;
  };
  Operation *plain = builder.clone(*product);
  return isa<SpMVOp>(plain) ? adapt(cast<SpMVOp>(plain))
                            : adapt(cast<SpMMOp>(plain));
}

static SpMMLikeOp fuse(SpMMLikeOp product) {
  Epilogue epilogue = {.destination = product.getY()};
  SmallVector<Operation *> chain = {product};
  while (LinalgOp op = findReader(chain.back()->getResult(0))) {
    Value input = chain.back()->getResult(0);
    Epilogue longer = epilogue;
    if (!BodyReader(product, input, op, longer).read() ||
        !chooseDestination(product, input, op, longer))
      break;
    epilogue = longer;
    chain.push_back(op);
  }
  if (chain.size() == 1)
    return product;
  ImplicitLocOpBuilder builder(product.getLoc(), chain.back());
  SpMMLikeOp fused =
      create(builder, product, epilogue, epilogue.bias || epilogue.relu);
  Value shaped = product.getY();
  chain.back()->replaceAllUsesWith(fused);
  for (Operation *op : llvm::reverse(chain)) {
    // What remains are questions about its shape.
    op->getResult(0).replaceAllUsesWith(shaped);
    op->erase();
  }
  return fused;
}

/// Equal for products that could share a packed matrix with an epilogue.
static auto layoutOf(SpMMLikeOp product) {
  return std::tuple(product->getOperand(0), unsigned(product.getTransposed()),
                    product.getPackedType().getWidth(),
                    getElementTypeOrSelf(product.getX()),
                    getElementTypeOrSelf(product.getY()));
}

void sparseditto::fuseEpilogues(ArrayRef<SpMMLikeOp> products) {
  SmallVector<SpMMLikeOp> plain;
  DenseSet<decltype(layoutOf({}))> withEpilogue;
  for (SpMMLikeOp product : products)
    if (product = fuse(product); isa<FusedOp>(product))
      withEpilogue.insert(layoutOf(product));
    else
      plain.push_back(product);
  for (SpMMLikeOp product : plain)
    if (withEpilogue.contains(layoutOf(product))) {
      ImplicitLocOpBuilder builder(product.getLoc(), product);
      product->replaceAllUsesWith(create(builder, product,
                                         {.destination = product.getY()},
                                         /*withEpilogue=*/true));
      product->erase();
    }
}
