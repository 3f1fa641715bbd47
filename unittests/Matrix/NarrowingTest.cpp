//===- NarrowingTest.cpp - Tests of what is lost in a narrow type ---------===//

#include "SampleFiles.h"

#include "sparseditto/Matrix/Narrowing.h"

#include <cmath>

using namespace sparseditto;
using enum ElementType;
using Values = std::vector<double>;

static CsrMatrix rowOf(double first, double second) {
  return {{1, 2, {0, 2}, {0, 1}}, {first, second}};
}

static Status checkDot(const CsrMatrix &row, const Values &x, double found,
                       ElementType operand = F32) {
  return checkProductRange(row, {2, 1, true, x}, Values{found}, operand, F32);
}

TEST(Narrowing, RefusesAProductOnlyIfTheLossShows) {
  EXPECT_TRUE(failsWith(checkDot(rowOf(1e-50, 1e-50), {1, 1}, 0),
                        "is 2e-50, but comes out as 0"));
  EXPECT_TRUE(succeeds(checkDot(rowOf(1e-50, 1), {1, 1}, 1)));
  EXPECT_FALSE(checkDot(rowOf(1e-50, 1), {1, 0}, 0));
  EXPECT_FALSE(checkDot(rowOf(1e-44, 0), {1e20, 0}, 1e-44F * 1e20F));
  EXPECT_FALSE(checkDot(rowOf(1e30, 0), {1e-50, 1}, 0));
  EXPECT_FALSE(checkDot(rowOf(1, 0), {1e-10, 1}, 0, F16));
  EXPECT_TRUE(succeeds(checkDot(rowOf(1, 1), {1e-10, 1}, 1, F16)));
}

TEST(Narrowing, RefusesTermsAndSumsOutsideTheRange) {
  EXPECT_FALSE(checkDot(rowOf(1e-30, 0), {1e-30, 0}, 0));
  EXPECT_FALSE(checkDot(rowOf(3e38, 3e38), {1, 1}, INFINITY));
  EXPECT_FALSE(checkDot(rowOf(1e30, 1e30), {1e30, -1e30}, NAN));
  EXPECT_TRUE(succeeds(checkDot(rowOf(1e-50, INFINITY), {1, 1}, INFINITY)));
}

TEST(Narrowing, RefusesAnInfinityThatIsLost) {
  EXPECT_TRUE(failsWith(checkDot(rowOf(1e-50, 0), {INFINITY, 0}, NAN),
                        "is inf, but comes out as nan"));
  EXPECT_FALSE(checkDot(rowOf(INFINITY, 0), {1e-50, 0}, NAN));
  EXPECT_TRUE(succeeds(checkDot(rowOf(1e-50, 0), {1, INFINITY}, NAN)));
}

TEST(Narrowing, LetsSomeOfAnF16ResultUnderflow) {
  auto check = [](double other) {
    return checkProductRange(rowOf(1e-4, 0), {2, 2, false, {1e-4, other, 0, 0}},
                             Values{0, other < 1 ? 0 : 1e-4 * other}, F16, F16);
  };
  EXPECT_TRUE(succeeds(check(1e4)));
  EXPECT_FALSE(check(1e-4));
}

TEST(Narrowing, ChecksSparseProducts) {
  CsrMatrix a = rowOf(1e-50, 1), identity = {{2, 2, {0, 1, 2}, {0, 1}}, {1, 1}};
  EXPECT_TRUE(failsWith(checkProductRange(a, identity, rowOf(0, 1)),
                        "element (0, 0) of the result is 1e-50"));
  EXPECT_TRUE(
      succeeds(checkProductRange(a, transpose(a), {{1, 1, {0, 1}, {0}}, {1}})));
}
