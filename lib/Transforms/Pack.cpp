//===- Pack.cpp - Explicit packing ----------------------------------------===//

#include "Sequential.h"
#include "sparseditto/Passes/Passes.h"
#include "sparseditto/Transforms/Tunable.h"

#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace sparseditto {
#define GEN_PASS_DEF_PACKPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;
namespace sparse = mlir::sparse_tensor;

static bool isOnlyRead(Value buffer) {
  return llvm::all_of(buffer.getUsers(), [&](Operation *user) {
    if (isa<ViewLikeOpInterface>(user))
      return llvm::all_of(user->getResults(), isOnlyRead);
    return isNamed(user, {"memref.dim", "memref.load", "affine.load",
                          "vector.load", "vector.transfer_read"}) ||
           isa<SetValuesOp>(user);
  });
}

/// Tensors are values, but these ops expose or adopt their buffers. A matrix
/// can reach them through calls and loops, so one of them anywhere counts.
static bool mayWriteSparseBuffers(ModuleOp module) {
  bool assembles = false, adoptsMemory = false, exposes = false;
  module.walk([&](Operation *op) {
    if (isa<sparse::ToValuesOp, sparse::ToPositionsOp, sparse::ToCoordinatesOp,
            sparse::ToCoordinatesBufferOp>(op))
      exposes |= !isOnlyRead(op->getResult(0));
    assembles |= isa<sparse::AssembleOp>(op);
    adoptsMemory |= isNamed(op, {"bufferization.to_tensor"});
  });
  return exposes || (assembles && adoptsMemory);
}

/// `product`, and the ops around it that its matrix is older than. A packed
/// matrix has one workspace, so it may not enter a parallel region.
static SmallVector<Operation *> enclosingOps(Operation *product, Value matrix) {
  SmallVector<Operation *> ops = {product};
  while (ops.back()->getParentRegion() != matrix.getParentRegion() &&
         isSequential(ops.back()->getParentOp()))
    ops.push_back(ops.back()->getParentOp());
  return ops;
}

static Value plainMatrixOf(TunableOp op) {
  Value matrix = op.getMatrixMutable().get();
  auto annotate = matrix.getDefiningOp<AnnotateOp>();
  return annotate ? annotate.getSource() : matrix;
}

/// Equal for ops that have, or will get, the same layout of the same matrix.
static auto packingOf(TunableOp op) {
  bool tuned = isTuned(op);
  TuningAttr record = op.getTuningAttr();
  return std::tuple(plainMatrixOf(op), op.getTransposed(), op.getPackedType(),
                    op.getConfigAttr(), op.getDeterministicAttr(),
                    record && record.getSource() ? record : TuningAttr(),
                    tuned ? StringAttr() : op.getSampleAttr(),
                    tuned ? ArrayAttr() : op.getCandidatesAttr());
}

static void copyTuning(TunableOp to, TunableOp from) {
  to.setSampleAttr(from.getSampleAttr());
  to.setDeterministicAttr(from.getDeterministicAttr());
  to.setRankingAttr(from.getRankingAttr());
  for (StringRef name : {SparseDittoDialect::kEnergiesAttrName,
                         SparseDittoDialect::kSharesAttrName})
    if (Attribute own = from->getAttr(name))
      to->setAttr(name, own);
  to.setCandidatesAttr(from.getCandidatesAttr());
  to.setSearchAttr(from.getSearchAttr());
  to.setConfigAttr(from.getConfigAttr());
  to.setTuningAttr(from.getTuningAttr());
}

static void usePacked(SpMMLikeOp product, Value packed) {
  forgetTuning(product);
  product.setSampleAttr({});
  product.setDeterministicAttr({});
  product.setTransposed(false);
  product.getMatrixMutable().set(packed);
}

/// Packs the matrix of `product` just before `user`, and releases it after.
static ReleaseOp packAround(Operation *user, SpMMLikeOp product) {
  ImplicitLocOpBuilder builder(product.getLoc(), user);
  Value matrix = product.getMatrixMutable().get();
  if (auto annotate = matrix.getDefiningOp<AnnotateOp>())
    matrix = builder.clone(*annotate)->getResult(0);
  auto pack = PackOp::create(builder, product.getPackedType(), matrix,
                             product.getTransposed());
  copyTuning(pack, product);
  builder.setInsertionPointAfter(user);
  return ReleaseOp::create(builder, pack);
}

namespace {
struct Pack : sparseditto::impl::PackPassBase<Pack> {
  void runOnOperation() override {
    bool mayShare = !mayWriteSparseBuffers(getOperation());
    // Products come in program order, so an earlier pack in the same block as
    // an enclosing op dominates it.
    llvm::DenseMap<Block *, SmallVector<ReleaseOp>> releases;
    for (TunableOp op : collectTunableOps(getOperation())) {
      auto product = dyn_cast<SpMMLikeOp>(op.getOperation());
      if (!product)
        continue;
      ReleaseOp release =
          mayShare ? share(product, releases) : packAround(product, product);
      usePacked(product, release.getPacked());
    }
  }

  static ReleaseOp
  share(SpMMLikeOp product,
        llvm::DenseMap<Block *, SmallVector<ReleaseOp>> &releases) {
    Operation *outermost = product;
    for (Operation *user : enclosingOps(product, plainMatrixOf(product))) {
      for (ReleaseOp release : releases[user->getBlock()])
        if (packingOf(release.getPacked().getDefiningOp<PackOp>()) ==
            packingOf(product)) {
          release->moveAfter(user);
          return release;
        }
      if (isSequentialLoop(user))
        outermost = user;
    }
    return releases[outermost->getBlock()].emplace_back(
        packAround(outermost, product));
  }
};
} // namespace
