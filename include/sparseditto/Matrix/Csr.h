//===- Csr.h - Matrices in host memory --------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_MATRIX_CSR_H
#define SPARSEDITTO_MATRIX_CSR_H

#include "sparseditto/Support/Result.h"

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace sparseditto {

/// Only dense operands may be F16 or BF16; see DenseForm.
enum class ElementType : uint8_t { F32, F64, F16, BF16 };

inline bool isHalf(ElementType type) { return type >= ElementType::F16; }
inline int64_t sizeOf(ElementType type) {
  return isHalf(type) ? 2 : type == ElementType::F32 ? 4 : 8;
}
inline const char *nameOf(ElementType type) {
  const char *names[] = {"f32", "f64", "f16", "bf16"};
  return names[int(type)];
}

/// The most rows, columns or entries of a matrix. Kernels count them in 32 bits
/// and need some room to round up.
constexpr int64_t kMaxExtent = (int64_t(1) << 31) - (1 << 24);

/// Where a matrix has entries. The columns of each row strictly increase.
struct CsrPattern {
  int32_t rows = 0, cols = 0;
  std::vector<int32_t> rowPtr = {0};
  std::vector<int32_t> colIdx;

  int64_t entries() const { return int64_t(colIdx.size()); }
  int32_t rowLength(int32_t row) const { return rowPtr[row + 1] - rowPtr[row]; }
  std::span<const int32_t> row(int32_t row) const {
    return {colIdx.data() + rowPtr[row], size_t(rowLength(row))};
  }
};

/// The sparse operands of a task.
struct Patterns {
  std::shared_ptr<const CsrPattern> matrix;
  /// Null unless the right operand is sparse too. It may be `matrix`.
  std::shared_ptr<const CsrPattern> rhs;
};

/// A stored zero is an entry like any other.
struct CsrMatrix : CsrPattern {
  std::vector<double> values;
};

/// A row-major matrix, or a vector if `isVector` (then `cols` is 1).
struct DenseMatrix {
  int64_t rows = 0, cols = 0;
  bool isVector = false;
  std::vector<double> values;
};

struct Triplet {
  int32_t row, col;
  double value;
};

/// Sorts the entries and sums duplicates. Refuses indices outside the shape.
Result<CsrMatrix> fromTriplets(int64_t rows, int64_t cols,
                               std::span<const Triplet> entries);

struct TransposedPattern : CsrPattern {
  /// The number that each entry had before.
  std::vector<int32_t> sources;
};
TransposedPattern transposePattern(const CsrPattern &pattern);
CsrMatrix transpose(const CsrMatrix &matrix);

/// The values in `type`, as bytes. Refuses a finite value that would overflow.
Result<std::string> convertValues(std::span<const double> values,
                                  ElementType type);

/// The inverse of convertValues.
std::vector<double> widenValues(std::string_view bytes, ElementType type);

} // namespace sparseditto

#endif // SPARSEDITTO_MATRIX_CSR_H
