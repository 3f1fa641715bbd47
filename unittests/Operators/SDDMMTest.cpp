//===- SDDMMTest.cpp - SDDMM and its check --------------------------------===//

#include "Admit.h"
#include "sparseditto/Agent/DesignSpace.h"

using namespace sparseditto;

namespace {

TEST(SDDMM, IsRightInEveryTypeAndTeamSize) {
  using enum ElementType;
  for (auto [type, width] : {std::pair(F32, 1),
                             {F32, 3},
                             {F32, 8},
                             {F32, 132},
                             {F32, 5000},
                             {F64, 6},
                             {F64, 41},
                             {F16, 7},
                             {F16, 64},
                             {BF16, 20},
                             {BF16, 256}}) {
    SCOPED_TRACE(concat(nameOf(type), " at width ", width));
    ASSERT_ASSIGN(Plan plan, sddmmPlan(type, width));
    ASSERT_OK(admit(testDevice(), plan));
  }
}

TEST(SDDMM, IsRightInEveryDesignOneStepAway) {
  Problem problem{{"sddmm", ElementType::F32, 24}, {}, testDevice().info()};
  Designs designs = neighboursOf(problem, proposeDesigns(problem).at(0));
  // Two for the block, the cut and the lanes, a narrower access, and reuse.
  EXPECT_EQ(designs.size(), 8U);
  for (const Design &design : designs) {
    ASSERT_ASSIGN(Plan plan, testPlan(design, problem.signature));
    EXPECT_TRUE(succeeds(admit(testDevice(), plan))) << plan.config;
  }
}

TEST(SDDMM, IsRightForSeveralHeads) {
  for (int width : {1, 12, 33}) {
    Problem problem{
        {"sddmm", ElementType::F32, width}, {}, testDevice().info()};
    problem.signature.dense.options["heads"] = "3";
    for (const Design &design : proposeDesigns(problem)) {
      ASSERT_ASSIGN(Plan plan, testPlan(design, problem.signature));
      EXPECT_TRUE(succeeds(admit(testDevice(), plan))) << plan.config;
    }
  }
}

TEST(SDDMM, ItsCheckCoversTheTasksOwnPattern) {
  ASSERT_ASSIGN(Plan plan, sddmmPlan(ElementType::F32, 4));
  std::get<LaunchStep>(plan.tuned.onCall[0]).gridX += " * (entries > 1000)";
  EXPECT_TRUE(failsWith(admit(testDevice(), plan), "entry 0 is wrong"));
}

TEST(SDDMM, ItsCheckFindsFlawsInEitherProgram) {
  ASSERT_ASSIGN(Plan plan, sddmmPlan(ElementType::F16, 16));
  Plan tooFewBlocks = plan, tooNarrow = plan;
  std::get<LaunchStep>(tooFewBlocks.tuned.onCall[0]).gridX += " - 1";
  EXPECT_TRUE(
      failsWith(admit(testDevice(), tooFewBlocks), "is wrong at width 16"));
  auto &launch = std::get<LaunchStep>(tooNarrow.generic->onCall[0]);
  std::ranges::replace(launch.arguments, "width", "fewer");
  auto &steps = tooNarrow.generic->onCall;
  steps.insert(steps.begin(), AssignStep{"fewer", "width - 1"});
  EXPECT_TRUE(
      failsWith(admit(testDevice(), tooNarrow), "is wrong at width 17"));
}

TEST(SDDMM, BuildsForGpusWithWholeAccesses) {
  ASSERT_ASSIGN(Plan plan, sddmmPlan(ElementType::BF16, 64));
  ASSERT_OK(compilePlan(plan, 80));
  EXPECT_NE(plan.kernels[0].ptx.find("ld.global.v4.u32"), std::string::npos);
}

} // namespace
