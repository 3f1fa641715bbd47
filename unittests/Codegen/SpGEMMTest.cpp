//===- SpGEMMTest.cpp - SpGEMM designs and hazards ------------------------===//

#include "Hazards.h"
#include "SpGEMMDesigns.h"

using namespace sparseditto;
using namespace sparseditto::products;

namespace {

CsrMatrix matrixOf(int rows, int cols, std::vector<Triplet> entries) {
  return *fromTriplets(rows, cols, entries);
}

/// Rows of every weight, with empty ones among both A's and B's.
std::pair<CsrMatrix, CsrMatrix> skewedOperands(int cols = 3000,
                                               int longest = 700) {
  return {randomMatrix(75, 400, 400, 1,
                       [=](int row) {
                         return row == 7        ? longest
                                : row % 19 == 3 ? row
                                : row % 5       ? row * 7 % 13
                                                : 0;
                       }),
          randomMatrix(400, cols, 200, 2, [](int row) {
            return row % 97 == 5 ? 500 : row % 4 ? row % 17 : 0;
          })};
}

class SparseProducts : public testing::TestWithParam<Case> {
protected:
  void SetUp() override {
    const Case &own = GetParam();
    ASSERT_ASSIGN(plan,
                  testPlan(own.design, {own.op, own.type}, /*generic=*/true));
  }
  Plan plan;
};

/// M M, twice with one workspace, for a caller whose values are misaligned and
/// come late on its own stream.
void expectToFollowTheCaller(const Plan &plan) {
  CallersStream caller;
  Device &device = caller.device;
  Stream stream = caller.stream;
  // The first and last elements are the neighbours.
  int64_t size = sizeOf(plan.type);
  std::string zeros = *convertValues({{7, 0, 0, 0, 0, 0, 7}}, plan.type);
  CsrMatrix m = smallMatrix();
  ASSERT_ASSIGN(DeviceBuffer rowPtr, device.copyToDevice(m.rowPtr));
  ASSERT_ASSIGN(DeviceBuffer colIdx, device.copyToDevice(m.colIdx));
  ASSERT_ASSIGN(DeviceBuffer values, device.copyToDevice(zeros));
  ASSERT_ASSIGN(DeviceBuffer cRowPtr, device.allocate(4 * 8));
  ASSERT_ASSIGN(DeviceBuffer cColIdx, device.allocate(6 * 4));
  ASSERT_ASSIGN(DeviceBuffer c, device.copyToDevice(zeros));
  DeviceCsr operand = {
      3, 3, 4, rowPtr.address(), colIdx.address(), values.address() + size};

  std::optional<SpGEMM> full;
  std::optional<BoundSpGEMM> bound;
  Work call = [&]() -> Status {
    SD_TRY(full->count(operand, operand, cRowPtr.address(), stream));
    return full->fill(cColIdx.address() + 4, c.address() + size, stream);
  };
  if (plan.op == "spgemm") {
    ASSERT_ASSIGN(full, SpGEMM::load(device, plan));
  } else {
    ASSERT_ASSIGN(bound, BoundSpGEMM::bind(device, plan, m, m));
    call = [&] {
      return bound->multiply(operand.values, operand.values, c.address() + size,
                             stream);
    };
    // Only later calls overlap.
    ASSERT_OK(call());
    ASSERT_ASSIGN(call, device.record(call));
  }
  for (double k : {1, 2}) {
    ASSERT_OK(caller.write(
        operand.values, *convertValues({{k, 2 * k, 3 * k, 4 * k}}, plan.type)));
    ASSERT_OK(call());
    std::string got = zeros;
    ASSERT_OK(device.download(got.data(), c.address(), c.size(), stream));
    double s = k * k;
    EXPECT_EQ(widenValues(got, plan.type),
              (std::vector<double>{7, s, 6 * s, 10 * s, 12 * s, 16 * s, 7}));
  }
}

/// A sum that depends on the order of its terms.
void expectToRepeatItsBits(const Plan &plan) {
  CsrMatrix row = filled(1, 600), columns = filled(600, 3);
  double large = plan.type == ElementType::F32 ? 1e8 : 1e17;
  for (size_t j = 0; j < row.values.size(); ++j)
    row.values[j] = std::array{large, 1.0, -large}[j % 3];
  ASSERT_ASSIGN(HostSpGEMM first, run(plan, row, columns));
  ASSERT_ASSIGN(HostSpGEMM again, run(plan, row, columns));
  EXPECT_EQ(again.values, first.values);
}

/// The cap is a quarter of what a list of the products would take.
void expectToKeepWithinACap(Plan plan) {
  constexpr int kSide = 40;
  plan.maxWorkspace = kSide * kSide * kSide;
  CsrMatrix ones = filled(kSide, kSide);
  EXPECT_TRUE(succeeds(check(plan, ones, ones, /*mayFallBack=*/true)));
  if (plan.op == "spgemm-values") {
    ASSERT_ASSIGN(BoundSpGEMM bound,
                  BoundSpGEMM::bind(testDevice(), plan, ones, ones));
    EXPECT_LE(bound.workspaceBytes(), plan.maxWorkspace);
  }
}

TEST_P(SparseProducts, AreRight) {
  const Settings &first = GetParam().design.front();
  bool isPlaces = first.layout == "places";
  // Such a design leaves longer rows, of the result or of A, to the generic
  // one.
  bool hasTable = isPlaces && first.table;
  auto [a, b] = hasTable ? skewedOperands(first.table, 150) : skewedOperands();
  EXPECT_TRUE(succeeds(check(plan, a, b)));
  // Zeros stay entries, and an infinity reaches only what depends on it.
  for (size_t i = 0; i + 3 < b.values.size(); i += 53)
    std::ranges::copy(std::array<double, 3>{INFINITY, 0.0, -0.0}, &b.values[i]);
  a.values[0] = a.values[40] = INFINITY;
  a.values[90] = 0;
  EXPECT_TRUE(succeeds(check(plan, a, b)));
  EXPECT_TRUE(
      succeeds(check(plan, bandedMatrix(40, 30), bandedMatrix(30, 50))));
  // Long sums in few entries.
  CsrMatrix flat = randomMatrix(3, 900, 900, 4, [](int) { return 1200; });
  EXPECT_TRUE(
      succeeds(check(plan, flat, transpose(flat), /*mayFallBack=*/hasTable)));
  // So wide that windows must skip, and sorting takes many levels.
  auto [left, wide] = skewedOperands(int(kMaxExtent));
  left = randomMatrix(9, 400, 400, 5, [](int row) { return 2 * row; });
  EXPECT_TRUE(succeeds(check(plan, left, wide,
                             /*mayFallBack=*/isPlaces ||
                                 GetParam().name.starts_with("networks") ||
                                 GetParam().name.starts_with("masks") ||
                                 GetParam().name.starts_with("dense_spread"))));

  CsrMatrix ones = filled(1, 2), m = smallMatrix();
  auto expect = [&](const CsrMatrix &x, const CsrMatrix &y,
                    std::vector<int32_t> rowPtr, std::vector<int32_t> columns,
                    std::vector<double> values) {
    ASSERT_ASSIGN(HostSpGEMM c, run(plan, x, y));
    EXPECT_EQ(c.pattern.rowPtr, rowPtr);
    EXPECT_EQ(c.pattern.colIdx, columns);
    EXPECT_EQ(widenValues(c.values, plan.type), values);
  };
  expect(ones, matrixOf(2, 3, {{0, 2, 5}, {1, 0, 7}}), {0, 2}, {0, 2}, {7, 5});
  expect(ones, matrixOf(2, 1, {{0, 0, 1}, {1, 0, -1}}), {0, 1}, {0}, {0});
  expect(matrixOf(2, 2, {{0, 0, 1}}), matrixOf(2, 2, {{1, 1, 1}}), {0, 0, 0},
         {}, {});
  CsrMatrix twice = matrixOf(1, 1, {{0, 0, 2}, {0, 0, 3}});
  expect(twice, twice, {0, 1}, {0}, {25});
  expect(matrixOf(3, 3, {}), m, {0, 0, 0, 0}, {}, {});
  expect(m, m, {0, 3, 3, 5}, {0, 1, 2, 1, 2}, {1, 6, 10, 12, 16});
  expect(filled(2, 0), filled(0, 2), {0, 0, 0}, {}, {});
  expect(filled(0, 2), filled(2, 2), {0}, {}, {});
  expect(filled(2, 2), filled(2, 0), {0, 0, 0}, {}, {});
  // A product that underflows to -0.0.
  double tiny = plan.type == ElementType::F32 ? 1e-30 : 1e-200;
  expect(filled(1, 1, tiny), filled(1, 1, -tiny), {0, 1}, {0}, {0});

  expectToFollowTheCaller(plan);
  if (plan.deterministic)
    expectToRepeatItsBits(plan);
  expectToKeepWithinACap(plan);
  EXPECT_TRUE(failsWith(run(plan, filled(46'341, 1), filled(1, 46'341)),
                        "at least 2147488281 entries"));
}

TEST_P(SparseProducts, CompileForTheGpu) {
  ASSERT_OK(compilePlan(plan, 90));
  for (const Kernel &kernel : plan.kernels)
    EXPECT_NE(kernel.ptx.find(".entry " + kernel.name), std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(Designs, SparseProducts, testing::ValuesIn(allCases()),
                         [](const auto &info) { return info.param.name; });

Result<Plan> planWith(const Design &design, const char *op,
                      int64_t maxWorkspace = 0) {
  return testPlan(design, {op, ElementType::F32, 1, maxWorkspace},
                  /*generic=*/true);
}

/// The operands of a product, and its result, in device memory.
struct OnDevice {
  Status upload(const CsrMatrix &left, const CsrMatrix &right) {
    for (auto [csr, matrix] : {std::pair(&a, &left), {&b, &right}}) {
      SD_ASSIGN(std::string values,
                convertValues(matrix->values, ElementType::F32));
      *csr = {matrix->rows, matrix->cols, matrix->entries()};
      SD_ASSIGN(csr->rowPtr, keep(testDevice().copyToDevice(matrix->rowPtr)));
      SD_ASSIGN(csr->colIdx, keep(testDevice().copyToDevice(matrix->colIdx)));
      SD_ASSIGN(csr->values, keep(testDevice().copyToDevice(values)));
    }
    SD_ASSIGN(rowPtr, keep(testDevice().allocate(8 * (a.rows + 1))));
    return ok();
  }

  Status multiply(SpGEMM &product) {
    SD_ASSIGN(entries, product.count(a, b, rowPtr, testDevice().stream()));
    SD_ASSIGN(colIdx, keep(testDevice().allocate(4 * entries)));
    SD_ASSIGN(values, keep(testDevice().allocate(4 * entries)));
    return product.fill(colIdx, values, testDevice().stream());
  }

  template <typename T>
  static std::vector<T> read(DeviceAddress array, int64_t first,
                             int64_t count) {
    std::vector<T> items(count);
    EXPECT_TRUE(succeeds(
        testDevice().download(items.data(), array + first * sizeof(T),
                              count * sizeof(T), testDevice().stream())));
    return items;
  }

  HostSpGEMM download() const {
    std::vector<int64_t> starts = read<int64_t>(rowPtr, 0, a.rows + 1);
    std::vector<char> bytes = read<char>(values, 0, 4 * entries);
    return {{int32_t(a.rows),
             int32_t(b.cols),
             {starts.begin(), starts.end()},
             read<int32_t>(colIdx, 0, entries)},
            {bytes.begin(), bytes.end()}};
  }

  Result<DeviceAddress> keep(Result<DeviceBuffer> buffer) {
    SD_ASSIGN(memory.emplace_back(), std::move(buffer));
    return memory.back().address();
  }

  DeviceCsr a, b;
  int64_t entries = 0;
  DeviceAddress rowPtr = 0, colIdx = 0, values = 0;
  std::vector<DeviceBuffer> memory;
};

Design withStash(const Design &design, int mebibytes) {
  return changed(design, [&](Settings &s) {
    s.stash = mebibytes;
    s.overlap = true;
  });
}

TEST(SpGEMM, KeepsNothingFromCallToCall) {
  ASSERT_ASSIGN(Plan plan, planWith(withStash({kMerge}, 1), "spgemm"));
  ASSERT_ASSIGN(SpGEMM product, SpGEMM::load(testDevice(), plan));
  EXPECT_TRUE(failsWith(product.fill(0, 0, {}), "no product has been counted"));
  auto [a, b] = skewedOperands();
  // Several tiles of row pointers, and too many entries for the stash.
  CsrMatrix band = bandedMatrix(), tall = bandedMatrix(9000, 9000);
  struct Call {
    CsrMatrix left, right;
    std::string reason;
  };
  Call small{band, transpose(band)}, spills{tall, tall},
      unbinned{a, b, "the guard 'unbinned == 0' does not hold"};
  for (const Call &call :
       {small, small, unbinned, unbinned, spills, spills, small}) {
    OnDevice own;
    ASSERT_OK(own.upload(call.left, call.right));
    ASSERT_OK(own.multiply(product));
    EXPECT_TRUE(
        succeeds(compare(own.download(), plan.type, call.left, call.right)));
    EXPECT_EQ(product.fallbackReason(), call.reason);
  }
}

TEST(SpGEMM, RecoversFromACountThatFails) {
  ASSERT_ASSIGN(Plan plan, planWith({kMerge, kRest}, "spgemm"));
  // For these operands alone, the second launch fails after the first has
  // listed rows.
  auto [a, b] = skewedOperands();
  auto first = llvm::find_if(plan.tuned.onCount, [](const Step &step) {
    return std::holds_alternative<LaunchStep>(step);
  });
  std::get<LaunchStep>(first[1]).sharedBytes +=
      concat(" + 1000000 * (rows == ", a.rows, ")");
  ASSERT_ASSIGN(SpGEMM product, SpGEMM::load(testDevice(), plan));
  OnDevice failing, own;
  ASSERT_OK(failing.upload(a, b));
  EXPECT_TRUE(failsWith(failing.multiply(product), "outside"));
  CsrMatrix left = filled(2, b.rows);
  ASSERT_OK(own.upload(left, b));
  ASSERT_OK(own.multiply(product));
  EXPECT_TRUE(succeeds(compare(own.download(), plan.type, left, b)));
}

TEST(SpGEMM, ObeysItsWorkspace) {
  auto [a, b] = skewedOperands();
  OnDevice own;
  ASSERT_OK(own.upload(a, b));
  ASSERT_ASSIGN(Plan plan, planWith(withStash({kMerge, kRest}, 64), "spgemm"));
  for (int64_t limit : {50'000, 100'000, 3'000'000}) {
    plan.maxWorkspace = limit;
    ASSERT_ASSIGN(SpGEMM product, SpGEMM::load(testDevice(), plan));
    ASSERT_OK(own.multiply(product));
    EXPECT_TRUE(succeeds(compare(own.download(), plan.type, a, b)));
    EXPECT_LE(product.workspaceBytes(), limit);
    EXPECT_GT(product.workspaceBytes(), limit / 2);
  }
  plan.maxWorkspace = 1000;
  EXPECT_TRUE(
      failsWith(run(plan, a, b), "a workspace of 1000 bytes is too small"));
}

Design designOf(std::string_view name) {
  std::vector<Case> cases = allCases();
  return std::ranges::find(cases, name, &Case::name)->design;
}

TEST(SpGEMM, GivesAListedRowTheSameBitsBesideAnyOther) {
  Settings network = teamOf(Accumulator::Sort, 16, kEntries, Combine::Ordered,
                            128, 0, 128),
           first = kMerge;
  network.unroll = 4;
  first.cut = 1;
  ASSERT_ASSIGN(Plan plan, planWith({first, network}, "spgemm"));
  std::mt19937 random(1);
  CsrMatrix b = filled(16, 8);
  b.values = randomValues(b.values.size(), random);
  std::vector<std::string> rows;
  for (int other : {2, 16}) {
    std::vector<Triplet> entries;
    for (int row : {0, 1})
      for (int column = 0; column < (row ? other : 11); ++column)
        entries.push_back({row, column, 0.3 + column});
    ASSERT_ASSIGN(HostSpGEMM c, run(plan, matrixOf(2, 16, entries), b));
    rows.push_back(c.values.substr(0, 4 * size_t(b.cols)));
  }
  EXPECT_EQ(rows[0], rows[1]);
}

TEST(SpGEMM, SumsAMeshInGroupsAlone) {
  // Groups of six straddle the tiles of row pointers, and the last is short.
  auto lengths = [](int row) { return row % 11 ? 20 + row % 7 : 0; };
  CsrMatrix a = randomMatrix(400, 400, 30, 1, lengths),
            b = randomMatrix(400, 400, 40, 2, lengths);
  // A row that lacks an entry must not multiply these, nor these what B lacks.
  a.values[30] = b.values[500] = INFINITY;
  b.values[4000] = NAN;
  a.values[900] = -0.0;
  for (int stash : {0, 1}) {
    ASSERT_ASSIGN(
        Plan plan,
        planWith(withStash({designOf("masks_in_large_groups")[0]}, stash),
                 "spgemm"));
    EXPECT_TRUE(succeeds(check(plan, a, b)));
    // The stash overflows.
    plan.maxWorkspace = 160'000;
    EXPECT_TRUE(succeeds(check(plan, a, b)));
  }
}

TEST(SpGEMM, PassesOnAGroupThatExceedsAnyOfItsLimits) {
  CsrMatrix a = filled(4, 24), b = filled(24, 160);
  Settings roomy = designOf("masks_in_small_groups")[0];
  roomy.table = 256;
  auto spread = [](CsrMatrix matrix, int factor) {
    matrix.cols *= factor;
    for (int32_t &column : matrix.colIdx)
      column *= factor;
    return matrix;
  };
  auto isTaken = [](const Settings &bin, const CsrMatrix &left,
                    const CsrMatrix &right) {
    Result<HostSpGEMM> c = run(*planWith({bin}, "spgemm"), left, right);
    EXPECT_TRUE(c && succeeds(compare(*c, ElementType::F32, left, right)));
    return c && c->fallbackReason.empty();
  };
  EXPECT_TRUE(isTaken(roomy, a, b));
  for (auto [limit, value] : {std::pair(&Settings::cut, 16),
                              {&Settings::table, 112},
                              {&Settings::panel, 128}}) {
    Settings tight = roomy;
    tight.*limit = value;
    EXPECT_FALSE(isTaken(tight, a, b)) << value;
  }
  EXPECT_FALSE(isTaken(roomy, spread(a, 30), filled(720, 2)));
  EXPECT_FALSE(isTaken(roomy, a, spread(filled(24, 2), 1000)));
}

TEST(SpGEMM, SharesMoreGiantsThanItHasClustersWithinItsWorkspace) {
  CsrMatrix a = randomMatrix(20, 600, 600, 1,
                             [](int row) { return row % 3 ? 300 : 2; }),
            b = randomMatrix(600, 1500, 1500, 2, [](int) { return 4; });
  ASSERT_ASSIGN(Plan plan, planWith(designOf("giants"), "spgemm"));
  // Two clusters, and one that takes several windows.
  for (int64_t limit : {400'000, 60'000}) {
    plan.maxWorkspace = limit;
    ASSERT_ASSIGN(SpGEMM product, SpGEMM::load(testDevice(), plan));
    OnDevice own;
    ASSERT_OK(own.upload(a, b));
    ASSERT_OK(own.multiply(product));
    EXPECT_EQ(product.fallbackReason(), "");
    EXPECT_TRUE(succeeds(compare(own.download(), plan.type, a, b)));
    EXPECT_LE(product.workspaceBytes(), limit);
  }
}

TEST(BoundSpGEMM, ListsProductsOnlyWithinItsWorkspace) {
  auto [a, b] = skewedOperands();
  ASSERT_ASSIGN(Plan plan,
                planWith({{.layout = "pairs", .split = kEntries, .cut = 4}},
                         "spgemm-values"));
  for (int64_t limit : {24'000, 1'000'000}) {
    plan.maxWorkspace = limit;
    ASSERT_ASSIGN(BoundSpGEMM bound,
                  BoundSpGEMM::bind(testDevice(), plan, a, b));
    EXPECT_LE(bound.workspaceBytes(), limit);
    EXPECT_EQ(bound.fallbackReason().find("exceeds the workspace") !=
                  std::string::npos,
              limit == 24'000);
    EXPECT_TRUE(succeeds(check(plan, a, b, /*mayFallBack=*/true)));
  }
}

TEST(BoundSpGEMM, ListsProductsThatAreFarApart) {
  // One chunk's entries of A and of B span more than 31 bits together.
  constexpr int kInner = 70'000;
  CsrMatrix a = filled(1, kInner + 1), b = filled(kInner + 1, 1);
  std::mt19937 random(1);
  a.values = randomValues(a.values.size(), random);
  b.cols = 2;
  b.colIdx.front() = b.colIdx.back() = 1;
  for (auto [run, flow] : {std::pair(1, Flow::Gather), {8, Flow::Staged}}) {
    ASSERT_ASSIGN(Plan plan, planWith({{.layout = "pairs",
                                        .run = run,
                                        .split = kEntries,
                                        .cut = 8,
                                        .flow = flow}},
                                      "spgemm-values"));
    EXPECT_TRUE(succeeds(check(plan, a, b)));
  }
}

void expectSquareOfOnes(int side, int64_t maxWorkspace) {
  Settings dense = teamOf(Accumulator::Dense, 64, kEntries, kAtomic, 0, side);
  dense.unroll = 8;
  ASSERT_ASSIGN(Plan plan,
                planWith(withStash({dense}, 512), "spgemm", maxWorkspace));
  ASSERT_ASSIGN(SpGEMM product, SpGEMM::load(testDevice(), plan));
  CsrMatrix ones = filled(side, side);
  OnDevice own;
  ASSERT_OK(own.upload(ones, ones));
  ASSERT_OK(own.multiply(product));
  HostSpGEMM c = own.download();
  EXPECT_TRUE(c.pattern.rowPtr == ones.rowPtr &&
              c.pattern.colIdx == ones.colIdx);
  EXPECT_EQ(std::ranges::count(widenValues(c.values, plan.type), side),
            ones.entries());
  EXPECT_LE(product.workspaceBytes(), maxWorkspace);
}

TEST(SpGEMM, SquaresOnesWithinACap) { expectSquareOfOnes(512, 256'000'000); }

TEST(SpGEMM, TakesOverTwoToThe31Products) {
  if (testDevice().info().emulated)
    GTEST_SKIP() << "needs a GPU";
  expectSquareOfOnes(2048, 256'000'000);
}

TEST(SpGEMM, GivesOverTwoToThe31Entries) {
  constexpr int64_t kSide = 46'341;
  CsrMatrix column = filled(kSide, 1), row = filled(1, kSide);
  ASSERT_ASSIGN(Plan plan, planWith(genericDesign({"spgemm"}), "spgemm"));
  EXPECT_TRUE(failsWith(run(plan, column, row), "at least 2147488281 entries"));
  EXPECT_TRUE(
      failsWith(checkResultFits(testDevice(), 1, int64_t(1) << 40, plan.type),
                "has 1099511627776 entries and takes 8796093 MB"));
  if (testDevice().info().emulated ||
      !checkResultFits(testDevice(), kSide, kSide * kSide, plan.type))
    return;
  // The device holds what the host's matrices cannot.
  ASSERT_ASSIGN(SpGEMM product, SpGEMM::load(testDevice(), plan));
  OnDevice own;
  ASSERT_OK(own.upload(column, row));
  ASSERT_OK(own.multiply(product));
  EXPECT_EQ(own.entries, kSide * kSide);
  EXPECT_EQ(own.read<int64_t>(own.rowPtr, kSide - 1, 2),
            (std::vector{own.entries - kSide, own.entries}));
  EXPECT_TRUE(own.read<int32_t>(own.colIdx, own.entries - kSide, kSide) ==
              row.colIdx);
  EXPECT_EQ(std::ranges::count(
                own.read<float>(own.values, own.entries - kSide, kSide), 1),
            kSide);
}

TEST(SpGEMM, RefusesWhatItCannotMultiply) {
  ASSERT_ASSIGN(Plan plan, planWith(genericDesign({"spgemm"}), "spgemm"));
  EXPECT_TRUE(
      failsWith(run(plan, filled(2, 3), filled(2, 3)), "shape mismatch"));
  EXPECT_TRUE(failsWith(
      BoundSpGEMM::bind(testDevice(), plan, filled(2, 2), filled(2, 2)),
      "the plan has no symbolic program"));
  EXPECT_TRUE(failsWith(BoundMatrix::bind(testDevice(), plan, filled(2, 2)),
                        "no packer of the plan takes 4 of the entries"));
  DeviceInfo target;
  EXPECT_TRUE(failsWith(checkDesign({kMerge}, {"spmv"}, target),
                        "another operator than spmv"));
  EXPECT_TRUE(
      failsWith(checkDesign(genericDesign({"spmv"}), {"spgemm"}, target),
                "another operator than spgemm"));
  EXPECT_TRUE(failsWith(checkDesign({kMerge, teamOf(Accumulator::Hash, 32,
                                                    kEntries, kAtomic, 128, 0)},
                                    {"spgemm"}, target),
                        "needs an upto within its table"));
  EXPECT_TRUE(failsWith(checkDesign({teamOf(Accumulator::Dense, 64, kEntries,
                                            kAtomic, 0, 1 << 16)},
                                    {"spgemm"}, target),
                        "bytes of shared memory"));
}

} // namespace
