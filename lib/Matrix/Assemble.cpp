//===- Assemble.cpp - From loose entries to CSR ---------------------------===//

#include "Assemble.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <sys/mman.h>

using namespace sparseditto;

/// Entries arrive in any order, so with small pages most stores miss the TLB.
template <typename T>
static void resizeOnHugePages(std::vector<T> &array, size_t count) {
  constexpr size_t kHugePage = 2 << 20;
  array.reserve(count);
  void *start = array.data();
  size_t bytes = count * sizeof(T);
  // Only a hint: if it fails, the pages stay small.
  if (std::align(kHugePage, kHugePage, start, bytes))
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  array.resize(count);
}

/// Calls `visit(row, col, value)` on every entry and mirror image. A thread
/// owns a range of rows and scans all entries, which needs neither atomics nor
/// counters per thread, and keeps the order within a row.
template <typename Visit>
static void forEachEntry(int32_t rows,
                         std::span<const std::span<const Triplet>> pieces,
                         int64_t stored, Symmetry symmetry, Visit visit) {
  // With more threads, the repeated scans only compete for memory bandwidth.
  constexpr int64_t kMaxThreads = 8, kEntriesPerThread = 1 << 17;
  int64_t threads = std::min<int64_t>(
      {coreCount(), kMaxThreads, stored / kEntriesPerThread + 1});
  parallelFor(rows, rows / threads + 1, [=](int64_t begin, int64_t end) {
    auto owns = [=](int32_t row) {
      return uint64_t(row - begin) < uint64_t(end - begin);
    };
    for (std::span<const Triplet> piece : pieces)
      for (auto [row, col, value] : piece) {
        if (owns(row))
          visit(row, col, value);
        if (symmetry != Symmetry::General && row != col && owns(col))
          visit(col, row, symmetry == Symmetry::Skew ? -value : value);
      }
  });
}

Result<CsrMatrix>
sparseditto::groupByRow(int32_t rows, int32_t cols,
                        std::span<const std::span<const Triplet>> pieces,
                        Symmetry symmetry) {
  int64_t stored = 0, mirrored = 0;
  for (std::span<const Triplet> piece : pieces) {
    stored += int64_t(piece.size());
    if (symmetry != Symmetry::General)
      mirrored += std::ranges::count_if(
          piece, [](const Triplet &entry) { return entry.row != entry.col; });
  }
  int64_t total = stored + mirrored;
  if (total > kMaxExtent)
    return fail(total, " entries exceed the limit of ", kMaxExtent);

  CsrMatrix matrix;
  matrix.rows = rows;
  matrix.cols = cols;
  matrix.rowPtr.assign(size_t(rows) + 1, 0);
  resizeOnHugePages(matrix.colIdx, total);
  resizeOnHugePages(matrix.values, total);
  // next[row] is in turn the row's length, its start and its end, which is what
  // rowPtr[row + 1] has to be.
  int32_t *next = matrix.rowPtr.data() + 1, *colIdx = matrix.colIdx.data();
  double *values = matrix.values.data();
  forEachEntry(rows, pieces, stored, symmetry,
               [=](int32_t row, int32_t, double) { ++next[row]; });
  for (int32_t row = 0, start = 0; row < rows; ++row)
    start += std::exchange(next[row], start);
  forEachEntry(rows, pieces, stored, symmetry,
               [=](int32_t row, int32_t col, double value) {
                 int32_t p = next[row]++;
                 colIdx[p] = col;
                 values[p] = value;
               });
  return matrix;
}

namespace {

/// Sorts rows stably, reusing its buffers.
class RowSorter {
public:
  void sort(std::span<int32_t> cols, double *values) {
    keys.resize(cols.size());
    for (size_t i = 0; i < cols.size(); ++i)
      keys[i] = uint64_t(cols[i]) << 32 | i;
    std::ranges::sort(keys);
    unsorted.assign(values, values + cols.size());
    for (size_t i = 0; i < cols.size(); ++i) {
      cols[i] = int32_t(keys[i] >> 32);
      values[i] = unsorted[uint32_t(keys[i])];
    }
  }

private:
  std::vector<uint64_t> keys;
  std::vector<double> unsorted;
};

} // namespace

static Status sumDuplicates(CsrMatrix &matrix) {
  int32_t kept = 0;
  for (int32_t row = 0, p = 0; row < matrix.rows; ++row) {
    for (int32_t start = kept; p < matrix.rowPtr[row + 1]; ++p) {
      int32_t col = matrix.colIdx[p];
      double value = matrix.values[p];
      if (kept == start || matrix.colIdx[kept - 1] != col) {
        matrix.colIdx[kept] = col;
        matrix.values[kept++] = value;
        continue;
      }
      double &sum = matrix.values[kept - 1];
      if (std::isinf(sum + value) && std::isfinite(sum) && std::isfinite(value))
        return fail("the sum of the duplicates at row ", row, ", column ", col,
                    " (counting from 0) overflows f64");
      sum += value;
    }
    matrix.rowPtr[row + 1] = kept;
  }
  matrix.colIdx.resize(kept);
  matrix.values.resize(kept);
  return ok();
}

Status sparseditto::sortRows(CsrMatrix &matrix) {
  constexpr int64_t kEntriesPerTask = 1 << 17;
  int64_t tasks = matrix.entries() / kEntriesPerTask + 1;
  std::atomic<bool> hasDuplicates = false;
  parallelFor(
      matrix.rows, matrix.rows / tasks + 1, [&](int64_t begin, int64_t end) {
        RowSorter sorter;
        for (auto row = int32_t(begin); row < end; ++row) {
          int32_t start = matrix.rowPtr[row];
          std::span cols(matrix.colIdx.data() + start, matrix.rowLength(row));
          if (!std::ranges::is_sorted(cols))
            sorter.sort(cols, matrix.values.data() + start);
          if (std::ranges::adjacent_find(cols) != cols.end())
            hasDuplicates.store(true, std::memory_order_relaxed);
        }
      });
  return hasDuplicates ? sumDuplicates(matrix) : ok();
}
