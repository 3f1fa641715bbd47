//===- Csr.cpp - Matrices in host memory ----------------------------------===//

#include "sparseditto/Matrix/Csr.h"

#include "Assemble.h"

#include "sparseditto/Matrix/Half.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

using namespace sparseditto;

Result<CsrMatrix> sparseditto::fromTriplets(int64_t rows, int64_t cols,
                                            std::span<const Triplet> entries) {
  if (std::min(rows, cols) < 0 || std::max(rows, cols) > kMaxExtent)
    return fail("the shape ", rows, " x ", cols, " is outside 0..", kMaxExtent);
  if (int64_t(entries.size()) > kMaxExtent)
    return fail(entries.size(), " entries exceed the limit of ", kMaxExtent);
  for (const Triplet &entry : entries)
    if (entry.row < 0 || entry.row >= rows || entry.col < 0 ||
        entry.col >= cols)
      return fail("entry (", entry.row, ", ", entry.col, ") is outside the ",
                  rows, " x ", cols, " matrix");
  return assembleEntries(int32_t(rows), int32_t(cols), {&entries, 1},
                         Symmetry::General);
}

TransposedPattern sparseditto::transposePattern(const CsrPattern &pattern) {
  TransposedPattern result = {{pattern.cols, pattern.rows}};
  result.rowPtr.assign(size_t(result.rows) + 1, 0);
  for (int32_t col : pattern.colIdx)
    ++result.rowPtr[col + 1];
  std::partial_sum(result.rowPtr.begin(), result.rowPtr.end(),
                   result.rowPtr.begin());
  result.colIdx.resize(pattern.entries());
  result.sources.resize(pattern.entries());
  std::vector<int32_t> next = result.rowPtr;
  for (int32_t row = 0; row < pattern.rows; ++row)
    for (int32_t p = pattern.rowPtr[row]; p < pattern.rowPtr[row + 1]; ++p) {
      int32_t q = next[pattern.colIdx[p]]++;
      result.colIdx[q] = row;
      result.sources[q] = p;
    }
  return result;
}

CsrMatrix sparseditto::transpose(const CsrMatrix &matrix) {
  TransposedPattern pattern = transposePattern(matrix);
  std::vector<double> values;
  values.reserve(matrix.entries());
  for (int32_t source : pattern.sources)
    values.push_back(matrix.values[source]);
  return {std::move(pattern), std::move(values)};
}

Result<std::string> sparseditto::convertValues(std::span<const double> values,
                                               ElementType type) {
  if (type == ElementType::F64)
    return std::string(reinterpret_cast<const char *>(values.data()),
                       values.size_bytes());
  std::string bytes(values.size() * sizeOf(type), '\0');
  for (size_t i = 0; i < values.size(); ++i) {
    auto store = [&](auto narrow) {
      std::memcpy(&bytes[i * sizeof(narrow)], &narrow, sizeof(narrow));
      return narrow;
    };
    double stored = isHalf(type)
                        ? widenHalf(store(roundToHalf(values[i], type)), type)
                        : store(float(values[i]));
    if (std::isinf(stored) && std::isfinite(values[i]))
      return fail("value number ", i + 1, " overflows ", nameOf(type));
  }
  return bytes;
}

template <typename T>
static std::vector<double> widen(std::string_view bytes) {
  std::vector<double> values(bytes.size() / sizeof(T));
  for (size_t i = 0; i < values.size(); ++i) {
    T value;
    std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
    values[i] = value;
  }
  return values;
}

std::vector<double> sparseditto::widenValues(std::string_view bytes,
                                             ElementType type) {
  if (isHalf(type)) {
    std::vector<double> values = widen<uint16_t>(bytes);
    for (double &value : values)
      value = widenHalf(uint16_t(value), type);
    return values;
  }
  return type == ElementType::F32 ? widen<float>(bytes) : widen<double>(bytes);
}
