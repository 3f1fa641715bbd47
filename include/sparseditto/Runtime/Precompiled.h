//===- Precompiled.h - Plans that are built into the runtime ----*- C++ -*-===//
//
// They multiply a caller's CSR arrays where they are. The build generates them
// with `sd-precompile`, for each value type and family of chips.
//
// The first plan of a set prepares a matrix. Its inputs are `rows`, `cols`,
// `entries`, `values`, `givenRowPtr` and `givenColIdx`, and the flags
// `hasWideRowPtr`, `hasWideColIdx` and `checksColumns`. Its count steps assign
// `workspaceBytes`. Its call steps get `workspace`, wait for the device, and
// set `isBad` if an index is out of range. The other plans start from its
// names, and have only call steps.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_PRECOMPILED_H
#define SPARSEDITTO_RUNTIME_PRECOMPILED_H

#include "sparseditto/Runtime/Instance.h"

#include <list>
#include <mutex>

namespace sparseditto {

/// The operands that a plan is for.
struct OperandClass {
  int64_t widest = 0;
  /// Of the width, the strides and the addresses, in elements.
  int64_t multiple = 1;
};

struct PrecompiledPlan {
  /// 0 for the emulator.
  int sm;
  ElementType type;
  /// Of a set's plans, the first that takes them is the best.
  OperandClass operands;
  /// The plan's file, compressed with zlib, and its size before that.
  std::string_view compressed;
  size_t bytes;
};

/// Those of a type are ordered by chip. The library SparseDittoPrecompiled
/// defines it.
std::span<const PrecompiledPlan> precompiledPlans();

/// A plan whose kernels are loaded. Making an instance takes as long as several
/// products, so all matrices share them.
class LoadedPlan {
public:
  /// `inputs` has the names that its instances start with.
  LoadedPlan(OperandClass operands, Plan plan, Instance::Kernels kernels,
             Instance::Inputs inputs)
      : operands(operands), plan(std::move(plan)), kernels(std::move(kernels)),
        inputs(std::move(inputs)) {}

  /// Calls `work` with an instance that no other thread has meanwhile. One
  /// whose work fails is not used again.
  template <typename Use>
  Status use(Device &device, const Use &work) {
    SD_ASSIGN(Instances own, take(device));
    SD_TRY(work(*own.front()));
    std::scoped_lock lock(mutex);
    idle.splice(idle.begin(), own);
    return ok();
  }

  const OperandClass operands;

private:
  /// A list, so that moving one allocates nothing.
  using Instances = std::list<std::unique_ptr<Instance>>;
  Result<Instances> take(Device &device);

  const Plan plan;
  const Instance::Kernels kernels;
  const Instance::Inputs inputs;
  std::mutex mutex;
  Instances idle;
};

/// The plans for one device. Any number of threads may share them.
class PrecompiledKernels {
public:
  using Set = std::list<LoadedPlan>;

  PrecompiledKernels(Device &device, std::span<const PrecompiledPlan> table)
      : device(device), table(table) {}

  /// It is loaded when it is first asked for.
  Result<Set *> setFor(ElementType type);

  Device &device;

private:
  Result<Set> load(ElementType type);

  std::span<const PrecompiledPlan> table;
  std::mutex mutex;
  std::map<ElementType, Set> sets;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PRECOMPILED_H
