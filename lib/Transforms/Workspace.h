//===- Workspace.h - What the tuning passes share ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_WORKSPACE_H
#define SPARSEDITTO_LIB_TRANSFORMS_WORKSPACE_H

#include "sparseditto/Agent/Tuner.h"
#include "sparseditto/Passes/Passes.h"
#include "sparseditto/Support/ByteSize.h"
#include "sparseditto/Transforms/PassFiles.h"
#include "sparseditto/Transforms/Samples.h"
#include "sparseditto/Transforms/Tunable.h"

#include "llvm/Support/SaveAndRestore.h"

namespace sparseditto {

/// The options of the tuning passes, and what is costly to set up or cannot be
/// put in IR. The passes of --sparseditto-tune share one.
struct Workspace {
  /// Refuses now what would otherwise fail after a search.
  Status open(mlir::ModuleOp module, bool isPlanner = false);
  /// Starts the worker process on first use.
  Result<Tuner *> tuner();
  /// `op` must have features.
  Result<Problem> problemOf(TunableOp op);
  /// Puts on `op` what the options ask of its design.
  void constrain(TunableOp op) const;

  std::string device;
  TuneOptions options;
  SampleStore samples;
  std::shared_ptr<Tuner> startedTuner;
  Weights weights;
  /// All ops share the budget of its model.
  llm::Challenge challenge;
};

/// One config, or each of an array, as text.
Result<std::vector<std::string>> splitConfigs(mlir::MLIRContext *context,
                                              llvm::StringRef text);

/// The names in the `ranking` of `op`, and the designs in its `candidates`.
std::vector<std::string> rankingOf(TunableOp op);
Designs candidatesOf(TunableOp op);

/// A pass that has some of the groups of options in Passes.td.
template <typename Base>
struct TuningPass : FalliblePass<Base> {
  using FalliblePass<Base>::FalliblePass;
  /// The options of `shared` stand for the pass's own.
  explicit TuningPass(std::shared_ptr<Workspace> shared)
      : workspace(std::move(shared)) {}

  virtual mlir::LogicalResult tune() = 0;

  mlir::LogicalResult run() final {
    if (workspace)
      return tune();
    llvm::SaveAndRestore own(
        workspace, std::make_shared<Workspace>(Workspace{this->device}));
    Status status = readOptions(workspace->options);
    if (status)
      status = workspace->open(
          this->getOperation(), /*isPlanner=*/!requires { this->budget; });
    return status ? tune() : refuse(this->getOperation(), status.message());
  }

  /// Does `work` to each op that is not tuned yet.
  mlir::LogicalResult forUntuned(llvm::function_ref<Status(TunableOp)> work) {
    for (TunableOp op : collectTunableOps(this->getOperation()))
      if (Status status = isTuned(op) ? ok() : work(op); !status)
        return refuse(op, status.message());
    return mlir::success();
  }

  Status readOptions(TuneOptions &to) {
    to.weights = this->weights;
    if constexpr (requires { this->sample; }) {
      to.sample = this->sample;
      to.rhsSample = this->rhsSample;
    }
    if constexpr (requires { this->maxWorkspace; }) {
      to.deterministic = this->deterministic;
      if (!this->maxWorkspace.empty()) {
        Result<int64_t> bytes = parseByteSize(this->maxWorkspace.getValue());
        if (!bytes)
          return fail("max-workspace: ", bytes.message());
        to.maxWorkspace = *bytes;
      }
    }
    if constexpr (requires { this->config; }) {
      if (this->search != "guided" && this->search != "all")
        return fail("search=", this->search.getValue(),
                    " is not supported; expected guided or all");
      to.search.everyDesign = this->search == "all";
      SD_ASSIGN(to.configs, splitConfigs(&this->getContext(), this->config));
    }
    if constexpr (requires { this->llm; })
      to.llm = {{this->llm, this->model, this->llmTokens, this->llmTimeout,
                 this->transcript, this->llmReplyTokens, this->llmEffort},
                {.branches = this->llmBranches, .changes = this->llmChanges}};
    if constexpr (requires { this->budget; }) {
      if (this->objective != "time" && this->objective != "energy")
        return fail("objective=", this->objective.getValue(),
                    " is not supported; expected time or energy");
      to.search.objective =
          this->objective == "energy" ? Objective::Joules : Objective::Time;
      to.search.budget = this->budget;
      to.search.baseline = this->baseline;
      to.search.keep = this->keep;
      if (this->verbose)
        to.search.progress = [](const std::string &line) {
          llvm::errs() << line << "\n";
        };
      to.cache = this->cache;
      to.records = this->records;
      to.llm.loop.rounds = this->llmRounds;
      to.llm.trajectories = this->trajectories;
      to.llm.sharesPattern = this->llmSharePattern;
    }
    return ok();
  }

  std::shared_ptr<Workspace> workspace;
};

/// Adds the five passes of --sparseditto-tune.
void addTuningPasses(mlir::OpPassManager &pipeline,
                     const std::shared_ptr<Workspace> &shared, bool retune);
std::unique_ptr<mlir::Pass> createRankPass(std::shared_ptr<Workspace> shared);
std::unique_ptr<mlir::Pass> createPlanPass(std::shared_ptr<Workspace> shared);
std::unique_ptr<mlir::Pass> createSelectPass(std::shared_ptr<Workspace> shared);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_WORKSPACE_H
