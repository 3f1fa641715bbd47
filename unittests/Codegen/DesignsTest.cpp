//===- DesignsTest.cpp - Every kind of kernel against a plain loop --------===//

#include "Designs.h"

#include "Operators/SpMM/Gate.h"
#include "sparseditto/Codegen/Compile.h"

using namespace sparseditto;
using namespace sparseditto::designs;

namespace {

std::vector<CsrMatrix> patternsFor(const Case &c) {
  std::vector<CsrMatrix> all = {
      bandedMatrix(), *fromTriplets(3, 3, {}),
      *fromTriplets(5, 4, {{{4, 3, 2}, {0, 0, -0.0}}})};
  if (c.takes != Banded) {
    // More columns than 16 bits reach, where the design does not mind.
    bool isNarrow =
        std::string_view(c.repr).find("i16") != std::string_view::npos;
    all.push_back(randomMatrix(257, c.width == 1 && !isNarrow ? 150001 : 1001,
                               40, 5, [](int row) { return row % 11; }));
  }
  if (c.takes == AnyPattern)
    all.push_back(skewedMatrix());
  return all;
}

struct Form {
  const char *name;
  ElementType type;
  DenseForm dense;
};

// NOLINTNEXTLINE
void PrintTo(const Form &form, std::ostream *out) { *out << form.name; }

const Form kForms[] = {
    {"f32", ElementType::F32},
    {"f64", ElementType::F64},
    {"f16", ElementType::F32, {ElementType::F16, true}},
    {"bf16ToF32", ElementType::F32, {ElementType::BF16}},
    {"f32Epilogue", ElementType::F32, {.epilogue = true}},
    {"bf16Epilogue", ElementType::F32, {ElementType::BF16, true, true}},
    {"f16ToF32Epilogue", ElementType::F32, {ElementType::F16, false, true}},
    {"f64Epilogue", ElementType::F64, {.epilogue = true}}};

Signature signatureFor(const Case &c, const Form &form) {
  Signature signature = signatureOf(c.width, form.type);
  signature.dense = form.dense;
  return signature;
}

/// Each design gets the first three forms, and the others take turns.
std::vector<std::tuple<Case, Form>> designsInForms() {
  std::vector<std::tuple<Case, Form>> all;
  for (auto [i, c] : llvm::enumerate(kCases))
    for (size_t form : {size_t(0), size_t(1), size_t(2), 3 + i % 5})
      all.emplace_back(c, kForms[form]);
  return all;
}

class Designs : public testing::TestWithParam<std::tuple<Case, Form>> {};

TEST_P(Designs, MatchTheHostAndPassTheGate) {
  auto [c, form] = GetParam();
  ASSERT_ASSIGN(Design design, designOf(c));
  ASSERT_ASSIGN(Plan plan, testPlan(design, signatureFor(c, form)));
  std::vector<CsrMatrix> patterns = patternsFor(c);
  for (const CsrMatrix &a : patterns) {
    SCOPED_TRACE(concat(a.rows, " x ", a.cols));
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
    ASSERT_OK(checkAgainstHost(bound, a, c.width, 0, false));
    ASSERT_OK(checkAgainstHost(bound, a, c.width, 0.75, true));
    if (form.dense.epilogue) {
      ASSERT_OK(
          checkAgainstHost(bound, a, c.width, 0, true, Bias::Columns, true));
      ASSERT_OK(checkAgainstHost(bound, a, c.width, 0.75, false, Bias::Rows));
    }
  }
  const CsrMatrix &a = patterns.back();
  ASSERT_ASSIGN(auto gate,
                Gate::create(testDevice(), a, form.type, c.width, form.dense));
  ASSERT_ASSIGN(auto packed, packPattern(testDevice(), a, plan.tuned.packers));
  ASSERT_ASSIGN(auto instance,
                Instance::create(testDevice(), plan, plan.tuned, packed));
  ASSERT_ASSIGN(Finding finding, gate->admit(*instance));
  EXPECT_EQ(finding, "");
}

INSTANTIATE_TEST_SUITE_P(, Designs, testing::ValuesIn(designsInForms()),
                         [](const auto &info) {
                           return concat(std::get<0>(info.param).name, "_",
                                         std::get<1>(info.param).name);
                         });

TEST(Lookahead, StaysWithinTheMatrix) {
  // Enough slices that some have one to look ahead to.
  CsrMatrix a =
      randomMatrix(9000, 300, 300, 2, [](int row) { return row % 7; });
  Settings sell{
      .layout = "sell", .sort = 64, .cut = 8, .lanes = 32, .lookahead = true};
  Settings shares{.layout = "segments",
                  .split = Split::Entries,
                  .cut = 6,
                  .lanes = 32,
                  .lookahead = true};
  CsrMatrix even = randomMatrix(9000, 300, 300, 2, [](int) { return 5; });
  Settings headed = sell;
  findSetting("head")->set(headed, 1);
  findSetting("backward")->set(headed, 1);
  for (const auto &[settings, matrix] :
       {std::pair(sell, &a), {headed, &a}, {shares, &even}}) {
    ASSERT_ASSIGN(Plan plan, testPlan({settings}, signatureOf(17)));
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, *matrix));
    ASSERT_OK(checkAgainstHost(bound, *matrix, 17, 0, false));
  }
}

