//===- CounterReader.h - The GPU's counters, through CUPTI ------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MEASURE_COUNTERREADER_H
#define SPARSEDITTO_LIB_MEASURE_COUNTERREADER_H

#include "Cupti.h"

#include "sparseditto/Measure/Profile.h"

namespace sparseditto {

/// CUPTI stays attached, so its process should time nothing afterwards.
class CounterReader {
public:
  static Result<std::unique_ptr<CounterReader>> open();
  ~CounterReader();

  /// Plans how a chip such as "GH100" collects kCounters. It needs no GPU.
  Status configure(const char *chip, const uint8_t *availability = nullptr);

  /// Runs `call` many times, on the first GPU and in `context`.
  Result<Counters> read(Device &device, cupti::Handle context,
                        const Work &call);

private:
  explicit CounterReader(SharedLibrary library);
  Status configureForDevice(cupti::Handle context);
  Result<std::vector<uint8_t>> collect(Device &device, const Work &call);

  cupti::Api api;
  std::vector<const char *> metrics;
  std::vector<uint8_t> config;
  cupti::ObjectOnly host, profiler;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MEASURE_COUNTERREADER_H
