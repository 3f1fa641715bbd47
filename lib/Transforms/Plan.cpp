//===- Plan.cpp - From a ranking to candidates ----------------------------===//

#include "Workspace.h"
#include "sparseditto/Agent/Llm/Proposers.h"
#include "sparseditto/Support/Interrupt.h"

namespace sparseditto {
#define GEN_PASS_DEF_LLMPLANPASS
#define GEN_PASS_DEF_PLANPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;

static void warnOfIgnoredOptions(TunableOp op, const TuneOptions &options,
                                 const Designs &forced) {
  auto warn = [&](StringRef what) {
    emitWarning(op.getLoc()) << "this op keeps the " << what
                             << " that it has; add 'retune' to replace it";
  };
  if (!forced.empty() &&
      !llvm::is_contained(forced, op.getConfigAttr().getDesign()))
    warn("config");
  if (options.maxWorkspace && isa<SparseRhsOp>(*op) &&
      options.maxWorkspace != signatureOf(op).maxWorkspace)
    warn("workspace limit");
}

static void setCandidates(TunableOp op, const Designs &designs) {
  SmallVector<Attribute> configs;
  for (const Design &design : designs)
    configs.push_back(ConfigAttr::get(op.getContext(), design));
  op.setCandidatesAttr(ArrayAttr::get(op.getContext(), configs));
}

/// Puts the model's legal designs before the others. Nothing is run.
static void askPlanner(TunableOp op, const llm::Challenge &challenge,
                       llm::Briefing task, Designs &designs) {
  constexpr size_t kMostShown = 6;
  for (const Design &design : ArrayRef(designs).take_front(kMostShown))
    task.designs.push_back({printDesign(design)});
  deferInterrupts();
  auto planner =
      llm::modelProposer(*challenge.model, challenge.loop, task, designs);
  std::vector<Candidate> legal, wanted;
  while (!(wanted = planner->propose(legal)).empty())
    for (Candidate &candidate : wanted)
      legal.emplace_back(std::move(candidate)).trial = {Verdict::Ok};
  for (const Candidate &candidate : llvm::reverse(legal))
    designs.insert(designs.begin(), candidate.design);
  emitRemark(op.getLoc(), "the model made " + planner->finish().summary());
}

namespace {

struct PlanCandidates
    : TuningPass<sparseditto::impl::PlanPassBase<PlanCandidates>> {
  using TuningPass::TuningPass;

  LogicalResult tune() override {
    Designs forced;
    for (const std::string &text : workspace->options.configs) {
      Result<Design> design = parseDesign(text);
      if (!design)
        return refuse(getOperation(), design.message());
      forced.push_back(*design);
    }
    for (TunableOp op : collectTunableOps(getOperation()))
      if (isTuned(op))
        warnOfIgnoredOptions(op, workspace->options, forced);
    return forUntuned([&](TunableOp op) { return plan(op, forced); });
  }

  Status plan(TunableOp op, const Designs &forced) {
    workspace->constrain(op);
    if (!forced.empty()) {
      setCandidates(op, forced);
      op.setSearchAttr(CoverageAttr::get(&getContext(), Coverage::Only));
    }
    if (op.getCandidatesAttr()) {
      SD_ASSIGN(const Tuner *tuner, workspace->tuner());
      for (const Design &given : candidatesOf(op))
        SD_TRY(checkConfig(op, given, tuner->target()));
      return ok();
    }
    if (!featuresOf(op))
      return ok();
    if (!op.getRankingAttr())
      return fail("this op has no ranking; run --sparseditto-rank first");
    std::vector<std::string> ranking = rankingOf(op);
    bool everyDesign = workspace->options.search.everyDesign;
    SD_ASSIGN(Problem problem, workspace->problemOf(op));
    SD_ASSIGN(Designs designs, chooseCandidates(problem, ranking, everyDesign));
    // Within --sparseditto-tune, the model waits for the measurements.
    if (!llm.empty() && !designs.empty())
      askPlanner(op, workspace->challenge, {problem, ranking}, designs);
    setCandidates(op, designs);
    if (everyDesign)
      op.setSearchAttr(CoverageAttr::get(&getContext(), Coverage::All));
    return ok();
  }
};

struct PlanWithModel
    : TuningPass<sparseditto::impl::LlmPlanPassBase<PlanWithModel>> {
  using TuningPass::TuningPass;

  LogicalResult tune() override {
    if (llm.empty())
      return refuse(getOperation(), "llm= must give the URL of a model");
    return forUntuned([&](TunableOp op) -> Status {
      CoverageAttr search = op.getSearchAttr();
      if (!featuresOf(op) || (search && search.getValue() == Coverage::Only))
        return ok();
      if (!op.getRankingAttr())
        return fail("this op has no ranking; run --sparseditto-rank first");
      std::vector<std::string> ranking = rankingOf(op);
      SD_ASSIGN(Problem problem, workspace->problemOf(op));
      SD_ASSIGN(Designs designs,
                op.getCandidatesAttr()
                    ? candidatesOf(op)
                    : chooseCandidates(problem, ranking, false));
      for (const Design &design : designs)
        SD_TRY(checkConfig(op, design, problem.target));
      if (!designs.empty())
        askPlanner(op, workspace->challenge, {problem, ranking}, designs);
      setCandidates(op, designs);
      return ok();
    });
  }
};

} // namespace

std::unique_ptr<Pass>
sparseditto::createPlanPass(std::shared_ptr<Workspace> shared) {
  return std::make_unique<PlanCandidates>(std::move(shared));
}
