//===- ImportedPattern.cpp - Sorting a caller's rows on the host ----------===//

#include "sparseditto/Runtime/ValueGather.h"

#include "sparseditto/Support/Memory.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <numeric>

using namespace sparseditto;

/// The entries' numbers, in each row by column and then in the caller's order.
static std::vector<int32_t> sortedOrder(const CsrPattern &pattern) {
  std::vector<int32_t> order(pattern.entries());
  std::iota(order.begin(), order.end(), 0);
  parallelFor(pattern.rows, 4096, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      std::ranges::sort(
          order.begin() + pattern.rowPtr[row],
          order.begin() + pattern.rowPtr[row + 1], {},
          [&](int32_t p) { return std::pair(pattern.colIdx[p], p); });
  });
  return order;
}

ImportedPattern sparseditto::mergeDuplicates(const CsrPattern &sorted,
                                             std::vector<int32_t> sources) {
  ImportedPattern merged{{sorted.rows, sorted.cols},
                         {sorted.entries(), {}, std::move(sources)}};
  for (int32_t row = 0; row < sorted.rows; ++row) {
    for (int32_t p = sorted.rowPtr[row]; p < sorted.rowPtr[row + 1]; ++p)
      if (p == sorted.rowPtr[row] || sorted.colIdx[p] != sorted.colIdx[p - 1]) {
        merged.colIdx.push_back(sorted.colIdx[p]);
        merged.starts.push_back(p);
      }
    merged.rowPtr.push_back(int32_t(merged.entries()));
  }
  merged.starts.push_back(int32_t(sorted.entries()));
  return merged;
}

ImportedPattern sparseditto::sortAndMerge(CsrPattern given) {
  std::vector<int32_t> order = sortedOrder(given), columns(given.entries());
  for (int64_t p = 0; p < given.entries(); ++p)
    columns[p] = given.colIdx[order[p]];
  given.colIdx = std::move(columns);
  return mergeDuplicates(given, std::move(order));
}

Result<ImportedPattern> sparseditto::importBorrowed(CsrPattern given) {
  if (given.rowPtr.front() || given.rowPtr.back() != given.entries() ||
      !std::ranges::is_sorted(given.rowPtr) ||
      std::ranges::any_of(given.colIdx, [&](int32_t column) {
        return column < 0 || column >= given.cols;
      }))
    return fail("the matrix's indices have changed");
  bool isCanonical = true;
  for (int32_t row = 0; isCanonical && row < given.rows; ++row)
    isCanonical =
        std::ranges::adjacent_find(given.row(row), std::greater_equal()) ==
        given.row(row).end();
  int64_t count = given.entries();
  if (isCanonical)
    return ImportedPattern{std::move(given), {count}};
  SD_TRY(checkMemory(24 * count, "sorting the rows"));
  return sortAndMerge(std::move(given));
}

std::vector<int32_t> sparseditto::takeValueOrder(ImportedPattern &pattern) {
  if (pattern.valueCount != pattern.entries())
    return {};
  pattern.starts.clear();
  return std::exchange(pattern.sources, {});
}

void sparseditto::separateDuplicates(ImportedPattern &pattern) {
  if (pattern.valueCount == pattern.entries())
    return;
  std::vector<int32_t> columns;
  for (int64_t p = 0; p < pattern.entries(); ++p)
    columns.resize(pattern.starts[p + 1], pattern.colIdx[p]);
  pattern.colIdx = std::move(columns);
  for (int32_t &first : pattern.rowPtr)
    first = pattern.starts[first];
}
