//===- Narrowing.cpp - What is lost in a narrow type ----------------------===//

#include "sparseditto/Matrix/Narrowing.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdio>

using namespace sparseditto;

namespace {

/// The normal numbers of a type, and the relative error of rounding to them.
struct Range {
  double least, most, rounding;
};

/// The least and the greatest size among finite values other than zero.
struct Sizes {
  explicit Sizes(std::span<const double> values) {
    for (double value : values)
      if (value != 0 && std::isfinite(value)) {
        least = std::min(least, std::abs(value));
        most = std::max(most, std::abs(value));
      }
  }

  double least = INFINITY, most = 0;
};

/// An element of a product in f64, and the sum of its terms' sizes.
struct Sum {
  void add(double term) {
    value += term;
    scale += std::abs(term);
  }

  double value = 0, scale = 0;
};

} // namespace

static Range rangeOf(ElementType type) {
  constexpr Range kRanges[] = {{FLT_MIN, FLT_MAX, 0x1p-24},
                               {DBL_MIN, DBL_MAX, 0x1p-53},
                               {0x1p-14, 65504, 0x1p-11},
                               {FLT_MIN, 0x1.fep127, 0x1p-8}};
  return kRanges[int(type)];
}

static std::string show(double value) {
  char text[32];
  std::snprintf(text, sizeof(text), "%g", value);
  return text;
}

/// Whether all factors, terms and sums are normal numbers of their types.
static bool staysInRange(const CsrMatrix &a, std::span<const double> operand,
                         ElementType operandType, ElementType resultType) {
  Sizes left(a.values), right(operand);
  int32_t longest = 0;
  for (int32_t row = 0; row < a.rows; ++row)
    longest = std::max(longest, a.rowLength(row));
  return left.least >= FLT_MIN && right.least >= rangeOf(operandType).least &&
         left.least * right.least >= rangeOf(resultType).least &&
         2 * left.most * right.most * longest <= rangeOf(resultType).most;
}

/// What every kernel keeps to, relative to the sum of the terms' sizes.
constexpr double kBound = 1e-5;

static Status checkElement(const Sum &exact, double found, double tolerance,
                           double slack, int64_t row, int64_t col) {
  // Only an Inf or a NaN among the factors makes a sum in f64 so. An Inf turns
  // into a NaN where its other factor is narrowed to zero.
  if (std::isfinite(exact.scale)
          ? std::abs(found - exact.value) <= tolerance * exact.scale + slack
          : std::isnan(exact.value) || found == exact.value)
    return ok();
  return fail("element (", row, ", ", col, ") of the result is ",
              show(exact.value), ", but comes out as ", show(found));
}

Status sparseditto::checkProductRange(const CsrMatrix &a, const DenseMatrix &x,
                                      std::span<const double> result,
                                      ElementType operandType,
                                      ElementType resultType) {
  if (staysInRange(a, x.values, operandType, resultType))
    return ok();
  Range ofResult = rangeOf(resultType);
  double tolerance = kBound + rangeOf(operandType).rounding + ofResult.rounding;
  // Any large result in f16 has elements near zero, which round coarsely.
  double slack =
      resultType == ElementType::F16 && Sizes(result).most >= ofResult.least
          ? ofResult.least * ofResult.rounding
          : 0;
  std::vector<Sum> sums;
  for (int32_t row = 0; row < a.rows; ++row) {
    sums.assign(x.cols, {});
    for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p)
      for (int64_t col = 0; col < x.cols; ++col)
        sums[col].add(a.values[p] * x.values[a.colIdx[p] * x.cols + col]);
    for (int64_t col = 0; col < x.cols; ++col)
      SD_TRY(checkElement(sums[col], result[row * x.cols + col], tolerance,
                          slack, row, col));
  }
  return ok();
}

Status sparseditto::checkProductRange(const CsrMatrix &a, const CsrMatrix &b,
                                      const CsrMatrix &result) {
  if (staysInRange(a, b.values, ElementType::F32, ElementType::F32))
    return ok();
  std::vector<Sum> sums;
  for (int32_t row = 0; row < a.rows; ++row) {
    std::span<const int32_t> cols = result.row(row);
    // A column that the result lacks may land beyond the last.
    sums.assign(cols.size() + 1, {});
    for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p)
      for (int32_t k = a.colIdx[p], q = b.rowPtr[k]; q < b.rowPtr[k + 1]; ++q)
        sums[std::ranges::lower_bound(cols, b.colIdx[q]) - cols.begin()].add(
            a.values[p] * b.values[q]);
    for (size_t i = 0; i < cols.size(); ++i)
      SD_TRY(checkElement(sums[i], result.values[result.rowPtr[row] + i],
                          kBound, /*slack=*/0, row, cols[i]));
  }
  return ok();
}
