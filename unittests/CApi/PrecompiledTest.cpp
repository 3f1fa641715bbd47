//===- PrecompiledTest.cpp - Every kernel that the runtime embeds ---------===//

#include "OnDevice.h"

#include "Runtime/Ladder/Rung.h"
#include "Runtime/Ladder/Transpose.h"
#include "sparseditto/Runtime/SpGEMM.h"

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
  ASSERT_ASSIGN(WindowReuse reuse,
                ladder::sampleWindows(embedded(),
                                      OnDevice(testDevice(), a).arrays,
                                      testDevice().stream()));
  EXPECT_EQ(reuse, (WindowReuse{1, 1, 1.5, 3, 2}));
  SliceChoice choice =
      chooseSlices({1200, 4000, 3600, 8, ElementType::F32, true, reuse}, {})[0];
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
          for (const SliceChoice &choice :
               chooseSlices({cols,
                             cols,
                             entries,
                             width,
                             type,
                             isAligned,
                             {1, 1, 1, 3,
                              double(width / 4 % 2 + cols % 2 * 3 + 1) * 0.8}},
                            {})) {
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
  auto csrOf = [](const CsrArrays &m) {
    return DeviceCsr{m.rows, m.cols, m.entries, m.rowPtr, m.colIdx, m.values};
  };
  ASSERT_ASSIGN(DeviceBuffer rowPtr, device.allocate(8 * int64_t(a.rows + 1)));
  ASSERT_ASSIGN(int64_t entries,
                product.count(csrOf(left.arrays), csrOf(right.arrays),
                              rowPtr.address(), device.stream()));
  ASSERT_EQ(entries, want.entries());
  EXPECT_EQ(product.fallbackReason(), "");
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

TEST(Precompiled, SparseProductsAreRight) {
  std::set<SparseDesign> chosen;
  for (ElementType type : {ElementType::F32, ElementType::F64}) {
    // One handle takes them all in turn.
    SpGEMM product = SpGEMM::precompiled(embedded(), type);
    for (auto [cols, length] : {std::pair(30'000, 2),
                                {30'000, 12},
                                {300'000, 12},
                                {900, 3},
                                {900, 12},
                                {5000, 12},
                                {7000, 12},
                                {900, 90}}) {
      auto lengths = [&](int row) {
        return row == 5 ? 50 * length : row % 4 ? 2 * length : 0;
      };
      CsrMatrix a = randomMatrix(24, 400, 400, 1, lengths),
                b = randomMatrix(400, cols, cols, 2, lengths);
      std::ranges::fill(a.values, 2);
      std::ranges::fill(b.values, 3);
      chosen.insert(
          chooseSparse(a.rows, cols,
                       double(a.entries() * b.entries()) / a.rows / b.rows, 1));
      expectProduct(product, a, b, type);
    }
  }
  EXPECT_EQ(chosen.size(), size_t(SparseDesign::Masks));
}

TEST(Precompiled, RowsThatShareColumnsGetMasks) {
  auto band = [](int rows, int length, double value) {
    CsrMatrix band{{rows, 7000}};
    for (int row = 0; row < rows; ++row) {
      for (int i = 0; i < (row == 9 ? 4 * length : length); ++i)
        band.colIdx.push_back(row % 50 + i);
      band.rowPtr.push_back(int32_t(band.entries()));
    }
    band.values.assign(band.entries(), value);
    return band;
  };
  CsrMatrix a = band(170, 100, 2), b = band(7000, 300, 3);
  ASSERT_EQ(chooseSparse(a.rows, b.cols, 100 * 300, 3.8), SparseDesign::Masks);
  SpGEMM product = SpGEMM::precompiled(embedded(), ElementType::F64);
  expectProduct(product, a, b, ElementType::F64);
  // No other design has a copy of B as masks.
  EXPECT_GT(product.workspaceBytes(), 8 * b.entries());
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
