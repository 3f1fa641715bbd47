//===- Rung.cpp - A packed copy of a matrix, and its kernel ---------------===//

#include "Rung.h"

using namespace sparseditto;
using namespace sparseditto::ladder;

Status Rung::setValues(Device &device, DeviceAddress values, Stream stream) {
  if (!destination.empty() && !map.size()) {
    RelaxedCapture relaxed(device);
    SD_ASSIGN(DeviceBuffer copy,
              device.allocatePooled(4 * std::ssize(destination)));
    SD_TRY(device.upload(copy.address(), destination.data(), copy.size()));
    map = std::move(copy);
  }
  if (map.size())
    program->set("destination", int64_t(map.address()));
  SD_ASSIGN(DeviceAddress merged, gather.apply(values, stream));
  return program->setValues(merged, stream);
}
