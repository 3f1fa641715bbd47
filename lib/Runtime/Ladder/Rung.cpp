//===- Rung.cpp - A packed copy of a matrix, and its kernel ---------------===//

#include "Rung.h"

#include "sparseditto/Runtime/PatternHash.h"
#include "sparseditto/Support/Memory.h"

#include <algorithm>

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

Result<std::unique_ptr<Rung>>
Rung::ofPlan(Device &device, const Plan &plan,
             std::shared_ptr<const PackedPattern> packed,
             const ValueSources &order) {
  auto rung = std::make_unique<Rung>(Rung{.step = 3, .config = plan.config});
  SD_ASSIGN(rung->gather, ValueGather::create(device, plan.type, order));
  SD_ASSIGN(rung->program,
            Instance::create(device, plan, plan.tuned, std::move(packed),
                             {{"destination", 0}}, {},
                             Instance::Memory::Pooled));
  return rung;
}

Status ladder::checkArrays(Device &device, const Plan &plan,
                           const CsrArrays &arrays) {
  if (plan.pattern.empty())
    return ok();
  SD_ASSIGN(CsrPattern pattern, downloadPattern(device, arrays));
  return checkPatterns(plan, pattern);
}

Result<CsrPattern> ladder::downloadPattern(Device &device,
                                           const CsrArrays &arrays) {
  SD_TRY(checkMemory(16 * (arrays.rows + arrays.entries),
                     "a copy of the pattern"));
  CsrPattern pattern{int32_t(arrays.rows), int32_t(arrays.cols),
                     std::vector<int32_t>(arrays.rows + 1)};
  SD_TRY(device.download(pattern.rowPtr.data(), arrays.rowPtr,
                         4 * (arrays.rows + 1), device.stream()));
  pattern.colIdx.resize(
      std::clamp<int64_t>(pattern.rowPtr.back(), 0, arrays.entries));
  SD_TRY(device.download(pattern.colIdx.data(), arrays.colIdx,
                         4 * pattern.entries(), device.stream()));
  return pattern;
}

Result<std::unique_ptr<Rung>>
ladder::packForPlan(Device &device, const CsrArrays &arrays, const Plan &plan) {
  SD_ASSIGN(CsrPattern given, downloadPattern(device, arrays));
  SD_ASSIGN(ImportedPattern pattern, importBorrowed(std::move(given)));
  if (arrays.semiring && pattern.valueCount != pattern.entries())
    return fail(kHasDuplicates);
  SD_TRY(checkPatterns(plan, pattern));
  SD_ASSIGN(auto packed, packPattern(device, pattern, plan.tuned.packers,
                                     nullptr, takeValueOrder(pattern)));
  DeviceBuffer map = std::move(packed->buffers["destination"]);
  packed->buffers.erase("destination");
  SD_ASSIGN(auto rung, Rung::ofPlan(device, plan, std::move(packed), pattern));
  rung->destination.resize(map.size() / 4);
  SD_TRY(device.copyToHost(rung->destination.data(), map));
  rung->map = std::move(map);
  return rung;
}
