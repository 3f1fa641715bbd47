//===- BoundMatrixTest.cpp - Inputs that break sparse libraries -----------===//

#include "Products.h"

using namespace sparseditto;

namespace {

using Values = std::vector<double>;

struct Case {
  const char *name;
  int width;
  ElementType type;
  const char *repr, *schedule, *hardware;
  const char *rest = "";
};

void PrintTo(const Case &c, std::ostream *out) { *out << c.name; } // NOLINT

constexpr ElementType kF32 = ElementType::F32, kF64 = ElementType::F64;
const Case kCases[] = {
    {"Csr", 1, kF32, "csr", "rows, team = 4", "64"},
    {"Sell", 1, kF64, "sell, index = delta16, run = 2", "rows, cut = 8",
     "64, overlap = true"},
    {"Diagonals", 1, kF32, "sell, index = diagonal", "rows, cut = 64", "64"},
    {"Blocks", 1, kF64, "sell, block_rows = 2, block_cols = 2", "rows, cut = 4",
     "64"},
    {"Shares", 1, kF32, "segments", "entries, cut = 4", "64",
     ", upto = 64, rest = <repr = <layout = sell>, schedule = <split = rows, "
     "cut = 8>, hw = <block = 64>>"},
    {"Ell", 1, kF32, "ell, run = 2", "rows", "64, lookahead = true"},
    {"Coo", 1, kF64, "coo", "entries, cut = 4, combine = atomic", "64"},
    {"Csc", 8, kF32, "csc", "columns, combine = atomic",
     "64, lanes = 2, vector = 4"},
    {"Cluster", 1, kF32, "sell", "rows, cut = 2", "64, cluster = 2"},
    {"Windows", 8, kF32, "sell, order = clustered, block_rows = 2",
     "rows, cut = 8", "64, lanes = 2, vector = 4"},
    {"Staged", 8, kF64, "sell, index = i16, panel = 256",
     "rows, cut = 8, flow = staged, combine = atomic",
     "64, lanes = 4, vector = 2"}};

/// The tuned program and the generic one.
Result<Plan> planOf(const Case &c) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  SD_ASSIGN(Design design,
            parseDesign(&context,
                        configText(c.repr, c.schedule, c.hardware, c.rest)));
  if (testDevice().info().sm < 90)
    for (Tuple &part : design) {
      part.overlap = false;
      part.cluster = 1;
    }
  return testPlan(design, signatureOf(c.width, c.type), /*generic=*/true);
}

/// [[1, 0, 2], [0, 0, 0], [0, 3, 4]]
CsrMatrix smallMatrix() {
  return *fromTriplets(3, 3, {{{2, 2, 4}, {0, 0, 1}, {2, 1, 3}, {0, 2, 2}}});
}

/// Column j is j + 1 times `column`, so that no two columns are alike.
Values spread(const Values &column, int64_t width) {
  Values dense;
  for (double value : column)
    for (int64_t j = 0; j < width; ++j)
      dense.push_back(value * double(j + 1));
  return dense;
}

class Hazards : public testing::TestWithParam<Case> {
protected:
  void SetUp() override { ASSERT_ASSIGN(plan, planOf(GetParam())); }

  /// x, y and `want` are columns, which are spread over `width`.
  static void expectProduct(BoundMatrix &bound, int64_t width, const Values &x,
                            const Values &y, const Values &want,
                            double alpha = 1, double beta = 0) {
    ASSERT_ASSIGN(Values got,
                  multiply(bound, spread(x, width), spread(y, width),
                           {0, 0, width, width, width, alpha, beta}));
    EXPECT_EQ(got, spread(want, width)) << "at width " << width;
  }

  /// The tuned width, and one that the generic program takes.
  std::array<int64_t, 2> widths() const { return {plan.width, 2}; }

  Plan plan;
  const Values nans = Values(3, NAN);
};

TEST_P(Hazards, NoEntries) {
  ASSERT_ASSIGN(BoundMatrix bound,
                bindWithValues(plan, *fromTriplets(3, 3, {})));
  for (int64_t width : widths())
    expectProduct(bound, width, {1, INFINITY, NAN}, nans, {0, 0, 0});
}

TEST_P(Hazards, ZeroDimensions) {
  ASSERT_ASSIGN(BoundMatrix noColumns,
                bindWithValues(plan, *fromTriplets(2, 0, {})));
  ASSERT_ASSIGN(BoundMatrix noRows,
                bindWithValues(plan, *fromTriplets(0, 2, {})));
  for (int64_t width : widths()) {
    expectProduct(noColumns, width, {}, {1, 1}, {2, 2}, 1, 2);
    expectProduct(noRows, width, {1, 1}, {}, {});
  }
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, smallMatrix()));
  expectProduct(bound, 0, {}, {}, {});
}

