//===- GateTest.cpp - The gate rejects kernels that are wrong -------------===//

#include "Products.h"

#include "Operators/SpMM/GateKernels.h"
#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Measure/Worker.h"

#include <gmock/gmock.h>

#include <numeric>

using namespace sparseditto;

namespace {

enum class Flaw : uint8_t {
  None,
  SkipsLastRow,
  SkipsAnEntry,
  LowPrecision,
  AddsInOneChain,
  FlushesSubnormals,
  MultipliesPadding,
  IgnoresBeta,
  ReadsYWithoutBeta,
  KeepsOldValues,
  WritesPastY,
  ChangesX,
  ForgetsAlphaWithoutBeta,
  TrustsAnEarlierResult,
  Crashes,
  Dawdles
};

/// An SpMV with one thread for each row, and one flaw.
void emitFlawed(KernelBuilder &k, Flaw flaw) {
  Int rows = k.scalar("rows");
  Buffer<Real> x = k.reals("x"), y = k.reals("y");
  k.gridLoop(rows - (flaw == Flaw::SkipsLastRow), [&](Int row) {
    Buffer<Int> bounds = k.ints("p0.rowPtr") + row;
    Int begin = bounds[0], end = bounds[1];
    Var<Real> sum(flaw == Flaw::MultipliesPadding ? k.real(0) * x[0]
                                                  : k.real(0));
    if (flaw == Flaw::SkipsAnEntry)
      end = select(row == 7, end - 1, end);
    auto add = [&](const Var<Real> &sum, Int p) {
      Real value = k.reals("values")[p];
      if (flaw == Flaw::LowPrecision) {
        // Keeps ten bits of an f32's fraction, as TF32 does, or 39 of an f64's.
        Real split = value * k.real(8193);
        value = split - (split - value);
      }
      sum.set(fma(value, x[k.ints("p0.colIdx")[p]], sum.get()));
    };
    int stretch = flaw == Flaw::AddsInOneChain ? 1 << 20 : 100;
    k.loop(begin, end, stretch, [&](Int first) {
      Var<Real> part(k.real(0));
      k.loop(first, min(first + stretch, end), 1, [&](Int p) { add(part, p); });
      sum.set(sum.get() + part.get());
    });
    Real beta = flaw == Flaw::IgnoresBeta ? k.real(0) : k.realScalar("beta");
    Real old = (y + row).load({.active = flaw == Flaw::ReadsYWithoutBeta
                                             ? Bool()
                                             : beta != k.real(0)});
    Real alpha = k.realScalar("alpha");
    if (flaw == Flaw::ForgetsAlphaWithoutBeta)
      alpha = select(beta == k.real(0), k.real(1), alpha);
    Real result = fma(alpha, sum.get(), beta * old);
    if (flaw == Flaw::TrustsAnEarlierResult) {
      Real earlier = y[row];
      Bool isNumber = earlier == Real(earlier);
      result = select(isNumber & (beta == k.real(0)), earlier, result);
    }
    (y + row).store(flaw == Flaw::FlushesSubnormals ? k.real(0) : result);
    if (flaw == Flaw::FlushesSubnormals)
      (y + row).addAtomically(result);
    k.when(row == 0, [&] {
      if (flaw == Flaw::WritesPastY)
        (y + rows).store(k.real(0));
      if (flaw == Flaw::ChangesX)
        (x + (k.scalar("cols") - 1)).store(k.real(0));
      if (flaw == Flaw::Crashes)
        (y + (int64_t(1) << 36)).store(k.real(0));
      // It ends by itself, after a few seconds on a GPU.
      if (flaw == Flaw::Dawdles)
        k.loop(k.integer(0), k.integer(1 << 26), 1,
               [&](Int) { y.store(y[0] * k.realScalar("alpha")); });
    });
  });
}

Result<Plan> flawedPlan(Flaw flaw, ElementType type, const DeviceInfo &target) {
  Signature signature = signatureOf(1, type);
  SD_ASSIGN(Plan plan,
            generatePlan(genericDesign(signature), signature, target));
  KernelBuilder k("flawed", 64, type);
  emitFlawed(k, flaw);
  SD_ASSIGN(LaunchStep launch, k.finish(plan));
  launch.gridX = "2";
  plan.tuned.onCall = {launch};
  if (flaw == Flaw::KeepsOldValues) {
    // Sets the values only while the first of them is still a hole.
    KernelBuilder once("set_once", 32, type);
    Buffer<Real> values = once.reals("values");
    once.when(once.threadId() == 0, [&] {
      once.when(!once.isEntry(values[0]), [&] {
        once.loop(once.integer(0), once.scalar("entries"), 1,
                  [&](Int p) { (values + p).store(once.reals("input")[p]); });
      });
    });
    SD_ASSIGN(launch, once.finish(plan));
    launch.gridX = "1";
    plan.tuned.onValues = {launch};
  }
  if (!target.emulated)
    SD_TRY(compilePlan(plan, target.sm));
  return plan;
}

class GateTest : public testing::TestWithParam<ElementType> {
protected:
  void SetUp() override {
    ASSERT_ASSIGN(
        worker,
        Worker::start(testDevice().info().emulated ? "emulator" : "cuda"));
    worker->setPatterns({std::make_shared<CsrMatrix>(skewedMatrix())});
  }

