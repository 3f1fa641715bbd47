//===- Tsv.h - Tables with tabs between their columns -----------*- C++ -*-===//

#ifndef SPARSEDITTO_STUDY_TSV_H
#define SPARSEDITTO_STUDY_TSV_H

#include "sparseditto/Support/Result.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringMap.h"

#include <vector>

namespace sparseditto {

/// One line, in which no cell is a formula for a spreadsheet. Tsv reads back
/// each cell's printable text.
std::string tsvLine(llvm::ArrayRef<std::string> cells);

/// A table under a header, as we wrote it or as a spreadsheet saved it again.
class Tsv {
public:
  /// Cells by the names of their columns.
  using Cells = llvm::StringMap<std::string>;

  /// `source` starts the messages.
  Tsv(llvm::StringRef text, std::string source);
  /// The file may be compressed.
  static Result<Tsv> read(const std::string &path);

  llvm::ArrayRef<std::string> columns() const;
  /// Whether it has no rows below its header.
  bool isEmpty() const { return lines.size() < 2; }
  /// Refuses a header that lacks one of `required`, or repeats a column.
  Status expectColumns(const char *command,
                       llvm::ArrayRef<const char *> required) const;
  /// Ends at the first failure, and names its line.
  Status forEachRow(llvm::function_ref<Status(const Cells &)> visit) const;

private:
  struct Line {
    int64_t number;
    std::vector<std::string> cells;
  };
  Failure failAt(const Line &line, const std::string &message) const;

  std::string source;
  /// Those that are not blank.
  std::vector<Line> lines;
};

/// `digits` follow the point. With -1 there are three, or none for a whole
/// number.
std::string printNumber(double number, int digits = 2);

/// Leaves `field` alone if the cell is empty.
Status readNumber(const char *column, const std::string &cell, double &field);

// A `Row` has `visitColumns(visit)`, which calls `visit(name, field, digits)`.

template <typename Row>
std::vector<const char *> columnsOf() {
  std::vector<const char *> names;
  Row().visitColumns(
      [&](const char *name, auto &, int) { names.push_back(name); });
  return names;
}

template <typename Row>
std::string printRows(std::vector<Row> rows) {
  std::string text = tsvLine(llvm::to_vector_of<std::string>(columnsOf<Row>()));
  for (Row &row : rows) {
    std::vector<std::string> cells;
    row.visitColumns(
        [&]<typename Field>(const char *, Field &field, int digits) {
          if constexpr (std::is_same_v<Field, double>)
            cells.push_back(printNumber(field, digits));
          else
            cells.push_back(field);
        });
    text += tsvLine(cells);
  }
  return text;
}

/// A field without a column keeps its default. `finish` refuses a row, or
/// completes it.
template <typename Row>
Result<std::vector<Row>> parseRows(const Tsv &table, Status (*finish)(Row &)) {
  std::vector<Row> rows;
  SD_TRY(table.forEachRow([&](const Tsv::Cells &cells) {
    Status status = ok();
    rows.emplace_back().visitColumns([&]<typename Field>(const char *name,
                                                         Field &field, int) {
      if constexpr (!std::is_same_v<Field, double>)
        field = cells.contains(name) ? cells.at(name) : field;
      else if (Status read = readNumber(name, cells.lookup(name), field); !read)
        status = read;
    });
    return status ? finish(rows.back()) : status;
  }));
  return rows;
}

} // namespace sparseditto

#endif // SPARSEDITTO_STUDY_TSV_H
