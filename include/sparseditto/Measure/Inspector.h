//===- Inspector.h - Running a gate's kernels -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_INSPECTOR_H
#define SPARSEDITTO_MEASURE_INSPECTOR_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// The loaded kernels of a gate, and the counters in which they report faults.
class Inspector {
public:
  using Arguments = std::map<std::string, int64_t>;

  static Result<std::unique_ptr<Inspector>>
  create(Device &device, const Plan &kernels, int counters);

  /// The kernel takes those of `arguments` that it names.
  Status launch(const LaunchStep &step, int64_t blocks, Arguments arguments,
                uint32_t sharedBytes = 0);
  /// For a kernel whose threads loop over the grid.
  Status spread(const LaunchStep &step, int64_t threads, Arguments arguments);

  DeviceAddress counter(int number) const {
    return faults.address() + sizeof(uint32_t) * number;
  }
  Status clear();
  /// Waits for the kernels, and clears the counters after reading them.
  Result<std::vector<uint32_t>> collect();

private:
  explicit Inspector(Device &device) : device(device) {}

  Device &device;
  std::map<std::string, std::unique_ptr<LoadedKernel>> loaded;
  DeviceBuffer faults;
};

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_INSPECTOR_H
