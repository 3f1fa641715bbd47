//===- OnHost.cpp - Substitution for arrays in host memory ----------------===//

#include "sparseditto/Runtime/Solver.h"

#include <algorithm>

using namespace sparseditto;

static Result<std::vector<long double>> diagonalOf(const CsrPattern &pattern,
                                                   const double *values) {
  std::vector<long double> diagonal(pattern.rows);
  for (int32_t row = 0; row < pattern.rows; ++row) {
    bool isStored = false;
    for (int32_t p = pattern.rowPtr[row]; p < pattern.rowPtr[row + 1]; ++p)
      if (pattern.colIdx[p] == row) {
        diagonal[row] += values[p];
        isStored = true;
      }
    if (!isStored)
      return Solver::badDiagonal(row, "missing");
  }
  if (auto zero = std::ranges::find(diagonal, 0); zero != diagonal.end())
    return Solver::badDiagonal(zero - diagonal.begin(), "zero");
  return diagonal;
}

Status sparseditto::solveOnHost(const CsrPattern &pattern, const double *values,
                                const Triangle &triangle, int64_t width,
                                double *x) {
  SD_TRY(Solver::checkSquare(pattern.rows, pattern.cols));
  std::vector<long double> diagonal, rests;
  if (!triangle.hasUnitDiagonal) {
    SD_ASSIGN(diagonal, diagonalOf(pattern, values));
  }
  int32_t rows = pattern.rows;
  for (int64_t column = 0; column < width; ++column) {
    auto result = [&](int32_t row) -> double & {
      return x[row * width + column];
    };
    // A transpose takes each result from the rows that are still to come.
    rests.assign(triangle.isTransposed ? rows : 0, 0);
    for (int32_t turn = 0; turn < rows; ++turn) {
      int32_t row =
          triangle.isUpper == triangle.isTransposed ? turn : rows - 1 - turn;
      auto eachEntry = [&](const auto &use) {
        for (int32_t p = pattern.rowPtr[row]; p < pattern.rowPtr[row + 1]; ++p)
          if (int32_t other = pattern.colIdx[p];
              triangle.isUpper ? other > row : other < row)
            use(other, static_cast<long double>(values[p]));
      };
      long double rest = result(row);
      if (triangle.isTransposed)
        rest += rests[row];
      else
        eachEntry([&](int32_t other, long double value) {
          rest -= value * result(other);
        });
      result(row) = double(diagonal.empty() ? rest : rest / diagonal[row]);
      if (triangle.isTransposed)
        eachEntry([&](int32_t other, long double value) {
          rests[other] -= value * result(row);
        });
    }
  }
  return ok();
}
