//===- Brief.h - What a model is told ---------------------------*- C++ -*-===//
//
// The texts are in prompts/. No matrix reaches this code, so none can reach a
// model.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_AGENT_LLM_BRIEF_H
#define SPARSEDITTO_AGENT_LLM_BRIEF_H

#include "sparseditto/Agent/DesignSpace.h"
#include "sparseditto/Agent/Llm/Attempt.h"
#include "sparseditto/Agent/Llm/Model.h"
#include "sparseditto/Agent/Llm/Trajectory.h"

namespace sparseditto::llm {

struct KnownDesign {
  std::string config;
  /// Only if it was measured.
  std::optional<double> us;
};

struct Briefing {
  Problem problem;
  std::vector<std::string> ranking;
  /// Not empty. The first is the one to beat.
  std::vector<KnownDesign> designs;
  /// Sentences on the baseline, and on the first design's profile.
  std::vector<std::string> notes;
  /// That of the design to beat, if candidates are run at all.
  std::optional<Trial> reference;
  /// Why written kernels cannot take part, if they cannot.
  Status admitsSource = fail("nothing is run");
  int64_t rhsEntries = 0;
};

/// A candidate after its trial, with its outcome, speed-up and advice.
Attempt assess(const Briefing &task, Candidate candidate);

/// Asks for `count` variations of the task's designs, of up to `changes` each.
Request promptPlanner(const Briefing &task, const Trajectory &earlier,
                      int count, int changes);
/// Asks for a source or a design, in the branch that starts from `seed`.
Request promptCoder(const Briefing &task, const Trajectory &earlier,
                    const std::string &seed);
/// For another program, which submits its attempts with `command`.
std::string writeBrief(const Briefing &task, const Trajectory &earlier,
                       const std::string &command);

/// For up to `count` variations of `bases` designs, with up to `changes` each.
std::string plannerSchema(int bases, int count, int changes);

/// The config `base` with the changes, as text. It may be illegal.
Result<std::string> applyChanges(const std::string &base,
                                 const std::vector<Change> &changes);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_BRIEF_H
