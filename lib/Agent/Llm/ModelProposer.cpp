//===- ModelProposer.cpp - A model's turns at a task ----------------------===//

#include "sparseditto/Agent/Llm/Proposers.h"
#include "sparseditto/Support/Interrupt.h"

using namespace sparseditto;
using namespace sparseditto::llm;

static constexpr int kPlannerTurns = 5, kFinalists = 2;
/// The replies are still checked, and the sign is not sure, so the loop goes
/// on.
static constexpr const char *kPromptCut =
    "by its count of tokens, the server seems to cut prompts short; give it a "
    "larger context, with Ollama by OLLAMA_CONTEXT_LENGTH=32768";

namespace {

struct Branch {
  /// The best score of its seed and its turns.
  double score() const {
    double best = seedScore;
    for (const Turn &turn : turns)
      best = std::max(best, turn.score);
    return best;
  }

  std::string seed;
  double seedScore = 0;
  Trajectory turns;
};

class ModelProposer final : public TurnTaker {
public:
  ModelProposer(Model &model, const LoopOptions &options, Briefing task,
                std::span<const Design> known)
      : TurnTaker(std::move(task), known), model(model), options(options) {}

  Consultation finish() override;

private:
  std::optional<Exchange> next() override;
  /// Nothing once the planner has had its turns.
  std::optional<Exchange> plan();
  std::optional<Exchange> ask(Trajectory &turns, const char *origin,
                              Request request, size_t most);
  std::optional<Exchange> askPlanner(Trajectory &turns, int count) {
    return ask(turns, kPlanner,
               promptPlanner(task, turns, count, options.changes), count);
  }
  void rankBranches() {
    std::ranges::stable_sort(branches, std::greater(), &Branch::score);
  }

  Model &model;
  LoopOptions options;
  Usage before = model.usage();
  size_t builtIn = task.designs.size();
  Trajectory planning;
  std::vector<Branch> branches;
  /// The turns that the planner and the branches have had.
  int plannerTurns = 0, branchTurns = 0;
};

} // namespace

std::optional<ModelProposer::Exchange> ModelProposer::ask(Trajectory &turns,
                                                          const char *origin,
                                                          Request request,
                                                          size_t most) {
  Result<Reply> reply =
      isInterrupted() ? fail(kInterrupted) : model.ask(request);
  if (!reply) {
    result.stopped = reply.message();
    progress("the model is not asked again: " + result.stopped);
    return std::nullopt;
  }
  if (reply->isPromptCut && std::exchange(result.warning, kPromptCut).empty())
    progress("warning: " + result.warning);
  return Exchange{&turns, origin, std::move(request), std::move(*reply), most};
}

std::optional<ModelProposer::Exchange> ModelProposer::plan() {
  int missing =
      options.branches -
      int(std::ranges::count(result.attempts, Outcome::Ok, &Attempt::outcome));
  if (missing > 0 && plannerTurns++ < kPlannerTurns)
    return askPlanner(planning, missing);
  if (!task.reference || !task.reference->timing || !options.rounds)
    return std::nullopt;
  for (const Attempt &attempt : result.attempts)
    if (attempt.outcome == Outcome::Ok)
      branches.push_back({attempt.config, attempt.score()});
  // A model that cannot plan may still be able to code.
  for (int i = 0; i < missing; ++i)
    branches.push_back({task.designs[i % builtIn].config});
  if (!task.admitsSource)
    progress("the model may propose only designs: " +
             task.admitsSource.message());
  return std::nullopt;
}

std::optional<ModelProposer::Exchange> ModelProposer::next() {
  if (!result.stopped.empty())
    return std::nullopt;
  if (branches.empty())
    if (std::optional<Exchange> exchange = plan(); branches.empty())
      return exchange;
  // All branches have their rounds, and then the finalists again.
  int count = int(branches.size()), place = branchTurns / options.rounds;
  if (branchTurns++ == count * options.rounds)
    rankBranches();
  if (place >= count + std::min(count, kFinalists))
    return std::nullopt;
  Branch &branch = branches[place % count];
  if (!task.admitsSource)
    return askPlanner(branch.turns, 1);
  return ask(branch.turns, kCoder, promptCoder(task, branch.turns, branch.seed),
             1);
}

Consultation ModelProposer::finish() {
  if (branchTurns <= std::ssize(branches) * options.rounds)
    rankBranches();
  result.trajectories = {std::move(planning)};
  for (Branch &branch : branches)
    result.trajectories.push_back(std::move(branch.turns));
  const Usage &after = model.usage();
  result.usage = {after.requests - before.requests,
                  after.inputTokens - before.inputTokens,
                  after.outputTokens - before.outputTokens};
  return std::move(result);
}

std::unique_ptr<TurnTaker> llm::modelProposer(Model &model,
                                              const LoopOptions &options,
                                              Briefing task,
                                              std::span<const Design> known) {
  return std::make_unique<ModelProposer>(model, options, std::move(task),
                                         known);
}
