//===- Profiler.h - Profiling a call ----------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MEASURE_PROFILER_H
#define SPARSEDITTO_LIB_MEASURE_PROFILER_H

#include "sparseditto/Measure/Profile.h"
#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// `call` runs the tuned program of `plan` on a GPU. See CounterReader for what
/// this does to the process.
Result<Profile> profileCall(Device &device, const Plan &plan, const Work &call);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MEASURE_PROFILER_H
