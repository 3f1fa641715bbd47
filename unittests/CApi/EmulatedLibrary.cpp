//===- EmulatedLibrary.cpp - The C API on the emulator, as a library ------===//
//
// Tests of the Python package and of the examples load this in place of
// libsparseditto, so that they need no GPU.
//
//===----------------------------------------------------------------------===//

#include "WatchedDevice.h"

#include "sparseditto/Emulator/Emulator.h"

#include <map>

using namespace sparseditto;

namespace {
struct State {
  State() { overrideCallerDevice(std::make_shared<WatchedDevice>(*device)); }
  std::unique_ptr<Device> device = createEmulator();
  std::map<DeviceAddress, DeviceBuffer> buffers;
};
} // namespace

/// Never destroyed, since handles may be released during exit.
static State &state() {
  static auto *only = new State;
  return *only;
}

extern "C" {

/// Must come before any other call.
void sparsedittoTestStart() { state(); }

/// Returns 0 on failure.
DeviceAddress sparsedittoTestAllocate(int64_t bytes) {
  Result<DeviceBuffer> buffer = state().device->allocate(bytes);
  if (!buffer)
    return 0;
  DeviceAddress address = buffer->address();
  state().buffers[address] = std::move(*buffer);
  return address;
}

bool sparsedittoTestUpload(DeviceAddress to, const void *from, int64_t bytes) {
  return bool(state().device->upload(to, from, bytes));
}

bool sparsedittoTestDownload(void *to, DeviceAddress from, int64_t bytes) {
  return bool(state().device->download(to, from, bytes, nullptr));
}

void sparsedittoTestFree(DeviceAddress address) {
  state().buffers.erase(address);
}
}
