//===- JouleMeter.cpp - The energy of repeated work -----------------------===//

#include "Monitor.h"

#include <algorithm>
#include <atomic>
#include <thread>

using namespace sparseditto;

/// The watts between two steps of the counter. A reading anywhere else could be
/// a whole period old.
static Result<double> watchPower(const Monitor &monitor,
                                 const std::stop_token &stop) {
  // The first steps still hold the time before the work.
  constexpr double kSettling = 0.15, kWindow = 0.5, kPatience = 5;
  constexpr int kSteps = 4;
  Stopwatch stopwatch;
  double startSeconds = 0, startJoules = 0;
  SD_ASSIGN(double last, monitor.readJoules());
  for (int steps = -1;
       stopwatch.seconds() < kPatience && !stop.stop_requested();) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    SD_ASSIGN(double joules, monitor.readJoules());
    double now = stopwatch.seconds();
    if (std::exchange(last, joules) >= joules || now < kSettling)
      continue;
    if (++steps == 0) {
      startSeconds = now;
      startJoules = joules;
    } else if (steps >= kSteps && now - startSeconds >= kWindow) {
      return (joules - startJoules) / (now - startSeconds);
    }
  }
  return fail("NVML's count of energy does not advance");
}

Result<double> sparseditto::meterJoules(Device &device, const Monitor &monitor,
                                        const Work &work, double us) {
  // So much is enqueued at a time that waiting for it leaves no gap to speak
  // of.
  constexpr double kQueuedUs = 5000;
  auto queued = int(std::clamp(kQueuedUs / us, 1.0, 500.0));
  Result<double> watts = 0.0;
  std::atomic<bool> isDone = false;
  // NVML can take milliseconds to answer, in which the GPU must not idle.
  std::jthread watcher([&](const std::stop_token &stop) {
    watts = watchPower(monitor, stop);
    isDone = true;
  });
  Stopwatch stopwatch;
  int64_t runs = 0;
  do {
    for (int i = 0; i < queued; ++i, ++runs)
      SD_TRY(work());
    SD_TRY(device.synchronize(device.stream()));
  } while (!isDone);
  if (!watts)
    return watts;
  return *watts * stopwatch.seconds() / double(runs);
}
