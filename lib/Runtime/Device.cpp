//===- Device.cpp - Something that runs kernels ---------------------------===//

#include "sparseditto/Runtime/Device.h"

using namespace sparseditto;

DeviceBuffer &DeviceBuffer::operator=(DeviceBuffer &&other) noexcept {
  std::swap(device, other.device);
  std::swap(start, other.start);
  std::swap(bytes, other.bytes);
  return *this;
}

DeviceBuffer::~DeviceBuffer() {
  if (device)
    device->release(start);
}

Result<DeviceBuffer> Device::copyToDevice(const void *from, int64_t bytes) {
  SD_ASSIGN(DeviceBuffer buffer, allocate(bytes));
  SD_TRY(upload(buffer.address(), from, bytes));
  return buffer;
}
