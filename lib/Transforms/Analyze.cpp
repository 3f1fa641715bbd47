//===- Analyze.cpp - Features onto encodings ------------------------------===//

#include "sparseditto/Transforms/Passes.h"
#include "sparseditto/Transforms/Samples.h"
#include "sparseditto/Transforms/Tunable.h"

namespace sparseditto {
#define GEN_PASS_DEF_ANALYZEPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;

static void annotate(TunableOp op, const Sample &sample) {
  OpBuilder builder(op);
  MLIRContext *context = op.getContext();
  OpOperand &matrix = op.getMatrixMutable();
  auto type = cast<RankedTensorType>(matrix.get().getType());
  auto wrapper = EncodingAttr::get(context, type.getEncoding(),
                                   FeaturesAttr::get(context, sample.features));
  matrix.set(AnnotateOp::create(builder, op.getLoc(),
                                type.cloneWithEncoding(wrapper), matrix.get()));
  if (!sample.file.empty())
    op.setSampleAttr(builder.getStringAttr(sample.file));
}

namespace {
struct Analyze : sparseditto::impl::AnalyzePassBase<Analyze> {
  using Base::Base;
  std::shared_ptr<SampleStore> sharedSamples;

  void runOnOperation() override {
    SampleStore ownSamples;
    SampleStore &samples = sharedSamples ? *sharedSamples : ownSamples;
    SmallVector<TunableOp> withoutSample;
    for (TunableOp op : collectTunableOps(getOperation())) {
      if (retune) {
        forgetTuning(op);
        if (!sample.empty())
          op.setSampleAttr({});
      }
      if (isTuned(op) || featuresOf(op))
        continue;
      Result<Sample> found = samples.find(op);
      if (!found)
        return refuse(op, found.message());
      if (!found->pattern) {
        withoutSample.push_back(op);
        continue;
      }
      if (Status fits = checkShape(*found, op); !fits)
        return refuse(op, fits.message());
      annotate(op, *found);
    }
    if (!sample.empty())
      applyOption(withoutSample, samples);
  }

  /// A program may have several matrices, so the file need fit only one.
  void applyOption(ArrayRef<TunableOp> ops, SampleStore &samples) {
    Status fitsAny = ok();
    for (auto [index, op] : llvm::enumerate(llvm::to_vector(ops))) {
      Result<Sample> given = samples.load(sample, op.getTransposed());
      if (!given)
        return refuse(op, given.message());
      Status fits = checkShape(*given, op);
      if (fits)
        annotate(op, *given);
      if (fits || index == 0)
        fitsAny = fits;
    }
    if (!fitsAny)
      refuse(ops.front(), fitsAny.message());
  }

  void refuse(Operation *op, StringRef message) {
    emitError(op->getLoc(), message);
    signalPassFailure();
  }
};
} // namespace

std::unique_ptr<Pass>
sparseditto::createAnalyzePass(AnalyzePassOptions options,
                               std::shared_ptr<SampleStore> samples) {
  auto pass = std::make_unique<Analyze>(std::move(options));
  pass->sharedSamples = std::move(samples);
  return pass;
}
