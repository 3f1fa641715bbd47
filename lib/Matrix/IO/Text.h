//===- Text.h - Words and numbers -------------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_TEXT_H
#define SPARSEDITTO_LIB_MATRIX_IO_TEXT_H

#include "sparseditto/Support/Result.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace sparseditto::io {

inline bool isBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool isDigit(char c) { return c >= '0' && c <= '9'; }

/// Whether text starts with #N/A or the like: a lost number, not a comment.
bool startsWithCellError(std::string_view text);

inline bool startsComment(std::string_view text) {
  return text.starts_with('%') ||
         (text.starts_with('#') && !startsWithCellError(text));
}

inline std::string_view trimLeft(std::string_view text) {
  while (!text.empty() && isBlank(text.front()))
    text.remove_prefix(1);
  return text;
}

inline std::string_view trimRight(std::string_view text) {
  while (!text.empty() && isBlank(text.back()))
    text.remove_suffix(1);
  return text;
}

inline std::string_view trim(std::string_view text) {
  return trimLeft(trimRight(text));
}

/// Whether a line is blank, a comment, or a spreadsheet's empty row.
inline bool isFiller(std::string_view line) {
  for (size_t i = 0; i < line.size(); ++i)
    if (char c = line[i]; !isBlank(c) && c != ',' && c != ';' && c != '"')
      return startsComment(line.substr(i));
  return true;
}

/// Removes the first word from `text` and returns it. It is empty at the end.
inline std::string_view takeWord(std::string_view &text) {
  text = trimLeft(text);
  size_t length = 0;
  while (length < text.size() && !isBlank(text[length]))
    ++length;
  std::string_view word(text.data(), length);
  text.remove_prefix(length);
  return word;
}

/// Removes the first line from `text` and returns it without its newline.
inline std::string_view takeLine(std::string_view &text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

/// Like takeLine, but passes over blank lines and comments. It is empty at the
/// end.
inline std::string_view takeData(std::string_view &text) {
  while (!text.empty())
    if (std::string_view line = takeLine(text); !isFiller(line))
      return line;
  return "";
}

/// The words of a line, up to a comment.
std::vector<std::string_view> splitWords(std::string_view line);

std::string toLower(std::string_view text);

inline bool isOneOf(std::string_view word,
                    std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Text from a file as a message may show it: quoted, short and printable.
std::string quote(std::string_view text);

/// Whether a number has a digit other than 0 before its exponent.
inline bool hasNonzeroDigit(std::string_view number) {
  size_t at = number.find_first_not_of("-.0");
  return at != std::string::npos && isDigit(number[at]);
}

/// Parses a real number as C or Fortran writes it. Refuses one that would
/// become infinite or zero.
Result<double> parseValue(std::string_view word);

/// Like parseValue, in a file that declares its values to be integers.
Result<double> parseWholeValue(std::string_view word);

/// Parses a whole number that is not negative; `what` names it in messages.
Result<int64_t> parseCount(std::string_view word, std::string_view what);

/// Parses each word as a count.
Result<std::vector<int64_t>>
parseSizes(const std::vector<std::string_view> &words);

/// Parses one of `extent` indices that count from `base`, and subtracts that.
Result<int32_t> parseIndex(std::string_view word, std::string_view what,
                           int base, int64_t extent);

constexpr int kMaxIndexDigits = 10;

/// Like parseIndex, but for digits only, which it removes from `text`.
inline bool takePlainIndex(std::string_view &text, int base, int64_t extent,
                           int32_t &index) {
  size_t length = 0;
  uint64_t number = 0;
  for (; length < text.size() && isDigit(text[length]); ++length)
    number = number * 10 + (text[length] - '0');
  text.remove_prefix(length);
  index = int32_t(number - base);
  return length != 0 && length <= kMaxIndexDigits &&
         number - base < uint64_t(extent);
}

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_TEXT_H
