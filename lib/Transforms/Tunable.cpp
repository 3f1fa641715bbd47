//===- Tunable.cpp - What passes ask of a tunable op ----------------------===//

#include "sparseditto/Transforms/Tunable.h"
#include "sparseditto/Agent/Problem.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Support/Printable.h"

using namespace mlir;
using namespace sparseditto;

LogicalResult sparseditto::refuse(Operation *op, StringRef message) {
  return emitError(op->getLoc(), printableLines(message));
}

SmallVector<TunableOp> sparseditto::collectTunableOps(Operation *root) {
  SmallVector<TunableOp> ops;
  root->walk([&](TunableOp op) {
    if (isa<TensorType>(op.getMatrixMutable().get().getType()) &&
        (!root->hasAttr(kChosenAttrName) || op->hasAttr(kChosenAttrName)))
      ops.push_back(op);
  });
  return ops;
}

bool sparseditto::isTuned(TunableOp op) {
  TuningAttr record = op.getTuningAttr();
  return op.getConfigAttr() &&
         !(record && record.getBasis() == Basis::Fallback);
}

Signature sparseditto::signatureOf(TunableOp op) {
  PackedType packed = op.getPackedType();
  ElementType type =
      packed.getElementType().isF64() ? ElementType::F64 : ElementType::F32;
  int64_t width = packed.getWidth();
  Signature signature{op.getOperatorName().str(), type,
                      width == PackedType::kVector   ? 1
                      : ShapedType::isDynamic(width) ? 0
                                                     : width,
                      0, packed.getForm()};
  if (auto sparse = dyn_cast<SparseRhsOp>(*op);
      sparse && sparse.getMaxWorkspaceAttr())
    signature.maxWorkspace = sparse.getMaxWorkspaceAttr().getInt();
  return signature;
}

FeaturesAttr sparseditto::featuresOf(TunableOp op) {
  auto annotate = op.getMatrixMutable().get().getDefiningOp<AnnotateOp>();
  if (!annotate)
    return {};
  return cast<EncodingAttr>(annotate.getType().getEncoding()).getFeatures();
}

void sparseditto::attachFeatures(TunableOp op, const Features &features) {
  dropFeatures(op);
  OpBuilder builder(op);
  OpOperand &matrix = op.getMatrixMutable();
  auto type = cast<RankedTensorType>(matrix.get().getType());
  auto wrapper =
      EncodingAttr::get(op.getContext(), type.getEncoding(),
                        FeaturesAttr::get(op.getContext(), features));
  matrix.set(AnnotateOp::create(builder, op.getLoc(),
                                type.cloneWithEncoding(wrapper), matrix.get()));
}

void sparseditto::dropFeatures(TunableOp op) {
  auto annotate = op.getMatrixMutable().get().getDefiningOp<AnnotateOp>();
  if (!annotate)
    return;
  op.getMatrixMutable().set(annotate.getSource());
  if (annotate->use_empty())
    annotate.erase();
}

GivenFeatures sparseditto::takeGivenFeatures(ModuleOp module) {
  GivenFeatures given;
  module.walk([&](Block *block) {
    for (Value argument : block->getArguments())
      if (auto type = dyn_cast<RankedTensorType>(argument.getType()))
        if (auto wrapper =
                dyn_cast_if_present<EncodingAttr>(type.getEncoding()))
          given[argument] = wrapper.getFeatures();
  });
  if (given.empty())
    return given;
  AttrTypeReplacer replacer;
  replacer.addReplacement(withoutFeatures);
  module.walk([&](Operation *op) {
    if (!isa<AnnotateOp>(op))
      replacer.replaceElementsIn(op, /*replaceAttrs=*/true,
                                 /*replaceLocs=*/false, /*replaceTypes=*/true);
  });
  return given;
}

void sparseditto::attachGivenFeatures(ModuleOp module,
                                      const GivenFeatures &given) {
  for (TunableOp op : collectTunableOps(module)) {
    FeaturesAttr features = given.lookup(op.getMatrixMutable().get());
    if (!features || isTuned(op))
      continue;
    if (op.getTransposed() || isa<SparseRhsOp>(*op))
      emitRemark(op.getLoc(),
                 "the features on the matrix's type do not describe "
                 "its transpose, or a product of two sparse matrices");
    else
      attachFeatures(op,
                     Problem(signatureOf(op), features.getFeatures()).features);
  }
}

void sparseditto::forgetTuning(TunableOp op) {
  dropFeatures(op);
  op.setRankingAttr({});
  op->removeAttr(SparseDittoDialect::kEnergiesAttrName);
  op->removeAttr(SparseDittoDialect::kSharesAttrName);
  op.setCandidatesAttr({});
  op.setSearchAttr({});
  op.setConfigAttr({});
  op.setTuningAttr({});
}

Status sparseditto::checkConfig(TunableOp op, const Design &design,
                                const DeviceInfo &target) {
  Status legal = checkDesign(design, signatureOf(op), target,
                             bool(op.getDeterministicAttr()));
  return legal ? ok() : fail("illegal config: ", legal.message());
}
