//===- PatternOps.cpp - SDDMM, attention and solves -----------------------===//

#include "Operands.h"
#include "sparseditto/Dialect/SparseDitto/Score.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Runtime/AttentionOperands.h"
#include "sparseditto/Runtime/Solver.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;

namespace {
/// Checks an op's dense operands, and that equal letters have equal sizes.
class ShapeChecker {
public:
  explicit ShapeChecker(PatternOp op) : op(op) {}

  /// With the letters of the matrix's rows and columns.
  LogicalResult start(StringRef letters = "rc") {
    if (failed(verifyMatrix(op)))
      return failure();
    Type y = op.getYMutable().get().getType();
    if (op->getResultTypes() !=
        (isa<TensorType>(y) ? TypeRange(y) : TypeRange()))
      return op.emitOpError(
          "returns the type of y if that is a tensor, and otherwise nothing");
    auto matrix = cast<ShapedType>(op.getMatrixMutable().get().getType());
    if (matrix.getRank() != 2)
      return op.emitOpError("cannot take a batch");
    return note("the matrix", matrix, letters);
  }

  LogicalResult add(StringRef name, Value operand, StringRef letters,
                    Type element) {
    if (!operand)
      return success();
    if (failed(verifyDense(op, name, operand, std::ssize(letters), element)))
      return failure();
    if (auto memref = dyn_cast<MemRefType>(operand.getType());
        memref && !memref.getLayout().isIdentity())
      return op.emitOpError("needs ") << name << " without a layout";
    return note(name, cast<ShapedType>(operand.getType()), letters);
  }

private:
  LogicalResult note(StringRef name, ShapedType type, StringRef letters) {
    for (auto [dimension, letter, size] :
         llvm::enumerate(letters, type.getShape())) {
      if (ShapedType::isDynamic(size))
        continue;
      auto [other, expected] =
          sizes.try_emplace(letter, name, size).first->second;
      if (size != expected)
        return op.emitOpError("shape mismatch: dimension ")
               << dimension << " of " << name << " is " << size << ", but "
               << expected << " for " << other;
    }
    return success();
  }

  PatternOp op;
  std::map<char, std::pair<StringRef, int64_t>> sizes;
};
} // namespace

static ArrayRef<int64_t> shapeOf(Value shaped) {
  return cast<ShapedType>(shaped.getType()).getShape();
}

/// The first that is static, if any is.
static int64_t commonSize(ValueRange operands, size_t dimension) {
  for (Value operand : operands)
    if (ShapedType::isStatic(shapeOf(operand)[dimension]))
      return shapeOf(operand)[dimension];
  return ShapedType::kDynamic;
}

LogicalResult SDDMMOp::verify() {
  ShapeChecker shapes(*this);
  Type element = getElementTypeOrSelf(getLeft());
  bool hasHeads = shapeOf(getLeft()).size() == 3;
  return success(succeeded(shapes.start()) &&
                 succeeded(shapes.add("the left operand", getLeft(),
                                      hasHeads ? "rhw" : "rw", element)) &&
                 succeeded(shapes.add("the right operand", getRight(),
                                      hasHeads ? "chw" : "cw", element)) &&
                 succeeded(shapes.add("y", getY(), hasHeads ? "eh" : "e",
                                      sumTypeOf(element))));
}

PackedType SDDMMOp::getPackedType() {
  // Kernels for several heads take any number of them.
  constexpr int64_t kUsualHeads = 8, kMostHeads = 4096;
  Type element = getElementTypeOrSelf(getLeft());
  DenseForm form;
  if (element != sumTypeOf(element))
    form.half = elementTypeOf(element);
  size_t last = shapeOf(getLeft()).size() - 1;
  if (int64_t heads = commonSize({getLeft(), getRight()}, 1);
      last == 2 && heads != 1)
    form.options["heads"] =
        concat(heads > 1 && heads <= kMostHeads ? heads : kUsualHeads);
  int64_t width = commonSize({getLeft(), getRight()}, last);
  return PackedType::get(getContext(), shapeOf(getMatrix())[0],
                         shapeOf(getMatrix())[1], sumTypeOf(element),
                         width ? width : ShapedType::kDynamic, form);
}

static Result<Score> scoreOf(AttentionOp op) {
  if (op.getRegion().empty())
    return Score::parse(kDotScore);
  Block &block = op.getRegion().front();
  Type real = Float32Type::get(op.getContext());
  if (block.getArgumentTypes() != ArrayRef<Type>{real, real, real} ||
      !isa<YieldOp>(block.back()) ||
      block.back().getOperand(0).getType() != real)
    return fail("its body must take three numbers of f32, and yield one");
  SD_ASSIGN(Formula term, readUpdate(block, {}));
  return Score{term};
}

