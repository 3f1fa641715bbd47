//===- Profiler.cpp - Profiling a call ------------------------------------===//

#include "CounterReader.h"
#include "sparseditto/Measure/Timer.h"
#include "sparseditto/Runtime/CudaDriver.h"

#include <algorithm>

using namespace sparseditto;
using cuda::Driver;

static std::optional<KernelResources>
resourcesOf(const Driver &driver, const Kernel &kernel, int block) {
  cuda::Handle module, function;
  if ((kernel.binary.empty() ||
       driver.moduleLoad(&module, kernel.binary.data())) &&
      driver.moduleLoad(&module, kernel.ptx.c_str()))
    return std::nullopt;
  KernelResources own{kernel.name, block};
  bool failed =
      driver.moduleFunction(&function, module, kernel.name.c_str()) ||
      driver.functionAttribute(&own.registers, cuda::Registers, function) ||
      driver.functionAttribute(&own.localBytes, cuda::LocalBytes, function) ||
      driver.functionAttribute(&own.sharedBytes, cuda::SharedBytes, function);
  driver.moduleUnload(module);
  return failed ? std::nullopt : std::optional(own);
}

static std::vector<KernelResources> listResources(const Driver &driver,
                                                  const Plan &plan) {
  std::vector<KernelResources> list;
  for (const auto *steps : {&plan.tuned.onCount, &plan.tuned.onCall})
    for (const Step &step : *steps) {
      const auto *launch = std::get_if<LaunchStep>(&step);
      if (!launch ||
          std::ranges::count(list, launch->kernel, &KernelResources::name))
        continue;
      if (auto own = resourcesOf(
              driver,
              *std::ranges::find(plan.kernels, launch->kernel, &Kernel::name),
              int(launch->block)))
        list.push_back(*own);
    }
  return list;
}

Result<Profile> sparseditto::profileCall(Device &device, const Plan &plan,
                                         const Work &call) {
  SD_ASSIGN(Driver driver, cuda::openDriver());
  Profile profile{.kernels = listResources(driver, plan)};
  if (Result<double> bandwidth = measureBandwidth(device))
    profile.bytesPerUs = *bandwidth;

  cuda::Handle context = nullptr;
  driver.contextGetCurrent(&context);
  SD_TRY(call());
  SD_TRY(device.synchronize(device.stream()));
  auto reader = CounterReader::open();
  Result<Counters> counters =
      reader ? (*reader)->read(device, context, call) : reader.failure();
  if (counters)
    profile.counters = *counters;
  else
    profile.counterFailure = counters.message();
  return profile;
}
