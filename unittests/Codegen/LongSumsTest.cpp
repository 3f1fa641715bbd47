//===- LongSumsTest.cpp - The accuracy bound at any row length ------------===//
//
// Rounding errors cancel among random values. Here they all lean one way.
//
//===----------------------------------------------------------------------===//

#include "Designs.h"
#include "SpGEMMDesigns.h"

#include "sparseditto/Runtime/Accuracy.h"
#include "sparseditto/Runtime/SDDMM.h"

using namespace sparseditto;

namespace {

constexpr ElementType kTypes[] = {ElementType::F32, ElementType::F64};

/// The first term of a row, and all others.
struct Terms {
  double first, rest;
};

/// Equal terms, terms that are each lost beside the first, and subnormal ones.
std::vector<Terms> hardTerms(ElementType type) {
  if (type == ElementType::F64)
    return {{0.1, 0.1}, {1, 0x1.ep-54}, {0x1p-1060, 0x1p-1060}};
  return {{0.1F, 0.1F}, {1, 0x1.ep-25}, {kSubnormalTerm, kSubnormalTerm}};
}

CsrMatrix rowsOf(const std::vector<int> &lengths, Terms terms) {
  CsrMatrix a{{int32_t(lengths.size()), std::ranges::max(lengths)}};
  for (int length : lengths) {
    for (int column = 0; column < length; ++column) {
      a.colIdx.push_back(column);
      a.values.push_back(column ? terms.rest : terms.first);
    }
    a.rowPtr.push_back(int32_t(a.entries()));
  }
  return a;
}

long double sumOf(Terms terms, int length) {
  return length ? terms.first + (length - 1.0L) * terms.rest : 0;
}

/// Checks 2 A x + y, where x is all ones and y has the smaller term.
void expectWithinTheBound(const Plan &plan, const std::vector<int> &lengths,
                          int64_t width, bool mayFallBack = false) {
  ASSERT_ASSIGN(BoundMatrix bound,
                BoundMatrix::bind(testDevice(), plan, rowsOf(lengths, {})));
  for (Terms terms : hardTerms(plan.type)) {
    CsrMatrix a = rowsOf(lengths, terms);
    ASSERT_ASSIGN(std::string values, convertValues(a.values, plan.type));
    ASSERT_OK(bound.setHostValues(values.data()));
    ASSERT_ASSIGN(std::vector<double> y,
                  multiply(bound, std::vector<double>(a.cols * width, 1),
                           std::vector<double>(a.rows * width, terms.rest),
                           {0, 0, width, width, width, 2, 1}));
    if (!mayFallBack)
      ASSERT_EQ(bound.fallbackReason(), "");
    for (auto [i, got] : llvm::enumerate(y)) {
      int length = lengths[i / width];
      long double want = 2 * sumOf(terms, length) + terms.rest;
      ASSERT_LE(std::abs(got / want - 1), toleranceOf(plan.type))
          << length << " terms of " << terms.rest;
    }
  }
}

class LongSums : public testing::TestWithParam<designs::Case> {};

TEST_P(LongSums, StayWithinTheBound) {
  const designs::Case &c = GetParam();
  ASSERT_ASSIGN(Design design, designs::designOf(c));
  bool takesAll = c.takes == designs::AnyPattern;
  for (ElementType type : kTypes) {
    ASSERT_ASSIGN(Plan plan,
                  testPlan(design, signatureOf(c.width, type), !takesAll));
    // Rows that fill no warp, one, a block, and many blocks.
    expectWithinTheBound(plan, {3, 250, 0, 1000, c.width == 1 ? 60'000 : 9000},
                         c.width, !takesAll);
    if (!takesAll)
      expectWithinTheBound(plan, {250, 250, 250, 250}, c.width, true);
  }
}

INSTANTIATE_TEST_SUITE_P(, LongSums, testing::ValuesIn(designs::kCases),
                         [](const auto &info) { return info.param.name; });

TEST(LongSum, HoldsWhereSlotsAreAskedToTakeMore) {
  for (Combine combine : {Combine::Ordered, Combine::Atomic})
    for (int blockCols : {1, 7}) {
      Settings sell{.layout = "sell",
                    .blockCols = blockCols,
                    .run = 4,
                    .cut = 1 << 16,
                    .combine = combine,
                    .block = 32,
                    .lanes = 32};
      ASSERT_ASSIGN(Plan plan, testPlan({sell}, signatureOf(2)));
      expectWithinTheBound(plan, {250, 500, 30'000}, 2);
    }
}

TEST(LongSum, HoldsInTheGenericKernels) {
  for (ElementType type : kTypes)
    for (int64_t width : {1, 2}) {
      Signature signature = signatureOf(width, type);
      ASSERT_ASSIGN(Plan plan, testPlan(genericDesign(signature), signature));
      expectWithinTheBound(plan, {1'000'000}, width);
    }
}

TEST(LongSum, HoldsWithAtomicsInEveryForm) {
  Settings sell{.layout = "sell",
                .cut = 32,
                .combine = Combine::Atomic,
                .lanes = 32,
                .vector = 4};
  ASSERT_ASSIGN(Plan plan, testPlan({sell}, signatureOf(128)));
  expectWithinTheBound(plan, {100'000}, 128);
  Signature anyWidth = signatureOf(0), withEpilogue = signatureOf(5);
  withEpilogue.dense.epilogue = true;
  for (const Signature &signature : {anyWidth, withEpilogue}) {
    ASSERT_ASSIGN(plan, testPlan({sell}, signature));
    expectWithinTheBound(plan, {40, 20'000}, 5);
  }
}

TEST(LongSum, HoldsAmongManyRowsThatAddToTheResult) {
  std::vector<int> lengths(5000, 2);
  lengths[77] = 50'000;
  ASSERT_ASSIGN(Plan plan, testPlan({{.layout = "coo",
                                      .split = Split::Entries,
                                      .cut = 4,
                                      .combine = Combine::Atomic,
                                      .lanes = 4}},
                                    signatureOf(3)));
  expectWithinTheBound(plan, lengths, 3);
}

TEST(LongSum, HoldsInASampledProduct) {
  constexpr int64_t kWidth = 400'000;
  for (ElementType type : kTypes) {
    ASSERT_ASSIGN(Plan plan, sddmmPlan(type, kWidth));
    Device &device = testDevice();
    if (!device.info().emulated)
      ASSERT_OK(compilePlan(plan, device.info().sm));
    ASSERT_ASSIGN(auto product, SDDMM::bind(device, plan, rowsOf({1}, {})));
    auto upload = [&](int length, Terms terms) {
      return device.copyToDevice(
          *convertValues(rowsOf({length}, terms).values, type));
    };
    ASSERT_ASSIGN(DeviceBuffer ones, upload(kWidth, {1, 1}));
    ASSERT_ASSIGN(DeviceBuffer output, upload(1, {}));
    for (Terms terms : hardTerms(type))
      for (int64_t width : {kWidth, kWidth - 1}) {
        ASSERT_ASSIGN(DeviceBuffer left, upload(kWidth, terms));
        ASSERT_OK(product.multiply({left.address(), ones.address(),
                                    output.address(), width, kWidth, kWidth},
                                   device.stream()));
        std::string got(sizeOf(type), '\0');
        ASSERT_OK(device.download(got.data(), output.address(), sizeOf(type),
                                  device.stream()));
        EXPECT_LE(std::abs(widenValues(got, type)[0] / sumOf(terms, width) - 1),
                  toleranceOf(type));
      }
  }
}

class LongProductSums : public testing::TestWithParam<products::Case> {};

TEST_P(LongProductSums, StayWithinTheBound) {
  const products::Case &c = GetParam();
  ASSERT_ASSIGN(Plan plan,
                testPlan(c.design, {c.op, c.type}, /*generic=*/true));
  // All rows of B have the diagonal's column, and most have a far one.
  std::vector<Triplet> entries;
  for (int row = 0; row < 20'000; ++row)
    for (int column : {0, 1, row % 8 ? 2900 : 3 + row % 1000})
      entries.push_back({row, column, 1});
  ASSERT_ASSIGN(CsrMatrix b, fromTriplets(20'000, 3000, entries));
  bool takesShortRows = c.name.starts_with("places");
  for (Terms terms : hardTerms(c.type))
    for (const std::vector<int> &lengths :
         {std::vector{4000, 156, 157, 0, 900}, {20'000}}) {
      CsrMatrix a = rowsOf(lengths, terms);
      a.cols = b.rows;
      EXPECT_TRUE(succeeds(
          products::check(plan, a, b, takesShortRows || lengths[0] > 4096)))
          << "with terms of " << terms.rest;
    }
}

INSTANTIATE_TEST_SUITE_P(, LongProductSums,
                         testing::ValuesIn(products::allCases()),
                         [](const auto &info) { return info.param.name; });

TEST(LongProductSum, IsWideWhereABlockSortsIt) {
  Settings sort = products::teamOf(Accumulator::Sort, 1024, Split::Entries,
                                   Combine::Atomic, 2048, 0, 2048);
  sort.stash = 1;
  ASSERT_ASSIGN(Plan plan, testPlan({sort}, {"spgemm"}));
  for (Terms terms : hardTerms(plan.type))
    EXPECT_TRUE(succeeds(products::check(plan, rowsOf({1024, 157, 3}, terms),
                                         products::filled(1024, 2))));
}

TEST(LongProductSum, IsTakenInPiecesWhereItsSumsLieInTheResult) {
  Settings global = products::teamOf(Accumulator::Global, 32, Split::Entries,
                                     Combine::Atomic, 0, 1 << 14);
  ASSERT_ASSIGN(Plan plan, testPlan({global}, {"spgemm"}));
  CsrMatrix b = randomMatrix(400, 16'000, 16'000, 1, [](int) { return 60; });
  EXPECT_TRUE(succeeds(products::check(plan, rowsOf({400}, {1, 1}), b)));
}

} // namespace
