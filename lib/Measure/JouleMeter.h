//===- JouleMeter.h - The energy of repeated work ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MEASURE_JOULEMETER_H
#define SPARSEDITTO_LIB_MEASURE_JOULEMETER_H

#include "Monitor.h"

#include "sparseditto/Runtime/Device.h"

namespace sparseditto {

/// The joules for one run of `work`, which takes about `us`. It keeps the GPU
/// busy with that for most of a second.
Result<double> meterJoules(Device &device, const Monitor &monitor,
                           const Work &work, double us);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MEASURE_JOULEMETER_H
