//===- ValueGather.h - From the caller's values to ours ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_CAPI_VALUEGATHER_H
#define SPARSEDITTO_LIB_RUNTIME_CAPI_VALUEGATHER_H

#include "Patterns.h"

namespace sparseditto::capi {

/// Puts values into the order of an ImportedPattern and sums its duplicates, on
/// the device and in a fixed order.
class ValueGather {
public:
  static Result<ValueGather> create(Device &device, ElementType type,
                                    const ImportedPattern &pattern);

  /// Refuses what cannot be the caller's array of values.
  Status check(const void *values, const char *name) const {
    return checkArray(values, givenCount, elementBytes, name);
  }
  int64_t givenBytes() const { return givenCount * elementBytes; }

  /// Returns where the values are in our order: at `values`, or in a buffer of
  /// its own. It neither allocates nor waits.
  Result<DeviceAddress> apply(DeviceAddress values, Stream stream);

private:
  int64_t givenCount = 0, count = 0, elementBytes = 0;
  /// Null if the orders agree.
  std::unique_ptr<LoadedKernel> kernel;
  DeviceBuffer starts, sources, gathered;
};

} // namespace sparseditto::capi

#endif // SPARSEDITTO_LIB_RUNTIME_CAPI_VALUEGATHER_H
