//===- DenseKernel.cpp - A plain kernel for a linalg op -------------------===//

#include "DenseKernel.h"
#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace sparseditto;
using linalg::LinalgOp;

static constexpr int kBlock = 256, kLongestUnrolledLoop = 32;

static Status checkOp(LinalgOp op, ArrayRef<Value> values) {
  if (op.getNumDpsInits() != 1)
    return fail("it does not have one result");
  Type real = getElementTypeOrSelf(op.getDpsInits()[0]);
  for (Value value : values) {
    if (getElementTypeOrSelf(value) != real || !(real.isF32() || real.isF64()))
      return fail("its operands are not all f32 or all f64");
    if (value.getType() != real &&
        !(isOnDevice(value.getType()) &&
          cast<MemRefType>(value.getType()).isStrided()))
      return fail("not all of its operands are strided device memrefs");
  }
  for (AffineMap map : op.getIndexingMapsArray())
    if (!map.isProjectedPermutation())
      return fail("an index is not simply that of a loop");
  for (Operation &step : op.getBlock()->without_terminator())
    if (!isa<arith::ConstantOp, arith::AddFOp, arith::SubFOp, arith::MulFOp,
             arith::DivFOp, arith::NegFOp, arith::MaximumFOp,
             arith::MinimumFOp>(step) ||
        step.getResult(0).getType() != real)
      return fail("its body has ", step.getName().getStringRef().str(),
                  "; expected addf, subf, mulf, divf, negf, maximumf, minimumf "
                  "and constants, all of its operands' type");
  return ok();
}

class DenseKernel::Builder {
public:
  Builder(DenseKernel &kernel, LinalgOp op, ArrayRef<Value> values)
      : kernel(kernel), op(op), k("dense", kBlock, kernel.plan.type),
        indices(op.getNumLoops()) {
    kernel.lengths.resize(op.getNumLoops());
    for (auto [number, value] : llvm::enumerate(values)) {
      size_t first = kernel.names.size(), words = 1;
      if (isa<MemRefType>(value.getType())) {
        AffineMap map = op.getMatchingIndexingMap(&op->getOpOperand(number));
        for (unsigned i = 0; i < map.getNumResults(); ++i)
          kernel.lengths[map.getDimPosition(i)].push_back(first + 1 + i);
        words += 2 * size_t(map.getNumResults());
      }
      firstWords[value] = first;
      while (words--)
        kernel.names.push_back(concat("word", kernel.names.size()));
    }
  }

  Status build(bool overlaps) {
    if (overlaps) {
      k.gridRelease();
      k.gridWait();
    }
    OpOperand &result = *op.getDpsInitOperand(0);
    AffineMap map = op.getMatchingIndexingMap(&result);
    Int rest = widen(k.blockId()) * kBlock;
    rest = rest + k.threadId();
    std::string count = "1";
    for (unsigned i = map.getNumResults(); i--;) {
      unsigned loop = map.getDimPosition(i);
      Int length = lengthOf(loop);
      indices[loop] = rest % length;
      rest = rest / length;
      count += " * " + kernel.names[kernel.lengths[loop].front()];
    }
    k.when(rest == 0, [&] {
      Buffer<Real> place = placeOf(result);
      Var<Real> sum(place.load());
      sumFrom(0, sum);
      place.store(sum.get());
    });
    SD_ASSIGN(LaunchStep launch, k.finish(kernel.plan));
    launch.gridX = concat("(", count, " + ", kBlock - 1, ") / ", kBlock);
    launch.overlap = overlaps;
    kernel.plan.tuned.onCall = {launch};
    return ok();
  }

private:
  Int knownOrWord(int64_t known, size_t word) {
    return ShapedType::isStatic(known) ? k.integer(known, 64)
                                       : k.wideScalar(kernel.names[word]);
  }

  Int lengthOf(unsigned loop) {
    return knownOrWord(op.getStaticLoopRanges()[loop],
                       kernel.lengths[loop].front());
  }

  Buffer<Real> placeOf(OpOperand &operand) {
    size_t first = firstWords[operand.get()];
    AffineMap map = op.getMatchingIndexingMap(&operand);
    SmallVector<int64_t> strides =
        cast<MemRefType>(operand.get().getType()).getStridesAndOffset().first;
    Int offset = k.integer(0, 64);
    for (auto [i, stride] : llvm::enumerate(strides))
      offset = offset + indices[map.getDimPosition(i)] *
                            knownOrWord(stride, first + 1 + strides.size() + i);
    return k.reals(kernel.names[first]) + offset;
  }

