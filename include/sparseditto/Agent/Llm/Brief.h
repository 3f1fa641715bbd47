//===- Brief.h - What a model is told ---------------------------*- C++ -*-===//
//
// The texts are in prompts/. No matrix reaches this code, so none can reach a
// model.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_AGENT_LLM_BRIEF_H
#define SPARSEDITTO_AGENT_LLM_BRIEF_H

#include "sparseditto/Agent/Llm/Trajectory.h"
#include "sparseditto/Agent/Planner.h"

namespace sparseditto::llm {

struct KnownDesign {
  std::string config;
  /// Only if it was measured.
  std::optional<double> us;
};

struct Task {
  Problem problem;
  std::vector<std::string> ranking;
  /// Not empty. The first is the one to beat.
  std::vector<KnownDesign> designs;
  /// Sentences on the baseline, and on the first design's profile.
  std::vector<std::string> notes;
};

struct Prompt {
  std::string system, user;
};

/// Asks for `count` variations of the task's designs.
Prompt promptPlanner(const Task &task, const Trajectory &earlier, int count);
/// Asks for a source or a tuple, in the branch that starts from `seed`.
Prompt promptCoder(const Task &task, const Trajectory &earlier,
                   const std::string &seed);
/// For another program, which submits its attempts with `command`.
std::string writeBrief(const Task &task, const Trajectory &earlier,
                       const std::string &command, const Status &admitsSource);

/// A right but slow source for an operator.
std::string exampleSource(std::string_view op);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_BRIEF_H
