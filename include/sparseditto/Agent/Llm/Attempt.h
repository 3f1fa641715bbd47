//===- Attempt.h - What became of a proposal --------------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_LLM_ATTEMPT_H
#define SPARSEDITTO_AGENT_LLM_ATTEMPT_H

#include "sparseditto/Agent/Llm/Trajectory.h"
#include "sparseditto/Agent/Proposer.h"

namespace llvm::json {
class Object;
} // namespace llvm::json

namespace sparseditto::llm {

enum class Outcome : uint8_t {
  Ok,
  /// Right, but its layout is too large to win.
  Oversized,
  // The reply gave nothing to try.
  Asked,
  Truncated,
  Refused,
  Unreadable,
  Repeated,
  /// An edit that does not fit its source.
  Misplaced,
  /// A design that the verifier refuses.
  Illegal,
  /// A source that breaks the contract, does not compile, or cannot run here.
  Contract,
  Compile,
  Unsupported,
  // The gate's other verdicts.
  Wrong,
  Failed,
  Timeout
};
const char *nameOf(Outcome outcome);
Outcome outcomeOf(Verdict verdict);

/// Later errors of a compiler mostly follow from the first.
constexpr size_t kLongestMessage = 3000;

/// A candidate as its author gets to see it. Its config is empty if the reply
/// held neither a design nor a source.
struct Attempt : Candidate {
  static Attempt failure(Outcome outcome, std::string message,
                         std::string config = "");

  Outcome outcome = Outcome::Failed;
  std::string origin;
  /// The number of the reply that held it, from 1. An earlier winner has 0.
  int turn = 0;
  /// The time of the design to beat, divided by this one's.
  std::optional<double> speedUp;
  /// The time to move the operands and the result once, if it is known.
  std::optional<double> floorUs;
  std::vector<std::string> advice;
  /// To the questions of its reply.
  std::string answers;

  /// 0 if it is wrong, and else 0.3, plus the speed-up if it may win.
  double score() const;
  /// The outcome, and the time or the start of the message, in one line.
  std::string summary() const;
  /// The whole message, or the advice.
  std::string feedback() const;
  llvm::json::Object toJson() const;
};

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_ATTEMPT_H
