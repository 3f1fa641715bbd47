//===- Products.h - Matrices and reference products for tests ---*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_PRODUCTS_H
#define SPARSEDITTO_UNITTESTS_PRODUCTS_H

#include "TestSupport.h"

#include "sparseditto/Agent/Generator.h"
#include "sparseditto/Emulator/Emulator.h"
#include "sparseditto/Matrix/Half.h"
#include "sparseditto/Runtime/BoundMatrix.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace sparseditto {

/// The GPU if $SPARSEDITTO_TEST_DEVICE is "cuda", and else an emulator that
/// shuffles its threads.
inline Device &testDevice() {
  static Device *device = [] {
    const char *kind = std::getenv("SPARSEDITTO_TEST_DEVICE");
    if (!kind || kind == std::string_view("emulator"))
      return createEmulator(/*scheduleSeed=*/7).release();
    auto opened = openDevice(kind);
    if (!opened) {
      std::fprintf(stderr, "%s\n", opened.message().c_str());
      std::exit(1);
    }
    return opened->release();
  }();
  return *device;
}

/// A plan with only what the test device needs, which is quicker to build.
inline Result<Plan> testPlan(const Design &design, const Signature &signature,
                             bool generic = false) {
  const DeviceInfo &target = testDevice().info();
  SD_ASSIGN(Plan plan, generatePlan(design, signature, target));
  if (generic)
    SD_TRY(addGenericProgram(plan, target));
  if (!target.emulated)
    SD_TRY(compilePlan(plan, target.sm));
  return plan;
}

inline Signature signatureOf(int64_t width,
                             ElementType type = ElementType::F32) {
  return Signature::of(width == 1 ? "spmv" : "spmm", type, width);
}

inline Result<Plan> sddmmPlan(ElementType type, int64_t width) {
  Signature signature = (*findOperator("sddmm"))->signature(type, width);
  return testPlan(genericDesign(signature), signature, /*generic=*/true);
}

/// A config from the text that follows the first key of each of its parts.
inline std::string configText(const char *repr, const char *schedule,
                              const char *hardware, const char *rest) {
  return concat("#sparseditto.config<repr = <layout = ", repr,
                ">, schedule = <split = ", schedule,
                ">, hw = <block = ", hardware, ">", rest, ">");
}

/// Values that f32 holds exactly.
inline std::vector<double> randomValues(size_t count, std::mt19937 &random) {
  std::vector<double> values(count);
  for (double &value : values)
    value = std::uniform_real_distribution<float>(-1, 1)(random);
  return values;
}

/// Row i has up to `lengthOf(i)` entries, most of them within `reach` of the
/// diagonal.
inline CsrMatrix randomMatrix(int rows, int cols, int reach, unsigned seed,
                              const std::function<int(int)> &lengthOf) {
  std::mt19937 random(seed);
  CsrMatrix matrix;
  matrix.rows = rows;
  matrix.cols = cols;
  for (int row = 0; row < rows; ++row) {
    std::vector<int32_t> columns(cols ? lengthOf(row) : 0);
    for (int32_t &column : columns)
      column =
          int32_t((random() % 16 ? row + random() % reach : random()) % cols);
    std::ranges::sort(columns);
    std::ranges::unique_copy(columns, std::back_inserter(matrix.colIdx));
    matrix.rowPtr.push_back(int32_t(matrix.entries()));
  }
  matrix.values = randomValues(matrix.entries(), random);
  return matrix;
}

/// Empty and short rows, and a few that are too long for a warp or a block.
inline CsrMatrix skewedMatrix(unsigned seed = 1) {
  return randomMatrix(331, 2503, 2400, seed, [](int row) {
    return row == 7        ? 9000
           : row % 97 == 3 ? 300 + row
           : row % 5       ? row * 7 % 23
                           : 0;
  });
}

/// Five diagonals, with gaps.
inline CsrMatrix bandedMatrix(int rows = 203, int cols = 197) {
  std::mt19937 random(3);
  std::vector<Triplet> entries;
  for (int row = 0; row < rows; ++row)
    for (int column : {row - 20, row - 1, row, row + 1, row + 20})
      if (column >= 0 && column < cols && random() % 8)
        entries.push_back({row, column, randomValues(1, random)[0]});
  return *fromTriplets(rows, cols, entries);
}

