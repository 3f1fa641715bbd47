//===- Profiler.cpp - Profiling a call ------------------------------------===//

#include "Profiler.h"
#include "CounterReader.h"
#include "sparseditto/Measure/Timer.h"

#include <algorithm>

using namespace sparseditto;
using cupti::Handle;

namespace {

/// What the profiler needs of the driver, and a Device does not offer.
struct Driver {
  SharedLibrary library;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;

  enum Attribute : int { SharedBytes = 1, LocalBytes = 3, Registers = 4 };
  Fn<Handle *> currentContext{library, "cuCtxGetCurrent"};
  Fn<Handle *, const void *> load{library, "cuModuleLoadData"};
  Fn<Handle> unload{library, "cuModuleUnload"};
  Fn<Handle *, Handle, const char *> find{library, "cuModuleGetFunction"};
  Fn<int *, int, Handle> attribute{library, "cuFuncGetAttribute"};
};

} // namespace

static std::optional<KernelResources>
resourcesOf(const Driver &driver, const Kernel &kernel, int block) {
  Handle module, function;
  if ((kernel.binary.empty() || driver.load(&module, kernel.binary.data())) &&
      driver.load(&module, kernel.ptx.c_str()))
    return std::nullopt;
  KernelResources own{kernel.name, block};
  bool failed =
      driver.find(&function, module, kernel.name.c_str()) ||
      driver.attribute(&own.registers, Driver::Registers, function) ||
      driver.attribute(&own.localBytes, Driver::LocalBytes, function) ||
      driver.attribute(&own.sharedBytes, Driver::SharedBytes, function);
  driver.unload(module);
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
  SD_ASSIGN(SharedLibrary library, SharedLibrary::open({"libcuda.so.1"}));
  Driver driver{std::move(library)};
  SD_TRY(driver.library.checkComplete());
  Profile profile{.kernels = listResources(driver, plan)};
  if (Result<double> bandwidth = measureBandwidth(device))
    profile.bytesPerUs = *bandwidth;

  Handle context = nullptr;
  driver.currentContext(&context);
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
