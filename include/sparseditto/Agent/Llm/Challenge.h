//===- Challenge.h - Challenging the built-in search's winner ---*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_LLM_CHALLENGE_H
#define SPARSEDITTO_AGENT_LLM_CHALLENGE_H

#include "sparseditto/Agent/Llm/Attempt.h"
#include "sparseditto/Agent/Llm/Model.h"
#include "sparseditto/Agent/Llm/Trajectory.h"

namespace sparseditto::llm {

struct LoopOptions {
  /// The planner seeds so many branches, and so many requests run side by side.
  /// The turns in all are `rounds` for each, and as many again for two.
  int branches = 3, rounds = 5;
  /// The most changes that the planner's schema allows in one design.
  int changes = 24;
};

/// See the options of --sparseditto-tune. Without a URL, no model is asked.
struct Options {
  Endpoint endpoint;
  LoopOptions loop;
  /// If not empty, the file that turns are added to.
  std::string trajectories;
  /// Whether answers may show the pattern's indices.
  bool sharesPattern = false;
};

/// Who gets turns after the built-in search: a model, an outside agent or
/// nobody.
struct Challenge {
  /// Refuses now what would otherwise fail after a search. Its copies share the
  /// model's budget.
  static Result<Challenge> open(const Options &options);
  explicit operator bool() const { return model || !command.empty(); }

  std::shared_ptr<Model> model;
  LoopOptions loop;
  std::string trajectories;
  bool sharesPattern = false;
  /// How the agent submits, and what it has submitted now.
  std::string command;
  std::vector<std::string> replies;
};

struct Consultation {
  std::vector<Attempt> attempts;
  /// The planner's, and then those of the branches.
  std::vector<Trajectory> trajectories;
  Usage usage;
  /// Why the model was not asked to the end, if it was not.
  std::string stopped;
  /// What seems wrong with the server's settings, if anything.
  std::string warning;

  /// The number of replied attempts with each outcome.
  std::map<Outcome, int> outcomes() const;
  /// Those, the usage, any warning and any reason for stopping, in one line.
  std::string summary() const;
};

struct ContestReport : Consultation {
  /// Who took part and how they fared, as a sentence without its full stop.
  std::string account() const;

  /// The built-in winner, timed afresh.
  Attempt reference;
  /// The attempt that beat it, if one did.
  std::optional<Attempt> winner;
  /// Whether a model or an agent had turns, beside any earlier winners.
  bool hadChallenger = false;
  /// See Contract::stamp.
  std::string stamp;
  /// What an outside agent was told.
  std::string brief;
  /// Whether the turns reached their file. The winner stands either way.
  Status recorded = ok();
};

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_CHALLENGE_H
