//===- Monitor.h - A GPU's clocks and energy, through NVML ------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MEASURE_MONITOR_H
#define SPARSEDITTO_LIB_MEASURE_MONITOR_H

#include "sparseditto/Measure/Trial.h"
#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Support/SharedLibrary.h"
#include "sparseditto/Support/Stopwatch.h"

namespace sparseditto {

/// It only reads: no function that changes a GPU's state is even looked up.
class Monitor {
public:
  /// For the GPU of openCudaDevice. The library is $SPARSEDITTO_NVML, if that
  /// is set.
  static Result<std::unique_ptr<Monitor>> open();
  static Result<std::unique_ptr<Monitor>> open(const std::string &library,
                                               const std::string &uuid);

  /// With `mayBeOld` it answers from memory for as long as needed to keep
  /// NVML's share of the time negligible.
  std::optional<Clocks> readClocks(bool mayBeOld);
  /// The joules since the driver was loaded. The count advances in steps, some
  /// 20 to 100 ms apart. Another thread may call this.
  Result<double> readJoules() const;

private:
  explicit Monitor(SharedLibrary library) : library(std::move(library)) {}

  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;
  static constexpr int kSm = 1, kMemory = 2;
  SharedLibrary library;
  Fn<> init{library, "nvmlInit_v2"};
  Fn<const char *, void **> find{library, "nvmlDeviceGetHandleByUUID"};
  Fn<void *, int, unsigned *> clock{library, "nvmlDeviceGetClockInfo"};
  Fn<void *, unsigned long long *> reasons{
      library, "nvmlDeviceGetCurrentClocksThrottleReasons"},
      energy{library, "nvmlDeviceGetTotalEnergyConsumption"};

  void *gpu = nullptr;
  Stopwatch age;
  /// Until when, by `age`, the last reading may be given again.
  double keptUntil = -1;
  std::optional<Clocks> last;
};

/// The joules for one run of `work`, which takes about `us`. It keeps the GPU
/// busy with that for most of a second.
Result<double> meterJoules(Device &device, const Monitor &monitor,
                           const Work &work, double us);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MEASURE_MONITOR_H
