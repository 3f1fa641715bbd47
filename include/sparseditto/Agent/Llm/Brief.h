//===- Brief.h - What a model is told ---------------------------*- C++ -*-===//
//
// The texts are in prompts/. No matrix reaches this code: all that a model
// learns of a pattern, beside its features, comes from Questions.h.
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
  /// A design as CUDA C++.
  std::function<Result<std::string>(const Design &)> sourceOf =
      [](const Design &) -> Result<std::string> {
    return fail("it has no source");
  };
  /// Those of the design to beat.
  std::vector<const PackerInfo *> packers;
  /// What may be asked, and who answers.
  std::string questions;
  std::function<std::string(const std::string &)> answer = [](const auto &) {
    return "There is no pattern to ask about.\n";
  };
};

/// The number by which an edit names the source of the design to beat, and that
/// of the best earlier winner. The planner's designs count down from there,
/// and any other source has the number of its reply.
constexpr int kBuiltInSource = 0, kEarlierSource = -1;

/// What a coder's turn builds on.
struct Assignment {
  int base = kBuiltInSource;
  std::string source, feedback;
  /// All that has been asked so far.
  std::string answers;
  /// A line for each other branch.
  std::vector<std::string> others;
  /// Which of the requests for one branch in one round it is.
  int sibling = 0;
};

/// A candidate after its trial, with its outcome, speed-up and advice.
Attempt assess(const Briefing &task, Candidate candidate);

/// Asks for `count` variations of the task's designs, of up to `changes` each.
Request promptPlanner(const Briefing &task, const Trajectory &earlier,
                      int count, int changes);
/// Asks for an edit, a source or a design. All requests of a task start alike.
Request promptCoder(const Briefing &task, const Trajectory &earlier,
                    const Assignment &assignment);
/// For another program, which submits its attempts with `command`.
std::string writeBrief(const Briefing &task, const Trajectory &earlier,
                       const std::string &command);

/// The answer to a question for a kernel that a prompt has left out.
std::string quoteKernel(llvm::StringRef source, llvm::StringRef name);

/// For up to `count` variations of `bases` designs, with up to `changes` each.
std::string plannerSchema(int bases, int count, int changes);

/// The config `base` with the changes, as text. It may be illegal.
Result<std::string> applyChanges(const std::string &base,
                                 const std::vector<Change> &changes);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_BRIEF_H