TEST_P(Hazards, AlphaAndBeta) {
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, smallMatrix()));
  for (int64_t width : widths()) {
    expectProduct(bound, width, {1, 10, 100}, nans, {201, 0, 430}, 1, 0);
    expectProduct(bound, width, {1, 10, 100}, nans, {201, 0, 430}, 1, -0.0);
    expectProduct(bound, width, {1, 10, 100}, {1, 1, 1}, {405, 3, 863}, 2, 3);
    EXPECT_EQ(bound.fallbackReason().empty(), width == plan.width);
  }
}

TEST_P(Hazards, PaddingMeetsInfinity) {
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, smallMatrix()));
  for (int64_t width : widths()) {
    expectProduct(bound, width, {INFINITY, 1, 1}, nans, {INFINITY, 0, 7});
    expectProduct(bound, width, {1, INFINITY, 1}, nans, {3, 0, INFINITY});
  }
}

TEST_P(Hazards, AStoredZeroIsNotPadding) {
  ASSERT_ASSIGN(
      BoundMatrix bound,
      bindWithValues(plan, *fromTriplets(2, 2, {{{0, 0, 0.0}, {1, 0, -0.0}}})));
  int64_t width = plan.width;
  ASSERT_ASSIGN(Values got,
                multiply(bound, spread({INFINITY, 1}, width),
                         spread({1, 1}, width), {0, 0, width, width, width}));
  for (double value : got)
    EXPECT_TRUE(std::isnan(value));
}

TEST_P(Hazards, OddWidths) {
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, smallMatrix()));
  for (int64_t width : {1, 3, 7, 33, 41}) {
    expectProduct(bound, width, {1, 10, 100}, nans, {201, 0, 430});
    EXPECT_EQ(bound.fallbackReason(),
              width == plan.width ? ""
                                  : concat("the guard 'width == ", plan.width,
                                           "' does not hold"));
  }
}

TEST_P(Hazards, NewValuesReachBothPrograms) {
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, smallMatrix()));
  for (int64_t width : widths())
    expectProduct(bound, width, {1, 10, 100}, nans, {201, 0, 430});
  ASSERT_OK(
      bound.setHostValues(convertValues({{2, 4, 6, 8}}, plan.type)->data()));
  for (int64_t width : widths())
    expectProduct(bound, width, {1, 10, 100}, nans, {402, 0, 860});
}

TEST_P(Hazards, AMatrixAndItsTransposeShareNoState) {
  CsrMatrix a = smallMatrix();
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
  ASSERT_ASSIGN(BoundMatrix transposed,
                BoundMatrix::bindTransposed(testDevice(), plan, a));
  ASSERT_OK(
      transposed.setHostValues(convertValues(a.values, plan.type)->data()));
  for (int64_t width : widths()) {
    expectProduct(bound, width, {1, 10, 100}, nans, {201, 0, 430});
    expectProduct(transposed, width, {1, 10, 100}, nans, {1, 300, 402});
  }
}

TEST_P(Hazards, MisalignedAndStridedOperands) {
  Device &device = testDevice();
  int64_t width = plan.width, bytes = sizeOf(plan.type);
  // An operand among elements that would show in the result if they were read.
  auto embed = [&](const Values &column, int64_t offset, int64_t stride) {
    Values all(offset + 3 * stride + 16, -7777), dense = spread(column, width);
    for (int64_t i = 0; i < 3 * width; ++i)
      all[offset + i / width * stride + i % width] = dense[i];
    return all;
  };
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, smallMatrix()));
  const struct {
    int64_t xOffset, yOffset, xGap, yGap;
    /// What sends a kernel with vector accesses to the generic program.
    const char *guard;
  } cases[] = {{1, 1, 0, 0, "'x % "},
               {4, 1, 0, 0, "'y % "},
               {4, 4, 1, 0, "'ldx % "},
               {4, 4, 0, 3, "'ldy % "},
               {4, 4, 4, 8, nullptr}};
  for (auto [xOffset, yOffset, xGap, yGap, guard] : cases) {
    SCOPED_TRACE(guard ? guard : "aligned");
    int64_t ldx = width + xGap, ldy = width + yGap;
    ASSERT_ASSIGN(DeviceBuffer x,
                  device.copyToDevice(*convertValues(
                      embed({1, 10, 100}, xOffset, ldx), plan.type)));
    std::string result =
        *convertValues(embed({1, 1, 1}, yOffset, ldy), plan.type);
    ASSERT_ASSIGN(DeviceBuffer y, device.copyToDevice(result));
    ASSERT_OK(
        bound.multiply({x.address() + xOffset * bytes,
                        y.address() + yOffset * bytes, width, ldx, ldy, 2, 3},
                       device.stream()));
    ASSERT_OK(
        device.download(result.data(), y.address(), y.size(), device.stream()));
    EXPECT_EQ(widenValues(result, plan.type),
              embed({405, 3, 863}, yOffset, ldy));
    if (guard && width > 1)
      EXPECT_NE(bound.fallbackReason().find(guard), std::string::npos)
          << bound.fallbackReason();
    else
      EXPECT_EQ(bound.fallbackReason(), "");
  }
}

