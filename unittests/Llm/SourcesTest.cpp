//===- SourcesTest.cpp - Generated kernels as CUDA C++ --------------------===//

#include "Sources.h"
#include "Codegen/Designs.h"
#include "Codegen/SpGEMMDesigns.h"

#include "sparseditto/Codegen/SourceFamily.h"
#include "sparseditto/Dialect/SparseDitto/Semiring.h"

#include <gmock/gmock.h>

using namespace sparseditto;
using testing::HasSubstr;

namespace {

/// Those that a kernel's speed rests on.
std::set<std::string> instructionsOf(const Plan &plan) {
  std::set<std::string> found;
  for (const LaunchStep *launch : launchesOf(plan.tuned))
    for (const char *piece :
         {".L2::256B", "no_allocate", "evict_first", "st.global.cs",
          "ld.global.cg", "cp.async", "prefetch.global", "griddepcontrol.wait",
          "red.global.add.v", "shared::cluster", ".minnctapersm"})
      if (!launch->kernel.starts_with("sd_") &&
          llvm::StringRef(
              std::ranges::find(plan.kernels, launch->kernel, &Kernel::name)
                  ->ptx)
              .contains(piece))
        found.insert(piece);
  return found;
}

/// The source passes the gate, and has the generator's instructions. So does
/// the generator's own PTX, which the emulator otherwise never runs.
void expectSameKernels(const Design &design, const Signature &signature,
                       const CsrPattern &pattern) {
  SCOPED_TRACE(signature.form());
  const DeviceInfo &target = testDevice().info();
  ASSERT_ASSIGN(std::string source, sourceOf(design, signature, target));
  ASSERT_ASSIGN(Plan written, writtenPlan(source, signature, pattern));
  EXPECT_TRUE(succeeds(passGate(written, pattern))) << source;
  ASSERT_ASSIGN(Plan generated, generatePlan(design, signature, target));
  ASSERT_OK(compilePlan(generated, target.sm));
  EXPECT_EQ(instructionsOf(written), instructionsOf(generated));
  for (Kernel &kernel : generated.kernels)
    kernel.ir.clear();
  EXPECT_TRUE(succeeds(passGate(generated, pattern)));
}

/// A different one for each design.
Signature signatureFor(const designs::Case &c, size_t number) {
  const ElementType types[] = {ElementType::F32, ElementType::F64,
                               ElementType::F16, ElementType::F32,
                               ElementType::BF16};
  Signature signature = signatureOf(c.width, types[number % 5]);
  signature.dense.epilogue = number % 3 == 0;
  return signature;
}

struct Sources : NeedsNvrtc, testing::WithParamInterface<size_t> {};

TEST_P(Sources, OfEachDesignPassTheGate) {
  const designs::Case &c = designs::kCases[GetParam()];
  SCOPED_TRACE(c.name);
  ASSERT_ASSIGN(Design design, designs::designOf(c));
  CsrMatrix skewed = randomMatrix(45, 1300, 1200, 1, [](int row) {
    return row == 7 ? 3000 : row % 5 ? row * 7 % 23 : 0;
  });
  expectSameKernels(design, signatureFor(c, GetParam()),
                    c.takes == designs::AnyPattern ? skewed : bandedMatrix());
}

INSTANTIATE_TEST_SUITE_P(Designs, Sources,
                         testing::Range<size_t>(0, std::size(designs::kCases)));

struct TileSources : Sources {};

TEST_P(TileSources, PassTheGate) {
  const designs::Case &c = designs::kTileCases[GetParam()];
  SCOPED_TRACE(c.name);
  ASSERT_ASSIGN(Design design, designs::designOf(c));
  CsrMatrix mixed = randomMatrix(
      37, 101, 60, 1, [](int row) { return row % 9 ? row * 7 % 43 : 0; });
  Signature halves = signatureOf(c.width, GetParam() % 2 ? ElementType::F16
                                                         : ElementType::BF16);
  halves.dense.options[kHalfValues] = "yes";
  expectSameKernels(design, halves, mixed);
  expectSameKernels(
      design,
      signatureOf(c.width, GetParam() ? ElementType::F32 : ElementType::F64),
      mixed);
}

INSTANTIATE_TEST_SUITE_P(
    Designs, TileSources,
    testing::Range<size_t>(0, std::size(designs::kTileCases)));

struct OtherSources : NeedsNvrtc {};

TEST_F(OtherSources, OfSparseProductsPassTheGate) {
  CsrMatrix matrix = randomMatrix(
      60, 60, 50, 1, [](int row) { return row == 7 ? 90 : row % 9; });
  // Each takes seconds to compile.
  size_t step = std::getenv("SPARSEDITTO_TEST_ALL") ? 1 : 9;
  std::vector<products::Case> cases = products::allCases();
  for (size_t i = 0; i < cases.size(); i += step) {
    SCOPED_TRACE(cases[i].name);
    expectSameKernels(cases[i].design, {cases[i].op, cases[i].type}, matrix);
  }
}

CsrMatrix withDiagonal(int rows) {
  std::vector<Triplet> entries;
  for (int row = 0; row < rows; ++row)
    for (int column = 0; column < rows; ++column)
      if (row == column || row == rows - 2 || (row * 7 + column * 3) % 29 == 0)
        entries.push_back({row, column, 1});
  return *fromTriplets(rows, rows, entries);
}

Signature withOptions(Signature signature, const OperatorOptions &options) {
  signature.dense.options = options;
  signature.dense.options =
      orAbort(operatorOf(signature).readOptions(signature));
  return signature;
}

Signature sampledHeads() {
  return withOptions(operatorOf({"sddmm"}).signature(ElementType::F16, 24),
                     {{"heads", "2"}});
}
Signature weighedAttention() {
  return withOptions({"attention", ElementType::F32, 4},
                     {{"heads", "2"}, {"score", "gatv2"}});
}

TEST_F(OtherSources, OfEachOperatorPassTheGate) {
  for (const Signature &signature :
       {sampledHeads(),
        weighedAttention(),
        {"spsv"},
        withOptions({"spsm", ElementType::F64, 35}, {{"upper", "yes"}})}) {
    SCOPED_TRACE(signature.op);
    expectSameKernels(genericDesign(signature), signature, withDiagonal(140));
  }
}

TEST_F(OtherSources, WithAFlawAreRejected) {
  struct Flaw {
    Signature signature;
    const char *from, *to, *verdict;
  };
  for (const auto &[signature, from, to, verdict] : std::vector<Flaw>{
           {sampledHeads(), " store(", " if (threadIdx.x != 1) store(",
            "wrong: entry"},
           {sampledHeads(), "  int lane", "  *as<short>(x) = 0;\n  int lane",
            "wrong: "},
           {weighedAttention(), "fma(", "1.001f * fma(", "wrong: "},
           {{"spsv"},
            "  int lane",
            "  if (x == y) return;\n  int lane",
            "where x is y"}}) {
    ASSERT_ASSIGN(std::string source, sourceOf(genericDesign(signature),
                                               signature, testDevice().info()));
    EXPECT_TRUE(failsWith(
        passGate(replaced(source, from, to), signature, withDiagonal(60)),
        verdict))
        << to;
  }
}

/// Kernels that write nothing are wrong wherever they run.
TEST_F(OtherSources, RunOnlyOnTheirOwnPattern) {
  CsrMatrix own = withDiagonal(40), other = withDiagonal(41);
  for (const Signature &signature :
       {sampledHeads(), weighedAttention(), {"spsv"}}) {
    SCOPED_TRACE(signature.op);
    ASSERT_ASSIGN(
        Plan plan,
        writtenPlan(
            concat("/* plan\n",
                   signature.op == "spsv" ? "bind:\na = pack(levels)\n" : "",
                   "call:\nidle<<<1, 32>>>()\n*/\n"
                   "extern \"C\" __global__ void idle() {}"),
            signature, own));
    auto callOn = [&](const CsrPattern &pattern) -> Result<Finding> {
      auto harness = operatorOf(signature).makeHarness(
          testDevice(), patternsOf(signature, pattern));
      Trial unused;
      return harness->enter(plan, unused,
                            [](const Entrant &entrant) -> Result<Finding> {
                              SD_TRY(entrant.draw());
                              SD_TRY(entrant.call());
                              return entrant.check();
                            });
    };
    EXPECT_NE(orAbort(callOn(own)), "");
    EXPECT_EQ(orAbort(callOn(other)), "");
    EXPECT_TRUE(failsWith(passGate(plan, other), "another pattern"));
  }
}

TEST(PrintedSource, HasLoopsForUnrolledCode) {
  ASSERT_ASSIGN(
      Design design,
      parseDesign(configText("sell", "rows, cut = 8",
                             "64, lanes = 2, vector = 4, unroll = 8", "")));
  ASSERT_ASSIGN(std::string source, sourceOf(design, signatureOf(8), {}));
  EXPECT_THAT(source, HasSubstr(R"(
    SD_UNROLL for (int i = 0; i < 8; ++i)
      SD_UNROLL for (int j = 0; j < 4; ++j)
        sum1[j] = fma(value1[i], x1[i][j], sum1[j]);
)"));
  EXPECT_LT(llvm::count(source, '\n'), 250);
  EXPECT_TRUE(orAbort(SourceFamily::of(source)).isTemplate);
}

TEST(PrintedSource, IsThereForEverySemiringAndWidth) {
  Signature anyWidth = signatureOf(0), shortest = signatureOf(1);
  shortest.dense.algebra =
      orAbort(Semiring::parse("min-plus", {Numbers::I32, ElementType::F32}))
          .algebra();
  EXPECT_THAT(orAbort(sourceOf(genericDesign(anyWidth), anyWidth, {})),
              HasSubstr("int width"));
  EXPECT_THAT(orAbort(sourceOf(genericDesign(shortest), shortest, {})),
              HasSubstr("choose_hole<<<"));
}

} // namespace
