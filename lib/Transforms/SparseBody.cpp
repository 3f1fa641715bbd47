//===- SparseBody.cpp - What a linalg body does at one place --------------===//
//
// The body is followed twice, for a place with an entry and for one without.
// There the matrix gives a zero, and an empty region gives nothing. A product
// with nothing is nothing, and reducing it leaves the result as it is.
//
//===----------------------------------------------------------------------===//

#include "SparseBody.h"
#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;
namespace sparse = mlir::sparse_tensor;

std::optional<double> sparseditto::numberIn(Attribute attribute,
                                            NumberType type) {
  if (auto real = dyn_cast_if_present<FloatAttr>(attribute))
    return real.getValueAsDouble();
  if (auto whole = dyn_cast_if_present<IntegerAttr>(attribute))
    return type.fit(double(whole.getValue().getSExtValue()));
  return std::nullopt;
}

namespace {

class BodyWalk {
public:
  BodyWalk(LinalgOp op, NumberType type, bool hasEntry)
      : op(op), type(type), hasEntry(hasEntry),
        builder(op.getLoc(), op.getContext()) {}

  /// Whether the result may change.
  Result<bool> run(OpOperand *matrix, OpOperand *operand);

  std::unique_ptr<Block> block = std::make_unique<Block>();
  std::optional<double> identity;

private:
  /// What a value is at a place without an entry. Nothing is held as a zero.
  enum class Kind : uint8_t { Dense, Other, Zero, Nothing };
  struct Number {
    Value value;
    Kind kind = Kind::Dense;
    bool readsResult = false;
  };

  Result<Number> follow(Value value);
  Result<Number> followOp(Operation *step, ArrayRef<Number> operands);
  Result<Number> followPlain(Operation *step, ArrayRef<Number> operands);
  /// An empty region gives nothing, of type `result`.
  Result<Number> enter(Region &region, ArrayRef<Number> arguments, Type result);
  Number nothing(Type of) {
    return {arith::ConstantOp::create(builder, builder.getZeroAttr(of)),
            Kind::Nothing};
  }

  LinalgOp op;
  NumberType type;
  bool hasEntry;
  ImplicitLocOpBuilder builder;
  DenseMap<Value, Number> known;
  int room = kLargestFormula;
};

} // namespace

Result<BodyWalk::Number>
BodyWalk::enter(Region &region, ArrayRef<Number> arguments, Type result) {
  if (region.empty())
    return nothing(result);
  for (auto [argument, number] : llvm::zip(region.getArguments(), arguments))
    known[argument] = number;
  SD_ASSIGN(Number number, follow(region.front().back().getOperand(0)));
  // It stands for the matrix even if it is a constant.
  if (number.kind == Kind::Dense)
    number.kind = Kind::Other;
  return number;
}

Result<BodyWalk::Number> BodyWalk::followPlain(Operation *step,
                                               ArrayRef<Number> operands) {
  if (step->getNumRegions() || step->getNumResults() != 1 ||
      !llvm::is_contained({"arith", "math"},
                          step->getName().getDialectNamespace()))
    return fail("its body has ", step->getName().getStringRef().str());
  IRMapping mapping;
  Number result;
  for (auto [old, number] : llvm::zip_equal(step->getOperands(), operands)) {
    mapping.map(old, number.value);
    result.kind = std::max(result.kind, number.kind);
    result.readsResult |= number.readsResult;
  }
  result.value = builder.clone(*step, mapping)->getResult(0);
  bool keepsZero =
      isa<arith::MulFOp, arith::MulIOp, arith::AndIOp, arith::NegFOp,
          arith::ExtFOp, arith::ExtUIOp, arith::UIToFPOp, arith::SIToFPOp>(
          step) ||
      step->getName().getStringRef() == "math.absf";
  if (result.kind == Kind::Nothing && result.readsResult)
    return result;
  if (result.kind >= Kind::Zero && (!keepsZero || result.readsResult))
    result.kind = Kind::Other;
  return result;
}

