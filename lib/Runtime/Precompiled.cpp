//===- Precompiled.cpp - Plans that are built into the runtime ------------===//

#include "sparseditto/Runtime/Precompiled.h"

#include <zlib.h>

using namespace sparseditto;

static Result<Plan> unpack(const PrecompiledPlan &own) {
  std::string file(own.bytes, '\0');
  uLongf size = own.bytes;
  // It can only fail for a lack of memory.
  if (uncompress(reinterpret_cast<Bytef *>(file.data()), &size,
                 reinterpret_cast<const Bytef *>(own.compressed.data()),
                 own.compressed.size()) != Z_OK)
    return fail("not enough memory for the precompiled kernels");
  return parsePlan(file);
}

Result<LoadedPlan::Instances> LoadedPlan::take(Device &device) {
  Instances own;
  if (std::scoped_lock lock(mutex); !idle.empty())
    own.splice(own.begin(), idle, idle.begin());
  if (own.empty()) {
    SD_ASSIGN(own.emplace_back(),
              Instance::create(device, plan, plan.tuned,
                               std::make_shared<PackedPattern>(), inputs,
                               kernels));
  }
  return own;
}

Result<PrecompiledKernels::Set> PrecompiledKernels::load(ElementType type) {
  const DeviceInfo &target = device.info();
  int sm = -1;
  for (const PrecompiledPlan &own : table)
    if (target.emulated ? own.sm == 0 : own.sm && own.sm <= target.sm)
      sm = own.sm;
  Instance::Inputs inputs;
  for (const char *name :
       {"rows", "cols", "entries", "values", "givenRowPtr", "givenColIdx",
        "hasWideRowPtr", "hasWideColIdx", "checksColumns", "workspace"})
    inputs[name] = 0;
  Set set;
  for (const PrecompiledPlan &own : table) {
    if (own.sm != sm || own.type != type)
      continue;
    SD_ASSIGN(Plan plan, unpack(own));
    Instance::Kernels kernels;
    for (const Kernel &kernel : std::exchange(plan.kernels, {})) {
      SD_ASSIGN(kernels[kernel.name], device.load(kernel));
    }
    set.emplace_back(own.operands, std::move(plan), std::move(kernels), inputs);
    SD_TRY(set.back().use(device, [&](const Instance &instance) {
      inputs = instance.names();
      return ok();
    }));
  }
  if (set.empty())
    return fail("this build has no ", nameOf(type), " kernels for ",
                target.name);
  return set;
}

Result<PrecompiledKernels::Set *> PrecompiledKernels::setFor(ElementType type) {
  std::scoped_lock lock(mutex);
  Set &set = sets[type];
  if (set.empty()) {
    SD_ASSIGN(set, load(type));
  }
  return &set;
}
