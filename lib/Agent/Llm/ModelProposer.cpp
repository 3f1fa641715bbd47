//===- ModelProposer.cpp - A model's turns at a task ----------------------===//

#include "Population.h"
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

class ModelProposer final : public TurnTaker {
public:
  ModelProposer(Model &model, const LoopOptions &options, Briefing given,
                std::span<const Design> known, const Attempt *earlierWinner)
      : TurnTaker(std::move(given), known), model(model), options(options) {
    if (earlierWinner) {
      written[kEarlierSource] = earlierWinner->source.empty()
                                    ? earlierWinner->config
                                    : earlierWinner->source;
      population.add(branchOf(kEarlierSource, *earlierWinner,
                              "The winner of an earlier run"));
    }
  }

  Consultation finish() override;

private:
  std::vector<Exchange> next() override;
  void noteTurn(const Exchange &exchange, const Attempt &best) override;
  /// Fills in their replies. It drops those that get none.
  std::vector<Exchange> ask(std::vector<Exchange> exchanges);
  Exchange plannerTurn(Trajectory &turns, int count) const {
    return {&turns,
            kPlanner,
            promptPlanner(task, turns, count, options.changes),
            {},
            size_t(count)};
  }
  Exchange coderTurn(Branch &branch, int sibling) const;
  Branch branchOf(int number, const Attempt &attempt,
                  std::string summary) const {
    Result<std::string> source =
        task.admitsSource ? sourceOf(number) : std::string();
    return {number, source ? *source : "", attempt.speedUp.value_or(1),
            std::move(summary), attempt.feedback()};
  }
  void startBranches();

  Model &model;
  LoopOptions options;
  Usage before = model.usage();
  Trajectory planning;
  /// What the coder is told does not change, so that services can cache it.
  std::optional<Briefing> ofCoder;
  Population population{2 * size_t(options.branches)};
  /// The turns that the planner and the branches have had.
  int plannerTurns = 0, branchTurns = 0;
};

} // namespace

std::vector<ModelProposer::Exchange>
ModelProposer::ask(std::vector<Exchange> exchanges) {
  std::vector<Request> requests;
  for (const Exchange &exchange : exchanges)
    requests.push_back(exchange.request);
  std::vector<Result<Reply>> replies =
      isInterrupted() ? std::vector<Result<Reply>>{fail(kInterrupted)}
                      : model.askAll(requests);
  std::vector<Exchange> answered;
  for (auto [exchange, reply] : llvm::zip(exchanges, replies)) {
    if (!reply) {
      if (result.stopped.empty())
        progress("the model is not asked again: " +
                 (result.stopped = reply.message()));
      continue;
    }
    if (reply->isPromptCut && std::exchange(result.warning, kPromptCut).empty())
      progress("warning: " + result.warning);
    exchange.reply = std::move(*reply);
    answered.push_back(std::move(exchange));
  }
  return answered;
}

ModelProposer::Exchange ModelProposer::coderTurn(Branch &branch,
                                                 int sibling) const {
  if (!task.admitsSource)
    return plannerTurn(branch.turns, 1);
  Assignment assignment{
      branch.best, branch.source, branch.feedback, llvm::join(answers, ""),
      {},          sibling};
  for (const Branch &other : population.branches)
    if (&other != &branch && other.isAlive)
      assignment.others.push_back(
          concat("Source ", other.best, ": ", other.summary));
  return {&branch.turns,
          kCoder,
          promptCoder(*ofCoder, branch.turns, assignment),
          {},
          1};
}

void ModelProposer::startBranches() {
  ofCoder = task;
  population.add(branchOf(kBuiltInSource, {}, "Design 0"));
  // A reply of the planner has several designs, so each needs a number of its
  // own.
  int number = kEarlierSource;
  for (const Attempt &attempt : result.attempts)
    if (attempt.outcome == Outcome::Ok && attempt.speedUp) {
      written[--number] =
          attempt.source.empty() ? attempt.config : written[attempt.turn];
      population.add(branchOf(number, attempt,
                              attempt.config + " -> " + attempt.summary()));
    }
  if (!task.admitsSource)
    progress("the model may propose only designs: " +
             task.admitsSource.message());
}

std::vector<ModelProposer::Exchange> ModelProposer::next() {
  if (!result.stopped.empty())
    return {};
  if (!ofCoder) {
    int missing =
        options.branches - int(std::ranges::count(result.attempts, Outcome::Ok,
                                                  &Attempt::outcome));
    if (missing > 0 && plannerTurns++ < kPlannerTurns)
      return ask({plannerTurn(planning, missing)});
    if (!task.reference || !task.reference->timing || !options.rounds)
      return {};
    startBranches();
  }
  int left = options.rounds *
                 (options.branches + std::min(options.branches, kFinalists)) -
             branchTurns;
  // The first request goes alone, to fill the service's cache for the others.
  std::vector<Branch *> chosen =
      population.choose(std::min(left, branchTurns ? options.branches : 1));
  std::vector<Exchange> exchanges;
  for (auto [i, branch] : llvm::enumerate(chosen))
    exchanges.push_back(
        coderTurn(*branch, int(std::count(&chosen[0], &chosen[i], branch))));
  branchTurns += int(chosen.size());
  return exchanges.empty() ? exchanges : ask(std::move(exchanges));
}

void ModelProposer::noteTurn(const Exchange &exchange, const Attempt &best) {
  const Turn &turn = exchange.turns->back();
  std::optional<Branch> child;
  if (ofCoder && best.outcome == Outcome::Ok && best.speedUp)
    child = branchOf(turn.number, best, turn.summary);
  auto parent = llvm::find_if(population.branches, [&](Branch &own) {
    return &own.turns == exchange.turns;
  });
  if (parent != population.branches.end())
    population.note(*parent, std::move(child));
}

Consultation ModelProposer::finish() {
  result.trajectories = {std::move(planning)};
  std::ranges::stable_sort(population.branches, std::greater(),
                           &Branch::speedUp);
  for (Branch &branch : population.branches)
    if (!branch.turns.empty())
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
                                              std::span<const Design> known,
                                              const Attempt *earlierWinner) {
  return std::make_unique<ModelProposer>(model, options, std::move(task), known,
                                         earlierWinner);
}
