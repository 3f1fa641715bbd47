//===- SpGEMMRows.h - The columns of the rows of A B ------------*- C++ -*-===//

#ifndef SPARSEDITTO_MATRIX_SPGEMMROWS_H
#define SPARSEDITTO_MATRIX_SPGEMMROWS_H

#include "sparseditto/Matrix/Csr.h"

#include <functional>

namespace sparseditto {

enum class ColumnOrder : uint8_t { Any, Increasing };

/// Gets a row's number, or its place in a list, and its distinct columns.
using SpGEMMRowVisitor =
    std::function<void(int64_t index, std::span<const int32_t> columns)>;

/// Visits every row of A B once, from all cores. Each core takes memory for the
/// heaviest row that it meets and at most 16 MB more, however wide B is.
void forEachSpGEMMRow(const CsrPattern &a, const CsrPattern &b,
                      ColumnOrder order, const SpGEMMRowVisitor &visit);

/// The same for the listed rows.
void forEachSpGEMMRow(const CsrPattern &a, const CsrPattern &b,
                      std::span<const int32_t> rows, ColumnOrder order,
                      const SpGEMMRowVisitor &visit);

} // namespace sparseditto

#endif // SPARSEDITTO_MATRIX_SPGEMMROWS_H