/// Its width is 0 unless all sizes are static.
static AttentionShape attentionShapeOf(AttentionOp op, const Score &score) {
  AttentionShape shape{
      *elementTypeOf(getElementTypeOrSelf(op.getY())), "",
      commonSize({op.getQueries(), op.getKeys(), op.getValues(), op.getY()}, 1),
      commonSize({op.getQueries(), op.getKeys()}, 2),
      commonSize({op.getValues(), op.getY()}, 2)};
  if (llvm::any_of(ArrayRef{shape.heads, shape.keyWidth, shape.width},
                   ShapedType::isDynamic))
    shape = {shape.type, "", 1, 0, 0};
  shape.score = score.print(shape.keyWidth == 1);
  return shape;
}

LogicalResult AttentionOp::verifyRegions() {
  ShapeChecker shapes(*this);
  Type element = getElementTypeOrSelf(getY());
  bool hasBiasPerHead = getBias() && shapeOf(getBias()).size() == 2;
  if (failed(shapes.start()) ||
      failed(shapes.add("the queries", getQueries(), "rhk", element)) ||
      failed(shapes.add("the keys", getKeys(), "chk", element)) ||
      failed(shapes.add("the values", getValues(), "chw", element)) ||
      failed(shapes.add("y", getY(), "rhw", element)) ||
      failed(shapes.add("the weights", getWeights(), "hk", element)) ||
      failed(shapes.add("the bias", getBias(), hasBiasPerHead ? "eh" : "e",
                        Float32Type::get(getContext()))))
    return failure();
  Result<Score> score = scoreOf(*this);
  if (!score)
    return emitOpError("has no score that kernels can use: ")
           << score.message();
  if (score->hasWeights() != bool(getWeights()))
    return emitOpError("needs weights if its score reads them, and else none");
  AttentionShape shape = attentionShapeOf(*this, *score);
  if (!shape.width && !shape.keyWidth)
    shape.width = shape.keyWidth = 1;
  if (Status legal = shape.check(); !legal)
    return emitOpError("cannot take these operands: ") << legal.message();
  return success();
}

PackedType AttentionOp::getPackedType() {
  Plan plan = attentionShapeOf(*this, *scoreOf(*this)).emptyPlan();
  return PackedType::get(
      getContext(), shapeOf(getMatrix())[0], shapeOf(getMatrix())[1],
      Float32Type::get(getContext()),
      plan.width ? plan.width : ShapedType::kDynamic, plan.dense);
}

LogicalResult SolveOp::verify() {
  ShapeChecker shapes(*this);
  Type element = getElementTypeOrSelf(getMatrix());
  if (!element.isF32() && !element.isF64())
    return emitOpError("needs a matrix of f32 or f64");
  StringRef letters = shapeOf(getB()).size() == 2 ? "rw" : "r";
  return success(succeeded(shapes.start("rr")) &&
                 succeeded(shapes.add("b", getB(), letters, element)) &&
                 succeeded(shapes.add("y", getY(), letters, element)));
}

PackedType SolveOp::getPackedType() {
  int64_t width = shapeOf(getB()).size() == 1 ? PackedType::kVector
                                              : commonSize({getB(), getY()}, 1);
  return PackedType::get(
      getContext(), shapeOf(getMatrix())[0], shapeOf(getMatrix())[1],
      getElementTypeOrSelf(getMatrix()), width ? width : ShapedType::kDynamic,
      DenseForm{.options =
                    Triangle{getUpper(), getUnitDiagonal(), getTranspose()}
                        .options()});
}

StringRef SDDMMOp::getOperatorName() { return "sddmm"; }
StringRef AttentionOp::getOperatorName() { return "attention"; }
StringRef SolveOp::getOperatorName() {
  return shapeOf(getB()).size() == 1 ? "spsv" : "spsm";
}

static void addPatternEffects(PatternOp op, Effects &effects) {
  for (OpOperand &operand : op->getOpOperands())
    if (&operand == &op.getYMutable())
      addEffect<MemoryEffects::Write>(effects, operand);
    else
      addEffect<MemoryEffects::Read>(effects, operand);
}

void SDDMMOp::getEffects(Effects &effects) {
  addPatternEffects(*this, effects);
}

void AttentionOp::getEffects(Effects &effects) {
  addPatternEffects(*this, effects);
}

void SolveOp::getEffects(Effects &effects) {
  addPatternEffects(*this, effects);
}
