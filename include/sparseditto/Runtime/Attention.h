//===- Attention.h - A softmax over each row's entries ----------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_ATTENTION_H
#define SPARSEDITTO_RUNTIME_ATTENTION_H

#include "sparseditto/Runtime/AttentionOperands.h"
#include "sparseditto/Runtime/PlanLadder.h"

namespace sparseditto {

/// A plan's call steps serve all three, and are told which by `pass`.
enum class AttentionPass : uint8_t { Forward, Rows, Columns };

/// The most pieces that a long row is cut into.
constexpr int kMostAttentionPieces = 128;

/// Row i of the result is the sum of the values' rows j, over the entries (i,
/// j), weighted by the softmax of those entries' scores. Rows may be unsorted,
/// and each duplicate is an entry.
class Attention {
public:
  /// With only the kernels of `plan`.
  static Result<std::unique_ptr<Attention>>
  bind(Device &device, const Plan &plan,
       std::shared_ptr<const CsrPattern> pattern);
  /// With precompiled kernels, on arrays that must outlive it. It checks them
  /// after the work on `stream`, and is finished on return. Searches are for
  /// the operator `name`.
  static Result<std::unique_ptr<Attention>>
  precompiled(PrecompiledKernels &kernels, const CsrArrays &arrays,
              const Ladder::Options &options, std::string name, Stream stream);
  ~Attention();

  /// The first time it transposes the pattern, and waits for that.
  Status prepareBackward(Stream stream);
  bool isPreparedForBackward() const;
  /// For the backward pass only after that.
  int64_t workspaceBytes(const AttentionShape &shape, bool isBackward) const;

  /// They only enqueue work, unless they load kernels.
  Status forward(const AttentionOperands &operands, Stream stream);
  Status backward(const AttentionOperands &operands,
                  const AttentionGradients &gradients, Stream stream);

  /// Its programs serve all later calls of its type and score that they take.
  Status adopt(const Plan &plan);
  /// See the functions of Ladder.
  Status search(const AttentionShape &shape, double budget);
  Result<bool> wait(double seconds);
  /// Whether the last call ran the tuned program of a plan.
  bool hasRunTuned() const { return ranTuned; }

  /// The names that programs start with.
  static Instance::Inputs inputNames();

private:
  struct Walk;
  struct Parts;
  explicit Attention(Device &device);
  Status check(const AttentionOperands &operands,
               const AttentionGradients *gradients) const;
  CallKind kindOf(const AttentionShape &shape) const;
  Status run(const AttentionOperands &operands,
             const AttentionGradients &gradients,
             std::initializer_list<AttentionPass> passes, Stream stream);

  Device &device;
  std::unique_ptr<Parts> parts;
  bool ranTuned = false;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_ATTENTION_H
