//===- ByteSize.cpp - Amounts of memory as text ---------------------------===//

#include "sparseditto/Support/ByteSize.h"

#include <cctype>
#include <charconv>
#include <cmath>

using namespace sparseditto;

/// The bytes in a unit that is in lower case, or 0 if there is no such unit.
static double bytesIn(std::string_view unit) {
  if (unit.empty() || unit == "b")
    return 1;
  size_t prefix = std::string_view("kmgt").find(unit.front());
  unit.remove_prefix(1);
  if (prefix == std::string_view::npos ||
      (!unit.empty() && unit != "b" && unit != "ib"))
    return 0;
  return std::pow(unit == "ib" ? 1024 : 1000, double(prefix + 1));
}

Result<int64_t> sparseditto::parseByteSize(std::string_view text) {
  double number = 0;
  const char *end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, number).ptr, end);
  unit.erase(0, unit.find_first_not_of(' '));
  for (char &letter : unit)
    letter = char(std::tolower(static_cast<unsigned char>(letter)));
  double bytes = std::round(number * bytesIn(unit));
  if (bytes >= 1 && bytes < 0x1p62)
    return int64_t(bytes);
  return fail("'", text, "' is not a positive size, such as 256MB or 1GiB");
}
