//===- EntryLines.h - Parsing lines of one entry each -----------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_ENTRYLINES_H
#define SPARSEDITTO_LIB_MATRIX_IO_ENTRYLINES_H

#include "sparseditto/Matrix/Csr.h"

#include <functional>

namespace sparseditto::io {

/// The row and column of an entry whose line has none.
constexpr int32_t kNoIndex = -1;

/// Turns a line that is neither blank nor a comment into an entry. Threads call
/// it concurrently.
using EntryParser = std::function<Status(std::string_view line, Triplet &)>;

/// A line of a row, a column and perhaps a value, with blanks between them.
struct CoordinateSyntax {
  int base;
  int64_t rows, cols;
  bool hasValue, wholeValues = false, zeroDiagonal = false;
  /// If not a blank, plain lines have just this between their fields.
  char separator = ' ';
};

/// What a block of lines held. Line numbers count from the block's start.
struct ParsedBlock {
  std::vector<std::span<Triplet>> pieces;
  int64_t lines = 0, fillerBytes = 0, firstLowerLine = 0, firstUpperLine = 0;
  int32_t rows = 0, cols = 0;
  /// What is wrong with the last of the lines.
  std::optional<Failure> failure;
};

/// Leaves the entries in `scratch`, and `pieces` empty. Lines that plainly
/// follow `plain`, if it is given, take a faster path than `parse`. Without
/// `parse`, the others must follow it in some other spelling.
ParsedBlock parseBlock(const std::string &whole, const CoordinateSyntax *plain,
                       const EntryParser &parse, std::vector<Triplet> &scratch);

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_ENTRYLINES_H
