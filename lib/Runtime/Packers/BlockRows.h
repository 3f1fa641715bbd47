//===- BlockRows.h - The rows of one part, grouped in blocks ----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_PACKERS_BLOCKROWS_H
#define SPARSEDITTO_LIB_RUNTIME_PACKERS_BLOCKROWS_H

#include "Packer.h"

namespace sparseditto {

/// The rows that a part takes, in its order, `height` to a block row. A block
/// row is a sorted list of blocks, each covering `breadth` columns.
class BlockRows {
public:
  /// Reads the parameters shortest, longest, clustered, block_rows, block_cols.
  static Result<BlockRows> create(Packer &packer);

  int32_t count() const {
    return int32_t(ceilDiv(int64_t(rows.size()), height));
  }
  /// The blocks of block row `i` are the numbers from begin(i) to end(i).
  int32_t begin(int32_t i) const {
    return isUnit() ? pattern->rowPtr[rows[i]] : starts[i];
  }
  int32_t end(int32_t i) const {
    return isUnit() ? pattern->rowPtr[rows[i] + 1] : starts[i + 1];
  }
  /// The first column of each block.
  const int32_t *columns() const {
    return isUnit() ? pattern->colIdx.data() : firstColumns.data();
  }
  int64_t blockLimit() const {
    return isUnit() ? pattern->entries() : starts.back();
  }
  /// Row `r` of block row `i`, or -1 past the last row.
  int32_t row(int32_t i, int r) const {
    size_t position = size_t(i) * height + r;
    return position < rows.size() ? rows[position] : -1;
  }
  /// If so, a block's number is its entry's.
  bool isUnit() const { return height == 1 && breadth == 1; }

  /// Calls `visit(entry, block, r * breadth + c)` for block row `i`.
  template <typename Visit>
  void forEachEntry(int32_t i, Visit visit) const {
    const int32_t *first = columns();
    for (int r = 0; r < height && row(i, r) >= 0; ++r) {
      int32_t block = begin(i), own = row(i, r);
      for (int32_t p = pattern->rowPtr[own]; p < pattern->rowPtr[own + 1];
           ++p) {
        while (pattern->colIdx[p] >= first[block] + breadth)
          ++block;
        visit(p, block, r * breadth + pattern->colIdx[p] - first[block]);
      }
    }
  }

  int height = 1, breadth = 1;

private:
  void findBlocks();

  const CsrPattern *pattern = nullptr;
  std::vector<int32_t> rows, starts;
  RawArray<int32_t> firstColumns;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_PACKERS_BLOCKROWS_H
