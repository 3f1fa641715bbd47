//===- DenseForm.cpp - The dense side of SpMV and SpMM --------------------===//

#include "sparseditto/Runtime/DenseForm.h"

#include <cmath>

using namespace sparseditto;

Result<std::string> sparseditto::wordsOf(std::span<const double> values,
                                         Numbers numbers) {
  bool isBit = numbers == Numbers::I1;
  std::string words;
  for (double value : values) {
    if (isBit ? std::isnan(value)
              : value != std::trunc(value) || value < INT32_MIN ||
                    value > INT32_MAX)
      return fail("a value is not ",
                  isBit ? "a number" : "an integer of 32 bits");
    int32_t word = isBit ? value != 0 : int32_t(value);
    words.append(reinterpret_cast<const char *>(&word), sizeof(word));
  }
  return words;
}

std::optional<int> sparseditto::builtInNumber(const Algebra &algebra) {
  for (int number = 0; const char *text : kBuiltInSemirings) {
    if (algebra == Algebra{text})
      return number;
    ++number;
  }
  return std::nullopt;
}

const char *sparseditto::nameOf(Numbers numbers, ElementType type) {
  const char *names[] = {nameOf(type), "i32", "i1"};
  return names[int(numbers)];
}

Status sparseditto::checkForm(const DenseForm &form, ElementType matrixType) {
  if (isHalf(matrixType))
    return fail("a matrix's values are f32 or f64, not ", nameOf(matrixType));
  if (form.half ? !isHalf(*form.half) || matrixType != ElementType::F32
                : form.halfResult)
    return fail("a narrow operand is f16 or bf16 and needs an f32 matrix, and "
                "a narrow result needs a narrow operand");
  const Algebra &algebra = form.algebra;
  if (algebra.isPlain() ? algebra != Algebra() : form.half || form.epilogue)
    return fail("only sums of products take 16-bit operands or an epilogue");
  if (algebra.numbers != Numbers::Real && matrixType != ElementType::F32)
    return fail("integers have 32 bits");
  return ok();
}

std::string sparseditto::describeForm(const DenseForm &form,
                                      ElementType matrixType) {
  if (!form.algebra.isPlain())
    return concat(nameOf(form.algebra.numbers, matrixType), " in ",
                  form.algebra.text);
  std::string text = nameOf(form.operandType(matrixType));
  if (form.half && !form.halfResult)
    text += concat(" to ", nameOf(matrixType));
  if (form.epilogue)
    text += " with an epilogue";
  for (const auto &[name, value] : form.options)
    text += concat("; ", name, " = ", value);
  return text;
}

int64_t DenseForm::count(const std::string &name, int64_t otherwise) const {
  auto found = options.find(name);
  return found == options.end()
             ? otherwise
             : std::strtoll(found->second.c_str(), nullptr, 10);
}