  /// Runs the loops from `loop` on that have no index yet.
  void sumFrom(unsigned loop, const Var<Real> &sum) {
    if (loop == indices.size())
      return sum.set(evaluateBody(sum.get()));
    if (indices[loop].exists())
      return sumFrom(loop + 1, sum);
    auto step = [&](Int index) {
      indices[loop] = index;
      sumFrom(loop + 1, sum);
    };
    int64_t length = op.getStaticLoopRanges()[loop];
    if (ShapedType::isStatic(length) && length <= kLongestUnrolledLoop &&
        op.getNumReductionLoops() == 1)
      for (int64_t i = 0; i < length; ++i)
        step(k.integer(i, 64));
    else
      k.loop(k.integer(0, 64), lengthOf(loop), 1, step);
    indices[loop] = {};
  }

  Real evaluateBody(Real old) {
    DenseMap<Value, Real> known;
    for (OpOperand *input : op.getDpsInputOperands())
      known[op.getMatchingBlockArgument(input)] =
          op.isScalar(input)
              ? k.realScalar(kernel.names[firstWords[input->get()]])
              : placeOf(*input).load();
    known[op.getBlock()->getArguments().back()] = old;
    auto lookUp = [&](Value value) {
      return known.contains(value)
                 ? known[value]
                 : k.realScalar(kernel.names[firstWords[value]]);
    };
    for (Operation &step : op.getBlock()->without_terminator()) {
      Real result =
          evaluate(step, llvm::map_to_vector(step.getOperands(), lookUp));
      known[step.getResult(0)] = result;
    }
    return lookUp(op.getBlock()->back().getOperand(0));
  }

  Real evaluate(Operation &step, ArrayRef<Real> in) {
    if (APFloat number(0.0); matchPattern(&step, m_ConstantFloat(&number)))
      return k.real(number.convertToDouble());
    if (isa<arith::NegFOp>(step))
      return -in[0];
    if (isa<arith::AddFOp>(step))
      return in[0] + in[1];
    if (isa<arith::SubFOp>(step))
      return in[0] - in[1];
    if (isa<arith::MulFOp>(step))
      return in[0] * in[1];
    if (isa<arith::DivFOp>(step))
      return {{&k, k.create<arith::DivFOp>(in[0].value, in[1].value)}};
    return isa<arith::MaximumFOp>(step) ? max(in[0], in[1]) : min(in[0], in[1]);
  }

  DenseKernel &kernel;
  LinalgOp op;
  KernelBuilder k;
  DenseMap<Value, size_t> firstWords;
  /// Of the loops that the code being built is in.
  Ints indices;
};

Result<DenseKernel> DenseKernel::build(Operation *op, int sm,
                                       SmallVectorImpl<Value> &values) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  values.assign(op->operand_begin(), op->operand_end());
  llvm::append_range(values, captured);
  SD_TRY(checkOp(cast<LinalgOp>(op), values));
  DenseKernel kernel;
  kernel.opName = op->getName().getStringRef();
  kernel.plan.type = getElementTypeOrSelf(values[0]).isF32() ? ElementType::F32
                                                             : ElementType::F64;
  SD_TRY(Builder(kernel, cast<LinalgOp>(op), values).build(sm >= 90));
  SD_TRY(compilePlan(kernel.plan, sm));
  return kernel;
}

Result<std::unique_ptr<Instance>> DenseKernel::load(Device &device) const {
  Instance::Inputs inputs;
  for (const std::string &name : names)
    inputs[name] = 0;
  return Instance::create(device, plan, plan.tuned,
                          std::make_shared<PackedPattern>(), inputs);
}

Result<Work> DenseKernel::bind(Instance &instance,
                               std::vector<int64_t> arguments,
                               Stream stream) const {
  for (const std::vector<size_t> &words : lengths)
    for (size_t word : words)
      if (arguments[word] != arguments[words.front()])
        return fail("shape mismatch: a loop of ", opName, " has the length ",
                    arguments[words.front()], " in one operand and ",
                    arguments[word], " in another");
  return [this, &instance, arguments = std::move(arguments), stream] {
    for (auto [name, word] : llvm::zip_equal(names, arguments))
      instance.set(name, word);
    return instance.call(stream);
  };
}
