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

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MEASURE_TIMER_H
