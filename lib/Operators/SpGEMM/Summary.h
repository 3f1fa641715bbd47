//===- Summary.h - What the host knows of A B -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_SUMMARY_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_SUMMARY_H

#include "sparseditto/Matrix/Csr.h"

#include <random>

namespace sparseditto {

/// What results are checked against. No kernel has a part in it, and it takes
/// memory for the rows, not for the entries.
struct SpGEMMSummary {
  /// Goes through all multiplications, on all cores. The shapes must match.
  SpGEMMSummary(const CsrPattern &a, const CsrPattern &b);

  int64_t rows() const { return std::ssize(rowProducts); }
  int64_t entries() const { return rowPtr.back(); }
  int64_t rowLength(int32_t row) const { return rowPtr[row + 1] - rowPtr[row]; }

  /// Random rows with at most `budget` multiplications in all, and up to
  /// kNotedRows more from the heaviest rows and the longest rows of A.
  std::vector<int32_t> drawRows(int64_t budget, std::mt19937_64 &random) const;
  static constexpr int kNotedRows = 4;

  std::vector<int64_t> rowPtr;
  /// For each row, the sum of `scramble(column, seed)` over its columns.
  std::vector<uint32_t> hashes;
  uint64_t seed;
  std::vector<int32_t> rowProducts;
  int64_t products = 0, longestResultRow = 0;
  /// A few rows each, from the first in rank down.
  std::vector<int32_t> heaviest, longestOfA;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_SUMMARY_H
