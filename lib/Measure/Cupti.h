//===- Cupti.h - The part of CUPTI's range profiler that we use -*- C++ -*-===//
//
// Declared here so that building needs no CUDA toolkit. Each structure starts
// with its size up to the end of its last field.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_MEASURE_CUPTI_H
#define SPARSEDITTO_LIB_MEASURE_CUPTI_H

#include "sparseditto/Support/SharedLibrary.h"

#include <cstddef>
#include <cstdint>

namespace sparseditto::cupti {

using Handle = void *;

constexpr int kUserRange = 2, kUserReplay = 3;
constexpr int kNotPermitted = 35, kNotPermittedInVirtualMachine = 40;

/// The first two fields of a structure `Self` that has no padding at its end.
template <typename Self>
struct Prefix {
  size_t size = sizeof(Self);
  void *unused = nullptr;
};

struct Initialize : Prefix<Initialize> {};
struct ChipName : Prefix<ChipName> {
  size_t device = 0;
  const char *name = nullptr;
};
struct Availability : Prefix<Availability> {
  Handle context = nullptr;
  size_t bytes = 0;
  uint8_t *image = nullptr;
};
struct HostInitialize : Prefix<HostInitialize> {
  int profilerType = 0;
  const char *chip = nullptr;
  const uint8_t *availability = nullptr;
  Handle host = nullptr;
};
/// For the functions that take only a host or a profiler.
struct ObjectOnly : Prefix<ObjectOnly> {
  Handle object = nullptr;
};
struct AddMetrics : Prefix<AddMetrics> {
  Handle host = nullptr;
  const char **names = nullptr;
  size_t count = 0;
};
/// For the size of a config, and the ranges that decoding dropped.
struct Count : Prefix<Count> {
  Handle object = nullptr;
  size_t count = 0;
};
/// For a config, and for counter data.
struct Image : Prefix<Image> {
  Handle object = nullptr;
  size_t bytes = 0;
  uint8_t *image = nullptr;
};
struct Enable : Prefix<Enable> {
  Handle context = nullptr, profiler = nullptr;
};
struct DataSize : Prefix<DataSize> {
  Handle profiler = nullptr;
  const char **names = nullptr;
  size_t count = 0, mostRanges = 4;
  uint32_t mostNodes = 4;
  size_t bytes = 0;
};
struct SetConfig {
  size_t size = offsetof(SetConfig, targetLevel) + sizeof(targetLevel);
  void *unused = nullptr;
  Handle profiler = nullptr;
  size_t configBytes = 0;
  const uint8_t *config = nullptr;
  size_t dataBytes = 0;
  uint8_t *data = nullptr;
  int range = kUserRange, replay = kUserReplay;
  size_t mostRanges = 4;
  uint16_t levels = 1, firstLevel = 1;
  size_t pass = 0;
  uint16_t targetLevel = 1;
};
struct PushRange : Prefix<PushRange> {
  Handle profiler = nullptr;
  const char *name = "calls";
};
struct Stop {
  size_t size = offsetof(Stop, isLastPass) + sizeof(isLastPass);
  void *unused = nullptr;
  Handle profiler = nullptr;
  size_t pass = 0, targetLevel = 0;
  uint8_t isLastPass = 0;
};
struct Evaluate : Prefix<Evaluate> {
  Handle host = nullptr;
  const uint8_t *data = nullptr;
  size_t dataBytes = 0, range = 0;
  const char **names = nullptr;
  size_t count = 0;
  double *values = nullptr;
};

struct Api {
  SharedLibrary library;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;

  Fn<int, const char **> resultString{library, "cuptiGetResultString"};
  Fn<Initialize *> initialize{library, "cuptiProfilerInitialize"};
  Fn<ChipName *> chipName{library, "cuptiDeviceGetChipName"};
  Fn<Availability *> availability{library,
                                  "cuptiProfilerGetCounterAvailability"};
  Fn<HostInitialize *> createHost{library, "cuptiProfilerHostInitialize"};
  Fn<AddMetrics *> addMetrics{library, "cuptiProfilerHostConfigAddMetrics"};
  Fn<Count *> configSize{library, "cuptiProfilerHostGetConfigImageSize"},
      decode{library, "cuptiRangeProfilerDecodeData"};
  Fn<Image *> config{library, "cuptiProfilerHostGetConfigImage"},
      clearData{library, "cuptiRangeProfilerCounterDataImageInitialize"};
  Fn<Evaluate *> evaluate{library, "cuptiProfilerHostEvaluateToGpuValues"};
  Fn<Enable *> enable{library, "cuptiRangeProfilerEnable"};
  Fn<DataSize *> dataSize{library, "cuptiRangeProfilerGetCounterDataSize"};
  Fn<SetConfig *> setConfig{library, "cuptiRangeProfilerSetConfig"};
  Fn<PushRange *> push{library, "cuptiRangeProfilerPushRange"};
  Fn<Stop *> stop{library, "cuptiRangeProfilerStop"};
  Fn<ObjectOnly *> start{library, "cuptiRangeProfilerStart"},
      pop{library, "cuptiRangeProfilerPopRange"},
      disable{library, "cuptiRangeProfilerDisable"},
      destroyHost{library, "cuptiProfilerHostDeinitialize"};

  /// Calls `function` and turns its status code into a message.
  Status call(const auto &function, auto &&parameters) const {
    int code = function(&parameters);
    if (code == 0)
      return ok();
    if (code == kNotPermitted || code == kNotPermittedInVirtualMachine)
      return fail("this user is not permitted to read the GPU's counters");
    const char *text = nullptr;
    resultString(code, &text);
    return fail(function.name, ": ", text ? text : "unknown error");
  }
};

} // namespace sparseditto::cupti

#endif // SPARSEDITTO_LIB_MEASURE_CUPTI_H
