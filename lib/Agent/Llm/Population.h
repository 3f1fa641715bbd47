//===- Population.h - Where a model's turns go ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LLM_POPULATION_H
#define SPARSEDITTO_LIB_AGENT_LLM_POPULATION_H

#include "sparseditto/Agent/Llm/Trajectory.h"

#include <deque>

namespace sparseditto::llm {

/// One idea, and the attempts to improve it.
struct Branch {
  /// The number and the text of its fastest source.
  int best;
  std::string source;
  double speedUp;
  /// What that is, in one line, and its profile.
  std::string summary, feedback;
  Trajectory turns;
  /// What its latest turns have gained, and how many have gained nothing.
  double momentum = 0;
  int idleTurns = 0;
  bool isAlive = true;
};

/// A tree of sources. A faster variant of a branch's source replaces it, and
/// one that has little in common with it starts a branch, even if it is slower.
class Population {
public:
  /// So many branches stay alive, the fastest ones.
  explicit Population(size_t most) : most(most) {}

  void add(Branch branch);
  /// The branches for the next `count` turns. One may be there several times.
  std::vector<Branch *> choose(int count);
  /// After a turn of `parent`. Without a child that is right it has gained
  /// nothing.
  void note(Branch &parent, std::optional<Branch> child);

  /// None ever moves or goes.
  std::deque<Branch> branches;

private:
  size_t most;
};

} // namespace sparseditto::llm

#endif // SPARSEDITTO_LIB_AGENT_LLM_POPULATION_H
