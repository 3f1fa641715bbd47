//===- SolveTest.cpp - Triangular solves and their check ------------------===//

#include "Products.h"
#include "sparseditto/Agent/DesignSpace.h"
#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Measure/Workbench.h"
#include "sparseditto/Runtime/Solver.h"

using namespace sparseditto;
using enum ElementType;

namespace {

/// A band, a random entry in each row, and a full row and column.
std::shared_ptr<const CsrPattern> bandWithArrow(int32_t rows) {
  std::mt19937 random(1);
  std::vector<Triplet> entries;
  for (int32_t row = 0; row < rows; ++row)
    for (int32_t column :
         {row, row / 7 * 7, int32_t(random() % rows), rows - 1})
      entries.insert(entries.end(), {{row, column, 1}, {column, row, 1}});
  return std::make_shared<CsrMatrix>(
      orAbort(fromTriplets(rows, rows, entries)));
}

Signature signatureFor(ElementType type, int64_t width,
                       const Triangle &triangle = {}) {
  Signature signature{width == 1 ? "spsv" : "spsm", type, width};
  signature.dense.options = triangle.options();
  return signature;
}

class Solves : public testing::Test {
protected:
  Solves() { workbench.setPatterns({bandWithArrow(300)}); }
  std::string findingOf(const Plan &plan) {
    return workbench.runTrial(plan, kUntimed).message;
  }
  static Plan planFor(const Signature &signature) {
    return orAbort(testPlan(genericDesign(signature), signature));
  }

