//===- SpGEMMTest.cpp - The pattern and the features of A B ---------------===//

#include "TestSupport.h"

#include "sparseditto/Matrix/Features.h"
#include "sparseditto/Matrix/SpGEMM.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <set>

using namespace sparseditto;
using testing::ElementsAre;

namespace {

CsrPattern patternOf(int32_t rows, int32_t cols,
                     const std::function<std::set<int32_t>(int)> &columnsOf) {
  CsrPattern pattern{rows, cols};
  for (int row = 0; row < rows; ++row) {
    std::ranges::copy(columnsOf(row), std::back_inserter(pattern.colIdx));
    pattern.rowPtr.push_back(int32_t(pattern.entries()));
  }
  return pattern;
}

/// Empty, short and a few long rows, whose columns are multiples of `step`.
CsrPattern skewed(int32_t rows, int32_t cols, int32_t step = 1) {
  std::mt19937 random(rows);
  return patternOf(rows, cols, [&](int row) {
    std::set<int32_t> columns;
    for (int i = row % 101 == 7 ? 300 : row % 9; i > 0; --i)
      columns.insert(int32_t(random() % (cols / step) * step));
    return columns;
  });
}

CsrPattern full(int32_t rows, int32_t cols) {
  CsrPattern pattern{rows, cols};
  for (int row = 0; row < rows; ++row) {
    pattern.colIdx.resize(pattern.entries() + cols);
    std::iota(pattern.colIdx.end() - cols, pattern.colIdx.end(), 0);
    pattern.rowPtr.push_back(int32_t(pattern.entries()));
  }
  return pattern;
}

CsrPattern plainProduct(const CsrPattern &a, const CsrPattern &b) {
  return patternOf(a.rows, b.cols, [&](int row) {
    std::set<int32_t> columns;
    for (int32_t inner : a.row(row))
      columns.insert(b.row(inner).begin(), b.row(inner).end());
    return columns;
  });
}

TEST(SpGEMMTest, MultipliesPatternsOfAnyWidth) {
  CsrPattern a = skewed(500, 400);
  for (const CsrPattern &b : {skewed(400, 60), skewed(400, 90000),
                              skewed(400, kMaxExtent, 1 << 20), full(400, 0)}) {
    ASSERT_ASSIGN(CsrPattern got, multiplyPatterns(a, b));
    CsrPattern want = plainProduct(a, b);
    EXPECT_EQ(got.cols, b.cols);
    EXPECT_EQ(got.rowPtr, want.rowPtr);
    EXPECT_EQ(got.colIdx, want.colIdx);
    EXPECT_LE(leastSpGEMMEntries(a, b), want.entries());
  }
  ASSERT_ASSIGN(CsrPattern none, multiplyPatterns(full(0, 3), full(3, 2)));
  EXPECT_THAT(none.rowPtr, ElementsAre(0));
}

TEST(SpGEMMTest, RefusesWithTheSize) {
  EXPECT_THAT(multiplyPatterns(full(2, 3), full(2, 3)).message(),
              testing::StartsWith("shape mismatch"));
  EXPECT_THAT(multiplyPatterns(full(1000000, 1), full(1, 1000000)).message(),
              testing::HasSubstr("at least 1000000000000 entries"));
  CsrPattern diagonal = patternOf(5, 5, [](int row) { return std::set{row}; });
  EXPECT_THAT(multiplyPatterns(full(2, 5), diagonal, 9).message(),
              testing::HasSubstr("has 10 entries"));
  EXPECT_TRUE(multiplyPatterns(full(2, 5), diagonal, 10));
}

TEST(SpGEMMTest, FindsTheLargestSizes) {
  std::vector<int32_t> sizes = {3, 9, 1, 9, 4};
  EXPECT_THAT(largestIndices(sizes, 3), ElementsAre(1, 3, 4));
  EXPECT_THAT(largestIndices(sizes, 9), ElementsAre(1, 3, 4, 0, 2));
}

TEST(SpGEMMFeaturesTest, AreExactForASmallProduct) {
  // Rows of 0, 40, 80 and 200 multiplications, on overlapping columns.
  std::set<int32_t> rows[] = {{}, {0}, {0, 1}, {0, 1, 2, 3, 4}};
  CsrPattern a = patternOf(4, 5, [&](int row) { return rows[row]; });
  CsrPattern b = patternOf(5, 1000, [](int row) {
    std::set<int32_t> columns;
    for (int i = 0; i < 40; ++i)
      columns.insert(2 * (10 * row + i));
    return columns;
  });
  Features features = analyzeSpGEMM(a, b, analyze(a));
  std::map<std::string, double> got;
  for (const FeatureInfo &feature : featureTable())
    if (feature.group == std::string("operator"))
      got[feature.name] = features.*feature.member;
  std::map<std::string, double> want = {
      {"width", 1000},        {"products", 320},
      {"max_products", 200},  {"typical_products", 200},
      {"rows_over_512", 0},   {"rows_over_4k", 0},
      {"rows_over_32k", 0},   {"compression", 320.0 / 170},
      {"max_result_row", 80}, {"typical_result_row", 80},
      {"typical_span", 159}};
  EXPECT_EQ(got, want);
  EXPECT_EQ(features.entries, 8);
}

TEST(SpGEMMFeaturesTest, EstimateALargeProductRepeatably) {
  CsrPattern a = skewed(20000, 3000), b = skewed(3000, 2000);
  ASSERT_ASSIGN(CsrPattern c, multiplyPatterns(a, b));
  Features features = analyzeSpGEMM(a, b, {});
  EXPECT_EQ(features.products, countProducts(a, b));
  EXPECT_NEAR(features.resultEntries() / double(c.entries()), 1, 0.02);
  EXPECT_NEAR(features.maxResultRow / analyze(c).maxRow, 1, 0.05);
  EXPECT_EQ(analyzeSpGEMM(a, b, features).compression, features.compression);
}

TEST(SpGEMMFeaturesTest, CountBeyond32Bits) {
  CsrPattern a = full(2048, 2048);
  Features features = analyzeSpGEMM(a, a, {});
  EXPECT_EQ(features.products, 0x1p33);
  EXPECT_EQ(features.typicalProducts, 0x1p22);
  EXPECT_EQ(features.resultEntries(), 0x1p22);
  EXPECT_EQ(features.rowsOver32k, 1);
}

TEST(SpGEMMFeaturesTest, AreZeroWithoutProducts) {
  for (const CsrPattern &a : {full(0, 4), full(3, 4)}) {
    Features features = analyzeSpGEMM(a, full(4, 0), analyze(a));
    for (const FeatureInfo &feature : featureTable())
      if (feature.group == std::string("operator"))
        EXPECT_EQ(features.*feature.member,
                  feature.member == &Features::compression)
            << feature.name;
  }
}

} // namespace
