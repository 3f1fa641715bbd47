//===- DenseForm.h - The dense side of SpMV and SpMM ------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_DENSEFORM_H
#define SPARSEDITTO_RUNTIME_DENSEFORM_H

#include "sparseditto/Matrix/Csr.h"

#include <map>
#include <optional>

namespace sparseditto {

/// What the numbers of a product are. Integers lie in the 32 bits of a matrix
/// of F32, and an I1 is any such word, of which only 0 is false.
enum class Numbers : uint8_t { Real, I32, I1 };

/// How a product combines entries with the operand, and reduces those terms.
/// Only a Semiring makes others than the sum of products.
struct Algebra {
  /// A name or formulas. Empty for the sum of products of reals.
  std::string text;
  Numbers numbers = Numbers::Real;
  /// Whether a place without an entry gives a term too.
  bool countsAbsent = false;

  bool isPlain() const { return text.empty(); }
  /// Whether two entries at one place are two terms, and not one entry.
  bool keepsDuplicates() const { return !isPlain() && !countsAbsent; }
  auto operator<=>(const Algebra &) const = default;
};

/// The semirings of f32 and f64 that have precompiled kernels, by
/// Algebra::text. The last is or-and for reals.
constexpr const char *kBuiltInSemirings[] = {
    "", "min-plus", "max-plus", "min-times", "max-times", "max-and"};
/// Its place there.
std::optional<int> builtInNumber(const Algebra &algebra);

/// The words that stand for `values`, each of which must be one of `numbers`.
Result<std::string> wordsOf(std::span<const double> values, Numbers numbers);

/// Such as "f32" or "i1".
const char *nameOf(Numbers numbers, ElementType type);

/// What only one operator reads, such as "heads". Defaults are left out.
using OperatorOptions = std::map<std::string, std::string>;

/// The option by which the matrix's values are rounded to x's type of 16 bits.
constexpr const char *kHalfValues = "half-values";

/// What kernels know of x and y. Whatever their types, a result is computed in
/// the matrix's type and then rounded once.
struct DenseForm {
  /// F16 or BF16, if x has that type. The matrix's type is then F32.
  std::optional<ElementType> half;
  /// Whether y has that type too.
  bool halfResult = false;
  /// Whether calls may ask for a bias and a ReLU; see Operands.
  bool epilogue = false;
  /// Any but the plain one goes with none of the above.
  Algebra algebra;
  OperatorOptions options;

  /// The option of that name as a number.
  int64_t count(const std::string &name, int64_t otherwise) const;
  ElementType operandType(ElementType matrixType) const {
    return half.value_or(matrixType);
  }
  ElementType resultType(ElementType matrixType) const {
    return halfResult ? operandType(matrixType) : matrixType;
  }
  /// What values are rounded to as they are set.
  ElementType valueType(ElementType matrixType) const {
    return options.contains(kHalfValues) ? operandType(matrixType) : matrixType;
  }
  bool isPlain() const { return *this == DenseForm(); }
  auto operator<=>(const DenseForm &) const = default;
};

/// Refuses types that do not go together.
Status checkForm(const DenseForm &form, ElementType matrixType);

/// Such as "f32", "f16", "bf16 to f32", "f32 with an epilogue",
/// "i32 in min-plus" or "f32; heads = 8".
std::string describeForm(const DenseForm &form, ElementType matrixType);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_DENSEFORM_H
