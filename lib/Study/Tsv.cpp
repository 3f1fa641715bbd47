//===- Tsv.cpp - Tables with tabs between their columns -------------------===//

#include "sparseditto/Study/Tsv.h"
#include "llvm/Support/Format.h"

#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Support/Printable.h"

#include <cmath>

using namespace sparseditto;
using llvm::StringRef;

/// Such a cell gets an apostrophe before it, and loses one when it is read.
static bool looksLikeFormula(StringRef text) {
  text = text.ltrim("' ");
  return text.size() > 1 && StringRef("=+-@").contains(text[0]);
}

static std::string printCell(StringRef cell) {
  std::string text = (looksLikeFormula(cell) ? "'" : "") + printable(cell);
  if (!StringRef(text).contains('"') && StringRef(text).trim(' ') == text)
    return text;
  return concat("\"", llvm::join(llvm::split(text, '"'), "\"\""), "\"");
}

static std::string parseCell(StringRef cell) {
  cell = cell.trim(" \r");
  std::string text = cell.str();
  if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"')
    text = llvm::join(llvm::split(cell.drop_front().drop_back(), "\"\""), "\"");
  return printable(
      StringRef(text).drop_front(text[0] == '\'' && looksLikeFormula(text)));
}

std::string sparseditto::tsvLine(llvm::ArrayRef<std::string> cells) {
  return llvm::join(llvm::map_range(cells, printCell), "\t") + "\n";
}

Tsv::Tsv(StringRef text, std::string source) : source(std::move(source)) {
  int64_t number = 0;
  for (StringRef line : llvm::split(text, text.contains('\n') ? '\n' : '\r')) {
    Line own{++number};
    for (StringRef cell : llvm::split(line, '\t'))
      own.cells.push_back(parseCell(cell));
    if (!llvm::all_of(own.cells, [](StringRef cell) { return cell.empty(); }))
      lines.push_back(std::move(own));
  }
}

Result<Tsv> Tsv::read(const std::string &path) {
  SD_ASSIGN(std::string bytes, readUnpacked(path));
  llvm::ArrayRef raw(bytes.data(), bytes.size());
  if (std::string narrow; llvm::hasUTF16ByteOrderMark(raw) &&
                          llvm::convertUTF16ToUTF8String(raw, narrow))
    bytes = narrow;
  StringRef text = bytes;
  text.consume_front("\xEF\xBB\xBF");
  return Tsv(text, concat("'", path, "': "));
}

llvm::ArrayRef<std::string> Tsv::columns() const {
  if (lines.empty())
    return {};
  return lines[0].cells;
}

Failure Tsv::failAt(const Line &line, const std::string &message) const {
  return fail(source, "line ", line.number, ": ", message);
}

Status Tsv::expectColumns(const char *command,
                          llvm::ArrayRef<const char *> required) const {
  if (lines.empty())
    return fail(source, "the file is empty");
  for (const char *name : required)
    if (!llvm::is_contained(columns(), name))
      return failAt(lines[0], concat("expected the tab-separated header of ",
                                     command, ", with a column ", name));
  for (const std::string &name : columns())
    if (!name.empty() && llvm::count(columns(), name) > 1)
      return failAt(lines[0], concat("two columns are called ", name));
  return ok();
}

Status Tsv::forEachRow(llvm::function_ref<Status(const Cells &)> visit) const {
  for (const Line &line : llvm::ArrayRef(lines).drop_front(!lines.empty())) {
    if (line.cells.size() != columns().size())
      return failAt(line, concat("expected ", columns().size(),
                                 " fields, found ", line.cells.size()));
    Cells cells;
    for (auto [name, cell] : llvm::zip_equal(columns(), line.cells))
      cells.try_emplace(name, cell);
    if (Status status = visit(cells); !status)
      return failAt(line, status.message());
  }
  return ok();
}

Status sparseditto::readNumber(const char *column, const std::string &cell,
                               double &field) {
  if (!cell.empty() &&
      (!llvm::to_float(cell, field) || field < 0 || std::isinf(field)))
    return fail(column, " is '", cell, "', and not a number like 12.5");
  return ok();
}

std::string sparseditto::printNumber(double number, int digits) {
  if (digits < 0)
    digits = number == std::round(number) ? 0 : 3;
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%.*f", digits, number);
  return std::isnan(number) ? "nan" : text;
}
