//===- Product.cpp - What is known of A B on the host ---------------------===//

#include "sparseditto/Matrix/Product.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>

using namespace sparseditto;

Status sparseditto::checkProductShapes(const CsrPattern &a,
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

int64_t sparseditto::leastProductEntries(const CsrPattern &a,
                                         const CsrPattern &b) {
  std::atomic<int64_t> total = 0;
  parallelFor(a.rows, 1 << 16, [&](int64_t begin, int64_t end) {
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
