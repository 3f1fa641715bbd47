//===- HarwellBoeing.cpp - Harwell-Boeing and Rutherford-Boeing -----------===//

// A title, line counts, a type with the sizes, Fortran formats, and then column
// offsets, row indices and values. Only the count of right-hand side lines is
// used: real files get the others wrong.

#include "Entries.h"
#include "Formats.h"
#include "Text.h"

#include <cmath>

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

/// A Fortran format of one repeated field, such as (16I5) or (1P,4E20.12).
struct FieldFormat {
  int32_t perLine = 1, width = 0, decimals = 0, scale = 0;
};

struct Header {
  int64_t rows = 0, cols = 0, stored = 0;
  Symmetry symmetry = Symmetry::General;
  bool hasValues = true, hasRightHandSides = false;
  FieldFormat offsets, indices, values;
};

} // namespace

static bool isTypeCode(std::string_view word) {
  std::string code = toLower(word);
  return code.size() == 3 && code.find_first_of("rcipq") == 0 &&
         code.find_first_of("suhzr", 1) == 1 &&
         code.find_first_of("ae", 2) == 2;
}

bool io::isHarwellBoeing(std::string_view head) {
  // The title may be anything, even blank, so the type code is the landmark.
  bool afterType = false;
  for (int dataLines = 0; dataLines < 4; ++dataLines) {
    std::string_view line = trimLeft(takeData(head));
    if (afterType && line.starts_with('('))
      return true;
    afterType = isTypeCode(takeWord(line));
  }
  return false;
}

/// Removes the next parenthesised format from `line` and parses it.
static Result<FieldFormat> takeFormat(std::string_view &line,
                                      std::string_view what) {
  line = trimLeft(line);
  if (!line.starts_with('('))
    return fail("the Fortran format of the ", what, " is missing");
  size_t length = 0;
  for (int depth = 0; length < line.size() && (length == 0 || depth > 0);
       ++length)
    depth += (line[length] == '(') - (line[length] == ')');
  std::string_view original = line.substr(0, length);
  line.remove_prefix(length);

  std::string text = toLower(original);
  std::erase_if(text, isBlank);
  std::string_view rest = text;
  auto eat = [&rest](std::string_view token) {
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  };
  // Eats a number and `suffix`, or nothing.
  auto eatNumber = [&](int32_t &number, std::string_view suffix = "") {
    std::string_view before = rest;
    int32_t found;
    if (takePlainIndex(rest, 0, 10000, found) && eat(suffix))
      number = found;
    else
      rest = before;
  };
  FieldFormat format;
  int32_t gap = 0, exponentDigits = 0;
  eat("(");
  eatNumber(format.scale, "p");
  eat(",");
  eatNumber(format.perLine);
  if (eat("("))
    eatNumber(gap, "x,");
  bool isInteger = eat("i");
  if (isInteger || eat("es") || eat("e") || eat("d") || eat("f") || eat("g"))
    eatNumber(format.width);
  if (eat("."))
    eatNumber(format.decimals);
  if (eat("e"))
    eatNumber(exponentDigits);
  if (format.width == 0 || format.perLine == 0 || !isOneOf(rest, {")", "))"}))
    return fail("the Fortran format ", quote(original), " is not supported");
  format.width += gap;
  if (isInteger)
    format.decimals = format.scale = 0;
  return format;
}

static Status parseTypeLine(std::string_view line, Header &header) {
  std::vector<std::string_view> words = splitWords(line);
  if (words.size() < 4 || !isTypeCode(words[0]))
    return fail("expected a type such as RUA and the counts of rows, columns "
                "and entries, found ",
                quote(trim(line)));
  std::string type = toLower(words[0]);
  if (type[0] == 'c')
    return fail("complex values are not supported");
  if (type[0] == 'q')
    return fail("type ", quote(words[0]), " keeps its values in another file");
  if (type[2] == 'e')
    return fail("unassembled finite-element matrices are not supported");
  header.hasValues = type[0] != 'p';
  if (type[1] == 's' || type[1] == 'h')
    header.symmetry = Symmetry::Symmetric;
  else if (type[1] == 'z')
    header.symmetry = Symmetry::Skew;
  if (!header.hasValues && header.symmetry == Symmetry::Skew)
    return fail("a pattern has no values, so it cannot be skew-symmetric");
  SD_ASSIGN(header.rows, parseCount(words[1], "row count"));
  SD_ASSIGN(header.cols, parseCount(words[2], "column count"));
  SD_ASSIGN(header.stored, parseCount(words[3], "entry count"));
  if (header.symmetry != Symmetry::General && header.rows != header.cols)
    return fail("a symmetric matrix must be square, not ", header.rows, " x ",
                header.cols);
  SD_TRY(checkSize(header.rows, header.cols, header.stored));
  return checkMemory(4 * header.cols + int64_t(sizeof(Triplet)) * header.stored,
                     concat("a matrix of ", header.cols, " columns"));
}

static Status nextHeaderLine(LineReader &reader) {
  SD_ASSIGN(bool found, reader.nextData());
  if (!found)
    return reader.failHere("the file ends inside the Harwell-Boeing header");
  return ok();
}

