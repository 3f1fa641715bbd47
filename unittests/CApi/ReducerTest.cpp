//===- ReducerTest.cpp - Lists of entries through the C API ---------------===//

#include "Fixture.h"
#include "Seed.h"

using namespace sparseditto;

namespace {

class Reducer : public Caller {
protected:
  Reducer() {
    orAbort(statusOf(sparsedittoReducerCreate(&reducer)));
    cleanUps.emplace_back([own = reducer] { sparsedittoReducerDestroy(own); });
  }

  template <typename Index>
  SparsedittoCoo listOf(int64_t rows, int64_t cols,
                        const std::vector<Index> &rowIdx,
                        const std::vector<Index> &colIdx, const Floats &values,
                        int64_t heads = 1) {
    return {sizeof(SparsedittoCoo),
            rows,
            cols,
            std::ssize(rowIdx),
            put(rowIdx),
            put(colIdx),
            values.empty() ? nullptr : put(values),
            heads,
            sizeof(Index) == 4 ? SPARSEDITTO_I32 : SPARSEDITTO_I64,
            SPARSEDITTO_F32};
  }
  /// With `operand`, the terms are 200 and 1 in row 0, and 30, 300 and 300 in
  /// row 2.
  SparsedittoCoo shuffled() {
    return listOf<int64_t>(3, 3, {2, 0, 2, 0, 2}, {1, 2, 2, 0, 2},
                           {3, 2, 3, 1, 3});
  }

  SparsedittoReducer *reducer = nullptr;
  const Floats operand = {1, 10, 100};
};

TEST_F(Reducer, HasFourReductionsAndTheirGradients) {
  SparsedittoCoo list = shuffled();
  float *b = put(operand), *c = room<float>(3), *g = put(Floats{2, 7, 6});
  float *ofB = room<float>(3), *ofValues = room<float>(5);
  struct Case {
    int32_t reduction;
    Floats c, ofB, ofValues;
  };
  for (const Case &own :
       {Case{SPARSEDITTO_SUM,
             {201, 0, 630},
             {2, 18, 40},
             {60, 200, 600, 2, 600}},
        {SPARSEDITTO_MEAN, {100.5, 0, 210}, {1, 6, 14}, {20, 100, 200, 1, 200}},
        {SPARSEDITTO_MAX, {200, 0, 300}, {0, 0, 22}, {0, 200, 300, 0, 300}},
        {SPARSEDITTO_MIN, {1, 0, 30}, {2, 18, 0}, {60, 0, 0, 2, 0}}}) {
    float *counts = put(Floats(3, 0));
    ASSERT_CALL(sparsedittoReduce(reducer, &list, own.reduction, 1, b, c,
                                  counts, stream));
    ASSERT_CALL(sparsedittoReduceGradient(reducer, &list, own.reduction, 1, b,
                                          c, counts, g, ofB, ofValues, stream));
    EXPECT_EQ(get(c, 3), own.c);
    EXPECT_EQ(get(ofB, 3), own.ofB);
    EXPECT_EQ(get(ofValues, 5), own.ofValues);
  }
}

TEST_F(Reducer, TakesAnyWidthHeadsAndAlignment) {
  constexpr int kRows = 5, kCols = 7;
  std::mt19937 random(testSeed());
  for (auto [heads, headWidth, offset] :
       {std::tuple(1, 3, 0), {1, 4, 1}, {3, 8, 0}, {2, 37, 0}, {1, 260, 0}}) {
    int width = heads * headWidth, entries = 1 + int(random() % 40);
    auto draw = [&](int count, int below) {
      Ints drawn(count);
      std::ranges::generate(drawn, [&] { return random() % below; });
      return drawn;
    };
    Ints rows = draw(entries, kRows), cols = draw(entries, kCols),
         values = draw(entries * heads, 5), b = draw(kCols * width + 1, 9);
    Floats sums(size_t(kRows) * width), most = sums, dots(values.size());
    for (int e = 0; e < entries; ++e)
      for (int j = 0; j < width; ++j) {
        int own = e * heads + j / headWidth, place = rows[e] * width + j;
        auto factor = float(b[offset + cols[e] * width + j]);
        sums[place] += float(values[own]) * factor;
        most[place] = std::max(most[place], float(values[own]) * factor);
        dots[own] += factor;
      }
    SparsedittoCoo list =
        listOf(kRows, kCols, rows, cols, {values.begin(), values.end()}, heads);
    float *x = put(Floats(b.begin(), b.end())) + offset, *c = put(sums),
          *ofValues = put(Floats(dots.size(), -1));
    for (int32_t reduction : {SPARSEDITTO_MAX, SPARSEDITTO_SUM}) {
      ASSERT_CALL(sparsedittoReduce(reducer, &list, reduction, width, x, c,
                                    nullptr, stream));
      EXPECT_EQ(get(c, std::ssize(sums)), reduction ? most : sums);
    }
    ASSERT_CALL(sparsedittoReduceGradient(
        reducer, &list, SPARSEDITTO_SUM, width, x, nullptr, nullptr,
        put(Floats(sums.size(), 1)), nullptr, ofValues, stream));
    EXPECT_EQ(get(ofValues, std::ssize(dots)), dots);
  }
}

TEST_F(Reducer, GivesZerosWithoutEntries) {
  SparsedittoCoo list = listOf<int32_t>(2, 3, {}, {}, {});
  for (int32_t reduction : {SPARSEDITTO_MEAN, SPARSEDITTO_MIN}) {
    float *c = put(Floats(2, NAN));
    ASSERT_CALL(sparsedittoReduce(reducer, &list, reduction, 1, put(operand), c,
                                  room<float>(2), stream));
    EXPECT_EQ(get(c, 2), Floats(2, 0));
  }
}

TEST_F(Reducer, RefusesBadCalls) {
  SparsedittoCoo list = shuffled();
  float *b = put(operand), *c = room<float>(3);
  auto reduce = [&](int32_t reduction, float *result) {
    return sparsedittoReduce(reducer, &list, reduction, 1, b, result, nullptr,
                             stream);
  };
  EXPECT_REFUSED(reduce(4, c), INVALID_ARGUMENT, "the reduction 4 is unknown");
  EXPECT_REFUSED(reduce(SPARSEDITTO_SUM, b), INVALID_ARGUMENT,
                 "B and C overlap");
  EXPECT_REFUSED(reduce(SPARSEDITTO_MEAN, c), INVALID_ARGUMENT,
                 "counts is null");
  list.heads = 2;
  EXPECT_REFUSED(reduce(SPARSEDITTO_SUM, c), INVALID_ARGUMENT,
                 "the width 1 cannot be divided among 2 heads");
  list.rows = -1;
  EXPECT_REFUSED(reduce(SPARSEDITTO_SUM, c), INVALID_ARGUMENT, "rows is -1");
}

TEST_F(Reducer, FaultsOnABadIndex) {
  if (onGpu())
    GTEST_SKIP() << "it would end the context";
  for (int64_t bad : {int64_t(-1), int64_t(3), int64_t(1) << 32})
    for (bool isRow : {false, true}) {
      SparsedittoCoo list =
          listOf<int64_t>(3, 3, {1, isRow * bad}, {1, !isRow * bad}, {});
      ASSERT_CALL(sparsedittoReduce(reducer, &list, SPARSEDITTO_SUM, 1,
                                    put(operand), room<float>(3), nullptr,
                                    stream));
      EXPECT_TRUE(failsWith(device().synchronize(stream),
                            "the index of an entry is out of range"));
    }
}

} // namespace
