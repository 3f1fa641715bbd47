//===- Trajectory.h - Turns and their rewards -------------------*- C++ -*-===//
//
// The rewards follow Kevin (arXiv 2507.11948). docs/reference/llm.md has the
// format.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_AGENT_LLM_TRAJECTORY_H
#define SPARSEDITTO_AGENT_LLM_TRAJECTORY_H

#include "sparseditto/Support/Result.h"

#include <vector>

namespace sparseditto::llm {

/// The `origin` of candidates that are not built in.
constexpr const char *kPlanner = "llm-planner", *kCoder = "llm-coder",
                     *kExternal = "external", *kCached = "cache",
                     *kTemplate = "template";

constexpr const char *kTurnFormat = "sparseditto-trajectory";

struct Turn {
  std::string origin, system, prompt, reply;
  /// The design or the source that the reply held.
  std::string candidate;
  /// Attempt::toJson, as text.
  std::string verdict;
  /// For later prompts: one line, and all that the verifier said.
  std::string summary, feedback;
  double score = 0;
  /// By which an edit names its source.
  int number = 0;
};

using Trajectory = std::vector<Turn>;

/// A file of JSON lines, one for each turn. It only grows.
class TrajectoryFile {
public:
  /// `task` names the problem and its patterns. Refuses a file that cannot be
  /// written, or holds anything else.
  static Result<TrajectoryFile> open(std::string path, std::string task);

  /// The turns that other programs have made on this task.
  const Trajectory &externalTurns() const { return external; }
  /// External turns continue the earlier ones. Others start a trajectory.
  /// Several processes may add to one file at once.
  Status add(const Trajectory &turns);

private:
  std::string path, task;
  Trajectory external;
};

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_TRAJECTORY_H
