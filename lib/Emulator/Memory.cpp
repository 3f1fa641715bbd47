//===- Memory.cpp - The emulator's device memory --------------------------===//

#include "Memory.h"

#include "sparseditto/Support/Memory.h"

#include <cstring>

using namespace sparseditto;
using namespace sparseditto::emulator;

Memory::Allocation Memory::allocatePoisoned(int64_t bytes) {
  Allocation fresh = {.size = uint64_t(bytes),
                      .heap = std::make_unique_for_overwrite<char[]>(bytes)};
  fresh.data = fresh.heap.get();
  std::memset(fresh.data, 0xff, bytes);
  return fresh;
}

Result<DeviceAddress> Memory::allocate(int64_t bytes) {
  if (uint64_t(bytes) >= kShared)
    return fail("cannot allocate ", bytes, " bytes of emulated device memory");
  Allocation fresh;
  if (isLazy) {
    SD_ASSIGN(Pages pages, Pages::map(bytes));
    fresh = {pages.as<char>(), uint64_t(bytes), nullptr, std::move(pages)};
  } else {
    SD_TRY(checkMemory(bytes, "a buffer of the emulated device"));
    fresh = allocatePoisoned(bytes);
  }
  // Numbers rest for a while, so that a use after release is caught.
  uint64_t id = allocations.size();
  if (released.size() > 4096) {
    id = released.front();
    released.pop_front();
  } else {
    allocations.emplace_back();
  }
  allocations[id] = std::move(fresh);
  return id << kOffsetBits;
}

void Memory::release(DeviceAddress address) {
  released.push_back(address >> kOffsetBits);
  allocations[released.back()] = {};
}

void Memory::renewShared(uint32_t rank, int64_t bytes) {
  Allocation &shared = allocations[2 + rank];
  if (!shared.data || shared.size != uint64_t(bytes))
    shared = allocatePoisoned(bytes);
  else
    std::memset(shared.data, 0xff, bytes);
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
