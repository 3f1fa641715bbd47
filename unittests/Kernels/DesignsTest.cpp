//===- DesignsTest.cpp - Every kind of kernel against a plain loop --------===//

#include "Products.h"

#include "sparseditto/Measure/Gate.h"
#include "sparseditto/Transforms/Chips.h"

using namespace sparseditto;

namespace {

enum Takes : uint8_t { AnyPattern, ShortRows, Banded };

struct Case {
  const char *name;
  int width;
  Takes takes;
  const char *repr, *schedule, *hardware;
  const char *rest = "";
};

void PrintTo(const Case &c, std::ostream *out) { *out << c.name; } // NOLINT

const Case kCases[] = {
    {"CsrThread", 1, AnyPattern, "csr", "rows", "64"},
    {"CsrTeam", 1, AnyPattern, "csr", "rows, team = 8",
     "128, unroll = 3, overlap = true"},
    {"CsrWide", 41, AnyPattern, "csr", "rows, team = 2",
     "64, lanes = 8, vector = 2, unroll = 2"},
    {"Sell", 1, AnyPattern, "sell", "rows, cut = 4",
     "64, unroll = 4, overlap = true"},
    {"SellSorted", 1, AnyPattern, "sell, index = i16, sort = 128, run = 4",
     "rows, cut = 8, team = 2", "128, prefetch = true, cache = bypass"},
    {"SellStreams", 1, AnyPattern, "sell, index = delta16, run = 2",
     "rows, cut = 6, streams = 4", "64, unroll = 2, cache = stream, keep = 3"},
    {"SellDelta8", 1, ShortRows, "sell, index = delta8, sort = 64",
     "rows, cut = 16, streams = 2", "64, unroll = 2"},
    {"SellAtomic", 1, AnyPattern, "sell, order = clustered",
     "rows, cut = 4, combine = atomic", "64, unroll = 2, overlap = true"},
    {"SellWide", 8, AnyPattern, "sell, run = 4", "rows, cut = 8",
     "64, lanes = 2, vector = 4, overlap = true, stream_result = true"},
    {"SellTiles", 40, AnyPattern,
     "sell, index = i16, order = clustered, sort = 16",
     "rows, cut = 32, streams = 2",
     "128, lanes = 4, vector = 8, unroll = 2, occupancy = 4"},
    {"SellOddWidth", 33, AnyPattern, "sell, run = 2", "rows, cut = 64",
     "64, lanes = 32"},
    {"Windows", 12, AnyPattern, "sell, block_rows = 3, run = 4",
     "rows, cut = 16", "64, lanes = 4, vector = 4, prefetch = true"},
    {"WindowsClustered", 7, AnyPattern,
     "sell, order = clustered, block_rows = 2, sort = 32",
     "rows, cut = 8, combine = atomic", "64, lanes = 4, unroll = 2"},
    {"Blocks", 1, Banded,
     "sell, index = delta16, block_rows = 3, block_cols = 3", "rows, cut = 2",
     "64, unroll = 2"},
    {"BlocksWide", 3, ShortRows, "sell, block_rows = 2, block_cols = 2",
     "rows, cut = 4", "32, vector = 4"},
    {"Diagonals", 1, Banded, "sell, index = diagonal",
     "rows, cut = 64, streams = 2", "64, unroll = 4, overlap = true"},
    {"DiagonalsWide", 8, Banded, "sell, index = diagonal, run = 2",
     "rows, cut = 64", "64, lanes = 2, vector = 4"},
    {"Panels", 8, AnyPattern, "sell, panel = 600",
     "rows, cut = 8, combine = atomic",
     "64, lanes = 2, vector = 4, unroll = 2, overlap = true"},
    {"Staged", 1, AnyPattern, "sell, index = i16, panel = 700, sort = 256",
     "rows, cut = 4, streams = 2, flow = staged, combine = atomic",
     "64, unroll = 2, overlap = true"},
    {"StagedWide", 20, AnyPattern,
     "sell, index = i16, panel = 256, block_rows = 2, run = 2",
     "rows, cut = 8, flow = staged, combine = atomic",
     "64, lanes = 4, vector = 4, prefetch = true"},
    {"Cluster", 1, AnyPattern, "sell, sort = 64", "rows, cut = 2",
     "64, cluster = 4, unroll = 2, overlap = true"},
    {"ClusterWide", 8, AnyPattern, "sell, block_rows = 2", "rows, cut = 8",
     "64, cluster = 2, lanes = 2, vector = 4"},
    {"Ell", 1, ShortRows, "ell, index = delta16", "rows, team = 2, streams = 2",
     "64, unroll = 2, lookahead = true, overlap = true"},
    {"BlockedEll", 8, Banded,
     "ell, order = clustered, block_rows = 4, block_cols = 3", "rows",
     "64, lanes = 2, vector = 4"},
    {"Dia", 1, Banded, "ell, index = diagonal, run = 2", "rows", "32"},
    {"Coo", 1, AnyPattern, "coo, index = delta16, run = 8",
     "entries, cut = 8, combine = atomic", "64, overlap = true"},
    {"CooWide", 12, AnyPattern, "coo, order = clustered, run = 2",
     "entries, cut = 6, combine = atomic", "64, lanes = 4, vector = 4"},
    {"Csc", 1, ShortRows, "csc", "columns, team = 4, combine = atomic",
     "64, unroll = 2, overlap = true"},
    {"CscWide", 6, ShortRows, "csc", "columns, combine = atomic",
     "64, lanes = 4, vector = 2"},
    {"EllAndCoo", 1, AnyPattern, "ell", "rows", "64, unroll = 4",
     ", upto = 12, rest = <repr = <layout = coo>, schedule = <split = entries, "
     "cut = 4, combine = atomic>, hw = <block = 64>>"},
    {"Shares", 1, ShortRows, "segments, index = delta8, run = 4",
     "entries, cut = 8", "64, unroll = 2, overlap = true"},
    {"SharesWide", 6, ShortRows, "segments, order = clustered, run = 2",
     "entries, cut = 6", "64, lanes = 4, vector = 2, unroll = 2"},
    {"SharesAndSell", 1, AnyPattern, "segments, index = i16",
     "entries, cut = 5", "64, unroll = 5, overlap = true",
     ", upto = 80, rest = <repr = <layout = sell, sort = 64>, schedule = "
     "<split = rows, cut = 8>, "
     "hw = <block = 64, overlap = true>>"},
    {"SharesAndWindows", 8, AnyPattern, "segments, run = 4", "entries, cut = 4",
     "64, lanes = 2, vector = 4",
     ", upto = 16, rest = <repr = <layout = sell, block_rows = 2>, schedule = "
     "<split = rows, "
     "cut = 8, combine = atomic>, hw = <block = 64, vector = 8>>"}};

Result<Design> designOf(const Case &c) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  return parseDesign(&context,
                     configText(c.repr, c.schedule, c.hardware, c.rest));
}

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

