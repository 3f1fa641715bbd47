//===- Precompiled.h - Plans that are built into the runtime ----*- C++ -*-===//
//
// The build generates them with `sd-precompile`, for each type and family of
// chips.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_PRECOMPILED_H
#define SPARSEDITTO_RUNTIME_PRECOMPILED_H

#include "sparseditto/Runtime/CallerDevice.h"
#include "sparseditto/Runtime/Instance.h"

#include <atomic>
#include <list>
#include <mutex>

namespace sparseditto {

/// What a plan does. See Portfolio.h for those with several designs.
enum class Role : uint8_t {
  /// Takes over a caller's CSR arrays, which are among `kGivenNames`. Its count
  /// steps assign `workspaceBytes`. Its call steps get `workspace`, and post 1
  /// to the mailbox if an index is out of range, or else 0.
  Prepare,
  /// Starts from the names of that plan, and has only call steps.
  MultiplySpans,
  /// The call steps of these two are launches without grids; see KernelCalls.
  Transpose,
  PackSlices,
  /// Its bind steps need the width, as `widest`.
  MultiplySlices,
  /// A full SpGEMM.
  MultiplySparse,
  /// Its inputs are `kSampledNames`.
  SampleRows,
  /// SDDMM. The first design whose guards hold is the best.
  MultiplyDots,
  /// Launches without grids too; see Coordinates.h.
  ReduceCoordinates,
  /// Its inputs are Attention::inputNames.
  Attend,
  /// Launches without grids; see Solver/Levels.h.
  FindLevels,
  /// Its inputs are Solver::inputNames.
  Solve
};

constexpr const char *kGivenNames[] = {
    "rows",          "cols",        "entries",       "values",
    "givenRowPtr",   "givenColIdx", "hasWideRowPtr", "hasWideColIdx",
    "checksColumns", "workspace"};

constexpr const char *kSampledNames[] = {
    "rows",     "entries",     "aRowPtr",    "aColIdx",
    "hasRight", "givenRowPtr", "givenColIdx"};

struct PlanKey {
  Role role;
  /// Of the dense operands if it has any, and else of the values.
  ElementType type;
  int design = 0;
  /// The place among kBuiltInSemirings, or among kBuiltInScores.
  int variant = 0;
  auto operator<=>(const PlanKey &) const = default;
};

/// Compressed with zlib.
struct EmbeddedFile {
  std::string_view compressed;
  /// Its size before that.
  size_t bytes;
};

struct PrecompiledPlan {
  /// 0 for the emulator.
  int sm;
  PlanKey key;
  /// The first has the programs. Each later pair has a plan with one kernel,
  /// and the rest of that kernel's PTX after the lines that name the chip.
  /// Several plans and chips may share them.
  std::span<const EmbeddedFile *const> files;
};

/// They are ordered by chip. The library SparseDittoPrecompiled defines it.
std::span<const PrecompiledPlan> precompiledPlans();

/// A plan whose kernels are loaded.
class LoadedPlan {
public:
  /// `inputs` has the names that the instances of `use` start with.
  LoadedPlan(Device &device, Plan plan, Instance::Kernels kernels,
             Instance::Inputs inputs)
      : device(device), plan(std::move(plan)), kernels(std::move(kernels)),
        inputs(std::move(inputs)) {}

  /// Making an instance takes as long as several products, so all matrices
  /// share them. This calls `work` with one that no other thread has meanwhile.
  /// One whose work fails is not used again.
  template <typename Use>
  Status use(const Use &work) {
    SD_ASSIGN(Instances own, take());
    SD_TRY(work(*own.front()));
    std::scoped_lock lock(mutex);
    idle.splice(idle.begin(), own);
    return ok();
  }

  /// The same until its last owner lets go, after its work has ended.
  Result<std::shared_ptr<Instance>> borrow();
  /// How many are borrowed now.
  std::atomic<int> loans = 0;

  Device &device;
  /// Without its kernels' code.
  const Plan plan;
  const Instance::Kernels kernels;

private:
  /// A list, so that moving one allocates nothing.
  using Instances = std::list<std::unique_ptr<Instance>>;
  Result<Instances> take();

  const Instance::Inputs inputs;
  std::mutex mutex;
  Instances idle;
};

/// Launches a plan's kernels one by one, for work whose order C++ decides.
struct KernelCalls {
  /// The launch of a kernel that the plan has.
  const LaunchStep &stepOf(std::string_view kernel) const;
  /// With enough blocks for so many threads. It takes its arguments from
  /// `names`, which gets those in `changes` first.
  Status run(std::string_view kernel, int64_t threads,
             const Instance::Inputs &changes = {});
  /// Gives `name` to new memory from the device's pool.
  Result<DeviceBuffer> allocate(const std::string &name, int64_t bytes);

  const LoadedPlan &loaded;
  Stream stream;
  Instance::Inputs names;
};

/// The plans for one device. Any number of threads may share them.
class PrecompiledKernels {
public:
  PrecompiledKernels(Device &device, std::span<const PrecompiledPlan> table)
      : device(device), table(table) {}
  /// For the tuner, which comes before the table in the build.
  using Generate = std::function<Result<Plan>(const PlanKey &)>;
  PrecompiledKernels(Device &device, Generate generate)
      : device(device), generate(std::move(generate)) {}

  /// For products on the stream of `other`. Steps are taken on a stream of
  /// their own, which a second device in the current context has.
  static Result<std::unique_ptr<PrecompiledKernels>>
  beside(Device &other, std::span<const PrecompiledPlan> table);

  /// It is loaded when it is first asked for, even during a capture.
  Result<LoadedPlan *> find(const PlanKey &key);

  Device &device;

private:
  Result<const PrecompiledPlan *> lookUp(const PlanKey &key) const;
  Result<Plan> fetch(const PlanKey &key) const;
  Result<Instance::Inputs> inputsOf(const PlanKey &key);

  std::shared_ptr<CallerDevice> owned;
  std::span<const PrecompiledPlan> table;
  Generate generate;
  std::recursive_mutex mutex;
  std::map<PlanKey, LoadedPlan> plans;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PRECOMPILED_H
