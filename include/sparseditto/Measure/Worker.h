//===- Worker.h - Running candidates in another process ---------*- C++ -*-===//
//
// A GPU fault poisons its context and a hanging kernel cannot be stopped, so
// candidates run in `sd-worker`, which is replaced when either happens.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_MEASURE_WORKER_H
#define SPARSEDITTO_MEASURE_WORKER_H

#include "sparseditto/Measure/Harness.h"

#include <mutex>

namespace llvm::json {
class Object;
class Value;
} // namespace llvm::json

namespace sparseditto {

struct CompiledCuda;
struct Profile;

class Worker {
public:
  /// The executable is $SPARSEDITTO_WORKER, or `sd-worker` in or beside the
  /// folder of the binary that holds this code, or on the PATH.
  static Result<std::unique_ptr<Worker>> start(const std::string &device);
  ~Worker();

  const DeviceInfo &device() const { return info; }
  /// The worker keeps what it knows of patterns whose pointers stay the same.
  void setPatterns(Patterns newPatterns) { patterns = std::move(newPatterns); }

  /// Refuses, with its size, a result that the device cannot hold, before
  /// anything is allocated for it.
  Status prepare(const Signature &signature);
  /// Passes the tuned program of `plan` through the gate, and on a GPU times
  /// it. One that is clearly slower than `hopelessUs`, unless that is 0, is
  /// timed only roughly; see also kUntimed. Written kernels meet more checks,
  /// and the process ends after them.
  Trial runTrial(const Plan &plan, double hopelessUs = 0);
  /// For a right plan on a GPU. The process ends afterwards.
  Result<Profile> profile(const Plan &plan);
  /// compileCuda, where a compiler that crashes or hangs costs only the worker.
  Result<CompiledCuda> compile(const std::string &source, int sm);
  Result<Baseline> measureBaseline(const Signature &signature);
  /// Only the first call asks the process. A pattern must be set.
  Result<Survey> survey();
  /// For all later trials and baselines.
  void setTimingMode(TimingMode mode) { timingMode = mode; }

  /// Replaces the limit on a trial, which otherwise grows with the task.
  void setTimeLimit(double seconds) { timeLimit = seconds; }

  /// Workers with one mutex take turns to run kernels, and pack side by side.
  void shareDevice(std::mutex *mutex) { turn = mutex; }
  bool sharesDevice() const { return turn; }

private:
  Worker() = default;
  Status spawn();
  /// Ends the process, and says how it had ended if it had.
  std::string stop();
  Status sendPatterns();
  Result<llvm::json::Value> awaitReply(double seconds);
  double defaultTimeLimit(int64_t width) const;
  template <typename Reply>
  Result<Reply> request(llvm::json::Object message, int64_t width,
                        std::string_view attachment = "");
  template <typename Reply>
  Result<Reply> request(llvm::json::Object message, const Plan &plan);

  std::string deviceKind;
  DeviceInfo info;
  int process = 0, socket = -1;
  Patterns patterns;
  /// What the process holds, and the multiplications of those two.
  Patterns sent;
  int64_t products = 0;
  std::mutex *turn = nullptr;
  bool timedOut = false;
  std::optional<double> timeLimit;
  TimingMode timingMode = TimingMode::Warm;
  std::optional<Survey> surveyed;
};

/// The `main` of `sd-worker`.
int workerMain(int argc, char **argv, FindHarness findHarness);

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_WORKER_H
