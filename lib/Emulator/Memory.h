//===- Memory.h - The emulator's device memory ------------------*- C++ -*-===//
//
// An address is the number of an allocation and an offset into it. So every
// access is checked against the very allocation that it was derived from, and
// host code that uses a device address faults at once.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_EMULATOR_MEMORY_H
#define SPARSEDITTO_LIB_EMULATOR_MEMORY_H

#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Support/Pages.h"

#include <deque>
#include <vector>

namespace sparseditto::emulator {

class Memory {
  static constexpr int kOffsetBits = 40;

public:
  static constexpr uint32_t kMaxCluster = 16;
  /// The shared memory of the running block. `ofBlock` gives the real address.
  static constexpr DeviceAddress kShared = DeviceAddress(1) << kOffsetBits;
  static bool isShared(DeviceAddress address) {
    return address >> kOffsetBits == 1;
  }
  /// Where a shared address is for block `rank` of the running cluster.
  static DeviceAddress ofBlock(DeviceAddress address, uint32_t rank) {
    return address + kShared * (1 + rank);
  }

  explicit Memory(bool isLazy) : isLazy(isLazy) {}

  /// Unless it is lazy, fresh memory has all bits set: a NaN, or an index that
  /// is out of range.
  Result<DeviceAddress> allocate(int64_t bytes);
  void release(DeviceAddress address);
  void renewShared(uint32_t rank, int64_t bytes);

  /// Where the bytes are on the host, or null if they are not all allocated.
  char *find(DeviceAddress address, uint64_t bytes) const {
    uint64_t id = address >> kOffsetBits, offset = address & (kShared - 1);
    if (id >= allocations.size() || bytes > allocations[id].size ||
        offset > allocations[id].size - bytes)
      return nullptr;
    return allocations[id].data + offset;
  }
  /// Says why `find` gave null.
  Failure describeMiss(DeviceAddress address, uint64_t bytes) const;

private:
  struct Allocation {
    char *data = nullptr;
    uint64_t size = 0;
    /// One of these owns the data.
    std::unique_ptr<char[]> heap;
    Pages pages;
  };
  static Allocation allocatePoisoned(int64_t bytes);

  const bool isLazy;
  /// Number 0 is the null pointer's and 1 is kShared. Then come the blocks of
  /// the cluster.
  std::vector<Allocation> allocations =
      std::vector<Allocation>(2 + kMaxCluster);
  std::deque<uint64_t> released;
};

} // namespace sparseditto::emulator

#endif // SPARSEDITTO_LIB_EMULATOR_MEMORY_H
