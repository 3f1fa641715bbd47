//===- SpMMCalls.cpp - Products, and the copies that they need ------------===//
//
// A product on the host works on copies in device memory. The copy of a result
// goes on to the products that read it. If nothing else does, the result's
// place in the IR is taken by a tensor that only has the right shape.
//
//===----------------------------------------------------------------------===//

#include "RuntimeCalls.h"
#include "Sequential.h"
#include "TensorMemory.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Runtime/Compiled/EntryPoints.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;
using Values = RuntimeCalls::Values;

static constexpr unsigned kX = 1, kY = 2;

namespace {
/// What a use needs of a tensor that is on the device.
enum class Need : uint8_t { Shape, ReadsCopy, OwnsCopy, HostContents };

/// A tensor that an `scf.for` carries on the device.
struct Carried {
  /// The places of the tensor and its copy's address among the `iter_args`.
  unsigned tensor = 0, address = 0;
  bool transposed = false;
  /// Whether the yielded tensor is computed into the argument.
  bool inPlace = false;
  /// Whether the loop's result must not share the memory of its init.
  bool fresh = false;
  /// The op that copies it there instead, if there is one.
  Operation *writeBack = nullptr;
};

struct Copy {
  Value address;
  /// Whether the holder must free it or hand it on.
  bool owned = false;
};

class SpMMCalls {
public:
  explicit SpMMCalls(RuntimeCalls &calls)
      : calls(calls), builder(calls.builder) {}
  void run(ModuleOp module);

private:
  const Carried *findCarried(Operation *loop, unsigned place) const;
  Need needOf(OpOperand &use, bool transposed) const;
  Value destinationOf(Value tensor) const;
  std::optional<Carried> tryToCarry(scf::ForOp loop, unsigned place) const;
  void addAddresses(scf::ForOp loop);
  void pinIfNoticed(Value result, Value destination);

  Values shapeOf(Value dense, bool transposed);
  Value allocate(Value dense, bool transposed);
  void transfer(StringRef direction, Value address, Value memref,
                bool transposed);
  Copy copyToRead(OpOperand &use, bool transposed);
  Value copyToOwn(OpOperand &use, bool transposed);
  void handOn(Value tensor, Value shaped, Value address, bool transposed);

  void enqueue(SpMMLikeOp op, ValueRange x, ValueRange y, ValueRange bias);
  void replaceOnDevice(SpMMLikeOp op);
  void replaceOnHost(SpMMLikeOp op);
  void enter(scf::ForOp loop);
  void leave(scf::ForOp loop);

  RuntimeCalls &calls;
  ImplicitLocOpBuilder &builder;
  DenseMap<Operation *, SmallVector<Carried>> loops;
  /// For the uses that are not lowered yet.
  DenseMap<OpOperand *, Copy> copies;
  bool memoryShows = false;
  /// The results that go through the host for all of their uses.
  DenseSet<Value> pinned;
};
} // namespace

const Carried *SpMMCalls::findCarried(Operation *loop, unsigned place) const {
  if (auto found = loops.find(loop); found != loops.end())
    for (const Carried &carried : found->second)
      if (carried.tensor == place)
        return &carried;
  return nullptr;
}

Need SpMMCalls::needOf(OpOperand &use, bool transposed) const {
  Operation *user = use.getOwner();
  unsigned number = use.getOperandNumber();
  auto product = dyn_cast<SpMMLikeOp>(user);
  if (isa<tensor::DimOp, linalg::FillOpInterface>(user) ||
      (product && number == kY && !product.readsY()))
    return Need::Shape;
  if (!isInReach(use))
    return Need::HostContents;
  if (product) {
    bool wanted = number == kX ? product.getTransposedX()
                               : number == kY && product.getTransposedY();
    if (wanted != transposed)
      return Need::HostContents;
    return number == kY ? Need::OwnsCopy : Need::ReadsCopy;
  }
  const Carried *carried = nullptr;
  if (auto loop = dyn_cast<scf::ForOp>(user))
    carried = findCarried(loop, number - loop.getNumControlOperands());
  else if (isa<scf::YieldOp>(user))
    carried = findCarried(user->getParentOp(), number);
  return carried && carried->transposed == transposed ? Need::OwnsCopy
                                                      : Need::HostContents;
}

