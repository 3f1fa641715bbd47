//===- Terms.cpp - What a linalg op adds up -------------------------------===//

#include "Terms.h"
#include "Temporaries.h"
#include "TensorMemory.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;

bool sparseditto::isSparse(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return tensor && isSparseEncoding(tensor.getEncoding());
}

bool sparseditto::isZero(Value tensor) {
  auto fill = tensor.getDefiningOp<linalg::FillOpInterface>();
  return matchPattern(fill ? fill.value() : tensor, m_AnyZeroFloat());
}

void Term::eraseUnusedProducers() const {
  // One may have been read twice.
  SetVector<Operation *> distinct(llvm::from_range, llvm::reverse(producers));
  for (Operation *producer : llvm::reverse(distinct))
    if (producer->use_empty())
      producer->erase();
}

llvm::SmallBitVector DenseFactor::loops(unsigned count) const {
  return ~getUnusedDimsBitVector(
      inputs.empty() ? SmallVector<AffineMap>{AffineMap::get(
                           count, 0, number.getContext())}
                     : llvm::map_to_vector(
                           inputs, [](auto &own) { return own.second.map; }));
}

const IndexedValue *DenseFactor::asElement() const {
  bool isRead = inputs.size() == 1 &&
                isa<RankedTensorType>(inputs[0].second.value.getType()) &&
                llvm::all_of(steps, llvm::IsaPred<arith::ExtFOp>);
  return isRead ? &inputs[0].second : nullptr;
}

static Value yieldedBy(LinalgOp op) {
  return op.getBlock()->back().getOperand(0);
}

namespace {

class TermReader {
public:
  TermReader(LinalgOp root, bool seesThrough)
      : root(root), depth(seesThrough ? 0 : kDeepest) {}

  /// Adds the factors of `number`, which is in the body of `op`. `points` takes
  /// the root's loops to that op's.
  Status readNumber(LinalgOp op, AffineMap points, Value number);
  /// Adds the factors of an element of `tensor`, if it is made from a sparse
  /// one in a way that keeps its zeros.
  bool readTensor(Value tensor, AffineMap map);

  Term term;

private:
  bool readProducer(Operation *producer, AffineMap map);
  /// Whether `number` depends on a sparse tensor.
  bool isSparseNumber(LinalgOp op, Value number);
  Status collect(LinalgOp op, AffineMap points, Value number,
                 DenseFactor &factor);

  LinalgOp root;
  /// Of the producer in hand. Each level reads those below it twice or more.
  int depth;
  static constexpr int kDeepest = 5;
};

} // namespace

static OpOperand *operandOf(LinalgOp op, Value number) {
  auto argument = dyn_cast<BlockArgument>(number);
  return argument && argument.getOwner() == op.getBlock()
             ? op.getMatchingOpOperand(argument)
             : nullptr;
}

static Operation *stepOf(LinalgOp op, Value number) {
  Operation *step = number.getDefiningOp();
  return step && step->getBlock() == op.getBlock() ? step : nullptr;
}

bool TermReader::isSparseNumber(LinalgOp op, Value number) {
  SetVector<Value> numbers;
  numbers.insert(number);
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (Operation *step = stepOf(op, numbers[i]))
      numbers.insert_range(step->getOperands());
    OpOperand *operand = operandOf(op, numbers[i]);
    if (operand && TermReader(*this).readTensor(
                       operand->get(), op.getMatchingIndexingMap(operand)))
      return true;
  }
  return false;
}

Status TermReader::collect(LinalgOp op, AffineMap points, Value number,
                           DenseFactor &factor) {
  if (OpOperand *operand = operandOf(op, number)) {
    if (op.isDpsInit(operand))
      return fail("its terms depend on its init");
    AffineMap map = op.getMatchingIndexingMap(operand).compose(points);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return fail("its indexing maps are not those of a product");
    if (!llvm::is_contained(llvm::make_first_range(factor.inputs), number))
      factor.inputs.push_back({number, {operand->get(), map}});
    return ok();
  }
  Operation *step = stepOf(op, number);
  if (!step || llvm::is_contained(factor.steps, step))
    return ok();
  // It also runs where the matrix has no entry, and an index may be invalid
  // there.
  if (isa<linalg::IndexOp, tensor::ExtractOp>(step) || step->getNumRegions() ||
      !isPure(step))
    return fail("its body has ", step->getName().getStringRef().str());
  for (Value operand : step->getOperands())
    SD_TRY(collect(op, points, operand, factor));
  factor.steps.push_back(step);
  return ok();
}

