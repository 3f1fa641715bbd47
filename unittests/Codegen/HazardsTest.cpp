//===- HazardsTest.cpp - Inputs that break sparse libraries ---------------===//

#include "Hazards.h"
#include "Designs.h"

using namespace sparseditto;
using namespace sparseditto::designs;

namespace {

using Values = std::vector<double>;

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
  void SetUp() override {
    static std::map<std::string_view, Plan> built;
    Plan &own = built[GetParam().name];
    if (own.op.empty()) {
      ASSERT_ASSIGN(own, planFor(GetParam().width));
    }
    plan = own;
  }

  /// The tuned program and the generic one. About half of the designs get f64.
  static Result<Plan> planFor(int64_t width) {
    SD_ASSIGN(Design design, designOf(GetParam()));
    if (testDevice().info().sm < 90)
      for (Settings &part : design) {
        part.overlap = false;
        part.cluster = 1;
      }
    auto type = ElementType(std::strlen(GetParam().name) % 2);
    return testPlan(design, signatureOf(width, type), /*generic=*/true);
  }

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

  /// Such a kernel copies x in aligned pieces, so it needs it contiguous.
  bool stagesAVector() const {
    return plan.width == 1 && plan.config.find("staged") != std::string::npos;
  }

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

TEST_P(Hazards, OddWidthsInTheDesignsOwnKernel) {
  // Width 0 stands for any.
  ASSERT_ASSIGN(plan, planFor(0));
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, smallMatrix()));
  for (int64_t width : {1, 3, 7, 33, 41}) {
    expectProduct(bound, width, {1, 10, 100}, nans, {201, 0, 430});
    EXPECT_EQ(bound.fallbackReason(), "");
  }
}

TEST_P(Hazards, Duplicates) {
  ASSERT_ASSIGN(
      BoundMatrix bound,
      bindWithValues(plan, *fromTriplets(1, 1, {{{0, 0, 2}, {0, 0, 3}}})));
  expectProduct(bound, plan.width, {10}, {NAN}, {50});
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
  // Those must divide the width.
  ASSERT_ASSIGN(Design design, designOf(GetParam()));
  bool hasVectorAccesses = design.front().vector > 1 && width % 2 == 0;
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
    if (stagesAVector())
      EXPECT_EQ(bound.fallbackReason().empty(), xOffset == 4 && xGap == 0);
    else if (guard && hasVectorAccesses)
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
  double large = plan.type == ElementType::F32 ? 1e8 : 1e17;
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

/// A bound matrix with operands of its own, on the caller's stream.
struct Call {
  Status prepare(CallersStream &caller, const Plan &plan, const CsrMatrix &a) {
    SD_ASSIGN(bound, BoundMatrix::bind(caller.device, plan, a));
    SD_TRY(bound->setHostValues(convertValues(a.values, plan.type)->data()));
    int64_t width = plan.width;
    SD_ASSIGN(x, caller.device.copyToDevice(
                     *convertValues(Values(a.cols * width, NAN), plan.type)));
    SD_ASSIGN(y, caller.device.copyToDevice(
                     *convertValues(Values(a.rows * width, NAN), plan.type)));
    operands = {x.address(), y.address(), width, width, width};
    return ok();
  }
  Status setOperand(CallersStream &caller, const Values &column) {
    return caller.write(
        x.address(),
        *convertValues(spread(column, operands.width), bound->elementType()));
  }
  void expectResult(CallersStream &caller, const Values &column) {
    std::string bytes(y.size(), 0);
    ASSERT_OK(caller.device.download(bytes.data(), y.address(), y.size(),
                                     caller.stream));
    EXPECT_EQ(widenValues(bytes, bound->elementType()),
              spread(column, operands.width));
    EXPECT_EQ(bound->fallbackReason(), "");
  }

  std::optional<BoundMatrix> bound;
  DeviceBuffer x, y;
  Operands operands;
};

TEST_P(Hazards, TheFirstCallCanBeCaptured) {
  CallersStream caller;
  Call call;
  ASSERT_OK(call.prepare(caller, plan, smallMatrix()));
  ASSERT_ASSIGN(Work replay, caller.device.record([&] {
    return call.bound->multiply(call.operands, caller.stream);
  }));
  for (double k : {1, 2}) {
    ASSERT_OK(call.setOperand(caller, {k, 10 * k, 100 * k}));
    ASSERT_OK(replay());
    call.expectResult(caller, {201 * k, 0, 430 * k});
  }
}

TEST_P(Hazards, TwoCallsInFlightKeepToTheirStreams) {
  CallersStream caller;
  Call late, early;
  ASSERT_OK(late.prepare(caller, plan, smallMatrix()));
  ASSERT_OK(early.prepare(caller, plan, smallMatrix()));
  ASSERT_OK(early.setOperand(caller, {2, 20, 200}));
  ASSERT_OK(caller.device.synchronize(caller.stream));
  ASSERT_OK(late.setOperand(caller, {1, 10, 100}));
  ASSERT_OK(late.bound->multiply(late.operands, caller.stream));
  ASSERT_OK(early.bound->multiply(early.operands, nullptr));
  late.expectResult(caller, {201, 0, 430});
  ASSERT_OK(caller.device.synchronize(nullptr));
  early.expectResult(caller, {402, 0, 860});
}

TEST_P(Hazards, OffsetsPastTwoToThe31) {
  // Few rows far apart reach as far as many that are close.
  constexpr int64_t kRows = 10, kStride = (1 << 28) - 64;
  static_assert((kRows - 1) * kStride > int64_t(1) << 31);
  static std::unique_ptr<Device> lazy = createLazyEmulator();
  Device &device = testDevice().info().emulated ? *lazy : testDevice();
  int64_t width = plan.width, ldx = stagesAVector() ? 1 : kStride,
          xPitch = ldx * sizeOf(plan.type), pitch = kStride * sizeOf(plan.type);
  Result<DeviceBuffer> x = device.allocate(kRows * xPitch),
                       y = device.allocate(kRows * pitch);
  if (!x || !y)
    GTEST_SKIP() << x.message() << y.message();
  std::vector<Triplet> entries;
  for (int32_t row = 0; row < kRows; ++row) {
    entries.insert(entries.end(), {{row, row, 2}, {row, kRows - 1, 100}});
    std::string own = *convertValues(spread({row + 1.0}, width), plan.type);
    for (DeviceAddress to :
         {x->address() + row * xPitch, y->address() + row * pitch})
      ASSERT_OK(device.upload(to, own.data(), std::ssize(own)));
  }
  CsrMatrix a = *fromTriplets(kRows, kRows, entries);
  ASSERT_ASSIGN(BoundMatrix bound, BoundMatrix::bind(device, plan, a));
  ASSERT_OK(bound.setHostValues(convertValues(a.values, plan.type)->data()));
  ASSERT_OK(
      bound.multiply({x->address(), y->address(), width, ldx, kStride, 1, 1},
                     device.stream()));
  EXPECT_EQ(bound.fallbackReason(), "");
  for (int32_t row = 0; row < kRows; ++row) {
    std::string got(width * sizeOf(plan.type), 0);
    ASSERT_OK(device.download(got.data(), y->address() + row * pitch,
                              std::ssize(got), device.stream()));
    EXPECT_EQ(widenValues(got, plan.type),
              spread({3 * (row + 1.0) + 100 * kRows}, width))
        << "in row " << row;
  }
}

INSTANTIATE_TEST_SUITE_P(, Hazards, testing::ValuesIn(kCases),
                         [](const auto &info) { return info.param.name; });

} // namespace
