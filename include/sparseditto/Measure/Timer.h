//===- Timer.h - Timing repeated calls --------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_TIMER_H
#define SPARSEDITTO_MEASURE_TIMER_H

#include "sparseditto/Measure/Trial.h"
#include "sparseditto/Runtime/Device.h"

namespace sparseditto {

class Monitor;

/// While it lives, it governs all of its thread's timing, so that candidates
/// and cuSPARSE cannot be timed in different ways. Without one, caches are warm
/// and no clocks are read.
class TimingScope {
public:
  /// `monitor` may be null.
  TimingScope(TimingMode mode, Monitor *monitor);
  TimingScope(const TimingScope &) = delete;
  ~TimingScope();

  static TimingMode currentMode();

  const TimingMode mode;
  Monitor *const monitor;

private:
  const TimingScope *outer;
};

/// The median over batches of calls, on a stream and replayed from a graph. The
/// same function times candidates and cuSPARSE.
///
/// If a single call takes clearly longer than `hopelessUs`, which may be 0 for
/// no limit, or over 0.1 s, that call's time is the result. A measurement
/// during which a clock moved is repeated, at most twice.
Result<Timing> timeCalls(Device &device, const Work &call,
                         double hopelessUs = 0);

/// The same on a stream alone, for calls that wait for the device.
Result<Timing> timeOnStream(Device &device, const Work &call,
                            double hopelessUs = 0);

/// A program's loop, which runs an ordinary kernel between two calls. That
/// keeps them from overlapping, and moves their operands through the caches.
class CallContext {
public:
  CallContext(Device &device, Work between)
      : device(device), between(std::move(between)) {}

  /// What a call adds to the loop; see timeCalls. A cold call is timed alone.
  Result<Timing> rank(const Work &call, double hopelessUs);
  /// That with no limit, and the time back to back too.
  Result<Timing> time(const Work &call);
  /// Takes `backToBack`, which timeCalls has found, on to the result of `time`.
  Result<Timing> complete(const Work &call, Timing backToBack);

private:
  Status timeEmptyLoop();

  Device &device;
  Work between;
  /// The least so far of the loop without the calls.
  std::optional<Timing> emptyLoop;
};

/// The bytes in a microsecond at which the device fills its memory.
Result<double> measureBandwidth(Device &device);

/// Timed calls repeat their inputs, so kernels could keep a result and skip the
/// work. This returns a finding if a lone call is far slower after `renew` than
/// after `repeat`, beyond the `slackUs` that their own traffic may cost it. The
/// last call follows `renew`.
Result<std::string> findShortcut(Device &device, const Work &call,
                                 const Work &repeat, const Work &renew,
                                 double slackUs);

/// The host's time from an idle device until `work` has ended there, in
/// microseconds. It is the median of up to five runs, each after `clear`.
Result<double> timeFromScratch(Device &device, const Work &clear,
                               const Work &work);

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_TIMER_H
