//===- SpGEMM.h - C = A B for sparse A and B --------------------*- C++ -*-===//
//
// C is CSR with sorted columns and the structural pattern: an entry that
// cancels to zero stays. Its row pointers have 64 bits and its columns 32.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_SPGEMM_H
#define SPARSEDITTO_RUNTIME_SPGEMM_H

#include "sparseditto/Runtime/Instance.h"

#include <array>

namespace sparseditto {

class PrecompiledKernels;

/// A CsrPattern and its values in device memory.
struct DeviceCsr {
  int64_t rows = 0, cols = 0, entries = 0;
  DeviceAddress rowPtr = 0, colIdx = 0, values = 0;
};

/// Copies a pattern to the device, and adds its memory to `owner`.
Result<DeviceCsr> uploadPattern(Device &device, const CsrPattern &pattern,
                                std::vector<DeviceBuffer> &owner);

/// The device memory that a result takes.
inline int64_t resultBytes(int64_t rows, int64_t entries, ElementType type) {
  return 8 * (rows + 1) + entries * (4 + sizeOf(type));
}

/// The most workspace of a BoundSpGEMM, whose plan has `maxWorkspace`.
inline int64_t boundWorkspace(int64_t maxWorkspace, int64_t rows,
                              int64_t entries, ElementType type) {
  return maxWorkspace
             ? maxWorkspace
             : kDefaultWorkspace + resultBytes(rows, entries, type) / 2;
}

/// Refuses, with its size, a result that exceeds the device's free memory.
/// Unless `isExact`, `entries` is a lower bound.
Status checkResultFits(Device &device, int64_t rows, int64_t entries,
                       ElementType type, bool isExact = true);
/// Whether it is such a refusal.
bool isTooLarge(const Failure &failure);

/// The full product, for a plan of `spgemm`. It keeps nothing of its operands,
/// and is right for any: where the tuned program refuses them, the plan's
/// generic one runs. It has one workspace, so its calls must be ordered.
class SpGEMM {
public:
  /// `plan` is not needed afterwards. With `kernels`, only its type and its
  /// workspace limit count.
  static Result<SpGEMM> load(Device &device, const Plan &plan,
                             PrecompiledKernels *kernels = nullptr);
  /// With no plan, each count takes the precompiled design that suits its
  /// operands, or the one with that number. `kernels` must outlive it, and it
  /// must outlive its work.
  static SpGEMM precompiled(PrecompiledKernels &kernels, ElementType type,
                            std::optional<int> design = {});
  /// What its programs are given.
  static Instance::Inputs inputNames();

  /// Returns the number of C's entries, for which it waits, and writes the
  /// `a.rows + 1` row pointers on `stream`. It allocates only if the operands'
  /// sizes have changed, or the generic program runs.
  Result<int64_t> count(const DeviceCsr &a, const DeviceCsr &b,
                        DeviceAddress rowPtr, Stream stream);
  /// Writes the entries of the product that was counted last. The operands and
  /// the row pointers must not have changed since. It does not synchronise.
  Status fill(DeviceAddress colIdx, DeviceAddress values, Stream stream);

  /// Why the last product ran the generic program. Empty if it did not.
  const std::string &fallbackReason() const { return reason; }
  int64_t workspaceBytes() const;
  /// Overwrites what the tuned program may have kept of earlier products.
  Status scrubWorkspace(Stream stream);

private:
  friend struct SpGEMMPattern;
  SpGEMM() = default;
  static Result<SpGEMM> load(Device &device, const Plan &plan,
                             const Program &first,
                             const std::optional<Program> &second);

  Result<std::shared_ptr<Instance>> borrow(int number) const;
  Status choose(const DeviceCsr &a, const DeviceCsr &b, Stream stream);
  Status chooseFallback(int wanted, Stream stream);

  std::shared_ptr<Instance> tuned, generic;
  /// Null if there is a plan. Else `tuned` and `generic` are of those designs.
  PrecompiledKernels *kernels = nullptr;
  ElementType type = ElementType::F32;
  int design = -1, fallback = -1;
  std::optional<int> fixedDesign;
  /// The sizes of the operands that it was chosen for.
  std::array<int64_t, 5> chosenFor{};
  /// The one that counted last.
  Instance *current = nullptr;
  int64_t maxWorkspace = 0;
  /// What the workspace was last sized for.
  std::array<int64_t, 3> sizes{};
  /// The one that was given operands last, those, and the other's workspace.
  /// Looking up their names would delay a small product's first launch.
  Instance *described = nullptr;
  std::array<int64_t, 12> inputs{};
  int64_t idleBytes = 0;
  std::string reason;
  /// Why `tuned` holds the generic program, if it does.
  std::string standingReason;
};

/// The patterns of A, B and C in device memory. Any number of BoundSpGEMMs
/// may share them.
struct SpGEMMPattern {
  /// Runs the symbolic program of a plan of `spgemm-values`. Refuses a result
  /// that does not fit.
  static Result<std::shared_ptr<const SpGEMMPattern>>
  compute(Device &device, const Plan &plan, const CsrPattern &a,
          const CsrPattern &b);

  /// Without values.
  DeviceCsr a, b;
  /// Of C.
  int64_t entries = 0;
  DeviceBuffer rowPtr, colIdx;
  /// The memory behind `a` and `b`.
  std::vector<DeviceBuffer> operands;
};

/// What packers made of one pair of patterns, for later binds of the same pair.
using SpGEMMPackings =
    std::map<std::vector<PackerCall>, std::shared_ptr<const PackedPattern>>;

/// New values on known patterns, for a plan of `spgemm-values`.
class BoundSpGEMM {
public:
  /// Neither `plan` nor `a` and `b` are needed afterwards. `pattern` and
  /// `packings`, if given, come from the same `a` and `b`.
  static Result<BoundSpGEMM>
  bind(Device &device, const Plan &plan, const CsrPattern &a,
       const CsrPattern &b, std::shared_ptr<const SpGEMMPattern> pattern = {},
       SpGEMMPackings *packings = nullptr);

  /// All three are device memory in CSR order. It allocates nothing and does
  /// not synchronise. It has one workspace, so its calls must be ordered.
  Status multiply(DeviceAddress aValues, DeviceAddress bValues,
                  DeviceAddress cValues, Stream stream);

  const SpGEMMPattern &pattern() const { return *shared; }
  /// Why the generic program is bound. Empty if the tuned one is.
  const std::string &fallbackReason() const { return reason; }
  /// All that was precomputed, but for the patterns.
  int64_t workspaceBytes() const { return instance->workspaceBytes(); }
  /// The time that its packers took.
  double packSeconds() const { return instance->pattern().seconds; }

private:
  BoundSpGEMM() = default;

  std::shared_ptr<const SpGEMMPattern> shared;
  std::unique_ptr<Instance> instance;
  std::string reason;
};

/// A product in host memory. Its values are bytes, in the plan's type.
struct HostSpGEMM {
  CsrPattern pattern;
  std::string values;
  std::string fallbackReason;
};

/// Runs a plan of either mode on host matrices, whose values are in the plan's
/// type. Refuses, with its size, a result that the device or a CsrPattern
/// cannot hold. `kernels` is that of SpGEMM::load.
Result<HostSpGEMM> multiplyOnHost(Device &device, const Plan &plan,
                                  const CsrPattern &a, const void *aValues,
                                  const CsrPattern &b, const void *bValues,
                                  PrecompiledKernels *kernels = nullptr);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_SPGEMM_H
