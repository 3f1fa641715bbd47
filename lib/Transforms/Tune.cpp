//===- Tune.cpp - The five tuning passes as one ---------------------------===//

#include "Workspace.h"

#include "mlir/Pass/PassManager.h"

namespace sparseditto {
#define GEN_PASS_DEF_TUNEPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;

void sparseditto::addTuningPasses(OpPassManager &pipeline,
                                  const std::shared_ptr<Workspace> &shared,
                                  bool retune) {
  const TuneOptions &options = shared->options;
  pipeline.addPass(createRecognizePass());
  pipeline.addPass(createAnalyzePass(
      {options.sample, options.rhsSample, retune}, {shared, &shared->samples}));
  pipeline.addPass(createRankPass(shared));
  pipeline.addPass(createPlanPass(shared));
  pipeline.addPass(createSelectPass(shared));
}

namespace {

struct Tune : TuningPass<sparseditto::impl::TunePassBase<Tune>> {
  using TuningPass::TuningPass;

  void getDependentDialects(DialectRegistry &registry) const override {
    createRecognizePass()->getDependentDialects(registry);
  }

  LogicalResult tune() override {
    OpPassManager pipeline(ModuleOp::getOperationName());
    addTuningPasses(pipeline, workspace, retune);
    return runPipeline(pipeline, getOperation());
  }
};

} // namespace
