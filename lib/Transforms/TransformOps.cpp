//===- TransformOps.cpp - Tuning from the transform dialect ---------------===//

#include "Recognize.h"
#include "sparseditto/Passes/Passes.h"
#include "sparseditto/Transforms/Tunable.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/ScopeExit.h"

#define GET_OP_CLASSES
#include "sparseditto/Transforms/TransformOps.h.inc"
#define GET_OP_CLASSES
#include "sparseditto/Transforms/TransformOps.cpp.inc"

using namespace mlir;
using namespace sparseditto;

static Result<TunableOp> productFor(Operation *op, GivenFeatures &given) {
  if (auto own = dyn_cast<linalg::LinalgOp>(op)) {
    if (auto module = op->getParentOfType<ModuleOp>())
      given.insert_range(takeGivenFeatures(module));
    return recognizeAlone(own);
  }
  auto product = dyn_cast<TunableOp>(op);
  if (!product || !isa<TensorType>(product.getMatrixMutable().get().getType()))
    return fail("it is no linalg op, and no product with a config of its own");
  return product;
}

/// All of `products` lie in `module`.
static LogicalResult tuneChosen(ModuleOp module, ArrayRef<Operation *> products,
                                std::unique_ptr<Pass> pass) {
  SmallVector<Operation *> marked = {module};
  llvm::append_range(marked, products);
  for (Operation *op : marked)
    op->setAttr(kChosenAttrName, UnitAttr::get(op->getContext()));
  llvm::scope_exit unmark([&] {
    for (Operation *op : marked)
      op->removeAttr(kChosenAttrName);
  });
  PassManager pipeline(module.getContext());
  pipeline.addPass(std::move(pass));
  return pipeline.run(module);
}

DiagnosedSilenceableFailure transform::SparseDittoTuneOp::apply(
    TransformRewriter &, TransformResults &results, TransformState &state) {
  std::unique_ptr<Pass> pass = createTunePass();
  if (failed(pass->initializeOptions(getOptions(), [&](const Twine &message) {
        return emitError(message);
      })))
    return DiagnosedSilenceableFailure::definiteFailure();
  SetVector<Operation *> targets(llvm::from_range,
                                 state.getPayloadOps(getTarget()));
  SmallVector<Operation *> products;
  ModuleOp root;
  GivenFeatures given;
  for (Operation *op : targets) {
    Location location = op->getLoc();
    Result<TunableOp> product = productFor(op, given);
    if (!product)
      return mlir::emitSilenceableFailure(location)
             << "this op cannot be tuned: " << product.message();
    if (ConfigAttr config = getConfigAttr()) {
      forgetTuning(*product);
      product->setCandidatesAttr(ArrayAttr::get(getContext(), {config}));
      product->setSearchAttr(CoverageAttr::get(getContext(), Coverage::Only));
    }
    products.push_back(*product);
    if (!root)
      root = products.back()->getParentOfType<ModuleOp>();
    while (root && !root->isAncestor(products.back()))
      root = root->getParentOfType<ModuleOp>();
    if (!root)
      return emitDefiniteFailure("the products must lie in one module");
  }
  if (root)
    attachGivenFeatures(root, given);
  if (root && failed(tuneChosen(root, products, std::move(pass))))
    return DiagnosedSilenceableFailure::definiteFailure();
  results.set(cast<OpResult>(getTuned()), products);
  return DiagnosedSilenceableFailure::success();
}

namespace {
struct TransformExtension
    : transform::TransformDialectExtension<TransformExtension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TransformExtension)
  using Base::Base;

  void init() {
    declareDependentDialect<SparseDittoDialect>();
    declareGeneratedDialect<arith::ArithDialect>();
    declareGeneratedDialect<bufferization::BufferizationDialect>();
    declareGeneratedDialect<func::FuncDialect>();
    declareGeneratedDialect<LLVM::LLVMDialect>();
    declareGeneratedDialect<memref::MemRefDialect>();
    declareGeneratedDialect<scf::SCFDialect>();
    declareGeneratedDialect<tensor::TensorDialect>();
    registerTransformOps<transform::SparseDittoTuneOp>();
  }
};
} // namespace

void sparseditto::registerTransformExtension(DialectRegistry &registry) {
  registry.addExtensions<TransformExtension>();
}
