//===- AlgebrasTest.cpp - Every kind of kernel in other algebras ----------===//

#include "Designs.h"

#include "Operators/SpMM/Gate.h"
#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Dialect/SparseDitto/Semiring.h"

#include <bit>

using namespace sparseditto;
using namespace sparseditto::designs;

namespace {

using Operation = double (*)(double, double);

/// With its meaning as plain functions.
struct Known {
  const char *name, *text;
  NumberType type;
  Operation product, reduce;
  double neutral;
  bool countsZeros = false;
};

// NOLINTNEXTLINE
void PrintTo(const Known &known, std::ostream *out) { *out << known.name; }

double wrapped(double value) { return int32_t(int64_t(value)); }
double added(double a, double b) { return a + b; }
double multiplied(double a, double b) { return a * b; }
double least(double a, double b) { return std::min(a, b); }
double most(double a, double b) { return std::max(a, b); }
double addedWords(double a, double b) { return wrapped(a + b); }
double multipliedWords(double a, double b) {
  return int32_t(int64_t(a) * int64_t(b));
}

constexpr NumberType kF32, kF64 = {.type = ElementType::F64},
                           kI32 = {Numbers::I32}, kI1 = {Numbers::I1};

constexpr Known kKnown[] = {
    {"MinPlus", "min-plus", kF32, added, least, INFINITY},
    {"IntegerMinPlus", "min-plus", kI32, addedWords, least, INT32_MAX},
    {"OrAnd", "or-and", kI1,
     [](double a, double x) -> double { return a != 0 && x != 0; }, most, 0},
    {"MaxTimesWithZeros", "product = mul(a, x); reduce = max(p, q); absent = 0",
     kF64, multiplied, most, -INFINITY, true},
    {"IntegerPlusTimes", "plus-times", kI32, multipliedWords, addedWords, 0},
    {"SumOfDistances", "product = abs(sub(a, x)); reduce = add(p, q)", kF32,
     [](double a, double x) { return std::abs(a - x); }, added, 0},
    {"SignsOfZeros",
     "product = select(lt(div(x, a), 0), -1, 1); reduce = mul(p, q)", kF32,
     [](double a, double x) { return x / a < 0 ? -1.0 : 1.0; }, multiplied, 1},
    {"SumLessOne", "product = x; reduce = add(add(p, q), -1); neutral = 1",
     kI32, [](double, double x) { return x; },
     [](double p, double q) { return wrapped(p + q - 1); }, 1}};

/// Every operation on them is exact. They include what a plain hole holds.
std::vector<double> drawNumbers(size_t count, NumberType type,
                                std::mt19937 &random) {
  std::vector<double> numbers(count);
  for (double &number : numbers) {
    number = int(random() % 41) - 20;
    if (type.numbers == Numbers::I1)
      number = random() % 4 ? 0 : 2 + random() % 2;
    else if (random() % 16 == 0)
      number = type.isReal() ? -0.0 : INT32_MIN;
  }
  return numbers;
}

Result<std::string> bytesOf(const std::vector<double> &numbers,
                            NumberType type) {
  return type.isReal() ? convertValues(numbers, type.type)
                       : wordsOf(numbers, Numbers::I32);
}

Status compareWithLoop(BoundMatrix &bound, const CsrPattern &a, int64_t width,
                       const Known &known, bool readsY) {
  NumberType type = known.type;
  std::mt19937 random(readsY);
  std::vector<double> values = drawNumbers(a.entries(), type, random),
                      x = drawNumbers(a.cols * width, type, random),
                      y = drawNumbers(a.rows * width, type, random);
  // Terms of one sign show a stray zero.
  if (!readsY && type.numbers != Numbers::I1) {
    for (double &value : values)
      value = std::copysign(30 + std::fmod(value, 9), known.neutral);
    for (double &element : x)
      element = 10 + std::fmod(element, 9);
  }
  SD_ASSIGN(std::string valueBytes, bytesOf(values, type));
  SD_ASSIGN(std::string xBytes, bytesOf(x, type));
  SD_ASSIGN(std::string yBytes, bytesOf(y, type));
  SD_TRY(bound.setHostValues(valueBytes.data()));
  SD_TRY(bound.multiplyOnHost(xBytes.data(), yBytes.data(),
                              {0, 0, width, width, width, 1, double(readsY)}));
  std::vector<double> got = widenValues(yBytes, type.type);
  if (!type.isReal())
    std::copy_n(reinterpret_cast<const int32_t *>(yBytes.data()), got.size(),
                got.begin());
  for (int64_t i = 0; i < a.rows * width; ++i) {
    auto row = int32_t(i / width);
    double want = readsY ? type.fit(y[i]) : known.neutral;
    for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p)
      want = known.reduce(
          want, known.product(values[p], x[a.colIdx[p] * width + i % width]));
    if (known.countsZeros && a.rowLength(row) < a.cols)
      want = known.reduce(want, 0);
    if (got[i] != want)
      return fail("row ", row, ", column ", i % width, " is ",
                  std::to_string(got[i]), ", not ", std::to_string(want));
  }
  return ok();
}

