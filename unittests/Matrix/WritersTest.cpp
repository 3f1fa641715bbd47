//===- WritersTest.cpp - Tests of saved matrices --------------------------===//

#include "SampleFiles.h"
#include "sparseditto/Support/Files.h"

#include <bit>
#include <cmath>
#include <filesystem>
#include <random>

using namespace sparseditto;

static void expectRoundTrip(const CsrMatrix &matrix, ElementType type) {
  ASSERT_ASSIGN(std::string bytes, convertValues(matrix.values, type));
  std::vector<double> expected = widenValues(bytes, type);
  for (const char *name : {"c.mtx", "c.npz"}) {
    SCOPED_TRACE(concat(name, " in ", nameOf(type)));
    TemporaryFile file("an older file", name);
    ASSERT_OK(writeMatrix(file.path, matrix, bytes, type));
    ASSERT_ASSIGN(CsrMatrix read, readMatrix(file.path));
    EXPECT_EQ(read.cols, matrix.cols);
    EXPECT_EQ(read.rowPtr, matrix.rowPtr);
    ASSERT_EQ(read.colIdx, matrix.colIdx);
    for (size_t i = 0; i < expected.size(); ++i)
      if (std::isnan(expected[i]))
        ASSERT_TRUE(std::isnan(read.values[i]));
      else
        ASSERT_EQ(std::bit_cast<uint64_t>(read.values[i]),
                  std::bit_cast<uint64_t>(expected[i]))
            << expected[i];
  }
}

TEST(Writers, KeepZerosAndSpecialValues) {
  CsrMatrix matrix = {
      {4, 5, {0, 0, 5, 5, 9}, {0, 1, 2, 3, 4, 0, 1, 2, 4}},
      {0, -0.0, 0.1, INFINITY, -INFINITY, NAN, -NAN, 1e-45, 5e-324}};
  expectRoundTrip(matrix, ElementType::F32);
  expectRoundTrip(matrix, ElementType::F64);
}

TEST(Writers, KeepEveryBitOfManyValues) {
  std::mt19937 random(1);
  std::vector<Triplet> entries;
  while (entries.size() < 40000)
    entries.push_back({int32_t(random() % 3000), int32_t(random() % 100000),
                       std::ldexp(std::normal_distribution()(random),
                                  int(random() % 200) - 100)});
  ASSERT_ASSIGN(CsrMatrix matrix, fromTriplets(3001, 100000, entries));
  expectRoundTrip(matrix, ElementType::F32);
  expectRoundTrip(matrix, ElementType::F64);
}

TEST(Writers, TakeMatricesWithoutEntries) {
  for (auto [rows, cols] : {std::pair(2, 3), {0, 3}, {2, 0}}) {
    ASSERT_ASSIGN(CsrMatrix matrix, fromTriplets(rows, cols, {}));
    expectRoundTrip(matrix, ElementType::F32);
  }
}

TEST(Writers, LeaveTheOlderFileOnRefusal) {
  CsrPattern one = {1, 1, {0, 1}, {0}};
  TemporaryFile file("older", "c.mtx");
  EXPECT_TRUE(failsWith(writeMatrix(file.path, one, "abcd", ElementType::F64),
                        "4 bytes are not the values of 1 entries"));
  EXPECT_TRUE(
      failsWith(writeMatrix(file.path + ".gz", one, "abcd", ElementType::F32),
                "must end in .mtx or .npz"));
  ASSERT_ASSIGN(std::string contents, readFile(file.path));
  EXPECT_EQ(contents, "older");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(file.folder), {}),
            1);
}
