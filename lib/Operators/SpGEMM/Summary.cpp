//===- Summary.cpp - What the host knows of A B ---------------------------===//

#include "Summary.h"
#include "sparseditto/Measure/GatePieces.h"

#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Matrix/SpGEMMRows.h"

#include <algorithm>

using namespace sparseditto;

SpGEMMSummary::SpGEMMSummary(const CsrPattern &a, const CsrPattern &b)
    : rowPtr(size_t(a.rows) + 1), hashes(a.rows), seed(std::random_device()()),
      rowProducts(productsOfRows(a, b)) {
  forEachSpGEMMRow(a, b, ColumnOrder::Any,
                   [&](int64_t row, std::span<const int32_t> columns) {
                     uint32_t hash = 0;
                     for (int32_t column : columns)
                       hash += uint32_t(scramble<uint64_t>(column, seed));
                     hashes[row] = hash;
                     rowPtr[row + 1] = std::ssize(columns);
                   });
  std::vector<int32_t> lengths(a.rows);
  for (int32_t row = 0; row < a.rows; ++row) {
    lengths[row] = rowProducts[row] ? a.rowLength(row) : 0;
    products += rowProducts[row];
    longestResultRow = std::max(longestResultRow, rowPtr[row + 1]);
    rowPtr[row + 1] += rowPtr[row];
  }
  heaviest = largestIndices(rowProducts, 16);
  longestOfA = largestIndices(lengths, 16);
}

std::vector<int32_t> SpGEMMSummary::drawRows(int64_t budget,
                                             std::mt19937_64 &random) const {
  if (!products)
    return {};
  std::vector<int32_t> chosen;
  for (const std::vector<int32_t> *ranked : {&heaviest, &longestOfA})
    for (int32_t row : {ranked->front(), (*ranked)[random() % ranked->size()]})
      chosen.push_back(row);

  // Drawing by row finds the many light rows, and drawing by entry the rest.
  for (bool byEntry : {false, true}) {
    int64_t left = budget / 2;
    for (int tries = byEntry ? 128 : 1024; tries > 0; --tries) {
      auto place = int64_t(random() % (byEntry ? entries() : rows()));
      auto row = int32_t(byEntry ? std::ranges::upper_bound(rowPtr, place) -
                                       rowPtr.begin() - 1
                                 : place);
      if (rowProducts[row] <= left) {
        chosen.push_back(row);
        left -= rowProducts[row];
      }
    }
  }
  std::ranges::sort(chosen);
  chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
  return chosen;
}
