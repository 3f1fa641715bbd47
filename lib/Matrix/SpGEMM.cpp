//===- SpGEMM.cpp - What is known of A B on the host ----------------------===//

#include "sparseditto/Matrix/SpGEMM.h"

#include "sparseditto/Matrix/SpGEMMRows.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <ranges>

using namespace sparseditto;

/// Enough rows to be worth a thread, however long they are.
static int64_t rowsPerTask(const CsrPattern &a) {
  return 1 + (int64_t(a.rows) << 17) / (a.entries() + a.rows + 1);
}

Status sparseditto::checkSpGEMMShapes(const CsrPattern &a,
                                      const CsrPattern &b) {
  if (a.cols != b.rows)
    return fail("shape mismatch: the left matrix has ", a.cols,
                " columns, and the right one has ", b.rows, " rows");
  return ok();
}

int32_t sparseditto::productsOfRow(const CsrPattern &a, const CsrPattern &b,
                                   int32_t row) {
  int32_t products = 0;
  for (int32_t inner : a.row(row))
    products += b.rowLength(inner);
  return products;
}

std::vector<int32_t> sparseditto::productsOfRows(const CsrPattern &a,
                                                 const CsrPattern &b) {
  std::vector<int32_t> products(a.rows);
  parallelFor(a.rows, rowsPerTask(a), [&](int64_t begin, int64_t end) {
    for (auto row = int32_t(begin); row < end; ++row)
      products[row] = productsOfRow(a, b, row);
  });
  return products;
}

int64_t sparseditto::countProducts(const CsrPattern &a, const CsrPattern &b) {
  std::vector<int32_t> products = productsOfRows(a, b);
  return std::accumulate(products.begin(), products.end(), int64_t(0));
}

std::vector<int32_t> sparseditto::largestIndices(std::span<const int32_t> sizes,
                                                 int count) {
  auto total = int32_t(sizes.size());
  std::vector<int32_t> largest(std::clamp(count, 0, total));
  auto rank = [&](int32_t index) { return std::pair(-sizes[index], index); };
  std::ranges::partial_sort_copy(std::views::iota(0, total), largest, {}, rank,
                                 rank);
  return largest;
}

int64_t sparseditto::leastSpGEMMEntries(const CsrPattern &a,
                                        const CsrPattern &b) {
  std::atomic<int64_t> total = 0;
  parallelFor(a.rows, rowsPerTask(a), [&](int64_t begin, int64_t end) {
    int64_t sum = 0;
    for (auto row = int32_t(begin); row < end; ++row) {
      int32_t longest = 0;
      for (int32_t inner : a.row(row))
        longest = std::max(longest, b.rowLength(inner));
      sum += longest;
    }
    total += sum;
  });
  return total;
}

Result<CsrPattern> sparseditto::multiplyPatterns(const CsrPattern &a,
                                                 const CsrPattern &b,
                                                 int64_t mostEntries) {
  SD_TRY(checkSpGEMMShapes(a, b));
  mostEntries = std::min(mostEntries, kMaxExtent);
  if (int64_t least = leastSpGEMMEntries(a, b); least > mostEntries)
    return fail("the product has at least ", least,
                " entries, which exceeds the limit of ", mostEntries);

  CsrPattern c{a.rows, b.cols, std::vector<int32_t>(size_t(a.rows) + 1)};
  forEachSpGEMMRow(a, b, ColumnOrder::Any,
                   [&](int64_t row, std::span<const int32_t> columns) {
                     c.rowPtr[row + 1] = int32_t(columns.size());
                   });
  int64_t entries =
      std::accumulate(c.rowPtr.begin(), c.rowPtr.end(), int64_t(0));
  if (entries > mostEntries)
    return fail("the product has ", entries,
                " entries, which exceeds the limit of ", mostEntries);

  std::partial_sum(c.rowPtr.begin(), c.rowPtr.end(), c.rowPtr.begin());
  c.colIdx.resize(entries);
  forEachSpGEMMRow(a, b, ColumnOrder::Increasing,
                   [&](int64_t row, std::span<const int32_t> columns) {
                     std::ranges::copy(columns,
                                       c.colIdx.begin() + c.rowPtr[row]);
                   });
  return c;
}
