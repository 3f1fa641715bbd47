//===- Session.cpp - Tuning modules from C++ ------------------------------===//

#include "sparseditto/Passes/Session.h"
#include "Workspace.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace sparseditto;

Result<std::unique_ptr<Session>> Session::create(const std::string &device) {
  auto session = std::make_unique<Session>();
  SD_ASSIGN(session->tuner, Tuner::create(device));
  return session;
}

LogicalResult Session::tune(ModuleOp module, const TuneOptions &options) {
  auto workspace = std::make_shared<Workspace>(
      Workspace{.options = options, .startedTuner = tuner});
  if (Status status = workspace->open(module); !status)
    return refuse(module, status.message());
  PassManager pipeline(context());
  addTuningPasses(pipeline, workspace, /*retune=*/false);
  return pipeline.run(module);
}