/// The first of the tensors that `tensor` is computed into, one after another.
Value SpMMCalls::destinationOf(Value tensor) const {
  if (auto product = tensor.getDefiningOp<SpMMLikeOp>())
    return destinationOf(product.getY());
  if (auto fill = tensor.getDefiningOp<linalg::FillOpInterface>())
    return destinationOf(fill.output());
  if (auto loop = tensor.getDefiningOp<scf::ForOp>())
    if (const Carried *carried =
            findCarried(loop, cast<OpResult>(tensor).getResultNumber());
        carried && !carried->fresh)
      return destinationOf(loop.getInitArgs()[carried->tensor]);
  return tensor;
}

std::optional<Carried> SpMMCalls::tryToCarry(scf::ForOp loop,
                                             unsigned place) const {
  Value argument = loop.getRegionIterArg(place);
  Value next = loop.getYieldedValues()[place];
  Carried carried = {.tensor = place};
  if (auto copy =
          next.getDefiningOp<bufferization::MaterializeInDestinationOp>();
      copy && copy.getDest() == argument && next.hasOneUse() &&
      copy.getSource().getType() == next.getType()) {
    carried.writeBack = copy;
    next = copy.getSource();
  }
  auto yielded = dyn_cast<OpResult>(next);
  if (!yielded || yielded.getParentBlock() != loop.getBody())
    return std::nullopt;
  carried.inPlace = !carried.writeBack && destinationOf(yielded) == argument;
  if (auto product = dyn_cast<SpMMLikeOp>(yielded.getOwner()))
    carried.transposed = product.getTransposedY();
  else if (const Carried *inner =
               findCarried(yielded.getOwner(), yielded.getResultNumber()))
    carried.transposed = inner->transposed;
  else
    return std::nullopt;
  if (!carried.inPlace && !carried.writeBack) {
    // Otherwise the shape might change from one iteration to the next.
    if (!cast<ShapedType>(argument.getType()).hasStaticShape())
      return std::nullopt;
    carried.fresh = memoryShows;
  }
  for (OpOperand &use : argument.getUses())
    if (use.getOwner() != carried.writeBack &&
        needOf(use, carried.transposed) == Need::HostContents)
      return std::nullopt;
  return carried;
}

/// The new `iter_args` get their values in `enter` and `leave`.
void SpMMCalls::addAddresses(scf::ForOp loop) {
  SmallVector<Carried> all;
  unsigned count = loop.getNumResults();
  for (unsigned place = 0; place < count; ++place)
    if (std::optional<Carried> carried = tryToCarry(loop, place)) {
      carried->address = count + all.size();
      if (Operation *copy = std::exchange(carried->writeBack, nullptr)) {
        copy->getResult(0).replaceAllUsesWith(copy->getOperand(0));
        copy->erase();
      }
      all.push_back(*carried);
    }
  if (all.empty())
    return;
  calls.moveTo(loop);
  IRRewriter rewriter(builder);
  FailureOr<LoopLikeOpInterface> wider = loop.replaceWithAdditionalIterOperands(
      rewriter, Values(all.size(), calls.integer(0)),
      /*replaceInitOperandUsesInLoop=*/false);
  loops[*wider] = std::move(all);
}

/// Bufferization chooses a tensor's memory by the reads and writes that it
/// sees. Those that a choice depends on must stay if the program can notice it.
void SpMMCalls::pinIfNoticed(Value result, Value destination) {
  if (memoryShows && (isContested(result) || isContested(destination) ||
                      isWritableMemRef(destinationOf(destination))))
    pinned.insert(result);
}

/// The rows and the columns, as a product sees them.
Values SpMMCalls::shapeOf(Value dense, bool transposed) {
  auto size = [&](int64_t dimension) {
    return calls.toInteger(
        isa<TensorType>(dense.getType())
            ? builder.createOrFold<tensor::DimOp>(dense, dimension)
            : builder.createOrFold<memref::DimOp>(dense, dimension));
  };
  bool isVector = cast<ShapedType>(dense.getType()).getRank() == 1;
  return {size(transposed), isVector ? calls.integer(1) : size(!transposed)};
}

