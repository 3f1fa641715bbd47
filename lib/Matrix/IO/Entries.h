//===- Entries.h - A text's entries, read on all cores ----------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_ENTRIES_H
#define SPARSEDITTO_LIB_MATRIX_IO_ENTRIES_H

#include "../Assemble.h"
#include "EntryLines.h"
#include "LineReader.h"
#include "sparseditto/Support/Pages.h"

namespace sparseditto::io {

/// A file's entries, in its order.
struct Entries {
  Entries() = default;
  Entries(std::vector<Triplet> all)
      : list(std::move(all)), pieces{list}, count(std::ssize(list)) {}

  /// The memory of the pieces is in one of these.
  std::vector<Triplet> list;
  std::vector<Pages> slabs;
  std::vector<std::span<Triplet>> pieces;
  int64_t count = 0;
  /// False if reading stopped early because there were too many.
  bool complete = true;
  /// The smallest shape that holds them.
  int32_t rows = 0, cols = 0;
  /// The first lines with an entry below and above the diagonal, or 0.
  int64_t firstLowerLine = 0, firstUpperLine = 0;
};

/// Parses the remaining lines on all cores, and reports the first bad one. It
/// may stop once there are more than `maxCount` entries. See parseBlock.
Result<Entries> readEntries(LineReader &reader, int64_t maxCount,
                            const CoordinateSyntax *plain,
                            const EntryParser &parse = {});

/// Builds the matrix. The entries must lie inside the shape.
Result<CsrMatrix> assemble(int64_t rows, int64_t cols, Entries entries,
                           Symmetry symmetry = Symmetry::General);

/// Parses the next offset, counting from `base`, at which one of `outer` rows
/// or columns starts, and adds it to `offsets`, which count from 0.
Status addOffset(std::string_view word, std::vector<int32_t> &offsets, int base,
                 int64_t outer, int64_t entries);

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_ENTRIES_H