class Designs : public testing::TestWithParam<std::tuple<Case, ElementType>> {};

TEST_P(Designs, MatchTheHostAndPassTheGate) {
  auto [c, type] = GetParam();
  ASSERT_ASSIGN(Design design, designOf(c));
  ASSERT_ASSIGN(Plan plan, testPlan(design, signatureOf(c.width, type)));
  std::vector<CsrMatrix> patterns = patternsFor(c);
  for (const CsrMatrix &a : patterns) {
    SCOPED_TRACE(concat(a.rows, " x ", a.cols));
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
    ASSERT_OK(checkAgainstHost(bound, a, c.width, 0, false));
    ASSERT_OK(checkAgainstHost(bound, a, c.width, 0.75, true));
  }
  const CsrMatrix &a = patterns.back();
  ASSERT_ASSIGN(auto gate, Gate::create(testDevice(), a, type, c.width));
  ASSERT_ASSIGN(auto packed, packPattern(testDevice(), a, plan.tuned.packers));
  ASSERT_ASSIGN(auto instance,
                Instance::create(testDevice(), plan, plan.tuned, packed));
  ASSERT_ASSIGN(Gate::Finding finding, gate->admit(*instance));
  EXPECT_EQ(finding, "");
}

INSTANTIATE_TEST_SUITE_P(, Designs,
                         testing::Combine(testing::ValuesIn(kCases),
                                          testing::Values(ElementType::F32,
                                                          ElementType::F64)),
                         [](const auto &info) {
                           return concat(std::get<0>(info.param).name, "_",
                                         nameOf(std::get<1>(info.param)));
                         });

TEST(Lookahead, StaysWithinTheMatrix) {
  // Enough slices that some have one to look ahead to.
  CsrMatrix a =
      randomMatrix(9000, 300, 300, 2, [](int row) { return row % 7; });
  Tuple sell{.layout = Layout::Sell,
             .sort = 64,
             .cut = 8,
             .lanes = 32,
             .lookahead = true};
  Tuple shares{.layout = Layout::Segments,
               .split = Split::Entries,
               .cut = 6,
               .lanes = 32,
               .lookahead = true};
  CsrMatrix even = randomMatrix(9000, 300, 300, 2, [](int) { return 5; });
  for (auto [tuple, matrix] : {std::pair(sell, &a), {shares, &even}}) {
    ASSERT_ASSIGN(Plan plan, testPlan({tuple}, signatureOf(17)));
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, *matrix));
    ASSERT_OK(checkAgainstHost(bound, *matrix, 17, 0, false));
  }
}

TEST(LongRow, OfEqualValuesStaysWithinTheBound) {
  // Rounding errors cancel among random values, but here they all lean one way.
  constexpr int kLength = 200000;
  std::vector<Triplet> entries(kLength);
  for (int column = 0; column < kLength; ++column)
    entries[column] = {0, column, 0.1F};
  ASSERT_ASSIGN(CsrMatrix a, fromTriplets(1, kLength, entries));
  for (const Design &design :
       {genericDesign({}), Design{{.layout = Layout::Sell, .cut = 128}},
        Design{{.layout = Layout::Ell, .team = 32}},
        Design{{.layout = Layout::Csc,
                .split = Split::Columns,
                .combine = Combine::Atomic}}}) {
    ASSERT_ASSIGN(Plan plan, testPlan(design, {}, true));
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
    ASSERT_ASSIGN(auto y, multiply(bound, std::vector<double>(kLength, 1),
                                   std::vector<double>(1), {}));
    EXPECT_NEAR(y[0], 20000, 1e-5 * 20000) << plan.config;
  }
}