Value SpMMCalls::allocate(Value dense, bool transposed) {
  Value bytes = getElementTypeOrSelf(dense).isInteger(1)
                    ? calls.integer(4)
                    : calls.elementBytes(dense);
  for (Value size : shapeOf(dense, transposed))
    bytes = builder.createOrFold<arith::MulIOp>(bytes, size);
  return calls.call("Allocate", bytes);
}

void SpMMCalls::transfer(StringRef direction, Value address, Value memref,
                         bool transposed) {
  Values arguments = {address, calls.elementBytes(memref)};
  arguments.append(calls.describeOperand(memref, transposed));
  calls.call(direction, arguments);
}

Copy SpMMCalls::copyToRead(OpOperand &use, bool transposed) {
  if (Copy copy = copies.lookup(&use); copies.erase(&use))
    return copy;
  Value address = allocate(use.get(), transposed);
  Value memref = calls.borrow(use.get(), /*withContents=*/true);
  transfer("Upload", address, memref, transposed);
  calls.giveBack(memref, use.get());
  return {address, /*owned=*/true};
}

Value SpMMCalls::copyToOwn(OpOperand &use, bool transposed) {
  Copy copy = copyToRead(use, transposed);
  return copy.owned ? copy.address : calls.call("Duplicate", copy.address);
}

/// Gives the uses of `tensor` what they need of its copy, and frees that after
/// them. `shaped` is the tensor that it is computed into.
void SpMMCalls::handOn(Value tensor, Value shaped, Value address,
                       bool transposed) {
  Block *block = tensor.getParentBlock();
  auto uses = llvm::to_vector(llvm::make_pointer_range(tensor.getUses()));
  bool isPinned = pinned.erase(tensor), needsHost = isPinned;
  SmallVector<OpOperand *> onDevice;
  for (OpOperand *use : uses)
    if (Need need = needOf(*use, transposed); need == Need::HostContents)
      needsHost = true;
    else if (need != Need::Shape && !isPinned)
      onDevice.push_back(use);

  OpOperand *heir = nullptr;
  Operation *last = nullptr;
  for (OpOperand *use : onDevice) {
    copies[use] = {address};
    Operation *user = block->findAncestorOpInBlock(*use->getOwner());
    if (!last || last->isBeforeInBlock(user))
      last = user;
    if (user == use->getOwner() && needOf(*use, transposed) == Need::OwnsCopy &&
        (onDevice.size() == 1 || isa<scf::YieldOp>(user)))
      heir = use;
  }

  Value replacement = shaped;
  if (needsHost) {
    Value memref = calls.borrow(shaped, /*withContents=*/false);
    transfer("Download", address, memref, transposed);
    replacement = calls.copyInto(shaped, memref);
    calls.giveBack(memref, shaped);
  }
  for (OpOperand *use : uses)
    use->set(replacement);
  if (heir) {
    copies[heir].owned = true;
    return;
  }
  OpBuilder::InsertionGuard guard(builder);
  if (last)
    builder.setInsertionPointAfter(last);
  calls.call("Free", address);
}

void SpMMCalls::enqueue(SpMMLikeOp op, ValueRange x, ValueRange y,
                        ValueRange bias) {
  Value handle = op->getOperand(0);
  handle.setType(builder.getI64Type());
  Values arguments = {handle, calls.toDouble(op.getAlpha(), 1),
                      calls.toDouble(op.getBeta(), op.readsY())};
  llvm::append_range(arguments, x);
  llvm::append_range(arguments, y);
  int steps = 0;
  if (auto fused = dyn_cast<FusedOp>(*op)) {
    if (fused.getBias())
      steps += fused.getRowBias() ? AddRowBias : AddColumnBias;
    if (fused.getRelu())
      steps += ApplyRelu;
  }
  arguments.push_back(calls.integer(steps));
  if (bias.empty())
    arguments.append(3, calls.integer(0));
  llvm::append_range(arguments, bias);
  calls.call("Enqueue", arguments);
}

