//===- SpGEMMTest.cpp - SpGEMM through the C API --------------------------===//

#include "Fixture.h"

using namespace sparseditto;

namespace {

using Answer = std::tuple<Longs, Ints, Floats>;

/// The square of the small matrix.
const Answer kSquare = {{0, 3, 3, 5}, {0, 1, 2, 1, 2}, {1, 6, 10, 12, 16}};

class Spgemm : public Caller {
protected:
  void SetUp() override { create(load({"spgemm"})); }

  void create(SparsedittoPlan *plan) {
    ASSERT_CALL(sparsedittoSpgemmCreate(plan, &spgemm));
    cleanUps.emplace_back([made = spgemm] { sparsedittoSpgemmDestroy(made); });
  }
  SparsedittoStatus count(const SparsedittoCsr &a, const Floats &aValues,
                          const SparsedittoCsr &b, const Floats &bValues) {
    rows = a.flags & SPARSEDITTO_TRANSPOSE ? a.cols : a.rows;
    offsets = room<int64_t>(rows + 1);
    return sparsedittoSpgemmCount(spgemm, &a, put(aValues), &b, put(bValues),
                                  offsets, &entries, stream);
  }
  SparsedittoStatus bind(const SparsedittoCsr &a, const SparsedittoCsr &b) {
    SparsedittoStatus status = sparsedittoProductBind(load({"spgemm-values"}),
                                                      &a, &b, stream, &product);
    cleanUps.emplace_back(
        [made = product] { sparsedittoProductDestroy(made); });
    return status;
  }
  Answer knownResult(const float *values) {
    const SparsedittoCsr &c = *sparsedittoProductPattern(product);
    return {get(static_cast<const int64_t *>(c.rowOffsets), c.rows + 1),
            get(static_cast<const int32_t *>(c.columns), c.entries),
            get(values, c.entries)};
  }

  void expectInBothModes(const SparsedittoCsr &a, const Floats &aValues,
                         const SparsedittoCsr &b, const Floats &bValues,
                         const Answer &want) {
    ASSERT_CALL(count(a, aValues, b, bValues));
    int32_t *columns = room<int32_t>(entries);
    float *values = room<float>(entries);
    ASSERT_CALL(sparsedittoSpgemmFill(spgemm, columns, values, stream));
    EXPECT_EQ(Answer(get(offsets, rows + 1), get(columns, entries),
                     get(values, entries)),
              want);
    EXPECT_EQ(sparsedittoSpgemmFallbackReason(spgemm), nullptr);

    ASSERT_CALL(bind(a, b));
    values = room<float>(sparsedittoProductPattern(product)->entries);
    ASSERT_CALL(sparsedittoProductMultiply(product, put(aValues), put(bValues),
                                           values, stream));
    EXPECT_EQ(knownResult(values), want);
    EXPECT_EQ(sparsedittoProductFallbackReason(product), nullptr);
  }

