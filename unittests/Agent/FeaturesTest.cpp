//===- FeaturesTest.cpp - The features of patterns and tasks --------------===//

#include "Products.h"

#include "sparseditto/Agent/Problem.h"

#include <set>

using namespace sparseditto;

namespace {

/// Dense blocks on the diagonal.
CsrMatrix blocks(int rows, int side) {
  std::vector<Triplet> entries;
  for (int row = 0; row < rows; ++row)
    for (int j = 0; j < side; ++j)
      entries.push_back({row, row - row % side + j, 1});
  return *fromTriplets(rows, rows, entries);
}

/// The rows have the columns {0, 2}, {} and {1, 2}.
CsrMatrix smallMatrix() {
  return *fromTriplets(3, 6, {{{0, 0, 1}, {0, 2, 2}, {2, 1, 3}, {2, 2, 4}}});
}

TEST(Features, TheTableNamesEachOnce) {
  std::set<std::string> names;
  std::set<const double *> members;
  Features f{.depth = 1};
  for (const FeatureInfo &feature : knownFeatures(f)) {
    names.insert(feature.name);
    members.insert(&(f.*feature.member));
  }
  EXPECT_EQ(knownFeatures({}).size(), 36U);
  EXPECT_EQ(names.size(), members.size());
  EXPECT_EQ(members.size(), sizeof(Features) / sizeof(double));
}

TEST(Features, OfASmallMatrix) {
  Features f = analyze(smallMatrix());
  EXPECT_EQ(std::tie(f.rows, f.cols, f.entries, f.maxRow),
            std::tuple(3, 6, 4, 2));
  EXPECT_DOUBLE_EQ(f.meanRow, 4.0 / 3);
  EXPECT_DOUBLE_EQ(f.rowSpread, std::sqrt(0.5));
  EXPECT_DOUBLE_EQ(f.colSpread, std::sqrt(1.25));
  EXPECT_DOUBLE_EQ(f.emptyRows, 1.0 / 3);
  EXPECT_DOUBLE_EQ(f.bandwidth, (0 + 2 + 3 + 2) / 4.0);
  EXPECT_EQ(std::tie(f.sellFill16, f.sellFill32, f.sellFill512),
            std::tuple(4.0 / 32, 4.0 / 64, 4.0 / 1024));
  EXPECT_DOUBLE_EQ(f.diagonalFill, 4.0 / (32 * 3));
  EXPECT_DOUBLE_EQ(f.windowReuse2, 1);
  EXPECT_DOUBLE_EQ(f.windowReuse3, 4.0 / 3);
  EXPECT_DOUBLE_EQ(f.blockFill4, 4.0 / 16);
  EXPECT_EQ(std::tie(f.products, f.compression, f.maxProducts),
            std::tuple(4, 2, 2));
}

TEST(Features, OfBlocks) {
  Features f = analyze(blocks(192, 4));
  EXPECT_EQ(std::tie(f.rowSpread, f.emptyRows, f.sellFill32),
            std::tuple(0, 0, 1));
  EXPECT_NEAR(f.colSpread, 0, 1e-7);
  EXPECT_EQ(std::tie(f.windowReuse2, f.windowReuse4, f.tileReuse),
            std::tuple(2, 4, 4));
  EXPECT_EQ(std::tie(f.blockFill4, f.blockFill8, f.blockFill16),
            std::tuple(1, 0.5, 0.25));
  EXPECT_DOUBLE_EQ(f.diagonalFill, 4.0 / 7);
  EXPECT_EQ(f.denseTiles, 1);
  EXPECT_EQ(analyze(blocks(192, 2)).denseTiles, 0);
}

TEST(Features, OfFarColumns) {
  Features f = analyze(*fromTriplets(
      1, 99999, {{{0, 0, 1}, {0, 49000, 1}, {0, 50000, 1}, {0, 50100, 1}}}));
  EXPECT_EQ(std::tie(f.near8, f.near16), std::tuple(0.5, 0.75));
}

TEST(Features, EstimateTheSpreadOfColumns) {
  CsrMatrix a = randomMatrix(3000, 90000, 90000, 1,
                             [](int row) { return row % 100 ? 60 : 9000; });
  ASSERT_GT(a.entries(), 1 << 18);
  EXPECT_NEAR(analyze(transpose(a)).colSpread / analyze(a).rowSpread, 1, 0.02);
  EXPECT_EQ(analyze(a).rowsOver4k, 0.01);
}

TEST(Features, OfATask) {
  DeviceInfo target{.multiprocessors = 1, .l2Bytes = 1000};
  Features f = Problem({"spmv"}, analyze(smallMatrix())).features;
  f = Problem({"spmm", ElementType::F64, 8}, f, target).features;
  EXPECT_EQ(std::tie(f.width, f.products, f.maxProducts), std::tuple(8, 32, 2));
  EXPECT_DOUBLE_EQ(f.workingSet, (4 * 12 + 9 * 8 * 8) / 1000.0);
  EXPECT_DOUBLE_EQ(f.waves, 3 * 2 / 2048.0);
}

TEST(Features, AreFiniteWithoutEntries) {
  for (auto [rows, cols] : {std::pair(0, 0), {0, 4}, {4, 0}, {4, 4}}) {
    Features f =
        Problem({"spmv"}, analyze(*fromTriplets(rows, cols, {}))).features;
    EXPECT_EQ(f.emptyRows, rows ? 1 : 0);
    for (const FeatureInfo &feature : featureTable())
      EXPECT_TRUE(std::isfinite(f.*feature.member)) << feature.name;
  }
}

} // namespace
