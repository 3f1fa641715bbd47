//===- Compressed.cpp - CSR and CSC ---------------------------------------===//

#include "AtomicRows.h"

#include "sparseditto/Support/Parallel.h"

using namespace sparseditto;

Status sparseditto::packCsr(Packer &packer) {
  const CsrPattern &pattern = packer.pattern;
  SD_ASSIGN(int64_t first, packer.claimValues(pattern.entries()));
  parallelFor(pattern.entries(), 1 << 20, [&](int64_t begin, int64_t end) {
    for (int64_t p = begin; p < end; ++p)
      packer.destination[p] = int32_t(first + p);
  });
  SD_TRY(packer.addBuffer("rowPtr", pattern.rowPtr));
  return packer.addBuffer("colIdx", pattern.colIdx);
}

Status sparseditto::packCsc(Packer &packer) {
  const CsrPattern &pattern = packer.pattern;
  SD_TRY(checkMemory(8 * (pattern.cols + pattern.entries()),
                     concat("packing ", pattern.cols, " columns")));
  TransposedPattern byColumn = transposePattern(pattern);
  SD_ASSIGN(int64_t first, packer.claimValues(byColumn.entries()));
  parallelFor(byColumn.entries(), 1 << 20, [&](int64_t begin, int64_t end) {
    for (int64_t p = begin; p < end; ++p)
      packer.destination[byColumn.sources[p]] = int32_t(first + p);
  });
  std::vector<int32_t> rows(pattern.rows), lengths;
  int32_t longest = 0;
  for (int32_t row = 0; row < pattern.rows; ++row) {
    rows[row] = row;
    longest = std::max(longest, lengths.emplace_back(pattern.rowLength(row)));
  }
  packer.addScalar("longestRow", longest);
  SD_ASSIGN(AtomicRows targets, AtomicRows::create(packer, rows, lengths, 0));
  for (int64_t p = 0; p < byColumn.entries(); ++p) {
    int32_t &row = byColumn.colIdx[p];
    row = targets.targetOf(row, byColumn.sources[p] - pattern.rowPtr[row]);
  }
  SD_TRY(packer.addBuffer("colPtr", byColumn.rowPtr));
  return packer.addBuffer("rowIdx", byColumn.colIdx);
}

Status sparseditto::packGaps(Packer &packer) {
  const CsrPattern &pattern = packer.pattern;
  std::vector<uint32_t> bits(ceilDiv(pattern.rows, 32));
  for (int32_t row = 0; row < pattern.rows; ++row)
    bits[row / 32] |= uint32_t(pattern.rowLength(row) < pattern.cols)
                      << row % 32;
  return packer.addBuffer("gaps", bits);
}