TEST_P(Hazards, HostOperandsKeepWhatLiesBetweenTheirRows) {
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, smallMatrix()));
  ASSERT_ASSIGN(Values got, multiply(bound, {{1, NAN, 10, NAN, 100}},
                                     {{NAN, 5, NAN, 6, NAN}}, {0, 0, 1, 2, 2}));
  EXPECT_EQ(got, Values({201, 5, 0, 6, 430}));
}

TEST_P(Hazards, DeterministicPlansRepeatTheirBits) {
  bool isAtomic = plan.config.find("atomic") != std::string::npos;
  ASSERT_EQ(plan.deterministic, !isAtomic);
  if (isAtomic)
    return;
  // The sum depends on the order of its terms, in f32 and in f64.
  constexpr int kLength = 196608;
  double large = plan.type == kF32 ? 1e8 : 1e17;
  std::vector<Triplet> entries(kLength);
  for (int j = 0; j < kLength; ++j)
    entries[j] = {0, j, std::array{large, 1.0, -large}[j % 3]};
  ASSERT_ASSIGN(BoundMatrix bound,
                bindWithValues(plan, *fromTriplets(1, kLength, entries)));
  int64_t width = plan.width;
  Values x(kLength * width, 1), y(width, NAN);
  Operands call{0, 0, width, width, width};
  ASSERT_ASSIGN(Values first, multiply(bound, x, y, call));
  for (int run = 0; run < 2; ++run) {
    ASSERT_ASSIGN(Values again, multiply(bound, x, y, call));
    EXPECT_EQ(again, first);
  }
}

INSTANTIATE_TEST_SUITE_P(, Hazards, testing::ValuesIn(kCases),
                         [](const auto &info) { return info.param.name; });

TEST(BoundMatrix, FallsBackWhereThePackerRefuses) {
  ASSERT_ASSIGN(Plan plan,
                planOf({"", 1, kF32, "segments", "entries, cut = 4", "64"}));
  CsrMatrix a = skewedMatrix();
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
  ASSERT_OK(checkAgainstHost(bound, a, 1, 0.5, true));
  EXPECT_NE(bound.fallbackReason().find("does not fit in a share"),
            std::string::npos)
      << bound.fallbackReason();

  plan.generic.reset();
  EXPECT_TRUE(failsWith(bindWithValues(plan, a), "does not fit in a share"));
}

TEST(BoundMatrix, RefusesBadCalls) {
  ASSERT_ASSIGN(Plan plan, planOf(kCases[0]));
  plan.generic.reset();
  ASSERT_ASSIGN(BoundMatrix bound,
                BoundMatrix::bind(testDevice(), plan, smallMatrix()));
  auto call = [&](const Operands &operands) {
    return bound.multiply(operands, testDevice().stream());
  };
  EXPECT_TRUE(failsWith(call({}), "no values yet"));
  ASSERT_OK(bound.setHostValues(std::array<float, 4>().data()));
  EXPECT_TRUE(failsWith(call({.width = -1}), "the width -1 is negative"));
  EXPECT_TRUE(failsWith(call({.ldx = 0}), "the leading dimension 0"));
  EXPECT_TRUE(failsWith(call({.ldy = 1 << 30}), "the leading dimension"));
  EXPECT_TRUE(failsWith(call({.x = 2}), "not aligned"));
  EXPECT_TRUE(
      failsWith(call({.x = 256, .y = 512, .width = 2, .ldx = 2, .ldy = 2}),
                "no generic program"));
}

} // namespace
