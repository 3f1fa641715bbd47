//===- AttentionTest.cpp - Attention and its check ------------------------===//

#include "Admit.h"
#include "sparseditto/Agent/DesignSpace.h"
#include "sparseditto/Dialect/SparseDitto/Score.h"
#include "sparseditto/Runtime/AttentionOperands.h"

using namespace sparseditto;
using enum ElementType;

namespace {

Signature signatureFor(const AttentionShape &shape) {
  Signature signature = signatureOf(shape.emptyPlan());
  signature.op = "attention";
  signature.dense.options =
      orAbort(operatorOf(signature).readOptions(signature));
  return signature;
}

Plan planFor(const AttentionShape &shape) {
  Signature signature = signatureFor(shape);
  return orAbort(
      testPlan(genericDesign(signature), signature, /*generic=*/true));
}

LaunchStep &launchOf(Program &program, std::string_view kernel) {
  return std::get<LaunchStep>(*llvm::find_if(program.onCall, [&](Step &step) {
    auto *launch = std::get_if<LaunchStep>(&step);
    return launch && launch->kernel == kernel;
  }));
}

constexpr const char *kOddScore =
    "add(div(mul(q, w), add(abs(k), c)), max(neg(k), min(q, sub(w, 0.25))))";

TEST(Attention, IsRightInEveryTypeAndShape) {
  for (const AttentionShape &shape : {AttentionShape{F32, "dot", 1, 1, 1},
                                      {F32, "dot", 6, 8, 12},
                                      {F32, "dot", 1, 1100, 3},
                                      {F32, "gat", 40, 1, 2},
                                      {F32, kOddScore, 2, 3, 3},
                                      {F16, "gatv2", 2, 24, 24},
                                      {BF16, "gat", 3, 1, 515},
                                      {BF16, "sub(q, k)", 2, 1, 8}}) {
    SCOPED_TRACE(concat(signatureFor(shape).form(), " at width ", shape.width));
    EXPECT_TRUE(succeeds(admit(testDevice(), planFor(shape))));
  }
}

TEST(Attention, IsRightInEveryDesignOneStepAway) {
  Problem problem{
      signatureFor({F32, "gatv2", 3, 12, 12}), {}, testDevice().info()};
  Designs designs = neighboursOf(problem, proposeDesigns(problem).at(0));
  EXPECT_GE(designs.size(), 8U);
  for (const Design &design : designs) {
    ASSERT_ASSIGN(Plan plan, testPlan(design, problem.signature));
    EXPECT_TRUE(succeeds(admit(testDevice(), plan))) << plan.config;
  }
}

TEST(Attention, KeepsItsBoundInVeryLongRowsAndColumns) {
  auto pattern =
      std::make_shared<CsrPattern>(CsrPattern{2, 3, {0, 200'000, 200'001}});
  for (int i = 0; i < pattern->rowPtr.back(); ++i)
    pattern->colIdx.push_back(i % 50 ? 1 : 0);
  Plan plan = planFor({F32, "dot", 1, 128, 4});
  plan.generic.reset();
  Workbench workbench(testDevice(), findHarness);
  workbench.setPatterns({pattern});
  EXPECT_EQ(workbench.runTrial(plan, kUntimed).message, "");
}

TEST(Attention, ItsCheckFindsFlawsInEachPass) {
  Plan right = planFor({F32, "gatv2", 2, 4, 4});
  for (auto [kernel, from, to, message] :
       {std::tuple("attend", "scale", "slope", "is wrong in row"),
        {"attend", "threshold", "pass", "the result is wrong"},
        {"attend_rows", "slope", "scale", "gradient is wrong"},
        {"attend_rows", "wantsBias", "x", "was not written"},
        {"attend_columns", "threshold", "x", "gradient is wrong"},
        {"attend_columns", "keptScale", "scale", "gradient is wrong"},
        {"generic_attend_columns", "scale", "slope", "at width 133"}}) {
    Plan plan = right;
    Program &program = *kernel == 'g' ? *plan.generic : plan.tuned;
    std::ranges::replace(launchOf(program, kernel).arguments, from, to);
    EXPECT_TRUE(failsWith(admit(testDevice(), plan), message))
        << kernel << from;
  }
}

TEST(Attention, DerivativesAgreeWithDifferences) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> draw(0.1, 1);
  for (const char *text : {"dot", "gat", "gatv2", kOddScore}) {
    ASSERT_ASSIGN(Score score, Score::parse(text));
    EXPECT_EQ(orAbort(Score::parse(score.print(true))).term, score.term);
    for (int round = 0; round < 60; ++round) {
      std::array<double, 4> at, beside;
      for (double &own : at)
        own = draw(random) * (&own == &at[3] || random() % 2 ? 1 : -1);
      beside = at;
      beside[round % 3] += 1e-7;
      EXPECT_NEAR(
          score.derivative(Formula::Kind(Score::kQuery + round % 3))
              .evaluate(at),
          (score.term.evaluate(beside) - score.term.evaluate(at)) / 1e-7, 1e-4);
    }
  }
}

TEST(Attention, ItsOptionsSurviveAPlanFile) {
  Plan plan = planFor({F16, "sub(k,q)", 4, 2, 8});
  ASSERT_ASSIGN(Plan read, parsePlan(serializePlan(plan)));
  EXPECT_EQ(signatureOf(read).form(),
            "f16; heads = 4; key-width = 2; score = sub(k, q)");
  ASSERT_OK(compilePlan(plan, 80));
  EXPECT_NE(plan.kernels[2].ptx.find("ex2.approx"), std::string::npos);
}

} // namespace