Status TermReader::readNumber(LinalgOp op, AffineMap points, Value number) {
  if (!isa_and_present<arith::MulFOp>(stepOf(op, number)) &&
      !isSparseNumber(op, number)) {
    DenseFactor factor{number};
    SD_TRY(collect(op, points, number, factor));
    term.factors.push_back(std::move(factor));
    return ok();
  }
  if (OpOperand *operand = operandOf(op, number)) {
    if (op.isDpsInit(operand) ||
        !readTensor(operand->get(),
                    op.getMatchingIndexingMap(operand).compose(points)))
      return fail("its terms depend on its init");
    if (op == root && operand->getOperandNumber() == 0)
      std::swap(term.matrices.front(), term.matrices.back());
    return ok();
  }
  Operation *step = number.getDefiningOp();
  if (!isa<arith::MulFOp, arith::NegFOp, arith::ExtFOp>(step))
    return fail("its body applies ", step->getName().getStringRef().str(),
                " to the sparse tensor's entries");
  term.isNegated ^= isa<arith::NegFOp>(step);
  size_t before = term.matrices.size() + term.factors.size();
  for (Value operand : step->getOperands())
    SD_TRY(readNumber(op, points, operand));
  // It may overflow where one in the wider type would not.
  if (isa<arith::ExtFOp>(step) &&
      term.matrices.size() + term.factors.size() > before + 1)
    return fail("it multiplies in a narrower type than it adds in");
  return ok();
}

bool TermReader::readProducer(Operation *producer, AffineMap map) {
  // The sparse tensor must still be there, and the same, when the root runs.
  Operation *user = producer->getBlock()->findAncestorOpInBlock(*root);
  if (!user || !hasNoEffects(producer, user, kTemporaryAttrName))
    return false;
  Value source = producer->getOperand(0);
  bool isCast = isa<tensor::CastOp>(producer) ||
                (isa<sparse_tensor::ConvertOp>(producer) && !isSparse(source));
  // A program that converts a sparse tensor means it.
  if (isCast) {
    Value result = producer->getResult(0);
    size_t before = term.factors.size();
    // It drops the zeros that a factor has made, unless upstream fuses the two.
    return !(isSparse(source) && isSparse(result)) &&
           getElementTypeOrSelf(source) == getElementTypeOrSelf(result) &&
           readTensor(source, map) &&
           (!isSparse(result) || source.hasOneUse() ||
            term.factors.size() == before);
  }
  auto op = dyn_cast<LinalgOp>(producer);
  if (!op || op->getNumResults() != 1 || op.getNumReductionLoops() ||
      isSparse(op->getResult(0)))
    return false;
  AffineMap written = op.getIndexingMapsArray().back();
  size_t before = term.matrices.size();
  return written.isPermutation() &&
         readNumber(op, inversePermutation(written).compose(map),
                    yieldedBy(op)) &&
         term.matrices.size() == before + 1;
}

bool TermReader::readTensor(Value tensor, AffineMap map) {
  Operation *producer = tensor.getDefiningOp();
  if (producer && producer->getNumOperands() && depth < kDeepest) {
    TermReader deeper = *this;
    ++deeper.depth;
    deeper.term.producers.push_back(producer);
    if (deeper.readProducer(producer, map)) {
      term = std::move(deeper.term);
      return true;
    }
  }
  if (isSparse(tensor))
    term.matrices.push_back({tensor, map});
  return isSparse(tensor);
}

bool sparseditto::readsSparse(LinalgOp op) {
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    return TermReader(op, /*seesThrough=*/true)
        .readTensor(input->get(), op.getMatchingIndexingMap(input));
  });
}

Result<Term> sparseditto::readTerm(LinalgOp op, bool seesThrough) {
  if (op.getNumDpsInits() != 1 || op->getNumResults() != 1)
    return fail("it does not have one tensor for its result");
  Operation *sum = stepOf(op, yieldedBy(op));
  Value old = op.getBlock()->getArguments().back();
  SmallVector<Value> parts;
  if (isa_and_present<arith::AddFOp, arith::SubFOp>(sum) &&
      sum->getOperand(0) == old)
    parts = {sum->getOperand(1)};
  else if (isa_and_present<arith::AddFOp, math::FmaOp>(sum) &&
           sum->getOperands().back() == old)
    parts = sum->getOperands().drop_back();
  if (parts.empty() || !isMemoryEffectFree(op))
    return fail(kIsNoSum);
  TermReader reader(op, seesThrough);
  reader.term.isNegated = isa<arith::SubFOp>(sum);
  for (Value part : parts)
    SD_TRY(reader.readNumber(
        op,
        AffineMap::getMultiDimIdentityMap(op.getNumLoops(), op.getContext()),
        part));
  return std::move(reader.term);
}

Result<Term> sparseditto::readWrittenTerm(LinalgOp op) {
  if (op.getNumDpsInits() != 1 || op->getNumResults() != 1 ||
      !isMemoryEffectFree(op))
    return fail("it does not have one tensor for its result");
  TermReader reader(op, /*seesThrough=*/false);
  SD_TRY(reader.readNumber(
      op, AffineMap::getMultiDimIdentityMap(op.getNumLoops(), op.getContext()),
      yieldedBy(op)));
  return std::move(reader.term);
}
