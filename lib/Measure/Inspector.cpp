//===- Inspector.cpp - Running a gate's kernels ---------------------------===//

#include "sparseditto/Measure/Inspector.h"

#include <algorithm>

using namespace sparseditto;

Result<std::unique_ptr<Inspector>>
Inspector::create(Device &device, const Plan &kernels, int counters) {
  std::unique_ptr<Inspector> self(new Inspector(device));
  for (const Kernel &kernel : kernels.kernels) {
    SD_ASSIGN(self->loaded[kernel.name], device.load(kernel));
  }
  SD_ASSIGN(self->faults, device.copyToDevice(std::vector<uint32_t>(counters)));
  return self;
}

Status Inspector::launch(const LaunchStep &step, int64_t blocks,
                         Arguments arguments, uint32_t sharedBytes) {
  if (!blocks)
    return ok();
  std::vector<void *> pointers;
  for (const std::string &name : step.arguments)
    pointers.push_back(&arguments.at(name));
  LaunchShape shape{.gridX = uint32_t(blocks),
                    .block = uint32_t(step.block),
                    .sharedBytes = sharedBytes};
  return loaded[step.kernel]->launch(shape, pointers, device.stream());
}

Status Inspector::spread(const LaunchStep &step, int64_t threads,
                         Arguments arguments) {
  int64_t blocks = (threads + step.block - 1) / step.block;
  return launch(step, std::min<int64_t>(blocks, 1 << 24), std::move(arguments));
}

Status Inspector::clear() {
  return device.fill(faults.address(), 0, faults.size() / 4, device.stream());
}

Result<std::vector<uint32_t>> Inspector::collect() {
  std::vector<uint32_t> counts(faults.size() / 4);
  SD_TRY(device.download(counts.data(), faults.address(), faults.size(),
                         device.stream()));
  SD_TRY(clear());
  return counts;
}
