//===- EntryLines.cpp - Parsing lines of one entry each -------------------===//

#include "EntryLines.h"

#include "LineReader.h"
#include "Text.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <fast_float/fast_float.h>

using namespace sparseditto;
using namespace sparseditto::io;

/// Reads up to seven digits with no branch on their number, which a file in
/// random order would mispredict. Eight bytes must be readable.
static const char *takeFewDigits(const char *p, uint64_t &number) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  static_assert(std::endian::native == std::endian::little);
  uint64_t word;
  std::memcpy(&word, p, sizeof(word));
  word ^= kOnes * '0';
  uint64_t others = ((word + kOnes * (0x80 - 10)) | word) & (kOnes * 0x80);
  int digits = std::countr_zero(others) / 8;
  if (digits == 0 || digits == 8)
    return p;
  // Joins neighbouring digits, then pairs of them, then fours.
  word <<= 64 - 8 * digits;
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  number = uint32_t(word * 10000 + (word >> 32));
  return p + digits;
}

/// Nearly every line of a large file is plainly spelled and valid. This reads
/// such a line in one pass and returns its end, or null for any other line. The
/// zero that ends a std::string stops every loop.
static const char *parsePlainLine(const char *p, const char *end,
                                  const CoordinateSyntax &syntax,
                                  Triplet &entry) {
  auto skipBlanks = [&p] {
    const char *start = p;
    while (*p == ' ' || *p == '\t' || *p == '\r')
      ++p;
    return p != start;
  };
  auto takeSeparator = [&] {
    return syntax.separator == ' ' ? skipBlanks() : *p++ == syntax.separator;
  };
  auto takeIndex = [&](int64_t extent, int32_t &index) {
    const char *start = p;
    uint64_t number = 0;
    if (end - p >= 8)
      p = takeFewDigits(p, number);
    for (; isDigit(*p); ++p)
      number = number * 10 + (*p - '0');
    index = int32_t(number - syntax.base);
    return p != start && p - start <= kMaxIndexDigits &&
           number - syntax.base < uint64_t(extent);
  };
  if (syntax.separator == ' ')
    skipBlanks();
  if (!takeIndex(syntax.rows, entry.row) || !takeSeparator() ||
      !takeIndex(syntax.cols, entry.col))
    return nullptr;
  entry.value = 1;
  if (syntax.hasValue) {
    if (!takeSeparator())
      return nullptr;
    // The library would branch on the sign.
    uint64_t isNegative = *p == '-';
    p += isNegative;
    auto [next, error] = fast_float::from_chars(p, end, entry.value);
    entry.value = std::bit_cast<double>(std::bit_cast<uint64_t>(entry.value) |
                                        isNegative << 63);
    if (error != std::errc() || *p == '-' || !std::isfinite(entry.value) ||
        (entry.value == 0 && hasNonzeroDigit({p, next})) ||
        (syntax.wholeValues && entry.value != std::floor(entry.value)) ||
        (syntax.zeroDiagonal && entry.row == entry.col))
      return nullptr;
    p = next;
  }
  skipBlanks();
  return *p == '\n' ? p + 1 : nullptr;
}

/// Takes every spelling, and names what is wrong with a line. It is rarely
/// needed, so it stays out of the loop over plain lines.
[[gnu::noinline]] static Status parseAnyLine(std::string_view line,
                                             const CoordinateSyntax &syntax,
                                             Triplet &entry) {
  SD_ASSIGN(entry.row,
            parseIndex(takeWord(line), "row index", syntax.base, syntax.rows));
  SD_ASSIGN(entry.col, parseIndex(takeWord(line), "column index", syntax.base,
                                  syntax.cols));
  entry.value = 1;
  if (syntax.hasValue) {
    std::string_view word = takeWord(line);
    SD_ASSIGN(entry.value,
              syntax.wholeValues ? parseWholeValue(word) : parseValue(word));
  }
  size_t expected = 2 + syntax.hasValue;
  if (size_t extra = splitWords(line).size())
    return fail("expected ", expected, " fields, found ", expected + extra);
  if (syntax.zeroDiagonal && entry.row == entry.col && entry.value != 0)
    return fail("the diagonal of a skew-symmetric matrix must be zero");
  return ok();
}

ParsedBlock io::parseBlock(const std::string &whole,
                           const CoordinateSyntax *plain,
                           const EntryParser &parse,
                           std::vector<Triplet> &scratch) {
  ParsedBlock block;
  scratch.clear();
  const char *end = whole.data() + whole.size();
  for (std::string_view text = whole; !text.empty();) {
    ++block.lines;
    Triplet &entry = scratch.emplace_back();
    const char *next =
        plain ? parsePlainLine(text.data(), end, *plain, entry) : nullptr;
    if (next && next - text.data() <= kMaxLineBytes) {
      text = {next, end};
    } else {
      std::string_view line = takeLine(text);
      if (int64_t(line.size()) > kMaxLineBytes) {
        block.failure = lineTooLong(kMaxLineBytes);
        break;
      }
      if (isFiller(line)) {
        block.fillerBytes += int64_t(line.size()) + 1;
        scratch.pop_back();
        continue;
      }
      Status parsed =
          parse ? parse(line, entry) : parseAnyLine(line, *plain, entry);
      if (!parsed) {
        block.failure = parsed.failure();
        break;
      }
    }
    block.rows = std::max(block.rows, entry.row + 1);
    block.cols = std::max(block.cols, entry.col + 1);
    if (block.firstLowerLine == 0 && entry.row > entry.col)
      block.firstLowerLine = block.lines;
    if (block.firstUpperLine == 0 && entry.row < entry.col)
      block.firstUpperLine = block.lines;
  }
  return block;
}
