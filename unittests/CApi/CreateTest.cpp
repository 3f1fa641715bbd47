//===- CreateTest.cpp - Products with no plan -----------------------------===//

#include "Fixture.h"

#include "sparseditto/Runtime/BorrowedMatrix.h"

#include <thread>

using namespace sparseditto;

namespace {

class Create : public Caller {
protected:
  SparsedittoStatus tryCreate(const SparsedittoCsr &pattern,
                              const void *values) {
    SparsedittoStatus status =
        sparsedittoMatrixCreate(&pattern, values, stream, &last);
    EXPECT_EQ(!last, status != SPARSEDITTO_OK);
    cleanUps.emplace_back(
        [matrix = last] { sparsedittoMatrixDestroy(matrix); });
    return status;
  }
  Floats timesX() {
    float *result = put(Floats(3, NAN));
    EXPECT_TRUE(succeeds(
        statusOf(sparsedittoSpmv(last, 1, put(x), 1, 0, result, 1, stream))));
    return get(result, 3);
  }

  SparsedittoMatrix *last = nullptr;
  const Floats x = {1, 10, 100}, mx = {201, 0, 430};
};

TEST_F(Create, TakesAnyOrderAndIndexType) {
  SparsedittoCsr wide = untidy<int64_t>(), mixed = untidy();
  mixed.columns = wide.columns;
  mixed.columnType = wide.columnType;
  for (const SparsedittoCsr &pattern : {untidy(), wide, mixed}) {
    ASSERT_CALL(tryCreate(pattern, put(untidyValues)));
    EXPECT_EQ(timesX(), mx);
    EXPECT_EQ(sparsedittoMatrixFallbackReason(last), nullptr);
  }
  ASSERT_CALL(
      tryCreate(with(SPARSEDITTO_CANONICAL, small()), put(smallValues)));
  EXPECT_EQ(timesX(), mx);
}

TEST_F(Create, IgnoresSlotsAfterTheLastRow) {
  Ints columns = {0, 2, 1, 2};
  Floats values = smallValues;
  columns.resize(1000, -7);
  values.resize(1000, NAN);
  ASSERT_CALL(tryCreate(csr(3, {0, 2, 2, 4}, columns), put(values)));
  EXPECT_EQ(timesX(), mx);
}

TEST_F(Create, TakesAMatrixWithoutEntriesOrRows) {
  ASSERT_CALL(tryCreate(csr(3, {0, 0, 0, 0}, {}), nullptr));
  EXPECT_EQ(timesX(), Floats(3, 0));
  ASSERT_CALL(tryCreate(csr(3, {0}, {}), nullptr));
  ASSERT_CALL(sparsedittoSpmv(last, 1, put(x), 1, 0, nullptr, 1, stream));
}

TEST_F(Create, ReadsTheValuesInEachProductAndReplay) {
  float *values = put(smallValues), *operand = put(x), *y = room<float>(3);
  ASSERT_CALL(tryCreate(small(), values));
  ASSERT_ASSIGN(Work replay, capture([&] {
                  return sparsedittoSpmv(last, 1, operand, 1, 0, y, 1, stream);
                }));
  ASSERT_OK(replay());
  EXPECT_EQ(get(y, 3), mx);
  fill(values, 2.0F, 4);
  ASSERT_OK(replay());
  EXPECT_EQ(get(y, 3), (Floats{202, 0, 220}));
  EXPECT_REFUSED(
      sparsedittoMatrixSetValues(last, values, SPARSEDITTO_DEVICE, stream),
      INVALID_ARGUMENT, "this matrix reads the values that it was created");
}

TEST_F(Create, ReadsTheIndicesAfterTheWorkOnItsStream) {
  SparsedittoCsr pattern = csr(3, {0, 2, 2, 4}, {9, 9, 9, 9});
  float *values = put(smallValues);
  delay();
  fill(static_cast<int32_t *>(const_cast<void *>(pattern.columns)), 1, 4);
  ASSERT_CALL(tryCreate(pattern, values));
  EXPECT_EQ(timesX(), (Floats{30, 0, 70}));
}

TEST_F(Create, NamesABadIndex) {
  constexpr int64_t kBeyond = int64_t(1) << 32;
  Ints late(5000, 0);
  late.back() = 3;
  const std::pair<SparsedittoCsr, const char *> cases[] = {
      {csr(3, {1, 2, 2, 4}, {0, 2, 1, 2}), "row offset 0 is 1"},
      {csr(3, {0, 3, 2, 4}, {0, 2, 1, 2}), "row offset 2 is 2"},
      {csr(3, {0, INT32_MIN, 2, 4}, {0, 2, 1, 2}), "row offset 1 is -"},
      {csr(3, {0, 2, 2, INT32_MAX}, {0, 2, 1, 2}), "row offset 3 is 2147"},
      {csr(3, {0, 2, 2, 4}, {0, 3, 1, 2}), "entry 1, in row 0, has column 3"},
      {csr(3, {0, 2, 2, 4}, {0, 2, 1, -1}), "entry 3, in row 2, has column -1"},
      {csr(3, {0, 2, 2, 5000}, late), "entry 4999, in row 2"},
      {csr<int64_t>(3, {0, kBeyond + 2, 2, 4}, {0, 2, 1, 2}), "row offset 1"},
      {csr<int64_t>(3, {0, 2, 2, 4}, {0, 2, kBeyond, 2}), "entry 2, in row 2"}};
  float *values = room<float>(5000);
  for (const auto &[pattern, text] : cases)
    EXPECT_REFUSED(tryCreate(pattern, values), BAD_MATRIX, text);
  ASSERT_CALL(tryCreate(small(), put(smallValues)));
  EXPECT_EQ(timesX(), mx);
}

TEST_F(Create, RefusesWhatNeedsAPlan) {
  float *values = put(untidyValues);
  EXPECT_REFUSED(tryCreate(untidy(SPARSEDITTO_HOST), values), INVALID_ARGUMENT,
                 "the arrays are used where they are");
  for (uint64_t flag : {SPARSEDITTO_TRANSPOSE, SPARSEDITTO_BF16_OPERANDS})
    EXPECT_REFUSED(tryCreate(with(flag, small()), values), INVALID_ARGUMENT,
                   "a transpose or 16-bit operands need a plan");
  EXPECT_REFUSED(tryCreate(small(), nullptr), INVALID_ARGUMENT,
                 "values is null");
  ASSERT_CALL(tryCreate(small(), values));
  EXPECT_REFUSED(sparsedittoSpmmFused(last, 1, 1, put(x), 1, 0, room<float>(3),
                                      1, nullptr, SPARSEDITTO_RELU, stream),
                 INVALID_ARGUMENT, "a bias or a ReLU needs a plan");
}

TEST_F(Create, RefusesAResultWithinTheMatrix) {
  float *values = put(smallValues);
  ASSERT_CALL(tryCreate(small(), values));
  EXPECT_REFUSED(sparsedittoSpmv(last, 1, put(x), 1, 0, values + 1, 1, stream),
                 INVALID_ARGUMENT, "the matrix and the result overlap");
  EXPECT_EQ(timesX(), mx);
}

TEST_F(Create, WorksInManyThreadsAtOnce) {
  if (!onGpu())
    GTEST_SKIP() << "the emulator serves one thread";
  SparsedittoCsr good = small(), bad = csr(3, {0, 2, 2, 4}, {0, 3, 1, 2});
  float *values = put(smallValues), *operand = put(x), *y = room<float>(24);
  std::vector<std::jthread> threads;
  for (float *own = y; own < y + 24; own += 3)
    threads.emplace_back([&, own] {
      for (int turn = 0; turn < 50; ++turn) {
        SparsedittoMatrix *matrix;
        EXPECT_EQ(sparsedittoMatrixCreate(&bad, values, stream, &matrix),
                  SPARSEDITTO_BAD_MATRIX);
        ASSERT_CALL(sparsedittoMatrixCreate(&good, values, stream, &matrix));
        ASSERT_CALL(sparsedittoSpmv(matrix, 1, operand, 1, 0, own, 1, stream));
        EXPECT_EQ(get(own, 3), mx);
        sparsedittoMatrixDestroy(matrix);
      }
    });
}

/// Rows of every length around a span's, between runs of empty rows.
CsrMatrix awkwardMatrix(unsigned seed) {
  std::mt19937 random(seed);
  return randomMatrix(400, 3001, 3000, seed, [&](int row) {
    return row > 100 && row < 350 ? 0
           : random() % 6         ? int(random() % 5)
                                  : int(random() % 700);
  });
}

TEST(BorrowedMatrix, IsRightForEveryPrecompiledKernel) {
  Device &device = testDevice();
  PrecompiledKernels kernels(device, precompiledPlans());
  for (ElementType type : {ElementType::F32, ElementType::F64}) {
    CsrMatrix a = awkwardMatrix(unsigned(type));
    ASSERT_ASSIGN(std::string bytes, convertValues(a.values, type));
    ASSERT_ASSIGN(DeviceBuffer rowPtr, device.copyToDevice(a.rowPtr));
    ASSERT_ASSIGN(DeviceBuffer colIdx, device.copyToDevice(a.colIdx));
    ASSERT_ASSIGN(DeviceBuffer values, device.copyToDevice(bytes));
    ASSERT_ASSIGN(
        BorrowedMatrix matrix,
        BorrowedMatrix::create(kernels,
                               {a.rows, a.cols, a.entries(), rowPtr.address(),
                                colIdx.address(), values.address(), type},
                               device.stream()));
    for (int width : {1, 3, 4, 12, 13, 32, 40, 260, 259}) {
      SCOPED_TRACE(concat(nameOf(type), " at width ", width));
      ASSERT_OK(checkAgainstHost(matrix, a, width, 0.75, true));
    }
  }
}

} // namespace
