//===- Signature.h - What kernels are specialised for -----------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_SIGNATURE_H
#define SPARSEDITTO_CODEGEN_SIGNATURE_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// What a kernel is specialised for. It never depends on the matrix.
struct Signature {
  /// The name of a registered operator.
  std::string op;
  /// Of the matrix's values and all sums: F32 or F64.
  ElementType type = ElementType::F32;
  /// Of the dense operand: 1 if there is none, and 0 if only a call tells.
  int64_t width = 1;
  /// See Plan::maxWorkspace.
  int64_t maxWorkspace = 0;
  DenseForm dense;

  ElementType operandType() const { return dense.operandType(type); }
  ElementType resultType() const { return dense.resultType(type); }
  ElementType valueType() const { return dense.valueType(type); }
  /// The types and the epilogue in words, such as "f32" or "f16 to f32".
  std::string form() const { return describeForm(dense, type); }
  /// For x and y of `denseType`. With F16 or BF16 the matrix's type is F32.
  static Signature of(std::string op, ElementType denseType, int64_t width = 1,
                      int64_t maxWorkspace = 0) {
    if (!isHalf(denseType))
      return {std::move(op), denseType, width, maxWorkspace};
    return {std::move(op), ElementType::F32, width, maxWorkspace,
            DenseForm{denseType, true}};
  }
  auto operator<=>(const Signature &) const = default;
};

inline Signature signatureOf(const Plan &plan) {
  return {plan.op, plan.type, plan.width, plan.maxWorkspace, plan.dense};
}

/// A plan for `signature` that has no programs yet.
inline Plan emptyPlan(const Signature &signature) {
  return {.op = signature.op,
          .type = signature.type,
          .width = signature.width,
          .maxWorkspace = signature.maxWorkspace,
          .dense = signature.dense};
}

/// The width that candidates are checked and timed at.
inline int64_t measuredWidth(const Signature &signature) {
  return signature.width ? signature.width : 32;
}

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_SIGNATURE_H
