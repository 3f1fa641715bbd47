//===- Tns.cpp - FROSTT's tensor format, with two modes -------------------===//

#include "Formats.h"
#include "Graph.h"
#include "Text.h"

using namespace sparseditto;
using namespace sparseditto::io;

static Failure wrongOrder(const LineReader &reader, int64_t order) {
  return reader.failHere("it holds an order-", order, " tensor, not a matrix");
}

/// The extended format, which MLIR reads, starts with the order and the count
/// of entries, and then the shape. ParTI's has no count.
static Status readHeader(LineReader &reader, Declarations &declared) {
  std::vector<std::string_view> words = splitWords(reader.line());
  Result<int64_t> order = parseCount(words[0], "order"),
                  count = parseCount(words.back(), "entry count");
  if (!order || !count)
    return wrongOrder(reader, std::ssize(words) - 1);
  if (*order != 2)
    return wrongOrder(reader, *order);
  declared.edges = words.size() == 2 ? *count : -1;
  declared.edgesLine = reader.lineNumber();
  SD_ASSIGN(bool found, reader.nextData());
  words = splitWords(found ? reader.line() : "");
  if (words.size() != 2)
    return reader.failHere("expected the counts of rows and columns");
  SD_ASSIGN(declared.rows, reader.locate(parseCount(words[0], "row count")));
  SD_ASSIGN(declared.cols, reader.locate(parseCount(words[1], "column count")));
  return reader.locate(checkSize(declared.rows, declared.cols, 0));
}

Result<CsrMatrix> io::readTns(LineReader &reader, const Options &options) {
  SD_TRY(options.allowOnly({"format", "first"}, "FROSTT's format"));
  SD_ASSIGN(bool found, reader.nextData());
  if (!found)
    return fail("the file has no entries, so its shape is unknown");
  Declarations declared;
  int64_t fields = std::ssize(splitWords(reader.line())),
          firstLine = reader.lineNumber();
  if (options.first == "sizes") {
    SD_TRY(readSizes(reader, declared));
    SD_TRY(checkSize(declared.rows, declared.cols, 0));
  } else if (options.first != "header") {
    if (fields > 3)
      return wrongOrder(reader, fields - 1);
    if (fields < 3)
      SD_TRY(readHeader(reader, declared));
    else
      reader.putBack();
  }
  bool hasShape = declared.rows >= 0;
  CoordinateSyntax syntax = {1, hasShape ? declared.rows : kMaxExtent,
                             hasShape ? declared.cols : kMaxExtent,
                             /*hasValue=*/true};
  SD_ASSIGN(Entries entries, readEntries(reader, kMaxExtent, &syntax));
  if (declared.edges >= 0 && entries.count != declared.edges)
    return fail("line ", declared.edgesLine, ": the header promises ",
                declared.edges, " entries, but the file has ", entries.count);
  if (!hasShape && options.first.empty())
    SD_TRY(checkFirstEntry(entries, /*hasValues=*/true, /*base=*/1, firstLine));
  int64_t rows = hasShape ? declared.rows : entries.rows,
          cols = hasShape ? declared.cols : entries.cols;
  return assemble(rows, cols, std::move(entries));
}
