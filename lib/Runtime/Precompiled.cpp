//===- Precompiled.cpp - Plans that are built into the runtime ------------===//

#include "sparseditto/Runtime/Precompiled.h"

#include "Packers/Packer.h"
#include "sparseditto/Runtime/Attention.h"
#include "sparseditto/Runtime/Portfolio.h"
#include "sparseditto/Runtime/Solver.h"
#include "sparseditto/Runtime/SpGEMM.h"
#include "sparseditto/Support/OutOfMemory.h"

#include <algorithm>
#include <zlib.h>

using namespace sparseditto;

Result<LoadedPlan::Instances> LoadedPlan::take() {
  Instances own;
  if (std::scoped_lock lock(mutex); !idle.empty())
    own.splice(own.begin(), idle, idle.begin());
  if (own.empty()) {
    SD_ASSIGN(own.emplace_back(),
              Instance::create(device, plan, plan.tuned,
                               std::make_shared<PackedPattern>(), inputs,
                               kernels, Instance::Memory::Pooled));
  }
  return own;
}

Result<std::shared_ptr<Instance>> LoadedPlan::borrow() {
  struct Loan {
    explicit Loan(LoadedPlan &lender) : lender(lender) { ++lender.loans; }
    ~Loan() {
      --lender.loans;
      if (own.empty() || !catchOutOfMemory([&] {
            return own.front()->releaseCountBuffers(lender.device.stream());
          }))
        return;
      std::scoped_lock lock(lender.mutex);
      lender.idle.splice(lender.idle.begin(), own);
    }
    LoadedPlan &lender;
    Instances own;
  };
  auto loan = std::make_shared<Loan>(*this);
  SD_ASSIGN(loan->own, take());
  return std::shared_ptr<Instance>(loan, loan->own.front().get());
}

const LaunchStep &KernelCalls::stepOf(std::string_view kernel) const {
  return std::get<LaunchStep>(
      *std::ranges::find(loaded.plan.tuned.onCall, kernel,
                         [](const Step &step) -> std::string_view {
                           return std::get<LaunchStep>(step).kernel;
                         }));
}

Status KernelCalls::run(std::string_view kernel, int64_t threads,
                        const Instance::Inputs &changes) {
  for (const auto &[name, value] : changes)
    names[name] = value;
  const LaunchStep &step = stepOf(kernel);
  std::vector<void *> arguments;
  for (const std::string &name : step.arguments)
    arguments.push_back(&names[name]);
  LaunchShape shape{.gridX = uint32_t(ceilDiv(threads, step.block)),
                    .block = uint32_t(step.block),
                    .sharedBytes = uint32_t(std::stoi(step.sharedBytes))};
  return threads
             ? loaded.kernels.at(step.kernel)->launch(shape, arguments, stream)
             : ok();
}

Result<DeviceBuffer> KernelCalls::allocate(const std::string &name,
                                           int64_t bytes) {
  SD_ASSIGN(DeviceBuffer buffer, loaded.device.allocatePooled(bytes));
  names[name] = int64_t(buffer.address());
  return buffer;
}

Result<std::unique_ptr<PrecompiledKernels>>
PrecompiledKernels::beside(Device &other,
                           std::span<const PrecompiledPlan> table) {
  if (other.info().emulated)
    return std::make_unique<PrecompiledKernels>(other, table);
  SD_ASSIGN(auto second, openCallersCudaDevice());
  auto self = std::make_unique<PrecompiledKernels>(second->device(), table);
  self->owned = std::move(second);
  return self;
}

Result<const PrecompiledPlan *>
PrecompiledKernels::lookUp(const PlanKey &key) const {
  const DeviceInfo &target = device.info();
  const PrecompiledPlan *best = nullptr;
  for (const PrecompiledPlan &own : table)
    if (own.key == key &&
        (target.emulated ? own.sm == 0 : own.sm && own.sm <= target.sm))
      best = &own;
  if (!best)
    return fail("this build has no ", nameOf(key.type), " kernels for ",
                target.name);
  return best;
}

static Result<std::string> unpack(const EmbeddedFile &embedded) {
  std::string file(embedded.bytes, '\0');
  uLongf size = embedded.bytes;
  // It can only fail for a lack of memory.
  if (uncompress(reinterpret_cast<Bytef *>(file.data()), &size,
                 reinterpret_cast<const Bytef *>(embedded.compressed.data()),
                 embedded.compressed.size()) != Z_OK)
    return fail("not enough memory for the precompiled kernels");
  return file;
}

Result<Plan> PrecompiledKernels::fetch(const PlanKey &key) const {
  SD_ASSIGN(const PrecompiledPlan *const embedded, lookUp(key));
  SD_ASSIGN(std::string file, unpack(*embedded->files.front()));
  SD_ASSIGN(Plan plan, parsePlan(file));
  for (size_t i = 1; i < embedded->files.size(); i += 2) {
    SD_ASSIGN(file, unpack(*embedded->files[i]));
    SD_ASSIGN(Plan holder, parsePlan(file));
    SD_ASSIGN(file, unpack(*embedded->files[i + 1]));
    plan.kernels.emplace_back(std::move(holder.kernels.front())).ptx += file;
  }
  return plan;
}

Result<Instance::Inputs> PrecompiledKernels::inputsOf(const PlanKey &key) {
  Instance::Inputs inputs;
  if (key.role == Role::Prepare)
    for (const char *name : kGivenNames)
      inputs[name] = 0;
  if (key.role == Role::SampleRows)
    for (const char *name : kSampledNames)
      inputs[name] = 0;
  if (key.role == Role::MultiplySparse)
    inputs = SpGEMM::inputNames();
  if (key.role == Role::Attend)
    inputs = Attention::inputNames();
  if (key.role == Role::Solve)
    inputs = Solver::inputNames();
  if (key.role == Role::MultiplySpans) {
    SD_ASSIGN(LoadedPlan *const preparer,
              find({Role::Prepare, sumTypeOf(key.type)}));
    SD_TRY(preparer->use([&](const Instance &instance) {
      inputs = instance.names();
      return ok();
    }));
  }
  return inputs;
}

Result<LoadedPlan *> PrecompiledKernels::find(const PlanKey &key) {
  std::scoped_lock lock(mutex);
  if (auto known = plans.find(key); known != plans.end())
    return &known->second;
  RelaxedCapture relaxed(device);
  SD_ASSIGN(Instance::Inputs inputs, inputsOf(key));
  SD_ASSIGN(Plan plan, generate ? generate(key) : fetch(key));
  Instance::Kernels kernels;
  for (const Kernel &kernel : std::exchange(plan.kernels, {})) {
    SD_ASSIGN(kernels[kernel.name], device.load(kernel));
  }
  return &plans
              .try_emplace(key, device, std::move(plan), std::move(kernels),
                           std::move(inputs))
              .first->second;
}