Result<Signature> signatureIn(const char *text, NumberType type, int width) {
  SD_ASSIGN(Semiring ring, Semiring::parse(text, type));
  Signature signature = signatureOf(width, type.type);
  signature.dense.algebra = ring.algebra();
  return signature;
}

Result<Finding> judge(const Plan &plan, const Signature &signature,
                      const CsrPattern &a) {
  SD_ASSIGN(auto gate, Gate::create(testDevice(), a, signature.type,
                                    signature.width, signature.dense));
  SD_ASSIGN(auto packed, packPattern(testDevice(), a, plan.tuned.packers));
  SD_ASSIGN(auto instance,
            Instance::create(testDevice(), plan, plan.tuned, packed));
  return gate->admit(*instance);
}

/// Each design gets one of the first two algebras, and the others take turns.
std::vector<std::tuple<Case, Known>> designsInAlgebras() {
  std::vector<std::tuple<Case, Known>> all;
  for (auto [i, c] : llvm::enumerate(kCases))
    for (size_t known : {i % 2, 2 + i % (std::size(kKnown) - 2)})
      all.emplace_back(c, kKnown[known]);
  return all;
}

class Algebras : public testing::TestWithParam<std::tuple<Case, Known>> {};

TEST_P(Algebras, MatchTheHostAndPassTheGate) {
  auto [c, known] = GetParam();
  ASSERT_ASSIGN(Design design, designOf(c));
  ASSERT_ASSIGN(Signature signature,
                signatureIn(known.text, known.type, c.width));
  ASSERT_ASSIGN(Plan plan, testPlan(design, signature));
  std::vector<CsrMatrix> patterns = {
      *fromTriplets(3, 3, {}),
      randomMatrix(40, 4, 4, 1, [](int row) { return row % 2 * 30; }),
      bandedMatrix()};
  if (c.takes == AnyPattern)
    patterns.push_back(skewedMatrix());
  for (const CsrMatrix &a : patterns) {
    SCOPED_TRACE(concat(a.rows, " x ", a.cols));
    ASSERT_ASSIGN(BoundMatrix bound, BoundMatrix::bind(testDevice(), plan, a));
    for (bool readsY : {false, true})
      ASSERT_OK(compareWithLoop(bound, a, c.width, known, readsY));
  }
  ASSERT_ASSIGN(Finding finding, judge(plan, signature, patterns.back()));
  EXPECT_EQ(finding, "");
}

INSTANTIATE_TEST_SUITE_P(, Algebras, testing::ValuesIn(designsInAlgebras()),
                         [](const auto &info) {
                           return concat(std::get<0>(info.param).name, "_",
                                         std::get<1>(info.param).name);
                         });

TEST(Algebra, GoesToPtx) {
  ASSERT_ASSIGN(
      Design design,
      parseDesign(configText("csc", "columns, combine = atomic", "64", "")));
  for (const Known &known : kKnown) {
    ASSERT_ASSIGN(Signature signature, signatureIn(known.text, known.type, 1));
    ASSERT_ASSIGN(Plan plan, generatePlan(design, signature, {}));
    ASSERT_OK(compilePlan(plan, 90));
    auto product = std::ranges::find(plan.kernels, "product", &Kernel::name);
    EXPECT_NE(product->ptx.find(concat("cas.b", 8 * sizeOf(known.type.type))),
              std::string::npos);
  }
}