TEST(Operands, MayNotBeTheResult) {
  ASSERT_ASSIGN(Plan plan, testPlan(genericDesign({}), {}));
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, bandedMatrix()));
  ASSERT_ASSIGN(DeviceBuffer both, testDevice().allocate(1024));
  EXPECT_TRUE(failsWith(
      bound.multiply({both.address(), both.address()}, testDevice().stream()),
      "the same memory"));
}

TEST(Transposed, TakesValuesInTheOriginalOrder) {
  CsrMatrix a = skewedMatrix();
  ASSERT_ASSIGN(Plan plan, testPlan({{.layout = Layout::Sell, .cut = 8}},
                                    signatureOf(1, ElementType::F64), true));
  ASSERT_ASSIGN(BoundMatrix bound,
                BoundMatrix::bindTransposed(testDevice(), plan, a));
  ASSERT_OK(bound.setHostValues(a.values.data()));
  for (int width : {1, 2}) {
    ASSERT_OK(checkAgainstHost(bound, transpose(a), width, 1, false));
    EXPECT_EQ(bound.fallbackReason().empty(), width == 1);
  }
}

TEST(Ptx, BuildsForEveryChip) {
  for (auto [i, c] : llvm::enumerate(kCases)) {
    DeviceInfo target{.sm = kChips[i % std::size(kChips)].sm};
    SCOPED_TRACE(concat(c.name, " for sm_", target.sm));
    ASSERT_ASSIGN(Design design, designOf(c));
    if (design.front().cluster > 1)
      target.sm = std::max(target.sm, 90);
    for (Tuple &part : design)
      part.overlap &= target.sm >= 90;
    ASSERT_ASSIGN(Plan plan,
                  generatePlan(design, signatureOf(c.width), target));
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

/// Legal tuples are rare among random ones, but cheap to tell from the rest.
Design randomDesign(std::mt19937 &random, const Signature &signature) {
  auto pick = [&](std::initializer_list<int> choices) {
    return choices.begin()[random() % choices.size()];
  };
  while (true) {
    Tuple t{.layout = Layout(pick({1, 1, 1, 2})),
            .index = IndexCode(pick({0, 1, 2})),
            .order = RowOrder(pick({0, 1})),
            .run = pick({1, 2, 4}),
            .cut = pick({3, 4, 8, 12, 16}),
            .block = pick({32, 64, 256}),
            .lanes = pick({1, 1, 2, 8, 32}),
            .vector = pick({1, 1, 2, 4, 8}),
            .unroll = pick({1, 2, 3}),
            .overlap = bool(pick({0, 1}))};
    Tuple sell = t;
    sell.layout = Layout::Sell;
    sell.sort = pick({0, 16, 1000});
    sell.panel = pick({0, 0, 200, 4000});
    sell.blockRows = pick({1, 1, 2, 3});
    sell.blockCols = sell.blockRows == 1 ? pick({1, 1, 2}) : 1;
    sell.team = pick({1, 1, 4});
    sell.streams = pick({1, 1, 2});
    sell.flow = Flow(pick({0, 1}));
    sell.combine = Combine(pick({0, 0, 1}));
    sell.cluster = pick({1, 1, 2});
    sell.prefetch = pick({0, 1});
    t.split = Split::Entries;
    t.upto = t.slots() * t.cut;
    Design design = t.layout == Layout::Sell ? Design{sell} : Design{t, sell};
    if (checkDesign(design, signature, testDevice().info()))
      return design;
  }
}

class RandomDesigns : public testing::TestWithParam<unsigned> {};

TEST_P(RandomDesigns, MatchTheHost) {
  std::mt19937 random(GetParam());
  int width = std::array{1, 1, 2, 5, 8, 24}[random() % 6];
  Signature signature = signatureOf(width, ElementType(random() % 2));
  ASSERT_ASSIGN(Plan plan,
                testPlan(randomDesign(random, signature), signature));
  SCOPED_TRACE(plan.config);
  int rows = 1 + int(random() % 150), cols = 2 + int(random() % 900);
  CsrMatrix a =
      randomMatrix(rows, cols, 1 + int(random() % cols), random(), [&](int) {
        return int(random() % (random() % 16 ? 12 : 1200));
      });
  ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, a));
  ASSERT_OK(checkAgainstHost(bound, a, width, 0, true));
  ASSERT_OK(checkAgainstHost(bound, a, width, -2, false));
}

INSTANTIATE_TEST_SUITE_P(, RandomDesigns, testing::Range(0U, 60U));

} // namespace
