//===- SpGEMM.h - What is known of A B on the host --------------*- C++ -*-===//

#ifndef SPARSEDITTO_MATRIX_SPGEMM_H
#define SPARSEDITTO_MATRIX_SPGEMM_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto {

/// Refuses operands whose inner dimensions differ.
Status checkSpGEMMShapes(const CsrPattern &a, const CsrPattern &b);

/// The multiplications that a row of A B takes. They are at most B's entries.
int32_t productsOfRow(const CsrPattern &a, const CsrPattern &b, int32_t row);
/// The same for every row, and their sum.
std::vector<int32_t> productsOfRows(const CsrPattern &a, const CsrPattern &b);
int64_t countProducts(const CsrPattern &a, const CsrPattern &b);

/// The places of the `count` largest `sizes`, or of all if there are fewer,
/// from the largest down.
std::vector<int32_t> largestIndices(std::span<const int32_t> sizes, int count);

/// A lower bound on the entries of A B, in time linear in A's.
int64_t leastSpGEMMEntries(const CsrPattern &a, const CsrPattern &b);

/// The pattern of A B. Refuses, with its size, one of over `mostEntries`.
Result<CsrPattern> multiplyPatterns(const CsrPattern &a, const CsrPattern &b,
                                    int64_t mostEntries = kMaxExtent);

} // namespace sparseditto

#endif // SPARSEDITTO_MATRIX_SPGEMM_H