Result<BodyWalk::Number> BodyWalk::followOp(Operation *step,
                                            ArrayRef<Number> operands) {
  if (!isa<sparse::UnaryOp, sparse::BinaryOp, sparse::ReduceOp>(step))
    return followPlain(step, operands);
  Type result = step->getResult(0).getType();
  auto isAbsent = [](const Number &own) { return own.kind >= Kind::Zero; };
  if (auto reduce = dyn_cast<sparse::ReduceOp>(step)) {
    Attribute constant;
    matchPattern(operands[2].value, m_Constant(&constant));
    if (!(identity = numberIn(constant, type)))
      return fail("the identity of its reduction is no constant");
    if (llvm::any_of(operands.drop_back(), isAbsent))
      return Number{nothing(result).value, Kind::Nothing, true};
    return enter(reduce.getRegion(), operands.drop_back(), result);
  }
  if (llvm::none_of(operands,
                    [](auto &own) { return own.kind != Kind::Dense; }))
    return fail("its body applies ", step->getName().getStringRef().str(),
                " to dense values");
  if (auto unary = dyn_cast<sparse::UnaryOp>(step))
    return isAbsent(operands[0])
               ? enter(unary.getAbsentRegion(), {}, result)
               : enter(unary.getPresentRegion(), operands, result);
  auto binary = cast<sparse::BinaryOp>(step);
  if (llvm::all_of(operands, isAbsent))
    return nothing(result);
  if (llvm::none_of(operands, isAbsent))
    return enter(binary.getOverlapRegion(), operands, result);
  bool isLeft = isAbsent(operands[1]);
  Number lone = operands[!isLeft];
  lone.kind = Kind::Other;
  if (isLeft ? binary.getLeftIdentity() : binary.getRightIdentity())
    return lone;
  return enter(isLeft ? binary.getLeftRegion() : binary.getRightRegion(), lone,
               result);
}

Result<BodyWalk::Number> BodyWalk::follow(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (--room < 0)
    return fail("its body is too long");
  Operation *step = value.getDefiningOp();
  if (!step || !(op->isProperAncestor(step) || isa<arith::ConstantOp>(step)))
    return fail("its body reads a value that is no constant, beside the matrix "
                "and one operand");
  SmallVector<Number> operands;
  for (Value operand : step->getOperands()) {
    SD_ASSIGN(operands.emplace_back(), follow(operand));
  }
  SD_ASSIGN(Number number, followOp(step, operands));
  if (hasEntry && number.kind == Kind::Nothing)
    return fail("its body leaves out the stored entries");
  return known[value] = number;
}

Result<bool> BodyWalk::run(OpOperand *matrix, OpOperand *operand) {
  Value entry = op.getMatchingBlockArgument(matrix);
  Value old = op.getBlock()->getArguments().back();
  for (Type own : {entry.getType(), old.getType(), old.getType()})
    block->addArgument(own, op.getLoc());
  known[entry] = {block->getArgument(0), hasEntry ? Kind::Other : Kind::Zero};
  if (operand)
    known[op.getMatchingBlockArgument(operand)] = {block->getArgument(1)};
  known[old] = {block->getArgument(2), Kind::Dense, /*readsResult=*/true};
  builder.setInsertionPointToStart(block.get());
  SD_ASSIGN(Number result, follow(op.getBlock()->back().getOperand(0)));
  YieldOp::create(builder, result.value);
  return result.kind != Kind::Nothing;
}

/// Finds the term that `update` reduces into the result where there is no
/// entry.
static Status addAbsentTerm(Semiring &ring, const Formula &update) {
  Formula own = update.replace(ring, {Formula::Entry}, Formula::of(0),
                               /*isImplicit=*/true);
  if (own.kind == Formula::Left)
    return ok();
  // A zero may have absorbed the result.
  if (own == Formula::of(0) &&
      llvm::is_contained({Formula::Mul, Formula::And, Formula::MinU},
                         ring.reducesBy()))
    return ring.setAbsent(0);
  std::optional<double> neutral = ring.neutral;
  if (Result<Semiring> other = Semiring::split(own, ring, neutral);
      other && other->product.kind == Formula::Constant &&
      other->reduction == ring.reduction)
    return ring.setAbsent(other->product.constant);
  return fail("its terms are not the same at all places without an entry; "
              "sparse_tensor.unary or binary would leave those out");
}

Result<SparseBody> sparseditto::readSparseBody(LinalgOp op, OpOperand *matrix,
                                               OpOperand *operand,
                                               NumberType type) {
  BodyWalk present(op, type, /*hasEntry=*/true),
      absent(op, type, /*hasEntry=*/false);
  SD_TRY(present.run(matrix, operand));
  SD_ASSIGN(Formula update, readUpdate(*present.block, type));
  SD_ASSIGN(Semiring ring, Semiring::split(update, type, present.identity));
  SD_ASSIGN(bool counts, absent.run(matrix, operand));
  if (counts) {
    SD_ASSIGN(update, readUpdate(*absent.block, type));
    SD_TRY(addAbsentTerm(ring, update));
  }
  return SparseBody{std::move(present.block), std::move(ring),
                    present.identity};
}
