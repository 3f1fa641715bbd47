//===- Memory.cpp - The emulator's device memory --------------------------===//

#include "Memory.h"

#include <cstring>

using namespace sparseditto;
using namespace sparseditto::emulator;

Result<DeviceAddress> Memory::allocate(int64_t bytes) {
  std::unique_ptr<char[]> data;
  if (uint64_t(bytes) < kShared)
    data.reset(new (std::nothrow) char[bytes]);
  if (!data)
    return fail("cannot allocate ", bytes, " bytes of emulated device memory");
  std::memset(data.get(), 0xff, bytes);
  // Numbers rest for a while, so that a use after release is caught.
  uint64_t id = allocations.size();
  if (released.size() > 4096) {
    id = released.front();
    released.pop_front();
  } else {
    allocations.emplace_back();
  }
  allocations[id] = {std::move(data), uint64_t(bytes)};
  return id << kOffsetBits;
}

void Memory::release(DeviceAddress address) {
  released.push_back(address >> kOffsetBits);
  allocations[released.back()] = {};
}

void Memory::renewShared(uint32_t rank, int64_t bytes) {
  Allocation &shared = allocations[2 + rank];
  if (!shared.data || shared.size != uint64_t(bytes))
    shared = {std::make_unique_for_overwrite<char[]>(bytes), uint64_t(bytes)};
  std::memset(shared.data.get(), 0xff, bytes);
}

Failure Memory::describeMiss(DeviceAddress address, uint64_t bytes) const {
  // Rounding attributes a small negative offset to the right allocation.
  uint64_t id = (address + kShared / 2) >> kOffsetBits;
  if (id >= allocations.size() || !allocations[id].data)
    return fail("an access of ", bytes,
                " bytes is out of bounds: it is not in "
                "device memory");
  return fail("an access of ", bytes, " bytes is out of bounds: offset ",
              int64_t(address - (id << kOffsetBits)), " in ",
              allocations[id].size, " bytes of ",
              id < 2 + kMaxCluster ? "shared" : "global", " memory");
}
