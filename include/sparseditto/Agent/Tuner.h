//===- Tuner.h - Finding the fastest right candidate ------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_TUNER_H
#define SPARSEDITTO_AGENT_TUNER_H

#include "sparseditto/Agent/Task.h"

#include <future>
#include <mutex>
#include <thread>

namespace sparseditto {

struct TuneReport {
  DeviceInfo device;
  /// In the order of their trials.
  std::vector<Candidate> candidates;
  /// On a GPU, the fastest right candidate, timed afresh after the search. On
  /// the emulator, the right one with the least predicted time.
  Candidate best;
  std::optional<Baseline> baseline;
  /// Why a baseline that was asked for is missing.
  std::string baselineFailure;
  double seconds = 0;
  /// Whether it is an earlier search's report, from the tuning cache. `seconds`
  /// is then the time that finding it took.
  bool cached = false;
  /// Whether the generic design won because no other was right.
  bool isFallback = false;
  /// See memoryFloor. It is set where something was timed.
  std::optional<double> floorUs;

  /// What became of Task::challenge and of earlier winners, if there were any.
  /// All above is of the built-in search alone.
  std::optional<llm::ContestReport> contest;

  /// The calls after which packing has paid off against the baseline, if ever.
  std::optional<double> callsToRepay() const;
};

/// A task in progress. To destroy it cancels it.
class Job {
public:
  /// Whether `wait` would return at once.
  bool isDone() const;
  /// The best right candidate so far, if there is one. It has passed the gate.
  std::optional<Candidate> best() const;
  /// Fails if no candidate is right, or none was by the time of `cancel`.
  const Result<TuneReport> &wait() const & { return result.get(); }
  Result<TuneReport> wait() && { return result.get(); }
  /// Ends it within moments, as an interrupt would, with the best so far.
  void cancel() { thread.request_stop(); }

private:
  friend class Tuner;
  struct Progress;

  std::shared_ptr<Progress> progress;
  std::shared_future<Result<TuneReport>> result;
  std::jthread thread;
};

/// Owns the worker process that candidates run in. Its jobs take turns, and may
/// outlive it. They are fastest if those on one matrix follow each other.
class Tuner {
public:
  /// `device` is "auto", "cuda" or "emulator". Tuners with one `turn` may work
  /// side by side without disturbing each other's kernels.
  static Result<std::unique_ptr<Tuner>> create(const std::string &device,
                                               std::mutex *turn = nullptr);

  const DeviceInfo &target() const { return device; }
  /// Returns at once.
  [[nodiscard]] Job submit(Task task);

private:
  struct Shared;

  DeviceInfo device;
  std::shared_ptr<Shared> shared;
};

/// A plan that can be stored, for a candidate that has reached the gate.
Result<Plan> storablePlan(const Candidate &candidate, const Problem &problem);

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_TUNER_H