void SpMMCalls::replaceOnDevice(SpMMLikeOp op) {
  Values x = calls.describeOperand(op.getX(), /*transposed=*/false);
  Values y = calls.describeOperand(op.getY(), /*transposed=*/false);
  enqueue(op, x, y, op.getBias() ? calls.describe(op.getBias()) : Values());
}

void SpMMCalls::replaceOnHost(SpMMLikeOp op) {
  auto view = [&](Value address, Value dense, bool transposed) -> Values {
    Values shape = shapeOf(dense, transposed);
    return {address, shape[0], shape[1], shape[1], calls.integer(1)};
  };
  bool transposedY = op.getTransposedY();
  SmallVector<Copy> inputs = {
      copyToRead(op->getOpOperand(kX), op.getTransposedX())};
  Values x = view(inputs[0].address, op.getX(), op.getTransposedX()), bias;
  if (op.getBias()) {
    inputs.push_back(copyToRead(op->getOpOperands().back(), false));
    bias = view(inputs[1].address, op.getBias(), false);
    bias.truncate(3);
  }
  Value y = op.readsY() ? copyToOwn(op->getOpOperand(kY), transposedY)
                        : allocate(op.getY(), transposedY);
  enqueue(op, x, view(y, op.getY(), transposedY), bias);
  for (const Copy &input : inputs)
    if (input.owned)
      calls.call("Free", input.address);
  if (op->getNumResults())
    return handOn(op->getResult(0), op.getY(), y, transposedY);
  transfer("Download", y, op.getY(), transposedY);
  calls.hold(op.getY());
  calls.call("Free", y);
}

void SpMMCalls::enter(scf::ForOp loop) {
  MutableOperandRange inits = loop.getInitArgsMutable();
  for (const Carried &carried : loops[loop]) {
    builder.setInsertionPoint(loop);
    inits[carried.address].set(
        copyToOwn(inits[carried.tensor], carried.transposed));
    builder.setInsertionPointToStart(loop.getBody());
    Value argument = loop.getRegionIterArg(carried.tensor);
    handOn(argument, argument, loop.getRegionIterArg(carried.address),
           carried.transposed);
  }
}

void SpMMCalls::leave(scf::ForOp loop) {
  Operation *yield = loop.getBody()->getTerminator();
  for (const Carried &carried : loops[loop]) {
    builder.setInsertionPoint(yield);
    yield->setOperand(
        carried.address,
        copyToOwn(yield->getOpOperand(carried.tensor), carried.transposed));
    if (!carried.inPlace)
      yield->setOperand(carried.tensor, loop.getRegionIterArg(carried.tensor));
    builder.setInsertionPointAfter(loop);
    Value result = loop.getResult(carried.tensor), shaped = result;
    if (carried.fresh)
      shaped = bufferization::AllocTensorOp::create(
          builder, cast<RankedTensorType>(result.getType()), ValueRange());
    handOn(result, shaped, loop.getResult(carried.address), carried.transposed);
  }
}

void SpMMCalls::run(ModuleOp module) {
  memoryShows = showsTensorMemory(module);
  module.walk([&](scf::ForOp loop) { addAddresses(loop); });
  for (auto &[loop, all] : loops)
    for (const Carried &carried : all)
      pinIfNoticed(loop->getResult(carried.tensor),
                   cast<scf::ForOp>(loop).getInitArgs()[carried.tensor]);
  module.walk([&](SpMMLikeOp op) {
    for (Value result : op->getResults())
      pinIfNoticed(result, op.getY());
  });
  SmallVector<Operation *> ops;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<SpMMLikeOp>(op) ||
        loops.contains(isa<scf::YieldOp>(op) ? op->getParentOp() : op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    calls.moveTo(op);
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      enter(loop);
    } else if (auto product = dyn_cast<SpMMLikeOp>(op)) {
      if (isOnDevice(product.getY().getType()))
        replaceOnDevice(product);
      else
        replaceOnHost(product);
      op->erase();
    } else {
      leave(cast<scf::ForOp>(op->getParentOp()));
    }
  }
}

void sparseditto::replaceSpMMs(ModuleOp module, RuntimeCalls &calls) {
  SpMMCalls(calls).run(module);
}
