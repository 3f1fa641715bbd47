//===- Proposers.h - Proposers that take turns ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_LLM_PROPOSERS_H
#define SPARSEDITTO_AGENT_LLM_PROPOSERS_H

#include "sparseditto/Agent/Llm/Brief.h"
#include "sparseditto/Agent/Llm/Challenge.h"

#include <set>

namespace sparseditto::llm {

/// It turns each reply into candidates, and their trials into a turn.
class TurnTaker : public Proposer {
public:
  std::vector<Candidate> propose(std::span<const Candidate> tried) final;
  /// Once it has proposed nothing.
  virtual Consultation finish() { return std::move(result); }

  /// Gets a line for each attempt.
  std::function<void(const std::string &)> progress = [](const auto &) {};

protected:
  /// `known` has the designs that are not worth repeating.
  TurnTaker(Briefing task, std::span<const Design> known)
      : task(std::move(task)), triedDesigns(known.begin(), known.end()) {}

  struct Exchange {
    /// What the turn is added to.
    Trajectory *turns;
    const char *origin;
    Request request;
    Reply reply;
    /// The attempts that are taken from it.
    size_t most = SIZE_MAX;
  };
  /// Nothing ends its turns.
  virtual std::optional<Exchange> next() = 0;

  Briefing task;
  Consultation result;

private:
  void beginTurn();
  void endTurn(std::span<const Candidate> trials);
  Attempt readDesign(const Result<std::string> &config);
  Attempt readSource(const std::string &source);

  std::set<Design> triedDesigns;
  std::set<std::string> triedSources;
  /// The turn in progress. The attempts that are Ok await their trials.
  std::optional<Exchange> exchange;
  Result<Proposal> proposal = Proposal();
  std::vector<Attempt> attempts;
  size_t seen = 0;
  int replyCount = 0;
};

/// A language model. Where nothing is measured, only its planner has turns. No
/// failure of the model is an error.
std::unique_ptr<TurnTaker> modelProposer(Model &model,
                                         const LoopOptions &options,
                                         Briefing task,
                                         std::span<const Design> known);

/// The least of many noisy times is too low, so the fastest attempts race
/// `reference` afresh, and get the results. Returns one that is clearly faster.
/// After an interrupt, their first times decide.
const Attempt *findWinner(llvm::function_ref<Trial(const Candidate &)> repeat,
                          const Attempt &reference,
                          std::span<Attempt> attempts);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_PROPOSERS_H
