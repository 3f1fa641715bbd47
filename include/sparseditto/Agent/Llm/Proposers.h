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
  /// The turns of the next round. None ends them.
  virtual std::vector<Exchange> next() = 0;
  /// Called with the best attempt of each turn, once that has been added.
  virtual void noteTurn(const Exchange &, const Attempt &) {}

  /// That of the design or the source with this number.
  Result<std::string> sourceOf(int number) const;

  Briefing task;
  Consultation result;
  /// Designs and sources as they were written, by their numbers.
  std::map<int, std::string> written = {
      {kBuiltInSource, task.designs[0].config}};
  /// The number of the last reply before this proposer's.
  int earlierReplies = 0;
  std::vector<std::string> answers;

private:
  /// A turn in progress. The attempts that are Ok await their trials.
  struct Pending : Exchange {
    int turn;
    std::string summary, answers;
    std::vector<Attempt> attempts;
  };

  Pending beginTurn(Exchange exchange);
  /// Takes its trials from the front.
  void endTurn(Pending &pending, std::span<const Candidate> &trials);
  Attempt readDesign(const Result<std::string> &config);
  Result<std::string> wholeSource(const Proposal &proposal, int base) const;
  Attempt readSource(const Proposal &proposal, int base);

  std::set<Design> triedDesigns;
  std::set<std::string> triedSources;
  std::vector<Pending> round;
  size_t seen = 0;
  int replyCount = 0;
};

/// A language model. Where nothing is measured, only its planner has turns. No
/// failure of the model is an error.
std::unique_ptr<TurnTaker>
modelProposer(Model &model, const LoopOptions &options, Briefing task,
              std::span<const Design> known,
              const Attempt *earlierWinner = nullptr);

/// The least of many noisy times is too low, so the fastest attempts race
/// `reference` afresh, and get the results. Returns one that is clearly faster.
/// After an interrupt, their first times decide.
const Attempt *findWinner(llvm::function_ref<Trial(const Candidate &)> repeat,
                          const Attempt &reference,
                          std::span<Attempt> attempts);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_PROPOSERS_H
