//===- RowLoads.cpp - How multiplications spread over rows ----------------===//

#include "sparseditto/Matrix/Features.h"

#include <algorithm>

using namespace sparseditto;

/// The median of `products`, each weighted by itself. It is found 16 bits at a
/// time, since sorting millions of rows would take longer than all the rest.
static int32_t medianByWeight(std::span<const int32_t> products,
                              int64_t total) {
  int64_t wanted = (total + 1) / 2, prefix = 0;
  for (int shift : {16, 0}) {
    std::vector<int64_t> weights(1 << 16);
    for (int64_t count : products)
      if (count >> (shift + 16) == prefix)
        weights[count >> shift & 0xffff] += count;
    int digit = 0;
    for (; weights[digit] < wanted; ++digit)
      wanted -= weights[digit];
    prefix = prefix << 16 | digit;
  }
  return int32_t(prefix);
}

void sparseditto::describeRowLoads(std::span<const int32_t> products,
                                   Features &features) {
  int64_t total = 0, most = 0, over[3] = {};
  for (int64_t count : products) {
    total += count;
    most = std::max(most, count);
    for (int i = 0; i < 3; ++i)
      over[i] += count > 512 << 3 * i;
  }
  auto rows = double(std::max<size_t>(products.size(), 1));
  features.products = double(total);
  features.maxProducts = double(most);
  features.typicalProducts = medianByWeight(products, total);
  features.rowsOver512 = double(over[0]) / rows;
  features.rowsOver4k = double(over[1]) / rows;
  features.rowsOver32k = double(over[2]) / rows;
}
