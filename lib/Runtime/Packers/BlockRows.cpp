//===- BlockRows.cpp - The rows of one part, grouped in blocks ------------===//

#include "BlockRows.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <numeric>

using namespace sparseditto;

Result<BlockRows> BlockRows::create(Packer &packer) {
  const CsrPattern &pattern = packer.pattern;
  BlockRows self;
  self.pattern = &pattern;
  SD_ASSIGN(int shortest, packer.parameter("shortest", 0, INT32_MAX));
  SD_ASSIGN(int longest, packer.parameter("longest", 0, INT32_MAX));
  SD_ASSIGN(int clustered, packer.parameter("clustered", 0, 1));
  SD_ASSIGN(self.height, packer.parameter("block_rows", 1, 16));
  SD_ASSIGN(self.breadth, packer.parameter("block_cols", 1, 8));
  if (self.breadth > 1 && pattern.cols < self.breadth)
    return fail("the matrix is narrower than a block");

  const int32_t *order = nullptr;
  if (clustered) {
    SD_ASSIGN(order, packer.clusteredRows());
  }
  self.rows.reserve(pattern.rows);
  for (int32_t i = 0; i < pattern.rows; ++i) {
    int32_t row = order ? order[i] : i, length = pattern.rowLength(row);
    if (length >= shortest && length <= longest)
      self.rows.push_back(row);
  }
  if (!self.isUnit())
    self.findBlocks();
  return self;
}

void BlockRows::findBlocks() {
  int64_t grain = 1 + (int64_t(count()) << 16) / (pattern->entries() + 1);
  std::vector<std::vector<int32_t>> found(ceilDiv(count(), grain));
  starts.assign(size_t(count()) + 1, 0);
  parallelFor(count(), grain, [&](int64_t first, int64_t last) {
    std::vector<int32_t> &out = found[first / grain];
    std::vector<int32_t> used, merged;
    for (auto i = int32_t(first); i < last; ++i) {
      used.clear();
      for (int r = 0; r < height && row(i, r) >= 0; ++r) {
        merged.clear();
        std::ranges::set_union(used, pattern->row(row(i, r)),
                               std::back_inserter(merged));
        used.swap(merged);
      }
      // Blocks start where they are needed, not at multiples of their breadth:
      // the nodes of a mesh need not all have the same number of unknowns.
      int32_t covered = 0;
      for (int32_t column : used)
        if (column >= covered) {
          out.push_back(std::min(column, pattern->cols - breadth));
          covered = out.back() + breadth;
          ++starts[i + 1];
        }
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  firstColumns = RawArray<int32_t>(starts.back());
  parallelFor(count(), grain, [&](int64_t first, int64_t) {
    std::ranges::copy(found[first / grain],
                      firstColumns.data() + starts[first]);
  });
}
