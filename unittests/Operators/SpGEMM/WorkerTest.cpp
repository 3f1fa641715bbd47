//===- WorkerTest.cpp - Trials of SpGEMM plans ----------------------------===//

#include "Products.h"

#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Measure/Worker.h"
#include "sparseditto/Runtime/SpGEMM.h"

#include <gmock/gmock.h>

using namespace sparseditto;
using testing::MatchesRegex;

namespace {

using SharedPattern = std::shared_ptr<const CsrPattern>;

SharedPattern shortRows(int rows, int cols, unsigned seed) {
  return std::make_shared<CsrMatrix>(
      randomMatrix(rows, cols, 30, seed, [](int row) { return row % 7; }));
}

/// Each row has its first `length` columns.
SharedPattern leadingColumns(int rows, int cols, int length) {
  CsrPattern pattern{rows, cols};
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < length; ++column)
      pattern.colIdx.push_back(column);
    pattern.rowPtr.push_back(int32_t(pattern.entries()));
  }
  return std::make_shared<CsrPattern>(std::move(pattern));
}

/// The operator and the element type.
class SpGEMMWorkerTest
    : public testing::TestWithParam<std::tuple<std::string, ElementType>> {
protected:
  void SetUp() override {
    ASSERT_ASSIGN(
        worker,
        Worker::start(testDevice().info().emulated ? "emulator" : "cuda"));
    worker->setPatterns({a, b});
    ASSERT_ASSIGN(plan, testPlan(genericDesign(signature), signature));
  }

  /// The verdict and its message.
  std::string judge(const Plan &candidate) {
    trial = worker->runTrial(candidate);
    EXPECT_EQ(trial.timing.has_value(),
              trial.verdict == Verdict::Ok && !worker->device().emulated);
    return concat(nameOf(trial.verdict), ": ", trial.message);
  }

  /// The same for the right plan, followed by a store to a word of `buffer`.
  std::string judgeWithStore(const char *buffer, int64_t index) {
    Plan flawed = plan;
    KernelBuilder k("flaw", 32, plan.type);
    (k.ints(buffer) + index).store(k.integer(0x40400000));
    Result<LaunchStep> launch = k.finish(flawed);
    if (!launch)
      return launch.message();
    launch->gridX = "1";
    flawed.tuned.onCall.emplace_back(*launch);
    if (!worker->device().emulated)
      if (Status built = compilePlan(flawed, worker->device().sm); !built)
        return built.message();
    return judge(flawed);
  }

  Signature signature{std::get<0>(GetParam()), std::get<1>(GetParam())};
  SharedPattern a = shortRows(60, 45, 1), b = shortRows(45, 70, 2);
  std::unique_ptr<Worker> worker;
  Plan plan;
  Trial trial;
};

TEST_P(SpGEMMWorkerTest, AdmitsARightPlanAndReportsItsMemory) {
  ASSERT_ASSIGN(CsrPattern c, multiplyPatterns(*a, *b));
  int64_t entries = c.entries();
  EXPECT_EQ(judge(plan), "ok: ");
  EXPECT_EQ(trial.resultEntries, entries);
  EXPECT_EQ(trial.peakBytes - trial.layoutBytes,
            4 * (61 + 46) + 8 * 61 +
                (a->entries() + b->entries() + entries) *
                    (4 + sizeOf(plan.type)));
}

TEST_P(SpGEMMWorkerTest, FollowsItsPatternsAndOperators) {
  SharedPattern square = shortRows(45, 45, 3);
  Signature other = signature, dense = signatureOf(1, plan.type);
  other.op = plan.op == "spgemm" ? "spgemm-values" : "spgemm";
  ASSERT_ASSIGN(Plan otherMode, testPlan(genericDesign(other), other));
  ASSERT_ASSIGN(Plan spmv, testPlan(genericDesign(dense), dense));
  for (const auto &[left, right] :
       {std::pair(a, b), {a, square}, {square, square}, {square, b}}) {
    ASSERT_ASSIGN(CsrPattern c, multiplyPatterns(*left, *right));
    worker->setPatterns({left, right});
    for (const Plan *next : {&plan, &otherMode, &spmv, &plan})
      EXPECT_EQ(judge(*next), "ok: ") << next->op;
    EXPECT_EQ(trial.resultEntries, c.entries());
  }
}

TEST_P(SpGEMMWorkerTest, AFlawCostsOnlyItsCandidate) {
  for (auto [buffer, index, verdict] :
       {std::tuple("cValues", int64_t(1), "wrong: 1 values are wrong"),
        {"cColIdx", 0, "wrong: .*columns.*"},
        {"cRowPtr", 2, "wrong: 1 row pointers are wrong"},
        {"bValues", 1, "wrong: the inputs were changed"},
        {"aColIdx", 0, "wrong: the inputs were changed"},
        {"cValues", int64_t(1) << 36,
         "failed: .*(out of bounds|illegal memory access).*"}}) {
    EXPECT_THAT(judgeWithStore(buffer, index), MatchesRegex(verdict)) << buffer;
    EXPECT_EQ(judge(plan), "ok: ") << buffer;
  }
}

TEST_P(SpGEMMWorkerTest, FailsAPlanThatRefusesTheTask) {
  for (bool hasGeneric : {false, true}) {
    Plan refusing = plan;
    if (hasGeneric)
      refusing.generic = plan.tuned;
    if (plan.op == "spgemm")
      refusing.tuned.onCount.emplace_back(GuardStep{"rows < 7"});
    else
      refusing.tuned.bindGuards.emplace_back("rows < 7");
    EXPECT_THAT(judge(refusing), MatchesRegex("failed: .*rows < 7.*"));
  }
}

TEST_P(SpGEMMWorkerTest, HoldsAPlanToItsWorkspace) {
  plan.maxWorkspace = 8 << 20;
  EXPECT_EQ(judge(plan), "ok: ");
  plan.tuned.onBind.emplace_back(SizeStep{"waste", "9000000"});
  EXPECT_THAT(judge(plan), MatchesRegex("wrong: its workspace .* 8388608"));
  EXPECT_GE(trial.layoutBytes, 9000000);
}

TEST_P(SpGEMMWorkerTest, RefusesWhatCannotBeMultiplied) {
  worker->setPatterns(
      {leadingColumns(1000000, 1, 1), leadingColumns(1, 1000000, 1000000)});
  EXPECT_TRUE(
      failsWith(worker->prepare(signature), "at least 1000000000000 entries"));
  worker->setPatterns({a, a});
  EXPECT_TRUE(failsWith(worker->prepare(signature), "shape mismatch"));
  worker->setPatterns({a, b});
  EXPECT_EQ(judge(plan), "ok: ");
}

TEST_P(SpGEMMWorkerTest, MeasuresCusparseOnlyOnAGpu) {
  Result<Baseline> baseline = worker->measureBaseline(signature);
  if (worker->device().emulated) {
    EXPECT_TRUE(failsWith(baseline, "needs a GPU"));
  } else {
    ASSERT_OK(baseline);
    EXPECT_THAT(baseline->config,
                MatchesRegex(plan.op == "spgemm" ? "alg[12]" : "reuse"));
    EXPECT_GT(baseline->defaultUs, 0);
  }
  EXPECT_EQ(judge(plan), "ok: ");
}

INSTANTIATE_TEST_SUITE_P(
    , SpGEMMWorkerTest,
    testing::Values(std::tuple("spgemm", ElementType::F32),
                    std::tuple("spgemm-values", ElementType::F64)),
    [](const auto &info) {
      return std::get<0>(info.param) == "spgemm" ? "Full" : "Values";
    });

} // namespace
