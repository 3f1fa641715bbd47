//===- Smtx.cpp - The Deep Learning Matrix Collection's patterns ----------===//

// Three lines: "rows, cols, entries", the row offsets and the column indices.

#include "Entries.h"
#include "Formats.h"
#include "Text.h"

using namespace sparseditto;
using namespace sparseditto::io;

/// Empty unless the line is three words with commas between them.
static std::vector<std::string> sizeWords(std::string_view line) {
  if (std::ranges::count(line, ',') != 2)
    return {};
  std::string text(line);
  std::ranges::replace(text, ',', ' ');
  std::vector<std::string_view> words = splitWords(text);
  if (words.size() != 3)
    return {};
  return {words.begin(), words.end()};
}

bool io::isSmtx(std::string_view head) {
  std::vector<std::string> sizes = sizeWords(takeData(head));
  // In a CSV file the second line has commas too.
  std::string_view offsets = takeData(head);
  return !sizes.empty() && isDigit(sizes[0][0]) &&
         offsets.find(',') == std::string::npos && takeWord(offsets) == "0";
}

/// Calls `visit` on each of the `count` words of the next line.
template <typename Visit>
static Status readList(LineReader &reader, int64_t count, std::string_view what,
                       Visit visit) {
  if (count == 0)
    return ok();
  constexpr int64_t kMaxBytesPerNumber = 16;
  SD_ASSIGN(bool found,
            reader.nextData(kMaxLineBytes + kMaxBytesPerNumber * count));
  // The line is in memory now, and the numbers have to fit beside it.
  SD_TRY(checkMemory(28 * count, what));
  std::string_view rest = found ? reader.line() : "";
  int64_t seen = 0;
  for (std::string_view word;
       !(word = takeWord(rest)).empty() && !startsComment(word);)
    if (++seen <= count)
      SD_TRY(reader.locate(visit(word)));
  if (seen != count)
    return reader.failHere("the header promises ", count, " ", what,
                           ", but the file has ", seen);
  return ok();
}

Result<CsrMatrix> io::readSmtx(LineReader &reader) {
  SD_ASSIGN(bool found, reader.nextData());
  std::vector<std::string> sizes = sizeWords(found ? reader.line() : "");
  if (sizes.empty())
    return reader.failHere("expected 'rows, columns, entries'");
  SD_ASSIGN(int64_t rows, reader.locate(parseCount(sizes[0], "row count")));
  SD_ASSIGN(int64_t cols, reader.locate(parseCount(sizes[1], "column count")));
  SD_ASSIGN(int64_t count, reader.locate(parseCount(sizes[2], "entry count")));
  SD_TRY(reader.locate(checkSize(rows, cols, count)));

  CsrMatrix matrix = {
      {.rows = int32_t(rows), .cols = int32_t(cols), .rowPtr = {}}};
  SD_TRY(readList(reader, rows + 1, "row offsets", [&](std::string_view word) {
    return addOffset(word, matrix.rowPtr, 0, rows, count);
  }));
  matrix.colIdx.reserve(count);
  SD_TRY(readList(reader, count, "column indices",
                  [&](std::string_view word) -> Status {
                    SD_ASSIGN(matrix.colIdx.emplace_back(),
                              parseIndex(word, "column index", 0, cols));
                    return ok();
                  }));
  SD_ASSIGN(bool more, reader.nextData());
  if (more)
    return reader.failHere("there is more data than the header promises");
  matrix.values.assign(count, 1);
  SD_TRY(sortRows(matrix));
  return matrix;
}
