//===- Attention.h - A softmax over each row's entries ----------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_ATTENTION_ATTENTION_H
#define SPARSEDITTO_LIB_OPERATORS_ATTENTION_ATTENTION_H

#include "sparseditto/Dialect/SparseDitto/Score.h"
#include "sparseditto/Dialect/SparseDitto/Settings.h"
#include "sparseditto/Measure/Harness.h"
#include "sparseditto/Runtime/Attention.h"
#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto {

/// All that the kernels depend on.
struct AttentionKernels {
  /// With a width of 0, only a call tells the heads and both widths.
  AttentionShape shape;
  Score score;
  /// Whether queries and keys are known to have one column.
  bool hasScalarKeys;
  /// For `block`, `vector`, `unroll` and `occupancy`.
  Settings settings;
  /// The accesses of a lane to one row, and the most heads in a warp.
  int repeats, heads;
  /// Whether a warp's registers hold a whole head.
  bool isWhole;

  /// Adds them to `plan`, with `prefix` before their names.
  Result<Program> generate(Plan &plan, const std::string &prefix) const;
};

Result<Plan> generatePrecompiledAttention(const PlanKey &key);

/// A call is a forward and a backward pass. See Reference.h for the gate.
std::unique_ptr<Harness> makeAttentionHarness(Device &device,
                                              const Patterns &patterns);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_ATTENTION_ATTENTION_H
