//===- CreateTest.cpp - Products with no plan -----------------------------===//

#include "Fixture.h"

#include <thread>

using namespace sparseditto;

namespace {

class Create : public Caller {
protected:
  SparsedittoStatus tryCreate(const SparsedittoCsr &pattern,
                              const void *values) {
    SparsedittoStatus status =
        sparsedittoMatrixCreate(&pattern, values, 0, stream, &last);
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

TEST_F(Create, TakesASemiring) {
  float *operand = put(Floats{1, 10, 100}), *y = room<float>(3);
  for (const auto &[flags, expected] :
       {std::pair<uint64_t, Floats>(SPARSEDITTO_MIN_PLUS, {2, INFINITY, 13}),
        {SPARSEDITTO_MAX_PLUS, {102, -INFINITY, 103}},
        {SPARSEDITTO_MIN_TIMES, {1, INFINITY, 30}},
        {SPARSEDITTO_MAX_TIMES | SPARSEDITTO_TRANSPOSE, {1, 300, 300}},
        {SPARSEDITTO_MAX_AND, {1, -INFINITY, 1}}}) {
    SparsedittoCsr pattern = with(flags, untidy());
    SparsedittoMatrix *matrix;
    ASSERT_CALL(sparsedittoMatrixCreate(&pattern, put(untidyValues), 1000000,
                                        stream, &matrix));
    cleanUps.emplace_back([=] { sparsedittoMatrixDestroy(matrix); });
    ASSERT_CALL(sparsedittoSpmv(matrix, 1, operand, 1, 0, y, 1, stream));
    EXPECT_EQ(get(y, 3), expected);
  }
  SparsedittoCsr both =
      with(SPARSEDITTO_MIN_PLUS | SPARSEDITTO_MAX_AND, untidy());
  SparsedittoMatrix *refused;
  EXPECT_REFUSED(sparsedittoMatrixCreate(&both, y, 0, stream, &refused),
                 INVALID_ARGUMENT, "a matrix has one semiring");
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
  ASSERT_CALL(sparsedittoMatrixSetValues(last, put(smallValues),
                                         SPARSEDITTO_DEVICE, stream));
  EXPECT_EQ(timesX(), mx);
}

TEST_F(Create, TakesTheTranspose) {
  Ints columns = {2, 0, 2, 1, 2, -7, 9};
  Floats values = untidyValues;
  values.resize(7, NAN);
  for (uint64_t fixed : {0, int(SPARSEDITTO_FIXED_VALUES)}) {
    float *own = put(values);
    ASSERT_CALL(tryCreate(
        with(SPARSEDITTO_TRANSPOSE | fixed, csr(3, {0, 2, 2, 5}, columns)),
        own));
    EXPECT_EQ(timesX(), (Floats{1, 300, 402}));
    fill(own, 1.0F, 5);
    if (fixed)
      ASSERT_CALL(
          sparsedittoMatrixSetValues(last, own, SPARSEDITTO_DEVICE, stream));
    EXPECT_EQ(timesX(), (Floats{1, 100, 201}));
  }
  ASSERT_CALL(tryCreate(with(SPARSEDITTO_TRANSPOSE, csr(3, {0, 0, 0, 0}, {})),
                        nullptr));
  EXPECT_EQ(timesX(), Floats(3, 0));
  EXPECT_REFUSED(
      tryCreate(with(SPARSEDITTO_TRANSPOSE, csr(3, {0, 2, 2, 4}, {0, 3, 1, 2})),
                put(values)),
      BAD_MATRIX, "entry 1, in row 0, has column 3");
}

TEST_F(Create, SearchesWhenAsked) {
  ASSERT_CALL(
      tryCreate(with(SPARSEDITTO_FIXED_VALUES, untidy()), put(untidyValues)));
  EXPECT_EQ(sparsedittoMatrixStep(last, 1), 1);
  ASSERT_CALL(sparsedittoMatrixSearch(last, 1, 0));
  int32_t isOver = 0;
  ASSERT_CALL(sparsedittoMatrixWait(last, INFINITY, stream, &isOver));
  EXPECT_EQ(isOver, 1);
  EXPECT_EQ(sparsedittoMatrixStep(last, 1), 3);
  EXPECT_EQ(sparsedittoMatrixStep(last, 2), 1);
  EXPECT_EQ(timesX(), mx);
}

TEST_F(Create, RefusesBadRequests) {
  SparsedittoCsr fixed = with(SPARSEDITTO_FIXED_VALUES, small());
  SparsedittoMatrix *other;
  EXPECT_REFUSED(
      sparsedittoMatrixCreate(&fixed, put(smallValues), -1, stream, &other),
      INVALID_ARGUMENT, "expectedCalls is -1");
  EXPECT_REFUSED(
      sparsedittoMatrixBind(load(signatureOf(1)), &fixed, stream, &other),
      INVALID_ARGUMENT, "SPARSEDITTO_FIXED_VALUES and");
  ASSERT_CALL(tryCreate(fixed, put(smallValues)));
  EXPECT_REFUSED(sparsedittoMatrixSetValues(last, put(smallValues),
                                            SPARSEDITTO_DEVICE, stream),
                 INVALID_ARGUMENT, "fixed values must stay in the array");
  EXPECT_REFUSED(sparsedittoMatrixSetValues(last, smallValues.data(),
                                            SPARSEDITTO_HOST, stream),
                 INVALID_ARGUMENT, "the arrays are used where they are");
  EXPECT_REFUSED(sparsedittoMatrixSearch(last, 0, 1), INVALID_ARGUMENT,
                 "the width 0");
  EXPECT_REFUSED(sparsedittoMatrixSearch(last, 1, NAN), INVALID_ARGUMENT,
                 "the budget");
  int32_t isOver;
  EXPECT_REFUSED(sparsedittoMatrixWait(last, -1, stream, &isOver),
                 INVALID_ARGUMENT, "the time to wait");
  EXPECT_EQ(timesX(), mx);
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
  float *operand = put(Floats(24, 1)), *y = put(Floats(24, 7));
  for (const auto &[pattern, text] : cases)
    for (int width : {1, 8}) {
      ASSERT_CALL(tryCreate(pattern, values));
      for (int turn = 0; turn < 2; ++turn)
        EXPECT_REFUSED(sparsedittoSpmm(last, width, 1, operand, width, 2, y,
                                       width, stream),
                       BAD_MATRIX, text);
      EXPECT_EQ(get(y, 24), Floats(24, 7));
    }
  ASSERT_CALL(tryCreate(small(), put(smallValues)));
  EXPECT_EQ(timesX(), mx);
}

TEST_F(Create, NoCallGetsPastABadIndex) {
  SparsedittoCsr bad = csr(3, {0, 2, 2, 4}, {0, 3, 1, 2});
  float *values = put(smallValues), *operand = put(x), *y = room<float>(3);
  auto multiply = [&] {
    return sparsedittoSpmv(last, 1, operand, 1, 0, y, 1, stream);
  };
  int32_t isOver;
  const std::function<SparsedittoStatus()> calls[] = {
      multiply,
      [&] { return sparsedittoSpmm(last, 0, 1, nullptr, 0, 0, y, 0, stream); },
      [&] { return sparsedittoMatrixSearch(last, 1, 0); },
      [&] { return sparsedittoMatrixWait(last, 0, stream, &isOver); },
      [&] {
        return sparsedittoMatrixAdopt(last, load(signatureOf(1)), stream);
      },
      [&] {
        SparsedittoStatus status = SPARSEDITTO_OK;
        (void)capture([&] { return status = multiply(); });
        return status;
      }};
  // More than may wait for their verdicts at a time.
  std::vector<SparsedittoMatrix *> matrices(2 * std::size(calls));
  for (SparsedittoMatrix *&matrix : matrices) {
    SparsedittoCsr own = with(SPARSEDITTO_FIXED_VALUES, bad);
    ASSERT_CALL(sparsedittoMatrixCreate(&own, values, 1000, stream, &matrix));
  }
  for (size_t i = 0; i < matrices.size(); ++i) {
    last = matrices[i];
    EXPECT_REFUSED(calls[i % std::size(calls)](), BAD_MATRIX, "entry 1");
    sparsedittoMatrixDestroy(last);
  }
  for (const auto &call : calls) {
    ASSERT_CALL(tryCreate(bad, values));
    EXPECT_REFUSED(call(), BAD_MATRIX, "entry 1");
  }
}

TEST_F(Create, LeavesNoVerdictToTheNextMatrix) {
  SparsedittoCsr bad = csr(3, {0, 2, 2, 4}, {0, 3, 1, 2});
  float *values = put(smallValues);
  SparsedittoMatrix *unused;
  delay();
  ASSERT_CALL(sparsedittoMatrixCreate(&bad, values, 0, stream, &unused));
  sparsedittoMatrixDestroy(unused);
  ASSERT_CALL(tryCreate(small(), values));
  EXPECT_EQ(timesX(), mx);
}

TEST_F(Create, AdoptsAPlan) {
  float *values = put(untidyValues);
  ASSERT_CALL(tryCreate(with(SPARSEDITTO_FIXED_VALUES, untidy()), values));
  EXPECT_REFUSED(
      sparsedittoMatrixAdopt(last, load({"spmv", ElementType::F64, 1}), stream),
      BAD_PLAN, "the plan must have the matrix's types");
  EXPECT_EQ(timesX(), mx);
  ASSERT_CALL(sparsedittoMatrixAdopt(last, load(signatureOf(1)), stream));
  EXPECT_EQ(sparsedittoMatrixStep(last, 1), 3);
  EXPECT_EQ(timesX(), mx);
  fill(values, 0.0F, std::ssize(untidyValues));
  ASSERT_CALL(
      sparsedittoMatrixSetValues(last, values, SPARSEDITTO_DEVICE, stream));
  EXPECT_EQ(timesX(), Floats(3, 0));
}

TEST_F(Create, RefusesWhatNeedsAPlan) {
  float *values = put(untidyValues);
  EXPECT_REFUSED(tryCreate(untidy(SPARSEDITTO_HOST), values), INVALID_ARGUMENT,
                 "the arrays are used where they are");
  for (uint64_t flag : {SPARSEDITTO_NARROW_RESULT, SPARSEDITTO_BF16_OPERANDS})
    EXPECT_REFUSED(tryCreate(with(flag, small()), values), INVALID_ARGUMENT,
                   "without a plan, 16-bit operands take");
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
    GTEST_SKIP() << "the emulated stream serves one thread";
  SparsedittoCsr good = small(), bad = csr(3, {0, 2, 2, 4}, {0, 3, 1, 2});
  float *values = put(smallValues), *operand = put(x), *y = room<float>(24);
  std::vector<std::jthread> threads;
  for (float *own = y; own < y + 24; own += 3)
    threads.emplace_back([&, own] {
      for (int turn = 0; turn < 50; ++turn) {
        SparsedittoMatrix *matrix;
        ASSERT_CALL(sparsedittoMatrixCreate(&bad, values, 0, stream, &matrix));
        EXPECT_EQ(sparsedittoSpmv(matrix, 1, operand, 1, 0, own, 1, stream),
                  SPARSEDITTO_BAD_MATRIX);
        sparsedittoMatrixDestroy(matrix);
        ASSERT_CALL(sparsedittoMatrixCreate(&good, values, 0, stream, &matrix));
        ASSERT_CALL(sparsedittoSpmv(matrix, 1, operand, 1, 0, own, 1, stream));
        EXPECT_EQ(get(own, 3), mx);
        sparsedittoMatrixDestroy(matrix);
      }
    });
}

} // namespace
