//===- SpGEMMRows.cpp - The columns of the rows of A B --------------------===//

#include "sparseditto/Matrix/SpGEMMRows.h"

#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <bit>

using namespace sparseditto;

namespace {

/// Merges rows of B, for one thread.
class RowMerger {
public:
  RowMerger(const CsrPattern &a, const CsrPattern &b) : a(a), b(b) {}

  /// The result lasts until the next call.
  std::span<const int32_t> merge(int32_t row, ColumnOrder order) {
    int64_t most = std::min(productsOfRow(a, b, row), b.cols);
    if (!most)
      return {};
    // Short, scattered rows of B would each wait for memory in turn.
    for (int32_t inner : a.row(row))
      __builtin_prefetch(b.row(inner).data());
    // Marking stores each column before it knows whether it is new.
    if (std::ssize(found) <= most)
      found.resize(most + 1);
    return b.cols <= kMostMarks ? mergeByMarks(row, order)
                                : mergeByHashing(row, most, order);
  }

private:
  static constexpr int32_t kMostMarks = 1 << 24;

  std::span<int32_t> mergeByMarks(int32_t row, ColumnOrder order);
  std::span<int32_t> mergeByHashing(int32_t row, int64_t most,
                                    ColumnOrder order);

  const CsrPattern &a, &b;
  std::vector<int32_t> found, table;
  /// Bytes, since neighbouring bits would wait for each other's stores.
  std::vector<uint8_t> marks;
};

} // namespace

std::span<int32_t> RowMerger::mergeByMarks(int32_t row, ColumnOrder order) {
  marks.resize(b.cols);
  uint8_t *isMarked = marks.data();
  int32_t *next = found.data();
  for (int32_t inner : a.row(row))
    for (int32_t column : b.row(inner)) {
      *next = column;
      next += 1 - isMarked[column];
      isMarked[column] = 1;
    }
  std::span<int32_t> columns(found.data(), next);
  if (order == ColumnOrder::Increasing) {
    auto [first, last] = std::ranges::minmax(columns);
    if (last - first < 16 * std::ssize(columns)) {
      next = found.data();
      for (int32_t column = first; column <= last; ++column) {
        *next = column;
        next += isMarked[column];
      }
    } else {
      std::ranges::sort(columns);
    }
  }
  for (int32_t column : columns)
    isMarked[column] = 0;
  return columns;
}

std::span<int32_t> RowMerger::mergeByHashing(int32_t row, int64_t most,
                                             ColumnOrder order) {
  uint64_t slots = std::bit_ceil(uint64_t(2 * most));
  int shift = 64 - std::countr_zero(slots);
  table.assign(slots, -1);
  size_t count = 0;
  for (int32_t inner : a.row(row))
    for (int32_t column : b.row(inner)) {
      uint64_t slot = uint64_t(column) * 0x9e3779b97f4a7c15 >> shift;
      while (table[slot] >= 0 && table[slot] != column)
        slot = (slot + 1) & (slots - 1);
      if (table[slot] < 0)
        table[slot] = found[count++] = column;
    }
  std::span<int32_t> columns(found.data(), count);
  if (order == ColumnOrder::Increasing)
    std::ranges::sort(columns);
  return columns;
}

/// Visits the rows `list[0..count)`, or the first `count` if there is no list.
static void visitRows(const CsrPattern &a, const CsrPattern &b,
                      const int32_t *list, int64_t count, ColumnOrder order,
                      const SpGEMMRowVisitor &visit) {
  // Small shares, since heavy rows tend to be neighbours.
  int64_t share = std::clamp<int64_t>(count / 4096, 1, 256);
  std::atomic<int64_t> next = 0;
  parallelFor(std::min<int64_t>(coreCount(), count), 1, [&](int64_t, int64_t) {
    RowMerger merger(a, b);
    for (int64_t begin; (begin = next.fetch_add(share)) < count;)
      for (int64_t i = begin; i < std::min(count, begin + share); ++i)
        visit(i, merger.merge(list ? list[i] : int32_t(i), order));
  });
}

void sparseditto::forEachSpGEMMRow(const CsrPattern &a, const CsrPattern &b,
                                   ColumnOrder order,
                                   const SpGEMMRowVisitor &visit) {
  visitRows(a, b, nullptr, a.rows, order, visit);
}

void sparseditto::forEachSpGEMMRow(const CsrPattern &a, const CsrPattern &b,
                                   std::span<const int32_t> rows,
                                   ColumnOrder order,
                                   const SpGEMMRowVisitor &visit) {
  visitRows(a, b, rows.data(), std::ssize(rows), order, visit);
}