static Result<Header> readHeader(LineReader &reader) {
  Header header;
  SD_TRY(nextHeaderLine(reader));
  std::string counts(reader.line());
  SD_TRY(nextHeaderLine(reader));
  // A title that is blank or looks like a comment has been passed over.
  if (std::string_view line = reader.line(); !isTypeCode(takeWord(line))) {
    counts = reader.line();
    SD_TRY(nextHeaderLine(reader));
  }
  std::vector<std::string_view> lineCounts = splitWords(counts);
  header.hasRightHandSides =
      lineCounts.size() > 4 &&
      lineCounts[4].find_first_not_of('0') != std::string::npos;
  SD_TRY(reader.locate(parseTypeLine(reader.line(), header)));

  SD_TRY(nextHeaderLine(reader));
  std::string_view formats = reader.line();
  SD_ASSIGN(header.offsets,
            reader.locate(takeFormat(formats, "column offsets")));
  SD_ASSIGN(header.indices, reader.locate(takeFormat(formats, "row indices")));
  if (header.hasValues && header.stored != 0) {
    SD_ASSIGN(header.values, reader.locate(takeFormat(formats, "values")));
  }
  if (header.hasRightHandSides)
    SD_TRY(nextHeaderLine(reader));
  return header;
}

/// Cuts a line into `count` fields. Fortran's may touch, so only their width
/// parts them, while SciPy's are apart but not as wide as it declares.
static Status cutFields(std::string_view line, size_t count, size_t width,
                        std::vector<std::string_view> &fields) {
  fields.clear();
  for (std::string_view rest = line, word; !(word = takeWord(rest)).empty();)
    fields.push_back(word);
  if (fields.size() == count)
    return ok();
  line = trimRight(line);
  if (line.size() != count * width)
    return fail("expected ", count, " fields of width ", width, ", found ",
                quote(line));
  fields.clear();
  for (size_t i = 0; i < count; ++i)
    fields.push_back(trim(line.substr(i * width, width)));
  return ok();
}

/// Calls `visit` on each of the next `count` fields.
template <typename Visit>
static Status readSection(LineReader &reader, const FieldFormat &format,
                          int64_t count, std::string_view what, Visit visit) {
  std::vector<std::string_view> fields;
  for (int64_t seen = 0; seen < count; seen += format.perLine) {
    SD_ASSIGN(bool found, reader.nextData());
    if (!found)
      return reader.failHere("the header promises ", count, " ", what,
                             ", but the file has ", seen);
    SD_TRY(reader.locate(cutFields(
        reader.line(), std::min<int64_t>(format.perLine, count - seen),
        format.width, fields)));
    for (std::string_view field : fields)
      SD_TRY(reader.locate(visit(field)));
  }
  return ok();
}

static Result<double> parseField(std::string_view field,
                                 const FieldFormat &format) {
  // Old compilers wrote a blank for an exponent's plus sign.
  std::string text(field);
  if (size_t blank = text.find(' ');
      blank != std::string::npos && !isDigit(text[blank - 1]))
    text[blank] = '+';
  SD_ASSIGN(double value, parseValue(text));
  if (value == 0 || !std::isfinite(value))
    return value;
  // Fortran would shift the point of such a field, and readers in C do not.
  if (format.decimals != 0 && text.find('.') == std::string::npos)
    return fail(
        "the value ", quote(field),
        " is ambiguous: it has no decimal point, but the format implies ",
        format.decimals, " decimals");
  if (format.scale != 0 &&
      text.find_first_not_of("0123456789.", 1) == std::string::npos)
    return fail(
        "the value ", quote(field),
        " is ambiguous: it has no exponent, but the format has a scale factor");
  return value;
}

static Result<std::vector<Triplet>> readPattern(LineReader &reader,
                                                const Header &header) {
  std::vector<int32_t> offsets;
  offsets.reserve(header.cols + 1);
  SD_TRY(readSection(reader, header.offsets, header.cols + 1, "column offsets",
                     [&](std::string_view field) {
                       return addOffset(field, offsets, 1, header.cols,
                                        header.stored);
                     }));

  std::vector<Triplet> entries;
  entries.reserve(header.stored);
  int32_t col = 0;
  bool hasLower = false, hasUpper = false;
  SD_TRY(readSection(
      reader, header.indices, header.stored, "row indices",
      [&](std::string_view field) -> Status {
        SD_ASSIGN(int32_t row, parseIndex(field, "row index", 1, header.rows));
        while (size_t(offsets[col + 1]) == entries.size())
          ++col;
        hasLower |= row > col;
        hasUpper |= row < col;
        if (hasLower && hasUpper && header.symmetry != Symmetry::General)
          return fail("a symmetric file must store one triangle, but this one "
                      "has entries in both triangles");
        entries.push_back({row, col, 1});
        return ok();
      }));
  return entries;
}

Result<CsrMatrix> io::readHarwellBoeing(LineReader &reader) {
  SD_ASSIGN(const Header header, readHeader(reader));
  SD_ASSIGN(std::vector<Triplet> entries, readPattern(reader, header));
  auto entry = entries.begin();
  SD_TRY(readSection(
      reader, header.values, header.hasValues ? header.stored : 0, "values",
      [&](std::string_view field) -> Status {
        SD_ASSIGN(entry->value, parseField(field, header.values));
        if (header.symmetry == Symmetry::Skew && entry->row == entry->col &&
            entry->value != 0)
          return fail("the diagonal of a skew-symmetric matrix must be zero");
        ++entry;
        return ok();
      }));
  // Reading on to the end also verifies a compressed file's checksum.
  for (bool more = true; more;) {
    SD_ASSIGN(more, reader.nextData());
    if (more && !header.hasRightHandSides)
      return reader.failHere("there is more data than the header promises");
  }
  return assemble(header.rows, header.cols, std::move(entries),
                  header.symmetry);
}
