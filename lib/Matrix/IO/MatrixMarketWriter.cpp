//===- MatrixMarketWriter.cpp - Saving as Matrix Market -------------------===//

#include "Formats.h"

#include <charconv>

using namespace sparseditto;

template <typename T>
static void addField(std::string &text, T number, char separator) {
  char digits[32];
  text.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
  text += separator;
}

void io::writeMatrixMarket(const Append &append, const CsrPattern &pattern,
                           std::string_view values, ElementType type) {
  append(concat("%%MatrixMarket matrix coordinate real general\n", pattern.rows,
                " ", pattern.cols, " ", pattern.entries(), "\n"));
  constexpr int64_t kPiece = 1 << 14;
  std::string text;
  int32_t row = 0;
  for (int64_t entry = 0; entry < pattern.entries();) {
    text.clear();
    // Readers parse f64, for which the shortest digits of an f32 are too few.
    for (double value :
         widenValues(values.substr(entry * sizeOf(type), kPiece * sizeOf(type)),
                     type)) {
      while (pattern.rowPtr[row + 1] <= entry)
        ++row;
      addField(text, row + 1, ' ');
      addField(text, pattern.colIdx[entry++] + 1, ' ');
      addField(text, value, '\n');
    }
    append(text);
  }
}
