//===- BoundMatrixTest.cpp - Fallbacks and bad calls ----------------------===//

#include "Codegen/Hazards.h"
#include "IdleDevice.h"

#include "sparseditto/Runtime/SpGEMM.h"

using namespace sparseditto;

namespace {

Result<Plan> planOf(const char *repr, const char *schedule) {
  SD_ASSIGN(Design design, parseDesign(configText(repr, schedule, "64", "")));
  return testPlan(design, signatureOf(1), /*generic=*/true);
}

TEST(BoundMatrix, FallsBackWhereThePackerRefuses) {
  ASSERT_ASSIGN(Plan plan, planOf("segments", "entries, cut = 4"));
  CsrMatrix a = skewedMatrix();
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
  ASSERT_OK(checkAgainstHost(bound, a, 1, 0.5, true));
  EXPECT_NE(bound.fallbackReason().find("does not fit in a share"),
            std::string::npos)
      << bound.fallbackReason();

  plan.generic.reset();
  EXPECT_TRUE(failsWith(bindWithValues(plan, a), "does not fit in a share"));
}

TEST(BoundMatrix, TakesMoreColumnsThanAGridHasTiles) {
  constexpr int64_t kWidth = (1 << 16) + 3;
  Signature signature = signatureOf(0);
  signature.dense.epilogue = true;
  ASSERT_ASSIGN(Plan anyWidth, testPlan({{.block = 32}}, signature));
  Plan fallingBack = anyWidth;
  fallingBack.width = 1;
  fallingBack.generic = anyWidth.tuned;
  fallingBack.tuned.callGuards = {"width == 1"};
  std::vector<double> x(kWidth), bias(kWidth), want(kWidth);
  for (int64_t j = 0; j < kWidth; ++j)
    want[j] = 3 * (x[j] = double(j)) + (bias[j] = double(j % 7));
  CsrMatrix a = {{1, 1, {0, 1}, {0}}, {3}};
  for (const Plan &plan : {anyWidth, fallingBack}) {
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
    ASSERT_ASSIGN(std::vector<double> y,
                  multiply(bound, x, x,
                           {.width = kWidth, .ldx = kWidth, .ldy = kWidth},
                           bias));
    EXPECT_TRUE(y == want);
  }
}

/// Notes each launch by its kernel's name, and each fill.
struct NotingDevice final : IdleDevice {
  struct NotingKernel final : LoadedKernel {
    NotingKernel(std::string &notes, std::string name)
        : notes(notes), name(std::move(name)) {}
    Status launch(const LaunchShape &shape, std::span<void *>,
                  Stream) override {
      notes += concat(shape.overlap ? "overlapping " : "", name, "; ");
      return ok();
    }
    std::string &notes;
    std::string name;
  };
  Result<std::unique_ptr<LoadedKernel>> load(const Kernel &kernel) override {
    return std::make_unique<NotingKernel>(notes, kernel.name);
  }
  Status fill(DeviceAddress, uint32_t, int64_t, Stream) override {
    notes += "fill; ";
    return ok();
  }
  std::string notes;
};

TEST(BoundMatrix, LaunchesAlikeWhateverTheHostCalledBefore) {
  // A graph may be replayed between any two calls, so new values must end in
  // something that an overlapping product is free to follow.
  DeviceInfo target{.sm = 90};
  ASSERT_ASSIGN(Plan plan, generatePlan({{.overlap = true}}, {"spmv"}, target));
  for (const char *fence : {"fill; ", "set_values; "}) {
    NotingDevice device;
    ASSERT_ASSIGN(BoundMatrix bound,
                  BoundMatrix::bind(device, plan, smallMatrix()));
    device.notes.clear();
    ASSERT_OK(bound.setValues(256, {}));
    ASSERT_OK(bound.multiply({512, 1024}, {}));
    EXPECT_EQ(device.notes,
              concat("set_values; ", fence, "overlapping product; "));
    ASSERT_OK(addGenericProgram(plan, target));
  }
}

TEST(Packers, RefuseAParameterThatTheyDoNotKnow) {
  IdleDevice device;
  CsrMatrix a = smallMatrix();
  for (const char *packer : {"csr", "csc", "coo", "segments", "sell"}) {
    Plan plan{.op = "spmv", .tuned = {{{packer, "p", {{"newer", 1}}}}}};
    EXPECT_TRUE(failsWith(BoundMatrix::bind(device, plan, a),
                          concat(packer, "' has no parameter 'newer'")));
  }
  for (const char *packer : {"pairs", "places", "panels"}) {
    Plan plan{.op = "spgemm-values",
              .tuned = {{{packer, "p", {{"newer", 1}}}}}};
    EXPECT_TRUE(failsWith(BoundSpGEMM::bind(device, plan, a, a,
                                            std::make_shared<SpGEMMPattern>()),
                          concat(packer, "' has no parameter 'newer'")));
  }
}

TEST(BoundMatrix, RefusesBadCalls) {
  ASSERT_ASSIGN(Plan plan, planOf("csr", "rows, team = 4"));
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