TEST(Gaps, TakeAByteForEachEntryOfLongDenseRows) {
  CsrMatrix a =
      randomMatrix(40, 9000, 9000, 2, [](int row) { return 900 + 30 * row; });
  Settings gaps{
      .layout = "sell", .index = IndexCode::Gap8, .run = 4, .cut = 48};
  Settings staged = gaps;
  staged.panel = 5000;
  staged.flow = Flow::Staged;
  staged.combine = Combine::Atomic;
  for (const Settings &settings : {gaps, staged}) {
    ASSERT_ASSIGN(Plan plan, testPlan({settings}, signatureOf(1)));
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
    ASSERT_OK(checkAgainstHost(bound, a, 1, 0, true));
    ASSERT_ASSIGN(auto packed,
                  packPattern(testDevice(), a, plan.tuned.packers));
    EXPECT_LT(double(packed->layoutBytes(plan.type)),
              5.8 * double(a.entries()));
  }
}

TEST(Operands, MayNotBeTheResult) {
  ASSERT_ASSIGN(Plan plan, testPlan(genericDesign({"spmv"}), {"spmv"}));
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, bandedMatrix()));
  ASSERT_ASSIGN(DeviceBuffer both, testDevice().allocate(1024));
  EXPECT_TRUE(failsWith(
      bound.multiply({both.address(), both.address()}, testDevice().stream()),
      "the same memory"));
}

TEST(Transposed, TakesValuesInTheOriginalOrder) {
  CsrMatrix a = skewedMatrix();
  ASSERT_ASSIGN(Plan plan, testPlan({{.layout = "sell", .cut = 8}},
                                    signatureOf(1, ElementType::F64), true));
  ASSERT_ASSIGN(BoundMatrix bound,
                BoundMatrix::bindTransposed(testDevice(), plan, a));
  ASSERT_OK(bound.setHostValues(a.values.data()));
  for (int width : {1, 2}) {
    ASSERT_OK(checkAgainstHost(bound, transpose(a), width, 1, false));
    EXPECT_EQ(bound.fallbackReason().empty(), width == 1);
  }
}

TEST(Ptx, StoppedCompilingLeavesNothingBehind) {
  ASSERT_ASSIGN(Design design, designOf(kCases[0]));
  ASSERT_ASSIGN(Plan plan,
                generatePlan(design, signatureOf(kCases[0].width), {}));
  ASSERT_OK(compilePlan(plan, 90));
  // No cache has this kernel.
  Plan fresh{
      .kernels = {
          {plan.kernels[0].name,
           concat(
               plan.kernels[0].ir, "// ",
               std::chrono::system_clock::now().time_since_epoch().count())}}};
  std::stop_source source;
  source.request_stop();
  EXPECT_TRUE(failsWith(compilePlan(fresh, 90, source.get_token()),
                        "no longer wanted"));
  ASSERT_OK(compilePlan(fresh, 90));
  EXPECT_EQ(fresh.kernels[0].binary, plan.kernels[0].binary);
}

TEST(Ptx, BuildsForEveryChip) {
  for (auto [i, c] : llvm::enumerate(kCases)) {
    DeviceInfo target{.sm = kChips[i % std::size(kChips)].sm};
    SCOPED_TRACE(concat(c.name, " for sm_", target.sm));
    ASSERT_ASSIGN(Design design, designOf(c));
    if (design.front().cluster > 1)
      target.sm = std::max(target.sm, 90);
    for (Settings &part : design)
      part.overlap &= target.sm >= 90;
    ASSERT_ASSIGN(Plan plan,
                  generatePlan(design, signatureOf(c.width), target));
    ASSERT_ASSIGN(
        Plan other,
        generatePlan(design, signatureFor(c, kForms[2 + i % 6]), target));
    llvm::append_range(plan.kernels, other.kernels);
    ASSERT_OK(compilePlan(plan, target.sm));
    for (const Kernel &kernel : plan.kernels) {
      EXPECT_NE(kernel.ptx.find(concat(".target sm_", target.sm)),
                std::string::npos);
      EXPECT_EQ(kernel.ptx.find(".local"), std::string::npos);
      // Where ptxas is installed it takes the simplest kernel, and so must take
      // all.
      EXPECT_EQ(kernel.binary.empty(), plan.kernels.front().binary.empty())
          << kernel.name;
    }
  }
}

} // namespace
