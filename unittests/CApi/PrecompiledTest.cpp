//===- PrecompiledTest.cpp - Every kernel that the runtime embeds ---------===//

#include "OnDevice.h"

#include "Runtime/Ladder/Rung.h"
#include "Runtime/Ladder/Transpose.h"
#include "sparseditto/Runtime/Choice.h"
#include "sparseditto/Runtime/SDDMM.h"
#include "sparseditto/Runtime/SpGEMM.h"

#include <numeric>
#include <set>

using namespace sparseditto;

namespace {

constexpr ElementType kTypes[] = {ElementType::F32, ElementType::F64,
                                  ElementType::F16, ElementType::BF16};

PrecompiledKernels &embedded() {
  static auto *kernels =
      new PrecompiledKernels(testDevice(), precompiledPlans());
  return *kernels;
}

/// Rows of every length around a span's, between runs of empty rows.
CsrMatrix awkwardMatrix(unsigned seed) {
  std::mt19937 random(seed);
  return randomMatrix(400, 3001, 3000, seed, [&](int row) {
    return row > 100 && row < 350 ? 0
           : random() % 6         ? int(random() % 5)
                                  : int(random() % 700);
  });
}

TEST(Precompiled, SpansAreRight) {
  for (ElementType type : kTypes) {
    CsrMatrix a = awkwardMatrix(unsigned(type));
    OnDevice own(testDevice(), a, type);
    ASSERT_ASSIGN(auto matrix, Ladder::create(embedded(), own.arrays, {},
                                              testDevice().stream()));
    for (int width : {1, 3, 4, 8, 13, 16, 32, 40, 264, 259}) {
      SCOPED_TRACE(concat(nameOf(type), " at width ", width));
      ASSERT_OK(checkAgainstHost(*matrix, a, width, 0.75, true));
    }
  }
}

/// The second step alone.
struct Sliced final : DeviceMatrix {
  Sliced(std::unique_ptr<ladder::Rung> packed, const CsrArrays &arrays)
      : rung(std::move(packed)) {
    device = &testDevice();
    type = sumTypeOf(arrays.type);
    if (isHalf(arrays.type))
      dense = {arrays.type, true};
    rowCount = arrays.rows;
    colCount = arrays.cols;
    orAbort(rung->setValues(*device, arrays.values, device->stream()));
  }
  Status multiply(const Operands &operands, Stream stream) override {
    return rung->accepts(operands) ? rung->multiply(operands, stream)
                                   : fail("a guard does not hold");
  }
  std::unique_ptr<ladder::Rung> rung;
};

Status checkSlices(const CsrMatrix &a, ElementType type, int width,
                   const SliceChoice &choice) {
  OnDevice own(testDevice(), a, type);
  SD_ASSIGN(auto rung,
            ladder::packSlices(embedded(), own.arrays, width, choice));
  if (!rung)
    return fail("it does not suit");
  Sliced matrix(std::move(rung), own.arrays);
  SD_TRY(checkAgainstHost(matrix, a, width, 0.75, true));
  // The counters of long rows are ready for another call.
  return checkAgainstHost(matrix, a, width, 0, false);
}

/// Two groups of rows. A few entries are too far away for a delta.
CsrMatrix matrixFor(const SliceDesign &design) {
  int cols = isDelta(design.index) ? 200'000 : 2503;
  if (design.blockRows > 1)
    return randomMatrix(1030 * design.blockRows + 1, 1500, 6, 5, [](int row) {
      return row % 1000 == 8 ? 20'000 : row % 997 == 3 ? 200 : row % 5;
    });
  return randomMatrix(1100, cols, 2400, 5, [&](int row) {
    if (design.hasImplicitRows)
      return 8 - (row % 7 == 0);
    return row == 7 || row == 1090 ? 6000
           : row % 97 == 3         ? row
           : row % 5               ? row * 7 % 11
                                   : 0;
  });
}

TEST(Precompiled, SlicesAreRight) {
  for (ElementType type : kTypes)
    for (auto [number, design] : llvm::enumerate(sliceDesigns(type))) {
      SCOPED_TRACE(concat(nameOf(type), " design ", number));
      // Two tiles, of which the second is not full.
      int width = design.tile() == 1 ? 1 : design.tile() + design.multiple;
      EXPECT_TRUE(succeeds(checkSlices(
          matrixFor(design), type, width,
          {int(number), 4, design.hasImplicitRows ? 1 : 1024 / design.lanes})));
    }
}

TEST(Precompiled, SlicesAreRightWithAnyCutAndSort) {
  std::span<const SliceDesign> designs = sliceDesigns(ElementType::F32);
  std::mt19937 random(3);
  for (int turn = 0; turn < 16; ++turn) {
    SliceChoice choice{int(random() % designs.size()), 1 << random() % 10,
                       1 << random() % 11};
    const SliceDesign &design = designs[choice.design];
    if (design.hasImplicitRows)
      choice = {choice.design, std::max(choice.cut, 8), 1};
    SCOPED_TRACE(concat(choice.design, " ", choice.cut, " ", choice.sort));
    CsrMatrix a = design.hasImplicitRows || design.blockRows > 1
                      ? matrixFor(design)
                      : awkwardMatrix(turn);
    EXPECT_TRUE(succeeds(
        checkSlices(a, ElementType::F32, design.tile() == 1 ? 1 : 4, choice)));
  }
}

TEST(Precompiled, SlicesTakeMoreColumnsThanOneLaunch) {
  CsrMatrix a = randomMatrix(3, 200, 200, 1, [](int row) { return 150 * row; });
  int widest = int(sliceDesigns(ElementType::F32).size()) - 1;
  ASSERT_OK(checkSlices(a, ElementType::F32, 1032, {widest, 2, 1}));
}

TEST(Precompiled, SlicesKeepLongSumsAccurate) {
  CsrMatrix a = randomMatrix(2, 60'000, 60'000, 1, [](int) { return 100'000; });
  std::ranges::fill(a.values, double(0.1F));
  OnDevice own(testDevice(), a);
  for (int cut : {2, 64, 1 << 16}) {
    ASSERT_ASSIGN(auto rung,
                  ladder::packSlices(embedded(), own.arrays, 1, {0, cut, 1}));
    Sliced matrix(std::move(rung), own.arrays);
    ASSERT_ASSIGN(auto y, multiply(matrix, std::vector<double>(a.cols, 1),
                                   std::vector<double>(2), {}));
    EXPECT_NEAR(y[0], 0.1 * a.rowLength(0), 1e-6 * a.rowLength(0));
  }
}

TEST(Precompiled, SlicesRefuseWhatDoesNotSuit) {
  CsrMatrix scattered = randomMatrix(200, 1'000'000, 1'000'000, 1,
                                     [](int row) { return row ? 8 : 999; });
  for (auto [number, design] : llvm::enumerate(sliceDesigns(ElementType::F32)))
    if (design.hasImplicitRows || isDelta(design.index))
      EXPECT_TRUE(failsWith(
          checkSlices(scattered, ElementType::F32, 1, {int(number), 8, 1}),
          "it does not suit"));
}

TEST(Precompiled, WindowsAreSampledAndNeedSortedRows) {
  std::vector<Triplet> entries;
  for (int row = 0; row < 1200; ++row)
    for (int column : {0, 5, 9})
      entries.push_back({row, row / 3 * 10 + column, 1});
  ASSERT_ASSIGN(CsrMatrix a, fromTriplets(1200, 4000, entries));
  ASSERT_ASSIGN(PatternSample sample,
                samplePattern(embedded(), OnDevice(testDevice(), a).arrays,
                              true, testDevice().stream()));
  EXPECT_EQ(sample.reuseOf3, 3);
  EXPECT_EQ(sample.reuseOf4, 2);
  std::vector<SliceOption> options =
      sliceOptions({1200, 4000, 3600, 8, ElementType::F32, true}, {});
  SliceChoice choice =
      std::ranges::find(options, "windows of 3", &SliceOption::name)
          ->choice.value_or(SliceChoice());
  EXPECT_EQ(sliceDesigns(ElementType::F32)[choice.design].blockRows, 3);
  ASSERT_OK(checkSlices(a, ElementType::F32, 8, choice));
  for (int32_t last : {a.colIdx[3598], 0}) {
    a.colIdx.back() = last;
    EXPECT_TRUE(failsWith(checkSlices(a, ElementType::F32, 8, choice),
                          "it does not suit"));
  }
}

TEST(Precompiled, EveryChoiceIsADesignThatTakesTheOperands) {
  for (ElementType type : kTypes) {
    std::span<const SliceDesign> designs = sliceDesigns(type);
    std::set<int> chosen;
    for (int64_t cols : {100, 65'536, 65'537, 10'000'000})
      for (int64_t entries : {100, 20'000'000, 100'000'000})
        for (int64_t width = 1; width < 600; ++width) {
          bool isAligned = width * sizeOf(type) % 16 == 0;
          for (const SliceChoice &choice : chooseSlices(
                   {cols, cols, entries, width, type, isAligned}, {}, {})) {
            ASSERT_LT(choice.design, std::ssize(designs));
            const SliceDesign &design = designs[choice.design];
            EXPECT_EQ(width % design.multiple, 0);
            EXPECT_EQ(width == 1, design.tile() == 1);
            EXPECT_TRUE(design.index != SliceIndex::I16 || cols <= 65'536);
            EXPECT_TRUE(!design.hasImplicitRows || choice.sort == 1);
            chosen.insert(choice.design);
          }
        }
    EXPECT_EQ(chosen.size(), designs.size());
  }
}

DeviceCsr csrOf(const OnDevice &own) {
  const CsrArrays &m = own.arrays;
  return {m.rows, m.cols, m.entries, m.rowPtr, m.colIdx, m.values};
}

/// Row i has `lengthOf(i)` columns, `step` apart.
CsrMatrix bandOf(int rows, int cols, int step,
                 const std::function<int(int)> &lengthOf, double value = 1) {
  CsrMatrix band{{rows, cols}};
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < lengthOf(row); ++i)
      band.colIdx.push_back(row % 2 + i * step);
    band.rowPtr.push_back(int32_t(band.entries()));
  }
  band.values.assign(band.entries(), value);
  return band;
}

TEST(Precompiled, SamplesWeighRowsByTheirEntries) {
  // Two rows hold half of the entries, and most rows have none.
  CsrMatrix a = bandOf(5000, 2000, 2,
                       [](int row) {
                         return row == 7 || row == 4999 ? 255
                                : row % 29 == 1         ? 3 * (row < 29 * 170)
                                                        : 0;
                       }),
            b = bandOf(2000, 9000, 16, [](int) { return 63; });
  OnDevice left(testDevice(), a), right(testDevice(), b);
  ASSERT_ASSIGN(RowSample sample,
                sampleProduct(embedded(), csrOf(left), csrOf(right),
                              testDevice().stream()));
  RowSample want = {
      (2 + 8) / 2.0, (2.25 + 8.9) / 2, (0.625 + 1) / 2, 6, 5 + 6, 9.9, 0, 1, 8,
      8 + 6};
  for (int trait = 0; trait < kRowTraits; ++trait)
    EXPECT_NEAR(sample[trait], want[trait], 0.1) << trait;

  OnDevice empty(testDevice(), bandOf(40, 2000, 1, [](int) { return 0; }));
  ASSERT_ASSIGN(sample, sampleProduct(embedded(), csrOf(empty), csrOf(right),
                                      testDevice().stream()));
  EXPECT_EQ(sample, RowSample());
}

/// All values of `a` are 2, and all of `b` are 3.
void expectProduct(SpGEMM &product, const CsrMatrix &a, const CsrMatrix &b,
                   ElementType type) {
  Device &device = testDevice();
  std::vector<Triplet> terms;
  for (int32_t row = 0; row < a.rows; ++row)
    for (int32_t inner : a.row(row))
      for (int32_t column : b.row(inner))
        terms.push_back({row, column, 6});
  ASSERT_ASSIGN(CsrMatrix want, fromTriplets(a.rows, b.cols, terms));
  OnDevice left(device, a, type), right(device, b, type);
  ASSERT_ASSIGN(DeviceBuffer rowPtr, device.allocate(8 * int64_t(a.rows + 1)));
  ASSERT_ASSIGN(int64_t entries,
                product.count(csrOf(left), csrOf(right), rowPtr.address(),
                              device.stream()));
  ASSERT_EQ(entries, want.entries());
  ASSERT_ASSIGN(DeviceBuffer colIdx, device.allocate(4 * entries));
  ASSERT_ASSIGN(DeviceBuffer values, device.allocate(sizeOf(type) * entries));
  ASSERT_OK(product.fill(colIdx.address(), values.address(), device.stream()));
  Ints columns(entries);
  std::string bytes(values.size(), 0);
  ASSERT_OK(device.copyToHost(columns.data(), colIdx));
  ASSERT_OK(device.copyToHost(bytes.data(), values));
  EXPECT_EQ(columns, want.colIdx);
  EXPECT_EQ(widenValues(bytes, type), want.values);
}

/// Rows from empty to heavy, so that each bin gets some.
std::pair<CsrMatrix, CsrMatrix> gradedOperands(int cols) {
  CsrMatrix a = randomMatrix(24, 400, 400, 1,
                             [](int row) { return row * row * row / 30; }),
            b = randomMatrix(400, cols, cols, 2,
                             [](int row) { return row % 4 ? row % 40 : 0; });
  std::ranges::fill(a.values, 2);
  std::ranges::fill(b.values, 3);
  return {a, b};
}

TEST(Precompiled, SparseDesignsAreRight) {
  for (auto [number, design] : llvm::enumerate(sparseDesigns()))
    for (ElementType type : {ElementType::F32, ElementType::F64}) {
      SCOPED_TRACE(concat(nameOf(type), " ", design.name));
      auto [a, b] =
          gradedOperands(int(std::min<int64_t>(design.mostCols, 30'000)));
      SpGEMM product = SpGEMM::precompiled(embedded(), type, int(number));
      expectProduct(product, a, b, type);
      EXPECT_EQ(product.fallbackReason(), "");
    }
}

TEST(Precompiled, OneHandleTakesAnySparseProduct) {
  SpGEMM product = SpGEMM::precompiled(embedded(), ElementType::F32);
  for (int cols : {100, 7000, 20'000'000, 900}) {
    auto [a, b] = gradedOperands(cols);
    expectProduct(product, a, b, ElementType::F32);
  }
  // The sizes promise far more multiplications than there are.
  CsrMatrix a = bandOf(
                700, 4000, 1, [](int) { return 100; }, 2),
            b = bandOf(
                4000, 7000, 1, [](int row) { return row < 200 ? 2 : 320; }, 3);
  ASSERT_FALSE(chooseSparse({a.rows, a.cols, a.entries()},
                            {b.rows, b.cols, b.entries()}, {}, {}));
  expectProduct(product, a, b, ElementType::F32);
}

TEST(Precompiled, RowsThatNoBinTakesGoToTheFirstDesign) {
  CsrMatrix a = bandOf(
                3, 5001, 1, [](int row) { return row ? 2 : 5000; }, 2),
            b = bandOf(5001, 9, 1, [](int row) { return row % 9 == 0; }, 3);
  std::span<const SparseDesign> all = sparseDesigns();
  SpGEMM product = SpGEMM::precompiled(
      embedded(), ElementType::F32,
      std::ranges::find(all, "warpBits stash", &SparseDesign::name) -
          all.begin());
  for (int turn = 0; turn < 2; ++turn) {
    expectProduct(product, a, b, ElementType::F32);
    EXPECT_NE(product.fallbackReason(), "");
  }
}

TEST(Precompiled, ASparseDesignIsChosenOnlyWhereItFits) {
  std::mt19937 random(1);
  auto size = [&] { return int64_t(std::exp2(random() % 3000 / 100.0)); };
  std::set<int> chosen;
  for (int turn = 0; turn < 3000; ++turn) {
    DeviceCsr a{size(), size(), size()}, b{a.cols, size(), size()};
    DeviceInfo device{.sharedBytesPerBlock = (turn % 2 ? 99 : 227) << 10};
    RowSample sample;
    std::ranges::generate(sample, [&] { return float(random() % 200) / 10; });
    int number = chooseSparse(a, b, sample, device).value_or(-1);
    ASSERT_LT(size_t(number), sparseDesigns().size());
    EXPECT_TRUE(sparseDesigns()[number].takes(a.rows, b.cols, device));
    chosen.insert(number);
  }
  EXPECT_GT(chosen.size(), sparseDesigns().size() / 2);
}

TEST(Precompiled, DotsAreRight) {
  Device &device = testDevice();
  CsrMatrix a = randomMatrix(30, 30, 30, 1, [](int row) { return row % 7; });
  for (ElementType type : kTypes) {
    OnDevice own(device, a, type);
    ASSERT_ASSIGN(SDDMM product, SDDMM::precompiled(embedded(), own.arrays, {},
                                                    "sddmm", device.stream()));
    for (int64_t width : {1, 3, 8, 13, 72, 1400}) {
      std::vector<double> x(a.rows * width), want;
      for (size_t i = 0; i < x.size(); ++i)
        x[i] = double(i * i % 11) - 4;
      for (int32_t row = 0; row < a.rows; ++row)
        for (int32_t column : a.row(row))
          want.push_back(std::inner_product(&x[row * width],
                                            &x[row * width] + width,
                                            &x[column * width], 0.0));
      ASSERT_ASSIGN(std::string bytes, convertValues(x, type));
      ASSERT_ASSIGN(DeviceBuffer operand, device.copyToDevice(bytes));
      bytes.assign(a.entries() * sizeOf(sumTypeOf(type)), '\xff');
      ASSERT_ASSIGN(DeviceBuffer dots, device.copyToDevice(bytes));
      ASSERT_OK(product.multiply({operand.address(), operand.address(),
                                  dots.address(), width, width, width},
                                 device.stream()));
      ASSERT_OK(device.copyToHost(bytes.data(), dots));
      EXPECT_EQ(widenValues(bytes, sumTypeOf(type)), want) << width;
    }
  }
}

TEST(Precompiled, TransposesAsTheHostDoes) {
  Device &device = testDevice();
  for (int cols : {1, 255, 256, 70'000}) {
    CsrMatrix a = randomMatrix(
        700, cols, 300, cols, [](int row) { return row % 50 ? row % 9 : 200; });
    OnDevice own(device, a, ElementType::F64);
    ASSERT_ASSIGN(auto found, ladder::Transpose::create(embedded(), own.arrays,
                                                        device.stream()));
    ASSERT_OK(found.setValues(own.arrays.values, device.stream()));
    CsrMatrix want = transpose(a), got = want;
    auto read = [&](auto &items, DeviceAddress from) {
      std::ranges::fill(items, -1);
      orAbort(device.download(items.data(), from,
                              std::ssize(items) * sizeof(items[0]),
                              device.stream()));
    };
    read(got.rowPtr, found.arrays.rowPtr);
    read(got.colIdx, found.arrays.colIdx);
    read(got.values, found.arrays.values);
    EXPECT_EQ(got.rowPtr, want.rowPtr);
    EXPECT_EQ(got.colIdx, want.colIdx);
    EXPECT_EQ(got.values, want.values);
  }
}

} // namespace
