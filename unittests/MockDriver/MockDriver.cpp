//===- MockDriver.cpp - A CUDA driver with a fault ------------------------===//
//
// $MOCK_DRIVER_FAULT names the fault. The functions that are not here succeed
// and do nothing, so no kernel ever runs.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Runtime/CudaDriver.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

using namespace sparseditto::cuda;

constexpr int kOutOfMemory = 2, kNoDevice = 100, kUnsupportedPtx = 222;
constexpr size_t kMemoryBytes = 4096;

static bool hasFault(std::string_view name) {
  const char *fault = std::getenv("MOCK_DRIVER_FAULT");
  return fault && fault == name;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned) { return hasFault("no-device") ? kNoDevice : 0; }

int cuGetErrorString(int code, const char **text) {
  *text = code == kOutOfMemory ? "out of memory"
          : code == kNoDevice
              ? "no CUDA-capable device is detected"
              : "the provided PTX was compiled with an unsupported toolchain.";
  return 0;
}

int cuDeviceGetName(char *name, int size, int) {
  std::snprintf(name, size, "Mock GPU");
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int) {
  *value = attribute == CapabilityMajor       ? hasFault("old-chip") ? 7 : 9
           : attribute == CapabilityMinor     ? 0
           : attribute == MultiprocessorCount ? 132
           : attribute == SharedMemoryOptIn   ? 227 << 10
                                              : 50 << 20;
  return 0;
}

int cuModuleLoadData(Handle *module, const void *) {
  *module = nullptr;
  return hasFault("old-ptx") ? kUnsupportedPtx : 0;
}

int cuCtxGetCurrent(Handle *context) {
  *context = nullptr;
  return 0;
}

int cuStreamIsCapturing(void *, int *state) {
  *state = 0;
  return 0;
}

/// All mailboxes are this one, which holds zeros once its reader has waited.
static int64_t mailbox[16];

int cuMemHostAlloc(void **host, size_t bytes, unsigned) {
  *host = mailbox;
  return bytes > sizeof(mailbox) ? kOutOfMemory : 0;
}

int cuMemHostGetDevicePointer_v2(uint64_t *address, void *, unsigned) {
  *address = 8;
  return 0;
}

int cuStreamQuery(void *) {
  std::ranges::fill(mailbox, 0);
  return 0;
}

int cuMemGetInfo_v2(size_t *free, size_t *total) {
  *free = *total = hasFault("memory") ? kMemoryBytes : size_t(1) << 30;
  return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes) {
  static uint64_t next = 256;
  if (hasFault("memory") && bytes > kMemoryBytes)
    return kOutOfMemory;
  *address = std::exchange(next, next + (bytes + 255) / 256 * 256);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