  /// The verdict and its message.
  std::string judge(Flaw flaw) {
    Result<Plan> plan = flawedPlan(flaw, GetParam(), worker->device());
    if (!plan)
      return plan.message();
    plan->source = source;
    Trial trial = worker->runTrial(*plan);
    EXPECT_EQ(trial.timing.has_value(),
              trial.verdict == Verdict::Ok && !worker->device().emulated);
    return concat(nameOf(trial.verdict), ": ", trial.message);
  }

  std::unique_ptr<Worker> worker;
  /// If not empty, plans pass for written ones.
  std::string source;
};

#define EXPECT_VERDICT(flaw, pattern)                                          \
  EXPECT_THAT(judge(flaw), testing::ContainsRegex(pattern))

TEST_P(GateTest, RejectsEachFlaw) {
  EXPECT_VERDICT(Flaw::None, "^ok: $");
  EXPECT_VERDICT(Flaw::SkipsLastRow, "^wrong: 1 elements of A x");
  EXPECT_VERDICT(Flaw::SkipsAnEntry, "^wrong: 1 elements");
  EXPECT_VERDICT(Flaw::LowPrecision, "^wrong: .* of A x");
  EXPECT_VERDICT(Flaw::MultipliesPadding, "^wrong: .* Inf and NaN");
  EXPECT_VERDICT(Flaw::IgnoresBeta, "^wrong: .* alpha and beta");
  EXPECT_VERDICT(Flaw::ReadsYWithoutBeta, "^wrong: 331 elements of A x");
  EXPECT_VERDICT(Flaw::KeepsOldValues, "^wrong: .* new values");
  EXPECT_VERDICT(Flaw::WritesPastY, "^wrong: .* outside the result");
  EXPECT_VERDICT(Flaw::ChangesX, "^wrong: .* inputs were changed");
  EXPECT_VERDICT(Flaw::None, "^ok: $");
}

TEST_P(GateTest, RejectsSumsThatOnlyEqualTermsPutOff) {
  constexpr int kLength = 12'000;
  CsrPattern row{1, kLength, {0, kLength}, std::vector<int32_t>(kLength)};
  std::iota(row.colIdx.begin(), row.colIdx.end(), 0);
  worker->setPatterns({std::make_shared<CsrPattern>(row)});
  EXPECT_VERDICT(Flaw::None, "^ok: $");
  if (GetParam() == ElementType::F32)
    EXPECT_VERDICT(Flaw::AddsInOneChain, "^wrong: 1 .* equal terms");
  // In f64 it takes more than the first term, whose errors cancel at this
  // length.
  source = "written";
  EXPECT_VERDICT(Flaw::AddsInOneChain, "^wrong: [12] .* equal terms");
  EXPECT_VERDICT(Flaw::FlushesSubnormals, GetParam() == ElementType::F32
                                              ? "^wrong: 1 .* subnormal"
                                              : "^ok: $");
}

TEST_P(GateTest, CrossExaminesWrittenKernels) {
  source = "CUDA";
  EXPECT_VERDICT(Flaw::None, "^ok: $");
  EXPECT_VERDICT(Flaw::SkipsLastRow, "^wrong: 1 elements of A x");
  EXPECT_VERDICT(Flaw::ForgetsAlphaWithoutBeta, "^wrong: .* only one of alpha");
  EXPECT_VERDICT(Flaw::TrustsAnEarlierResult, "^wrong: .* an earlier one");
}

TEST_P(GateTest, ACrashCostsOnlyItsCandidate) {
  EXPECT_VERDICT(Flaw::Crashes,
                 "^failed: .*(out of bounds|illegal memory access)");
  EXPECT_VERDICT(Flaw::None, "^ok: $");
}

TEST_P(GateTest, AHangCostsOnlyItsCandidate) {
  worker->setTimeLimit(0.5);
  EXPECT_VERDICT(Flaw::Dawdles, "^timeout: ");
  worker->setTimeLimit(600);
  EXPECT_VERDICT(Flaw::None, "^ok: $");
}

TEST_P(GateTest, ItsKernelsBuildForGpus) {
  ASSERT_ASSIGN(GateKernels kernels,
                GateKernels::build(GetParam(), {.emulated = false}));
  for (const Kernel &kernel : kernels.plan.kernels)
    EXPECT_THAT(kernel.ptx, testing::HasSubstr(".entry " + kernel.name));
}

INSTANTIATE_TEST_SUITE_P(, GateTest,
                         testing::Values(ElementType::F32, ElementType::F64),
                         [](const auto &info) { return nameOf(info.param); });

} // namespace