TEST(Algebra, TheGateRefusesAnother) {
  for (auto [built, wanted, type] : {std::tuple("min-plus", "min-times", kF32),
                                     {"max-times", kKnown[3].text, kF64},
                                     {"plus-plus", kKnown[5].text, kF32},
                                     {"times-first", "times-times", kF32},
                                     {"min-plus", "max-plus", kI32},
                                     {"or-second", "or-and", kI1}}) {
    SCOPED_TRACE(wanted);
    ASSERT_ASSIGN(Signature own, signatureIn(built, type, 1));
    ASSERT_ASSIGN(Signature other, signatureIn(wanted, type, 1));
    ASSERT_ASSIGN(Plan plan, testPlan(genericDesign(own), own));
    ASSERT_ASSIGN(Finding finding, judge(plan, other, bandedMatrix()));
    EXPECT_NE(finding, "");
  }
}

TEST(Algebra, TheGateAllowsAReductionToOverflow) {
  ASSERT_ASSIGN(Signature own, signatureIn("product = mul(a, x); neutral = 0; "
                                           "reduce = sub(add(p, q), mul(p, q))",
                                           kF32, 1));
  ASSERT_ASSIGN(Plan plan, testPlan(genericDesign(own), own));
  CsrMatrix a = randomMatrix(9, 900, 900, 1, [](int row) { return 70 * row; });
  ASSERT_ASSIGN(Finding finding, judge(plan, own, a));
  EXPECT_EQ(finding, "");
}

TEST(Algebra, DuplicatesAreTermsOfTheirOwn) {
  ASSERT_ASSIGN(Design design,
                parseDesign(configText("sell, block_cols = 2", "rows, cut = 4",
                                       "64", "")));
  ASSERT_ASSIGN(Signature signature, signatureIn("min-plus", kF32, 1));
  ASSERT_ASSIGN(Plan plan, testPlan(design, signature, /*generic=*/true));
  CsrPattern a{2, 3, {0, 3, 5}, {0, 0, 2, 1, 1}};
  ASSERT_ASSIGN(BoundMatrix bound, BoundMatrix::bind(testDevice(), plan, a));
  ASSERT_OK(compareWithLoop(bound, a, 1, kKnown[0], false));
  float x[3] = {}, y[2] = {};
  EXPECT_TRUE(
      failsWith(bound.multiplyOnHost(x, y, {.alpha = 2}), "alpha must be 1"));
}

TEST(Algebra, HasOneSpelling) {
  for (auto [text, type, usual] :
       {std::tuple(" plus-times ", kF32, ""),
        {"reduce = min(q, p) ; product = add( x,a );", kF64, "min-plus"},
        {"product = a; reduce = select(lt(p, q), q, p)", kI32, "max-first"},
        {"product = mul(a, x); reduce = add(p, q); absent = 0", kF32, ""},
        {"product = add(a, add(0.25, 0.5)); reduce = minnum(p, q)", kF32,
         "product = add(0.75, a); reduce = minnum(p, q)"}}) {
    ASSERT_ASSIGN(Semiring ring, Semiring::parse(text, type));
    EXPECT_EQ(ring.algebra().text, usual);
    ASSERT_OK(Semiring::of(ring.algebra(), type.type));
  }
}

TEST(Algebra, SaysWhatIsWrong) {
  std::string deep;
  for (int i = 0; i < 100000; ++i)
    deep += "neg(";
  for (const auto &[text, type, cause] :
       {std::tuple<std::string, NumberType, const char *>("minplus", kF32,
                                                          "a hyphen"),
        {"or-and", kF32, "not known to be associative"},
        {"plus-times", kI1, "takes no i1"},
        {"product = add(a, 0.5); reduce = add(p, q)", kI32, "0.5 is no i32"},
        {"product = add(a); reduce = add(p, q)", kF32, "takes 2 operands"},
        {"product = p; reduce = add(p, q)", kF32, "must be of a and x"},
        {"reduce = add(p, q)", kF32, "no product"},
        {"product = a; reduce = sub(p, q); neutral = 0", kI32, "not "},
        {"product = a; reduce = add(p, q); absent = 1", kF32,
         "how many places"},
        {"product = " + deep, kF32, "more than 200 parts"}})
    EXPECT_TRUE(failsWith(Semiring::parse(text, type), cause));
}

} // namespace
