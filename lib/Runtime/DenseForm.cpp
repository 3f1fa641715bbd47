//===- DenseForm.cpp - The dense side of SpMV and SpMM --------------------===//

#include "sparseditto/Runtime/DenseForm.h"

using namespace sparseditto;

Status sparseditto::checkForm(const DenseForm &form, ElementType matrixType) {
  if (isHalf(matrixType))
    return fail("a matrix's values are f32 or f64, not ", nameOf(matrixType));
  if (form.half ? !isHalf(*form.half) || matrixType != ElementType::F32
                : form.halfResult)
    return fail("a narrow operand is f16 or bf16 and needs an f32 matrix, and "
                "a narrow result needs a narrow operand");
  return ok();
}

std::string sparseditto::describeForm(const DenseForm &form,
                                      ElementType matrixType) {
  std::string text = nameOf(form.operandType(matrixType));
  if (form.half && !form.halfResult)
    text += concat(" to ", nameOf(matrixType));
  return form.epilogue ? text + " with an epilogue" : text;
}
