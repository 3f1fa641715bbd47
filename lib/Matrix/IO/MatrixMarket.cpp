//===- MatrixMarket.cpp - NIST's Matrix Market format ---------------------===//

#include "Entries.h"
#include "Formats.h"
#include "Text.h"

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

struct Header {
  bool isArray = false, isPattern = false, isInteger = false;
  Symmetry symmetry = Symmetry::General;
  int64_t rows = 0, cols = 0, stored = 0;
};

} // namespace

/// What follows the banner's keyword, in lower case, if `line` is a banner.
static std::optional<std::string> bannerWords(std::string_view line) {
  constexpr std::string_view kKeyword = "matrixmarket";
  line = trimLeft(line);
  // Network Repository writes one percent sign instead of two.
  size_t signs = line.find_first_not_of('%');
  if (signs != 1 && signs != 2)
    return std::nullopt;
  std::string text = toLower(trimLeft(line.substr(signs)));
  if (!text.starts_with(kKeyword))
    return std::nullopt;
  text.erase(0, kKeyword.size());
  // A comment that merely mentions the format is no banner.
  if (signs == 1 && !trimLeft(text).starts_with("matrix"))
    return std::nullopt;
  return text;
}

bool io::isMatrixMarket(std::string_view head) {
  while (!head.empty())
    if (bannerWords(takeLine(head)))
      return true;
  return false;
}

static Result<Header> parseBanner(std::string_view banner) {
  std::vector<std::string_view> words = splitWords(banner);
  if (words.size() != 4)
    return fail(
        "the banner must name an object, a format, a field and a symmetry, as "
        "in '%%MatrixMarket matrix coordinate real general'");
  std::string_view object = words[0], format = words[1], field = words[2],
                   symmetry = words[3];
  if (object != "matrix")
    return fail("unknown object ", quote(object),
                " in the banner; expected matrix");
  if (!isOneOf(format, {"coordinate", "array"}))
    return fail("unknown format ", quote(format),
                " in the banner; expected coordinate or array");
  Header header = {.isArray = format == "array",
                   .isPattern = field == "pattern",
                   .isInteger =
                       isOneOf(field, {"integer", "unsigned-integer"})};

  if (field == "complex")
    return fail("complex values are not supported");
  if (!header.isInteger && !isOneOf(field, {"real", "double", "pattern"}))
    return fail("unknown field ", quote(field),
                " in the banner; expected real, integer or pattern");

  if (isOneOf(symmetry, {"symmetric", "hermitian"}))
    header.symmetry = Symmetry::Symmetric;
  else if (symmetry == "skew-symmetric")
    header.symmetry = Symmetry::Skew;
  else if (symmetry != "general")
    return fail("unknown symmetry ", quote(symmetry),
                " in the banner; expected general, symmetric, skew-symmetric "
                "or hermitian");

  if (header.isPattern && (header.isArray || header.symmetry == Symmetry::Skew))
    return fail("a pattern has no values, so it cannot be ",
                header.isArray ? "an array" : "skew-symmetric");
  return header;
}

static Status parseSizeLine(std::string_view line, Header &header) {
  std::vector<std::string_view> words = splitWords(line);
  if (words.size() != (header.isArray ? 2 : 3))
    return fail("expected the counts of ",
                header.isArray ? "rows and columns"
                               : "rows, columns and entries",
                ", found ", quote(trim(line)));
  SD_ASSIGN(header.rows, parseCount(words[0], "row count"));
  SD_ASSIGN(header.cols, parseCount(words[1], "column count"));
  SD_TRY(checkSize(header.rows, header.cols, 0));
  if (header.symmetry != Symmetry::General && header.rows != header.cols)
    return fail("a symmetric matrix must be square, not ", header.rows, " x ",
                header.cols);
  if (!header.isArray) {
    SD_ASSIGN(header.stored, parseCount(words[2], "entry count"));
  } else if (header.symmetry == Symmetry::General) {
    header.stored = header.rows * header.cols;
  } else {
    header.stored =
        header.rows *
        (header.rows + (header.symmetry == Symmetry::Skew ? -1 : 1)) / 2;
  }
  return checkSize(header.rows, header.cols, header.stored);
}

static Result<Header> readHeader(LineReader &reader) {
  std::optional<std::string> banner;
  while (!banner) {
    SD_ASSIGN(bool found, reader.next());
    banner = bannerWords(reader.line());
    if (!found || (!banner && !isFiller(reader.line())))
      return reader.failHere("expected the %%MatrixMarket banner, found ",
                             quote(trim(reader.line())));
  }
  SD_ASSIGN(Header header, reader.locate(parseBanner(*banner)));
  SD_ASSIGN(bool found, reader.nextData());
  if (!found)
    return reader.failHere("the file ends before the matrix's size");
  SD_TRY(reader.locate(parseSizeLine(reader.line(), header)));
  return header;
}

static Result<Entries> readBody(LineReader &reader, const Header &header) {
  bool whole = header.isInteger;
  CoordinateSyntax syntax = {.base = 1,
                             .rows = header.rows,
                             .cols = header.cols,
                             .hasValue = !header.isPattern,
                             .wholeValues = whole,
                             .zeroDiagonal = header.symmetry == Symmetry::Skew};
  if (!header.isArray)
    return readEntries(reader, header.stored, &syntax);
  auto parse = [whole](std::string_view line, Triplet &entry) -> Status {
    entry.row = entry.col = kNoIndex;
    std::string_view word = takeWord(line);
    SD_ASSIGN(entry.value, whole ? parseWholeValue(word) : parseValue(word));
    if (size_t extra = splitWords(line).size())
      return fail("expected one value, found ", 1 + extra);
    return ok();
  };
  return readEntries(reader, header.stored, /*plain=*/nullptr, parse);
}

/// An array lists its columns in turn; a symmetric one, their lower parts.
static void placeArrayValues(const Header &header, Entries &entries) {
  auto firstRow = [&](int32_t col) {
    return header.symmetry == Symmetry::General
               ? 0
               : col + (header.symmetry == Symmetry::Skew);
  };
  int32_t row = firstRow(0), col = 0;
  for (std::span<Triplet> piece : entries.pieces)
    for (Triplet &entry : piece) {
      entry.row = row;
      entry.col = col;
      if (++row == header.rows)
        row = firstRow(++col);
    }
}

Result<CsrMatrix> io::readMatrixMarket(LineReader &reader) {
  SD_ASSIGN(const Header header, readHeader(reader));
  SD_ASSIGN(Entries entries, readBody(reader, header));
  if (entries.count != header.stored)
    return reader.failHere("the header promises ", header.stored,
                           " entries, but the file has ",
                           entries.complete ? "" : "at least ", entries.count);
  int64_t lower = entries.firstLowerLine, upper = entries.firstUpperLine;
  if (header.symmetry != Symmetry::General && lower != 0 && upper != 0)
    return fail("line ", std::max(lower, upper),
                ": a symmetric file must store one triangle, but this entry "
                "and the one on line ",
                std::min(lower, upper),
                " lie in both triangles; if the file lists every entry, call "
                "it general");
  if (header.isArray)
    placeArrayValues(header, entries);
  return assemble(header.rows, header.cols, std::move(entries),
                  header.symmetry);
}