  Workbench workbench{testDevice(), findHarness};
};

TEST_F(Solves, AreRightForEveryTriangle) {
  for (int bits = 0; bits < 8; ++bits) {
    Signature signature =
        signatureFor(bits % 3 ? F64 : F32, bits == 5 ? 35 : 1 + bits % 2 * 2,
                     {bool(bits & 1), bool(bits & 2), bool(bits & 4)});
    EXPECT_EQ(findingOf(planFor(signature)), "") << signature.form();
  }
}

TEST_F(Solves, AreRightInEveryDesignOneStepAway) {
  Problem problem{signatureFor(F64, 5), {}, testDevice().info()};
  Designs designs = proposeDesigns(problem);
  llvm::append_range(designs, neighboursOf(problem, designs.at(0)));
  designs.push_back(
      orAbort(parseDesign(configText("levels", "entries, lag = 0", "32", ""))));
  EXPECT_GE(designs.size(), 12U);
  for (const Design &design : designs) {
    ASSERT_ASSIGN(Plan plan, testPlan(design, problem.signature));
    EXPECT_EQ(findingOf(plan), "") << plan.config;
  }
}

TEST_F(Solves, HandOverThroughShufflesAndClusters) {
  std::unique_ptr<Device> device = createEmulator(/*scheduleSeed=*/3);
  Workbench shuffled(*device, findHarness);
  shuffled.setPatterns({bandWithArrow(300)});
  for (int bits = 0; bits < 12; ++bits) {
    Signature signature =
        signatureFor(bits % 5 ? F64 : F32, bits % 3 ? 1 : 3,
                     {bool(bits & 1), bits == 7, bool(bits & 2)});
    std::string config = concat(
        "#sparseditto.config<repr = <layout = levels, run = ", 1 << bits % 4,
        ", group = ", 1 << bits % 7,
        ">, schedule = <split = entries, rounds = ", 1 + bits % 2,
        ", shuffles = ", bits % 4 ? "true" : "false",
        ">, hw = <block = 64, cluster = ", 1 << bits / 3,
        ", vector = ", bits % 3 ? 1 : 2, ">>");
    ASSERT_ASSIGN(Design design, parseDesign(config));
    ASSERT_ASSIGN(Plan plan, testPlan(design, signature));
    EXPECT_EQ(findingOf(plan), "") << config;
    ASSERT_ASSIGN(plan, generatePlan(design, signature, {}));
    EXPECT_EQ(shuffled.runTrial(plan, kUntimed).message, "") << config;
  }
}

TEST(SolveFeatures, DescribeTheNamedTriangle) {
  // Below the diagonal is a chain, and above it each row needs the last one.
  std::vector<Triplet> entries;
  for (int32_t row = 0; row < 63; ++row)
    entries.insert(entries.end(), {{row + 1, row, 1}, {row, 63, 1}});
  CsrMatrix matrix = orAbort(fromTriplets(64, 64, entries));
  auto featuresOf = [&](const Triangle &triangle) {
    Features f;
    Signature signature = signatureFor(F64, 1, triangle);
    operatorOf(signature).addFeatures(f, signature, matrix);
    return std::vector{f.depth,       f.depthBy8,   f.depthBy32,
                       f.widestLevel, f.thinLevels, 64 * f.meanNeeds};
  };
  EXPECT_EQ(featuresOf({}), (std::vector<double>{64, 8, 2, 1, 1, 63}));
  EXPECT_EQ(featuresOf({false, false, true}), featuresOf({}));
  EXPECT_EQ(featuresOf({true}), (std::vector<double>{2, 2, 2, 63, 0.5, 63}));
}

TEST_F(Solves, KeepTheirBoundInALongRow) {
  workbench.setPatterns({bandWithArrow(20'000)});
  EXPECT_EQ(findingOf(planFor(signatureFor(F32, 1))), "");
}

TEST_F(Solves, EndInAnyOrderOfBlocks) {
  Signature signature = signatureFor(F32, 1);
  ASSERT_ASSIGN(Design design,
                parseDesign(configText("levels", "entries", "64", "")));
  ASSERT_ASSIGN(Plan plan, generatePlan(design, signature, {}));
  std::unique_ptr<Device> device = createEmulator(/*scheduleSeed=*/7);
  Workbench shuffled(*device, findHarness);
  shuffled.setPatterns({bandWithArrow(300)});
  for (int round = 0; round < 8; ++round)
    EXPECT_EQ(shuffled.runTrial(plan, kUntimed).message, "");
}

TEST_F(Solves, HaveACheckThatFindsFlaws) {
  // The last of such blocks has a row to finish.
  ASSERT_ASSIGN(Design design,
                parseDesign(configText("levels, run = 4", "entries",
                                       "256, vector = 4", "")));
  ASSERT_ASSIGN(Plan right, testPlan(design, signatureFor(F64, 2)));
  Plan wrong = right;
  auto launchOf = [](Plan &plan) -> LaunchStep & {
    return std::get<LaunchStep>(plan.tuned.onCall.back());
  };
  launchOf(wrong).gridX += " - 1";
  EXPECT_TRUE(findingOf(wrong).starts_with("the residual of row"));
  wrong = right;
  std::ranges::replace(launchOf(wrong).arguments, "ldy", "width");
  EXPECT_EQ(findingOf(wrong), "elements outside the solution were written");
}

/// Each block waits for the one before it, by its ticket or by its number.
Status runChain(bool takesTickets) {
  std::unique_ptr<Device> device = createEmulator();
  KernelBuilder k("chain", kWarpSize, F32);
  Buffer<Int> flags = k.ints("flags");
  Var<Int> ticket(k.blockId());
  if (takesTickets)
    k.when(k.lane() == 0, [&] { ticket.set(flags.fetchAdd(k.integer(1))); });
  Int own = k.shuffle(KernelBuilder::Shuffle::From, ticket.get(), 0);
  k.loopWhile(
      [&] { return (own > 0) & ((flags + own).load({Access::Volatile}) == 0); },
      [&] { k.pause(); });
  (flags + own + 1).store(k.integer(1), Access::Volatile);
  Plan plan;
  SD_TRY(k.finish(plan));
  SD_ASSIGN(auto kernel, device->load(plan.kernels[0]));
  SD_ASSIGN(DeviceBuffer memory,
            device->copyToDevice(std::vector<int32_t>(10)));
  DeviceAddress address = memory.address();
  void *arguments[] = {&address};
  return kernel->launch({.gridX = 9, .block = kWarpSize}, arguments, nullptr);
}

TEST(Emulator, ReportsADeadlockOfBlocks) {
  EXPECT_TRUE(succeeds(runChain(/*takesTickets=*/true)));
  EXPECT_TRUE(failsWith(
      runChain(/*takesTickets=*/false),
      "deadlock: every resident block waits, and 6 blocks have not started"));
}

} // namespace
