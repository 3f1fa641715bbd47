//===- Assemble.h - From loose entries to CSR -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_ASSEMBLE_H
#define SPARSEDITTO_LIB_MATRIX_ASSEMBLE_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto {

/// What an entry off the diagonal says about its mirror image.
enum class Symmetry : uint8_t { General, Symmetric, Skew };

/// Groups entries, which must lie inside the shape, by row. Each row keeps the
/// order of `pieces`, so the result still needs sortRows.
Result<CsrMatrix> groupByRow(int32_t rows, int32_t cols,
                             std::span<const std::span<const Triplet>> pieces,
                             Symmetry symmetry);

/// Sorts each row by column and sums duplicates in their stored order. Refuses
/// finite duplicates whose sum overflows.
Status sortRows(CsrMatrix &matrix);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MATRIX_ASSEMBLE_H
