//===- Slab.h - Handing out parts of one allocation -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_SLAB_H
#define SPARSEDITTO_LIB_RUNTIME_SLAB_H

#include "sparseditto/Runtime/Device.h"

#include <map>

namespace sparseditto {

/// The driver takes over 100 us to allocate, waits for the device to free, and
/// takes 14 ms to set up a pool of its own.
class Slab {
public:
  static constexpr int64_t kBytes = 32 << 20;

  explicit Slab(DeviceAddress start) : start(start) {}

  /// The first gap that is large enough, aligned as Device::allocate promises.
  std::optional<DeviceAddress> take(int64_t bytes) {
    uint64_t size = (std::max<int64_t>(bytes, 1) + 255) / 256 * 256;
    DeviceAddress at = start;
    for (auto [begin, end] : taken) {
      if (begin - at >= size)
        break;
      at = end;
    }
    if (start + kBytes - at < size)
      return std::nullopt;
    taken[at] = at + size;
    return at;
  }
  /// Returns whether it came from here. It allocates nothing.
  bool giveBack(DeviceAddress address) { return taken.erase(address); }

  const DeviceAddress start;

private:
  /// From the start of each part to its end.
  std::map<DeviceAddress, DeviceAddress> taken;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_SLAB_H
