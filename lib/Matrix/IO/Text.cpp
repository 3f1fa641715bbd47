//===- Text.cpp - Words and numbers ---------------------------------------===//

#include "Text.h"

#include <cmath>
#include <fast_float/fast_float.h>

using namespace sparseditto;
using namespace sparseditto::io;

bool io::startsWithCellError(std::string_view text) {
  static constexpr std::string_view kErrors[] = {
      "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
  return std::ranges::any_of(
      kErrors, [&](std::string_view error) { return text.starts_with(error); });
}

std::vector<std::string_view> io::splitWords(std::string_view line) {
  std::vector<std::string_view> words;
  for (std::string_view word;
       !(word = takeWord(line)).empty() && !startsComment(word);)
    words.push_back(word);
  return words;
}

std::string io::toLower(std::string_view text) {
  std::string lower(text);
  for (char &c : lower)
    if (c >= 'A' && c <= 'Z')
      c += 'a' - 'A';
  return lower;
}

std::string io::quote(std::string_view text) {
  constexpr size_t kMaxShown = 60;
  constexpr char kHex[] = "0123456789abcdef";
  std::string shown = "'";
  for (unsigned char c : text.substr(0, kMaxShown))
    shown += c >= ' ' && c <= '~' ? concat(char(c))
                                  : concat("\\x", kHex[c / 16], kHex[c % 16]);
  return shown + (text.size() > kMaxShown ? "...'" : "'");
}

/// Rewrites what C does not know: a plus sign, Unicode's minus sign, the
/// exponent letters D and Q, and the letter that Fortran drops in 1.0-100.
static std::string respell(std::string_view word) {
  constexpr std::string_view kMinus = "\u2212";
  std::string text = toLower(word);
  if (text.starts_with(kMinus))
    text.replace(0, kMinus.size(), "-");
  else if (text.starts_with('+') && !text.starts_with("+-"))
    text.erase(0, 1);
  size_t at = text.find_first_not_of("0123456789.", text.starts_with('-'));
  if (at == std::string::npos)
    return text;
  if (text[at] == 'd' || text[at] == 'q')
    text[at] = 'e';
  else if ((text[at] == '+' || text[at] == '-') && text.find('.') < at &&
           text.size() - at > 2)
    text.insert(at, "e");
  return text;
}

Result<double> io::parseValue(std::string_view word) {
  double value = 0;
  auto plain =
      fast_float::from_chars(word.data(), word.data() + word.size(), value);
  if (plain.ec == std::errc() && plain.ptr == word.data() + word.size() &&
      std::isfinite(value) && (value != 0 || !hasNonzeroDigit(word)))
    return value;
  if (word.empty())
    return fail("the value is missing");
  std::string text = respell(word);
  const char *last = text.data() + text.size();
  auto [end, error] = fast_float::from_chars(text.data(), last, value);
  if (error == std::errc::invalid_argument || end != last) {
    if (end != text.data() && *end == ',')
      return fail("the value ", quote(word),
                  " has a decimal comma or a thousands separator; write it "
                  "like 1234.5");
    return fail("the value ", quote(word), " is not a number");
  }
  if (std::isinf(value) && text.find("inf") == std::string::npos)
    return fail("the value ", quote(word), " overflows f64");
  if (value == 0 && hasNonzeroDigit(text))
    return fail("the value ", quote(word), " underflows f64");
  return value;
}

Result<double> io::parseWholeValue(std::string_view word) {
  SD_ASSIGN(double value, parseValue(word));
  if (value != std::floor(value))
    return fail("the value ", quote(word),
                " is not a whole number, but the header says integer");
  return value;
}

Result<int64_t> io::parseCount(std::string_view word, std::string_view what) {
  if (word.empty())
    return fail("the ", what, " is missing");
  // NumPy's savetxt and MATLAB write whole numbers as 1.0e+00.
  Result<double> number = parseValue(word);
  if (!number || *number != std::floor(*number))
    return fail("the ", what, " ", quote(word), " is not a whole number");
  if (word.ends_with(".000") && word.size() <= 7 && *number != 0)
    return fail("the ", what, " ", quote(word),
                " may have a thousands separator; write it in digits only");
  if (*number < 0)
    return fail("the ", what, " ", quote(word), " is negative");
  if (*number >= 0x1p53)
    return fail("the ", what, " ", quote(word), " is too large");
  return int64_t(*number);
}

Result<std::vector<int64_t>>
io::parseSizes(const std::vector<std::string_view> &words) {
  std::vector<int64_t> sizes;
  for (std::string_view word : words) {
    SD_ASSIGN(sizes.emplace_back(), parseCount(word, "size"));
  }
  return sizes;
}

Result<int32_t> io::parseIndex(std::string_view word, std::string_view what,
                               int base, int64_t extent) {
  int32_t index;
  if (std::string_view rest = word;
      takePlainIndex(rest, base, extent, index) && rest.empty())
    return index;
  SD_ASSIGN(int64_t number, parseCount(word, what));
  if (number < base)
    return fail(what, " 0 is out of range: this format counts from 1");
  if (number - base >= extent)
    return fail(what, " ", number, " is out of range ", base, "..",
                extent - 1 + base);
  return int32_t(number - base);
}
