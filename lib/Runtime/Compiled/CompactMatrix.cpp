//===- CompactMatrix.cpp - A matrix without its empty lines ---------------===//

#include "CompactMatrix.h"

#include <algorithm>
#include <numeric>

using namespace sparseditto;

Result<CompactMatrix> sparseditto::multiplyCompact(Device &device,
                                                   const Plan &plan,
                                                   CompactMatrix a,
                                                   CompactMatrix b) {
  // The columns of one and the rows of the other need the same numbers.
  std::vector<int64_t> inner;
  std::ranges::set_union(a.colIds, b.rowIds, std::back_inserter(inner));
  if (std::ssize(inner) > kMaxExtent)
    return fail("the factors use more than ", kMaxExtent, " inner indices");
  auto numberOf = [&inner](int64_t id) {
    return int32_t(std::ranges::lower_bound(inner, id) - inner.begin());
  };
  CsrPattern &left = a.part.pattern, &right = b.part.pattern;
  for (int32_t &col : left.colIdx)
    col = numberOf(a.colIds[col]);
  std::vector<int32_t> rowPtr(inner.size() + 1);
  for (int32_t row = 0; row < right.rows; ++row)
    rowPtr[numberOf(b.rowIds[row]) + 1] = right.rowLength(row);
  std::partial_sum(rowPtr.begin(), rowPtr.end(), rowPtr.begin());
  right.rowPtr = std::move(rowPtr);
  left.cols = right.rows = int32_t(inner.size());

  SD_ASSIGN(HostSpGEMM product,
            multiplyOnHost(device, plan, left, a.part.values.data(), right,
                           b.part.values.data()));
  return CompactMatrix{a.rows, b.cols, std::move(product), std::move(a.rowIds),
                       std::move(b.colIds)};
}
