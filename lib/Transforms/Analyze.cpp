//===- Analyze.cpp - Features onto encodings ------------------------------===//

#include "sparseditto/Agent/Problem.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Passes/Passes.h"
#include "sparseditto/Support/FileUses.h"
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
  attachFeatures(op, Problem(signatureOf(op), sample.features).features);
  if (!sample.file.empty())
    op.setSampleAttr(builder.getStringAttr(sample.file));
  if (!sample.rhsFile.empty())
    cast<SparseRhsOp>(op.getOperation())
        .setRhsSampleAttr(builder.getStringAttr(sample.rhsFile));
}

namespace {
/// Hands the file of an option to the operands that have no sample.
struct SampleOption {
  std::string file;
  SampleStore &samples;
  /// Options that share it give a value one sample wherever it is used.
  DenseMap<Value, StringAttr> &given;

  /// The attribute that `op` should have for `factor`.
  Result<StringAttr> choose(Operation *op, const Factor &factor) {
    if (samples.hasSource(factor))
      return factor.sample;
    StringAttr &name = given[factor.matrix];
    if (name || file.empty())
      return name;
    SD_ASSIGN(FactorSample sample, samples.load(file));
    Status fits = checkShape(sample, factor);
    if (fits)
      name = StringAttr::get(op->getContext(), file);
    if (fits || !firstTaker)
      fitsAny = fits;
    if (!firstTaker)
      firstTaker = op;
    return name;
  }

  /// A program may have several matrices, so the file need fit only one.
  Status fitsAny = ok();
  Operation *firstTaker = nullptr;
};

struct Analyze : FalliblePass<sparseditto::impl::AnalyzePassBase<Analyze>> {
  using FalliblePass::FalliblePass;
  std::shared_ptr<SampleStore> sharedSamples;

  LogicalResult run() override {
    for (const std::string &file : {sample.getValue(), rhsSample.getValue()})
      if (Status status = FileUses().addInput(fileOfMatrix(file)); !status)
        return refuse(getOperation(), status.message());
    SampleStore ownSamples;
    SampleStore &samples = sharedSamples ? *sharedSamples : ownSamples;
    SmallVector<TunableOp> ops = collectTunableOps(getOperation());
    if (retune) {
      dropGeneratedKernels(getOperation());
      for (TunableOp op : ops)
        forget(op);
    }
    llvm::erase_if(ops, [&](TunableOp op) {
      return isTuned(op) ||
             (featuresOf(op) && (sample.empty() || op.getSampleAttr()));
    });
    // The options come first, since one op's result may be another's sample.
    if ((!sample.empty() || !rhsSample.empty()) &&
        failed(applyOptions(ops, samples)))
      return failure();
    for (TunableOp op : ops) {
      Result<Sample> found = samples.find(op);
      if (!found)
        return refuse(op, found.message());
      if (found->pattern)
        annotate(op, *found);
    }
    return success();
  }

  void forget(TunableOp op) {
    forgetTuning(op);
    if (!sample.empty())
      op.setSampleAttr({});
    if (auto product = dyn_cast<SparseRhsOp>(op.getOperation());
        product && !rhsSample.empty())
      product.setRhsSampleAttr({});
  }

  LogicalResult applyOptions(ArrayRef<TunableOp> ops, SampleStore &samples) {
    DenseMap<Value, StringAttr> given;
    SampleOption left{sample, samples, given}, right{rhsSample, samples, given};
    for (TunableOp op : ops) {
      Result<StringAttr> name = left.choose(op, Factor::leftOf(op));
      if (!name)
        return refuse(op, name.message());
      op.setSampleAttr(*name);
      if (auto product = dyn_cast<SparseRhsOp>(op.getOperation())) {
        name = right.choose(op, Factor::rightOf(product));
        if (!name)
          return refuse(op, name.message());
        product.setRhsSampleAttr(*name);
      }
    }
    for (const SampleOption *option : {&left, &right})
      if (!option->fitsAny)
        return refuse(option->firstTaker, option->fitsAny.message());
    return success();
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
