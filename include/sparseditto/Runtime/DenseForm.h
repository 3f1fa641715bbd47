//===- DenseForm.h - The dense side of SpMV and SpMM ------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_DENSEFORM_H
#define SPARSEDITTO_RUNTIME_DENSEFORM_H

#include "sparseditto/Matrix/Csr.h"

#include <optional>

namespace sparseditto {

/// What kernels know of x and y. Whatever their types, a result is computed in
/// the matrix's type and then rounded once.
struct DenseForm {
  /// F16 or BF16, if x has that type. The matrix's type is then F32.
  std::optional<ElementType> half;
  /// Whether y has that type too.
  bool halfResult = false;
  /// Whether calls may ask for a bias and a ReLU; see Operands.
  bool epilogue = false;

  ElementType operandType(ElementType matrixType) const {
    return half.value_or(matrixType);
  }
  ElementType resultType(ElementType matrixType) const {
    return halfResult ? operandType(matrixType) : matrixType;
  }
  bool isPlain() const { return *this == DenseForm(); }
  auto operator<=>(const DenseForm &) const = default;
};

/// Refuses types that do not go together.
Status checkForm(const DenseForm &form, ElementType matrixType);

/// Such as "f32", "f16", "bf16 to f32" or "f32 with an epilogue".
std::string describeForm(const DenseForm &form, ElementType matrixType);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_DENSEFORM_H
