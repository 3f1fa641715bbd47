//===- Table.cpp - A dense matrix as text, a row on each line -------------===//

#include "Entries.h"
#include "Fields.h"
#include "Formats.h"
#include "Graph.h"
#include "Text.h"

#include <set>

using namespace sparseditto;
using namespace sparseditto::io;

bool io::isNumberedTable(std::string_view head) {
  auto [cols, delimiter, text] = NumberedHeader::of(head);
  // Edges start with two nodes, and have few columns more.
  constexpr size_t kMaxEdgeColumns = 8;
  size_t rows = 0;
  for (std::string_view line; !text.empty();)
    if (!isFiller(line = takeLine(text)) && ++rows == 1)
      if (Fields cells = splitFields(line, delimiter);
          cells.size() > 2 && parseValue(cells[1]) && parseValue(cells[2]) &&
          !(parseCount(cells[1], "") && parseCount(cells[2], "")))
        return true;
  return cols > kMaxEdgeColumns || (cols > 3 && rows == cols);
}

namespace {

/// The first row or column of a table, which may number the columns or rows.
class Margin {
public:
  void add(std::string_view cell) {
    isCounting = isCounting && cell == concat(size);
    // Only a square table's labels may come in any order, so a few suffice.
    if (++size <= kJudgedCells)
      cells.emplace(cell);
  }

  bool mayBeLabels(bool isSquareWithout) const {
    if (isCounting)
      return size > 2 || (size == 2 && isSquareWithout);
    auto isLabel = [&](const std::string &cell) {
      Result<int64_t> number = parseCount(cell, "");
      return number && cell == concat(*number) &&
             *number < size + !cells.contains("0");
    };
    return isSquareWithout && size > 2 &&
           std::ssize(cells) == std::min(size, kJudgedCells) &&
           std::ranges::all_of(cells, isLabel);
  }

private:
  static constexpr int64_t kJudgedCells = 16;
  std::set<std::string> cells;
  int64_t size = 0;
  bool isCounting = true;
};

} // namespace

Result<CsrMatrix> io::readTable(LineReader &reader, const Options &options) {
  SD_TRY(options.allowOnly({"format", "first", "source"}, "a table"));
  if (options.first == "sizes")
    return fail("a table has no line of sizes; put :first=header to skip it");
  if (!isOneOf(options.source, {"", "1", "none"}))
    return fail("in a table, the option source is 1 if the first column labels "
                "the rows, or else none");
  SD_ASSIGN(Declarations declared, readDeclarations(reader.ahead()));
  bool isNumbered = NumberedHeader::of(reader.ahead()).columns != 0;
  SD_ASSIGN(bool found, reader.nextData());
  if (found && reader.line().starts_with("sep=")) {
    SD_ASSIGN(found, reader.nextData());
  }
  std::string first(found ? reader.line() : "");
  int64_t firstLine = reader.lineNumber();
  // Above its index, pandas leaves the header's first field empty.
  bool hasCorner = isNumbered || first.starts_with("\"\"") ||
                   first.find_first_of(",;") == 0,
       hasHeader = hasCorner || options.first == "header";
  if (found && !hasHeader && !delimiterOfData(first) &&
      std::ranges::none_of(splitFields(first, ' '), looksNumeric))
    return reader.failHere(
        quote(trim(first)),
        " is no row of numbers; if it "
        "names the columns, put :first=header after the file's name");
  if (found && hasHeader) {
    SD_ASSIGN(found, reader.nextData());
  }
  if (!found)
    return fail("the file has no entries, so its shape is unknown");
  char delimiter = delimiterOfData(reader.line()).value_or(' ');
  Fields top = splitFields(first, delimiter);
  bool hasLabels =
      options.source.empty()
          ? hasCorner || startsWithRowName(reader.line(), delimiter, top.size())
          : options.source == "1";
  int64_t rows = 0,
          cols = std::ssize(hasCorner ? top
                                      : splitFields(reader.line(), delimiter)) -
                 hasLabels;
  Margin firstRow, firstColumn;
  for (std::string_view cell : top)
    firstRow.add(cell);
  std::vector<Triplet> entries;
  for (; found; ++rows) {
    Fields cells = splitFields(reader.line(), delimiter);
    if (std::ssize(cells) != cols + hasLabels || cols < 1)
      return reader.failHere("expected ",
                             std::max<int64_t>(cols, 1) + hasLabels,
                             " fields, found ", cells.size());
    firstColumn.add(cells[0]);
    if (hasLabels && options.format.empty() && options.source.empty() &&
        cells[0] != concat(rows))
      return reader.failHere("row ", rows, " has the label ", quote(cells[0]),
                             "; to take the rows in the file's order, put "
                             ":format=table after its name");
    if (entries.size() + cols > entries.capacity() || rows == kMaxExtent) {
      SD_TRY(checkSize(rows + 1, cols, 2 * (std::ssize(entries) + cols)));
      entries.reserve(2 * (entries.size() + cols));
    }
    for (int32_t col = 0; col < cols; ++col) {
      SD_ASSIGN(double value,
                reader.locate(parseValue(cells[col + hasLabels])));
      if (value != 0)
        entries.push_back({int32_t(rows), col, value});
    }
    SD_ASSIGN(found, reader.nextData());
  }
  if (declared.dense && (rows != declared.rows || cols != declared.cols))
    return fail("the header promises ", declared.rows, " x ", declared.cols,
                " values, but the file has ", rows, " x ", cols,
                rows > declared.rows ? kOneVariable : "");
  bool isShapeOpen = rows != declared.rows || cols != declared.cols;
  if (isShapeOpen && !hasHeader && options.first.empty() && rows > 1 &&
      firstRow.mayBeLabels(rows == cols + 1))
    return fail("line ", firstLine, " may be pandas' names for the columns",
                eitherOr(concat("the ", rows - 1, " rows below it"),
                         "first=header", concat("all ", rows), "first=entry"));
  if (isShapeOpen && !hasLabels && options.source.empty() && cols > 1 &&
      firstColumn.mayBeLabels(cols == rows + 1))
    return fail("column 1 may be an index that numbers the rows",
                eitherOr(concat("the ", cols - 1, " columns after it"),
                         "source=1", concat("all ", cols), "source=none"));
  return assemble(rows, cols, std::move(entries));
}
