//===- Tns.cpp - FROSTT's tensor format, with two modes -------------------===//

#include "Entries.h"
#include "Formats.h"
#include "Text.h"

using namespace sparseditto;
using namespace sparseditto::io;

Result<CsrMatrix> io::readTns(LineReader &reader) {
  SD_ASSIGN(bool found, reader.nextData());
  if (!found)
    return fail("the file has no entries, so its shape is unknown");
  size_t fields = splitWords(reader.line()).size();
  if (fields != 3)
    return reader.failHere(
        "expected a row, a column and a value, found ", fields, " fields",
        fields > 1 ? concat(": an order-", fields - 1, " tensor, not a matrix")
                   : "");
  reader.putBack();
  CoordinateSyntax syntax = {1, kMaxExtent, kMaxExtent, /*hasValue=*/true};
  SD_ASSIGN(Entries entries, readEntries(reader, kMaxExtent, syntax));
  int32_t rows = entries.rows, cols = entries.cols;
  return assemble(rows, cols, std::move(entries), Symmetry::General);
}
