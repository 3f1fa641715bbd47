//===- Timer.h - Timing back-to-back calls ----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MEASURE_TIMER_H
#define SPARSEDITTO_LIB_MEASURE_TIMER_H

#include "sparseditto/Measure/Trial.h"
#include "sparseditto/Runtime/Device.h"

namespace sparseditto {

/// The median over batches of calls, on a stream and replayed from a graph. The
/// same function times candidates and cuSPARSE.
///
/// If a single call takes clearly longer than `hopelessUs`, which may be 0 for
/// no limit, or over 0.1 s, that call's time is the result.
Result<Timing> timeCalls(Device &device, const Work &call,
                         double hopelessUs = 0);

/// The same on a stream alone, for calls that wait for the device.
Result<Timing> timeOnStream(Device &device, const Work &call,
                            double hopelessUs = 0);

/// Runs in place of the timing, if it is set.
using Observer = std::function<Status(const Work &call)>;

/// Timed calls repeat their inputs, so kernels could keep a result and skip the
/// work. This returns a finding if a lone call is far slower after `renew` than
/// after `repeat`, beyond the `slackUs` that their own traffic may cost it. The
/// last call follows `renew`.
Result<std::string> findShortcut(Device &device, const Work &call,
                                 const Work &repeat, const Work &renew,
                                 double slackUs);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MEASURE_TIMER_H