/// y = alpha A x + beta y through `bound`, which has the values of A.
inline Result<std::vector<double>> multiply(DeviceMatrix &bound,
                                            std::span<const double> x,
                                            std::span<const double> y,
                                            Operands call,
                                            std::span<const double> bias = {}) {
  SD_ASSIGN(std::string xBytes, convertValues(x, bound.operandType()));
  SD_ASSIGN(std::string yBytes, convertValues(y, bound.resultType()));
  SD_ASSIGN(std::string biasBytes, convertValues(bias, bound.resultType()));
  SD_ASSIGN(DeviceBuffer biasCopy, testDevice().copyToDevice(biasBytes));
  call.bias = bias.empty() ? 0 : biasCopy.address();
  SD_TRY(bound.multiplyOnHost(xBytes.data(), yBytes.data(), call));
  return widenValues(yBytes, bound.resultType());
}

inline Result<BoundMatrix> bindWithValues(const Plan &plan,
                                          const CsrMatrix &matrix) {
  SD_ASSIGN(BoundMatrix bound, BoundMatrix::bind(testDevice(), plan, matrix));
  SD_ASSIGN(std::string values, convertValues(matrix.values, plan.type));
  SD_TRY(bound.setHostValues(values.data()));
  return bound;
}

enum class Bias : uint8_t { None, Columns, Rows };

/// Compares with a plain loop on the host, which shares nothing with the gate.
inline Status checkAgainstHost(DeviceMatrix &bound, const CsrMatrix &a,
                               int64_t width, double beta, bool withInfinity,
                               Bias kind = Bias::None, bool relu = false) {
  auto rounded = [](ElementType type, long double value) {
    return isHalf(type) ? widenHalf(roundToHalf(double(value), type), type)
                        : value;
  };
  std::mt19937 random(11);
  std::vector<double> x = randomValues(a.cols * width, random);
  std::vector<double> y = randomValues(a.rows * width, random);
  std::vector<double> bias = randomValues(kind == Bias::None   ? 0
                                          : kind == Bias::Rows ? a.rows
                                                               : width,
                                          random);
  for (auto [values, type] : {std::pair(&x, bound.operandType()),
                              {&y, bound.resultType()},
                              {&bias, bound.resultType()}})
    for (double &value : *values)
      value = double(rounded(type, value));
  if (withInfinity)
    for (size_t i = 0; i < x.size(); i += 101)
      x[i] = INFINITY;
  double alpha = -1.5,
         tolerance = bound.elementType() == ElementType::F32 ? 1e-5 : 1e-13;
  SD_ASSIGN(std::vector<double> got,
            multiply(bound, x, y,
                     {0, 0, width, width, width, alpha, beta, 0,
                      kind == Bias::Rows, relu},
                     bias));
  auto finish = [&](long double sum) {
    return rounded(bound.resultType(), relu && sum < 0 ? 0 : sum);
  };
  for (int64_t i = 0; i < a.rows * width; ++i) {
    long double want = beta * y[i], size = std::abs(want);
    if (kind != Bias::None) {
      double added = bias[kind == Bias::Rows ? i / width : i % width];
      want += added;
      size += std::abs(added);
    }
    for (int32_t p = a.rowPtr[i / width]; p < a.rowPtr[i / width + 1]; ++p) {
      long double term =
          (long double)alpha * a.values[p] * x[a.colIdx[p] * width + i % width];
      want += term;
      size += std::abs(term);
    }
    bool right = std::isnan(want) ? std::isnan(got[i])
                 : std::isinf(want)
                     ? got[i] == finish(want)
                     : finish(want - tolerance * size) <= got[i] &&
                           got[i] <= finish(want + tolerance * size);
    if (!right)
      return fail("row ", i / width, ", column ", i % width, " is ",
                  std::to_string(got[i]), ", not ", std::to_string(want));
  }
  return ok();
}

} // namespace sparseditto

#endif // SPARSEDITTO_UNITTESTS_PRODUCTS_H
