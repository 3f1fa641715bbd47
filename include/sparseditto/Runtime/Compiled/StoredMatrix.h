//===- StoredMatrix.h - From a sparse tensor's arrays to CSR ----*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_COMPILED_STOREDMATRIX_H
#define SPARSEDITTO_RUNTIME_COMPILED_STOREDMATRIX_H

#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Runtime/Compiled/Levels.h"
#include "sparseditto/Support/CompensatedSum.h"

namespace sparseditto {

/// Unsigned integers of 1, 2, 4 or 8 bytes, `stride` elements apart.
struct IndexArray {
  const void *data = nullptr;
  int64_t count = 0, stride = 1, bytes = 8;
  uint64_t operator[](int64_t i) const;
};

struct StoredLevel {
  LevelFormat format;
  int64_t size = 0;
  /// Empty where the kind of level has none.
  IndexArray positions, coordinates;
};

/// A matrix as MLIR's sparse tensors store it. Nothing in it is trusted.
/// The shape is that of one matrix of a batch, and below a batch level the
/// counts are those of one part.
struct StoredMatrix {
  int64_t rows = 0, cols = 0, valueCount = 0;
  std::vector<StoredLevel> levels;
};

/// Where the values of a stored matrix go among the entries of its CSR form.
struct ValueMap {
  /// Only the stored values in [first, end) are in use.
  int64_t first = 0, end = 0;
  /// The entry of each of them, or -1 for one that pads a batch. Empty if they
  /// are the entries, in order.
  std::vector<int32_t> entryOf;

  /// The values of all `entries`, from stored ones that are `stride` apart.
  template <typename T>
  std::vector<T> gather(const T *stored, int64_t stride,
                        int64_t entries) const {
    std::vector<T> values(entries);
    // Only duplicates and padding make more values than entries.
    std::vector<CompensatedSum> sums(end - first > entries ? entries : 0);
    for (int64_t i = 0; i < end - first; ++i) {
      int64_t entry = entryOf.empty() ? i : entryOf[i];
      if (sums.empty() && entry >= 0)
        values[entry] = stored[(first + i) * stride];
      else if (entry >= 0)
        sums[entry].add(stored[(first + i) * stride]);
    }
    for (size_t entry = 0; entry < sums.size(); ++entry)
      if constexpr (std::is_integral_v<T>)
        values[entry] = T(int64_t(sums[entry].total()));
      else
        values[entry] = T(sums[entry].total());
    return values;
  }
};

struct StoredPattern {
  CsrPattern pattern;
  ValueMap values;
};

/// The pattern of `matrix` or its transpose. Entries may be in any order, and
/// duplicates become one entry unless they are kept. Refuses positions and
/// indices out of bounds.
Result<StoredPattern> readPattern(const StoredMatrix &matrix, bool transposed,
                                  bool keepsDuplicates = false);

/// A pattern without the rows and columns that have no entries.
struct CompactPattern : StoredPattern {
  /// The index that each of the others had.
  std::vector<int64_t> rowIds, colIds;
};

/// Like readPattern, for a matrix of any shape that is no batch.
Result<CompactPattern> readCompactPattern(const StoredMatrix &matrix,
                                          bool transposed);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_COMPILED_STOREDMATRIX_H
