//===- Packing.h - Laying a pattern out for kernels -------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_PACKING_H
#define SPARSEDITTO_RUNTIME_PACKING_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// A pattern in the layout of some packer calls, in device memory.
struct PackedPattern {
  /// Includes `destination`: for each CSR entry, its place among the values.
  std::map<std::string, DeviceBuffer> buffers;
  /// Includes `valueCount`: the number of places, holes included.
  std::map<std::string, int64_t> scalars;
  /// The time that packing and uploading took.
  double seconds = 0;

  /// The bytes of indices, descriptors and values that a call reads.
  int64_t layoutBytes(ElementType type) const;
};

/// What packers of one pattern can share, since it is slow to compute.
struct PackingCache {
  std::vector<int32_t> clusteredRows;
  double clusteringSeconds = 0;
};

/// Fails where a packer cannot represent the pattern in reasonable space.
/// If given, `valueOrder` says where each entry is among the values that come.
Result<std::shared_ptr<PackedPattern>>
packPattern(Device &device, const CsrPattern &pattern,
            std::span<const PackerCall> calls, PackingCache *cache = nullptr,
            std::span<const int32_t> valueOrder = {});

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PACKING_H
