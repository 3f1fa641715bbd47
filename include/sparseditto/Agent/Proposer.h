//===- Proposer.h - Who says what to try ------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_PROPOSER_H
#define SPARSEDITTO_AGENT_PROPOSER_H

#include "sparseditto/Dialect/SparseDitto/Settings.h"
#include "sparseditto/Measure/Profile.h"
#include "sparseditto/Measure/Trial.h"
#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// How far a candidate got. Only a source can stop before the gate.
enum class Stage : uint8_t { Contract, Compile, Unsupported, Gate };

/// A design or a written source, and what became of it.
struct Candidate {
  std::optional<double> measuredUs() const {
    return trial.timing ? std::optional(trial.timing->us) : std::nullopt;
  }
  /// The measured time if there is one, and else the predicted.
  double us() const { return measuredUs().value_or(predictedUs); }
  bool isRight() const { return trial.verdict == Verdict::Ok; }

  Design design;
  /// The design as text, or the name of `source`.
  std::string config;
  double predictedUs = 0;
  /// Its message is that of any failure.
  Trial trial;
  /// Set with SearchOptions::keep.
  std::string planFile;
  /// CUDA C++, in place of a design, and what NVRTC said if it compiled.
  std::string source, compilerLog;
  /// For a source with settings: a line for each choice of them that was tried.
  std::vector<std::string> members;
  Stage stage = Stage::Gate;
  /// What was checked. That of a design may lack the generic program.
  std::shared_ptr<const Plan> plan;
  std::optional<Profile> profile;
};

/// The built-in search, a language model and an outside agent each are one.
/// They only name candidates: one loop builds, checks and times them all.
class Proposer {
public:
  virtual ~Proposer() = default;

  /// Given its trials so far, the candidates to try next, most wanted first.
  /// Of those only the design or the source is set. None ends its turn. After
  /// an interrupt it is asked once more, so that it sees its last trials.
  virtual std::vector<Candidate> propose(std::span<const Candidate> tried) = 0;
  /// Asked before each trial. If not, the rest is dropped and it proposes
  /// again.
  virtual bool wantsMore(std::span<const Candidate> tried) { return true; }
  /// Called after each trial. The last candidate is the new one.
  virtual Status note(std::span<Candidate> tried) { return ok(); }

  /// Whether it only ranks its candidates. They are then tried as they finish
  /// compiling, and not profiled. Otherwise they are tried in order.
  bool ranks = false;
  /// See Worker::runTrial.
  double hopelessUs = 0;
};

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_PROPOSER_H
