//===- ValueGather.h - From the caller's values to ours ---------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_VALUEGATHER_H
#define SPARSEDITTO_RUNTIME_VALUEGATHER_H

#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Runtime/Device.h"

namespace sparseditto {

/// Where a pattern's values are among those of a caller.
struct ValueSources {
  /// The number of values that the caller gives.
  int64_t valueCount = 0;
  /// Entry i is the sum of the caller's values sources[starts[i]..starts[i+1]).
  /// Both are empty if it is just value i.
  std::vector<int32_t> starts, sources;
};

/// A caller's pattern with its rows sorted and its duplicates merged.
struct ImportedPattern : CsrPattern, ValueSources {};

/// Takes sorted rows, in which entry p is the caller's sources[p].
ImportedPattern mergeDuplicates(const CsrPattern &sorted,
                                std::vector<int32_t> sources);
/// Takes rows in any order.
ImportedPattern sortAndMerge(CsrPattern given);
/// The same for a copy of indices that were valid, and had to stay the same.
Result<ImportedPattern> importBorrowed(CsrPattern given);
/// Without duplicates a packer's map can do the sorting, and no ValueGather is
/// needed. This then gives the `valueOrder` for that.
std::vector<int32_t> takeValueOrder(ImportedPattern &pattern);

/// Why no packed layout takes a pattern in a semiring that keeps duplicates.
constexpr const char *kHasDuplicates =
    "the matrix has two entries at one place";
/// Undoes the merging, so that each of the caller's values has an entry again.
void separateDuplicates(ImportedPattern &pattern);

/// Puts values into the order of an ImportedPattern and sums its duplicates, on
/// the device and in a fixed order.
class ValueGather {
public:
  static Result<ValueGather> create(Device &device, ElementType type,
                                    const ValueSources &order);

  int64_t givenBytes() const { return givenCount * elementBytes; }
  int64_t deviceBytes() const {
    return starts.size() + sources.size() + gathered.size();
  }

  /// Returns where the values are in our order: at `values`, or in a buffer of
  /// its own. It neither allocates nor waits.
  Result<DeviceAddress> apply(DeviceAddress values, Stream stream);

  int64_t givenCount = 0, elementBytes = 0;

private:
  int64_t count = 0;
  /// Null if the orders agree.
  std::unique_ptr<LoadedKernel> kernel;
  DeviceBuffer starts, sources, gathered;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_VALUEGATHER_H
