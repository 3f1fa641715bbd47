//===- Plan.h - Plans and plan files ----------------------------*- C++ -*-===//
//
// A plan is a small program over named buffers and scalars. The runtime knows
// its packers and steps, and nothing of the design that it implements.
// docs/reference/plan-format.md lists the names that a program may use.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_PLAN_H
#define SPARSEDITTO_RUNTIME_PLAN_H

#include "sparseditto/Runtime/DenseForm.h"
#include "sparseditto/Runtime/Device.h"

#include <map>
#include <variant>

namespace sparseditto {

/// Lays out part of the pattern. Its results are named `<prefix>.<name>`.
struct PackerCall {
  std::string packer, prefix;
  std::map<std::string, int64_t> parameters;
  auto operator<=>(const PackerCall &) const = default;
};

// In the steps below, sizes and indices are expressions (see Expression.h).

/// Launches a kernel, unless its grid is empty.
struct LaunchStep {
  std::string kernel;
  std::vector<std::string> arguments;
  std::string gridX, gridY = "1", sharedBytes = "0";
  int64_t block = 256, cluster = 1;
  bool overlap = false;
  bool operator==(const LaunchStep &) const = default;
};

/// Sets a buffer that the plan has sized to zero.
struct ClearStep {
  std::string buffer;
  bool operator==(const ClearStep &) const = default;
};

/// Waits for the device and reads one integer of 4 or 8 bytes into a scalar.
struct ReadStep {
  std::string scalar, buffer, index;
  int64_t bytes = 4;
  bool operator==(const ReadStep &) const = default;
};

/// Gives a buffer its size and undefined contents. It allocates only to grow.
struct SizeStep {
  std::string buffer, bytes;
  bool operator==(const SizeStep &) const = default;
};

/// Waits until a kernel has stored one 64-bit word for each scalar in the
/// buffer `mailbox`, but not for the kernel's end.
struct ReceiveStep {
  std::vector<std::string> scalars;
  bool operator==(const ReceiveStep &) const = default;
};

/// Refuses the operands if `condition` is zero, so that the generic program
/// gets them.
struct GuardStep {
  std::string condition;
  bool operator==(const GuardStep &) const = default;
};

/// Sets a scalar.
struct AssignStep {
  std::string scalar, value;
  bool operator==(const AssignStep &) const = default;
};

using Step = std::variant<LaunchStep, ClearStep, ReadStep, SizeStep,
                          ReceiveStep, GuardStep, AssignStep>;

/// A program for any width may assign this scalar when it is bound. It then
/// gets the operands in strips of at most so many columns.
constexpr const char *kStripName = "strip";

struct Program {
  std::vector<PackerCall> packers;
  /// Expressions that must not be zero, after packing and at each call.
  std::vector<std::string> bindGuards, callGuards;
  std::vector<Step> onBind, onValues, onCall;
  /// In a full SpGEMM, the steps that come before the result is allocated.
  std::vector<Step> onCount;
};

/// The workspace of an SpGEMM, unless a plan says otherwise. With known
/// patterns it may also take half as much as the result.
constexpr int64_t kDefaultWorkspace = 250'000'000;

struct Plan {
  /// The name of its operator.
  std::string op;
  /// Of the matrix's values, alpha, beta and all sums.
  ElementType type = ElementType::F32;
  /// The operand width that `tuned` is for, or 0 if it takes any.
  int64_t width = 0;
  /// The candidate's design as text.
  std::string config;
  /// Whether equal inputs give equal bits in every run.
  bool deterministic = true;
  /// What the plan was tuned on. For people; the runtime ignores it.
  std::map<std::string, std::string> origin;

  std::vector<Kernel> kernels;
  Program tuned;
  /// Runs where a guard or a packer of `tuned` refuses.
  std::optional<Program> generic;
  /// For `spgemm-values`: finds the result's pattern.
  std::optional<Program> symbolic;
  /// The most bytes that an SpGEMM takes beside its operands and its result, or
  /// 0 for the default. It may be changed before the plan is loaded.
  int64_t maxWorkspace = 0;
  /// If not empty, `tuned` is only for the patterns with this hash (see
  /// PatternHash.h).
  std::string pattern;
  /// The CUDA C++ of `tuned`, if a model or a person wrote it. Its kernels have
  /// no IR.
  std::string source;
  DenseForm dense;

  ElementType operandType() const { return dense.operandType(type); }
  ElementType resultType() const { return dense.resultType(type); }
};

std::string serializePlan(const Plan &plan);
Result<Plan> parsePlan(std::string_view bytes);

Status writePlan(const std::string &path, const Plan &plan);
Result<Plan> readPlan(const std::string &path);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PLAN_H
