//===- SDDMM.h - Dot products at a pattern's entries ------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_SDDMM_H
#define SPARSEDITTO_RUNTIME_SDDMM_H

#include "sparseditto/Runtime/PlanLadder.h"

namespace sparseditto {

/// In device memory. `left` and `right` are row-major with `width` columns for
/// each head, and their rows are `ldLeft` and `ldRight` elements apart. An
/// entry's results are neighbours.
struct SDDMMOperands {
  DeviceAddress left = 0, right = 0, output = 0;
  int64_t width = 1, ldLeft = 1, ldRight = 1, heads = 1;
};

/// SDDMM: for each entry (i, j), row i of `left` times row j of `right`.
class SDDMM {
public:
  /// The columns of a row may here be in any order and may repeat. With
  /// `transposed`, i and j change places, and the entries keep their order.
  static Result<SDDMM> bind(Device &device, const Plan &plan,
                            const CsrPattern &pattern, bool transposed = false);

  /// The same with precompiled kernels, on arrays that must outlive it. It
  /// checks them after the work on `stream`, and is finished on return.
  /// Searches are for the operator `name`.
  static Result<SDDMM> precompiled(PrecompiledKernels &kernels,
                                   const CsrArrays &arrays,
                                   const Ladder::Options &options,
                                   std::string name, Stream stream);

  /// Allocates nothing and does not synchronise, but may load a search's
  /// winner.
  Status multiply(const SDDMMOperands &operands, Stream stream);

  /// Why the last call ran the generic program. Empty if it ran the tuned one.
  const std::string &fallbackReason() const { return reason; }

private:
  SDDMM() = default;
  Status check(const SDDMMOperands &operands) const;

  int64_t rows = 0, cols = 0, entries = 0, operandBytes = 0, outputBytes = 0;
  bool takesHeads = true;
  /// The first whose guards hold runs. Searches add to them.
  std::shared_ptr<std::list<std::unique_ptr<Instance>>> programs =
      std::make_shared<std::list<std::unique_ptr<Instance>>>();
  /// What precompiled ones read, beside the caller's arrays.
  std::shared_ptr<void> borrowed;
  /// What its searches are for, but for the heads and their width.
  Plan wanted;
  std::unique_ptr<PlanLadder> ladder;
  std::string reason;
  /// Why no call runs the tuned program, if none does.
  std::string standingReason;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_SDDMM_H