  SparsedittoSpgemm *spgemm = nullptr;
  SparsedittoProduct *product = nullptr;
  int64_t rows = 0, entries = 0, *offsets = nullptr;
};

TEST_F(Spgemm, OperandsInEveryForm) {
  SparsedittoCsr promised = with(SPARSEDITTO_CANONICAL, small());
  expectInBothModes(promised, smallValues, promised, smallValues, kSquare);
  expectInBothModes(untidy(), untidyValues, untidy<int64_t>(SPARSEDITTO_HOST),
                    untidyValues, kSquare);
  expectInBothModes(
      with(SPARSEDITTO_CANONICAL, csr<int64_t>(3, {0, 2, 2, 4}, {0, 2, 1, 2})),
      smallValues, promised, smallValues, kSquare);
  expectInBothModes(with(SPARSEDITTO_TRANSPOSE, csr(2, {0, 3}, {1, 0, 1})),
                    {1, 2, 4}, csr(1, {0, 1}, {0}), {10},
                    {{0, 1, 2}, {0, 0}, {20, 50}});
}

TEST_F(Spgemm, NeedsNoPlan) {
  EXPECT_REFUSED(sparsedittoSpgemmCreateWithoutPlan(SPARSEDITTO_F16, &spgemm),
                 INVALID_ARGUMENT, "valueType is 5");
  ASSERT_CALL(sparsedittoSpgemmCreateWithoutPlan(SPARSEDITTO_F32, &spgemm));
  cleanUps.emplace_back([made = spgemm] { sparsedittoSpgemmDestroy(made); });
  expectInBothModes(untidy(), untidyValues, small(), smallValues, kSquare);
  expectInBothModes(csr(3, {0}, {}), {}, small(), smallValues, {{0}, {}, {}});
}

TEST_F(Spgemm, OrderCancellationAndNoResult) {
  expectInBothModes(full(1, 2), {1, 1}, csr(3, {0, 1, 2}, {2, 0}), {5, 7},
                    {{0, 2}, {0, 2}, {7, 5}});
  expectInBothModes(full(1, 2), {1, 1}, full(2, 1), {1, -1},
                    {{0, 1}, {0}, {0}});
  expectInBothModes(csr(2, {0, 1, 1}, {0}), {1}, csr(2, {0, 0, 1}, {1}), {1},
                    {{0, 0, 0}, {}, {}});
  expectInBothModes(csr(3, {0}, {}), {}, small(), smallValues, {{0}, {}, {}});
}

TEST_F(Spgemm, MisalignedArraysKeepTheirNeighbours) {
  SparsedittoCsr m = with(SPARSEDITTO_CANONICAL, small());
  m.rowOffsets = put(Ints{-1, 0, 2, 2, 4}) + 1;
  m.columns = put(Ints{-1, 0, 2, 1, 2}) + 1;
  float *given = put(Floats{NAN, 1, 2, 3, 4}) + 1;
  offsets = put(Longs(6, -1));
  int32_t *columns = put(Ints(7, -1));
  float *values = put(Floats(7, -1)), *known = put(Floats(7, -1));
  ASSERT_CALL(sparsedittoSpgemmCount(spgemm, &m, given, &m, given, offsets + 1,
                                     &entries, stream));
  ASSERT_CALL(sparsedittoSpgemmFill(spgemm, columns + 1, values + 1, stream));
  ASSERT_CALL(bind(m, m));
  ASSERT_CALL(
      sparsedittoProductMultiply(product, given, given, known + 1, stream));
  EXPECT_EQ(get(offsets, 6), (Longs{-1, 0, 3, 3, 5, -1}));
  EXPECT_EQ(get(columns, 7), (Ints{-1, 0, 1, 2, 1, 2, -1}));
  EXPECT_EQ(get(values, 7), (Floats{-1, 1, 6, 10, 12, 16, -1}));
  EXPECT_EQ(get(known, 7), get(values, 7));
}

TEST_F(Spgemm, Refusals) {
  SparsedittoCsr bad = csr(3, {0, 2, 2, 4}, {0, 2, 1, 3});
  EXPECT_REFUSED(bind(bad, small()), BAD_MATRIX, "A: entry 3");
  EXPECT_REFUSED(bind(full(1, 2), small()), INVALID_ARGUMENT,
                 "A has 2 columns, and B has 3 rows");
  // A failed count must not leave the one before it to be filled.
  ASSERT_CALL(count(small(), smallValues, small(), smallValues));
  EXPECT_REFUSED(count(small(), smallValues, bad, smallValues), BAD_MATRIX,
                 "B: entry 3");
  EXPECT_REFUSED(
      sparsedittoSpgemmFill(spgemm, room<int32_t>(5), room<float>(5), stream),
      INVALID_ARGUMENT, "each fill needs a count");
  EXPECT_REFUSED(bind(full(1'000'000, 1), full(1, 1'000'000)), OUT_OF_MEMORY,
                 "the result has at least 1000000000000 entries");

  SparsedittoPlan *plan = load({"spgemm"});
  ASSERT_CALL(sparsedittoPlanSetMaxWorkspace(plan, 16));
  create(plan);
  EXPECT_REFUSED(count(small(), smallValues, small(), smallValues),
                 OUT_OF_MEMORY, "a workspace of 16 bytes");
}

TEST_F(Spgemm, AResultThatOverlapsIsRefused) {
  int32_t *indices = put(Ints{0, 2, 2, 4, 0, 2, 1, 2, 0, 0, 0, 0});
  SparsedittoCsr m = with(SPARSEDITTO_CANONICAL, small());
  m.rowOffsets = indices;
  m.columns = indices + 4;
  float *given = put(Floats{1, 2, 3, 4, 0, 0, 0, 0, 0});
  auto countInto = [&](void *place) {
    return sparsedittoSpgemmCount(spgemm, &m, given, &m, given,
                                  static_cast<int64_t *>(place), &entries,
                                  stream);
  };
  auto fillInto = [&](void *columns, void *values) {
    return sparsedittoSpgemmFill(spgemm, static_cast<int32_t *>(columns),
                                 values, stream);
  };
  EXPECT_REFUSED(countInto(indices + 2), INVALID_ARGUMENT,
                 "the result's rowOffsets overlap an operand");
  ASSERT_CALL(countInto(offsets = room<int64_t>(4)));
  int32_t *columns = room<int32_t>(5);
  EXPECT_REFUSED(fillInto(indices + 7, given + 4), INVALID_ARGUMENT,
                 "the result's columns overlap an operand");
  EXPECT_REFUSED(fillInto(columns, given + 3), INVALID_ARGUMENT,
                 "the result's values overlap an operand");
  for (void *values : std::array<void *, 2>{columns, offsets})
    EXPECT_REFUSED(fillInto(columns, values), INVALID_ARGUMENT,
                   "the result's arrays overlap each other");
  ASSERT_CALL(fillInto(columns, given + 4));
  EXPECT_EQ(Answer(get(offsets, 4), get(columns, 5), get(given + 4, 5)),
            kSquare);

  ASSERT_CALL(bind(m, m));
  EXPECT_REFUSED(
      sparsedittoProductMultiply(product, given, given, given + 3, stream),
      INVALID_ARGUMENT, "the result's values overlap an operand");
  ASSERT_CALL(
      sparsedittoProductMultiply(product, given, given, given + 4, stream));
}

TEST_F(Spgemm, NewValuesCanBeCapturedAndResultsChained) {
  ASSERT_CALL(bind(untidy(), small()));
  float *a = put(untidyValues), *b = put(smallValues), *c = put(Floats(5, NAN));
  ASSERT_ASSIGN(Work replay, capture([&] {
                  return sparsedittoProductMultiply(product, a, b, c, stream);
                }));
  ASSERT_OK(replay());
  EXPECT_EQ(knownResult(c), kSquare);
  delay();
  fill(b, 1.0F, 4);
  ASSERT_OK(replay());
  EXPECT_EQ(get(c, 5), (Floats{1, 2, 3, 4, 4}));
  expectInBothModes(*sparsedittoProductPattern(product), get(c, 5), full(3, 1),
                    {1, 10, 100}, {{0, 1, 1, 2}, {0, 0}, {321, 440}});
}

TEST_F(Spgemm, TheFullProductFollowsTheCallersStream) {
  SparsedittoCsr m = with(SPARSEDITTO_CANONICAL, small());
  m.columns = put(Ints{0, 2, 1, 0});
  float *given = put(Floats(4, NAN)), *values = put(Floats(5, NAN));
  int32_t *columns = room<int32_t>(5);
  offsets = room<int64_t>(4);
  delay();
  fill(static_cast<int32_t *>(const_cast<void *>(m.columns)) + 3, 2, 1);
  fill(given, 2.0F, 4);
  ASSERT_CALL(sparsedittoSpgemmCount(spgemm, &m, given, &m, given, offsets,
                                     &entries, stream));
  ASSERT_EQ(entries, 5);
  delay();
  fill(values, NAN, 5);
  ASSERT_CALL(sparsedittoSpgemmFill(spgemm, columns, values, stream));
  EXPECT_EQ(Answer(get(offsets, 4), get(columns, 5), get(values, 5)),
            Answer({0, 3, 3, 5}, {0, 1, 2, 1, 2}, {4, 4, 8, 4, 4}));
}

TEST_F(Spgemm, ManyProductsWithinAWorkspaceLimit) {
  // On a GPU they are over 2^31. Stored, they would exceed either limit.
  int side = onGpu() ? 2048 : 64, size = side * side;
  SparsedittoPlan *plan = load({"spgemm"});
  ASSERT_CALL(
      sparsedittoPlanSetMaxWorkspace(plan, onGpu() ? 256'000'000 : 1'000'000));
  create(plan);
  SparsedittoCsr ones = with(SPARSEDITTO_CANONICAL, full(side, side));
  ASSERT_CALL(count(ones, Floats(size, 1), ones, Floats(size, 1)));
  ASSERT_EQ(entries, size);
  float *values = room<float>(size);
  ASSERT_CALL(
      sparsedittoSpgemmFill(spgemm, room<int32_t>(size), values, stream));
  EXPECT_TRUE(get(values, size) == Floats(size, float(side)));
}

TEST_F(Spgemm, CountsPastTwoToThe31) {
  if (!onGpu())
    GTEST_SKIP() << "it takes billions of multiplications";
  constexpr int64_t kSize = 46341;
  ASSERT_CALL(count(full(kSize, 1), Floats(kSize, 1), full(1, kSize),
                    Floats(kSize, 1)));
  EXPECT_EQ(entries, kSize * kSize);
  EXPECT_EQ(get(offsets + kSize, 1)[0], kSize * kSize);
}

} // namespace
