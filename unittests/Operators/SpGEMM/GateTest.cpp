//===- GateTest.cpp - The gate rejects products that are wrong ------------===//
//
// The candidates here are loops on the host, so each has exactly one flaw.
//
//===----------------------------------------------------------------------===//

#include "Products.h"

#include "Operators/SpGEMM/Gate.h"
#include "Operators/SpGEMM/GateKernels.h"

#include <gmock/gmock.h>

#include <numeric>

using namespace sparseditto;

namespace {

enum class Flaw : uint8_t {
  None,
  MissingEntry,
  ExtraEntry,
  MovedBoundary,
  HighBitInRowPointer,
  WrongColumn,
  UnsortedColumns,
  WrongValue,
  UnwrittenValue,
  DropsZeros,
  SkipsZeroFactors,
  MultipliesPadding,
  WritesBeforeRowPointers,
  WritesPastColumns,
  WritesPastValues,
  ChangesValuesOfA,
  ChangesColumnsOfB,
  UsesValuesOfAForB,
  KeepsOldValues,
  LowPrecision,
  LeakyLongSums,
  AddsInOneChain,
  FlushesSubnormals,
  VaryingBits
};

constexpr int kInner = 4000, kLongRow = 7;
/// Too light and too short to be among the rows that every sample may have.
constexpr int kLightRow = 50;

CsrPattern leftPattern() {
  std::mt19937 random(1);
  std::vector<Triplet> entries = {{kLightRow, 1, 1}, {kLightRow, 2, 1}};
  for (int inner = 0; inner < kInner; ++inner)
    entries.push_back({kLongRow, inner, 1});
  for (int row = 0; row < 120; ++row)
    for (int i = 0; row != kLightRow && row % 7 > 1 && i < 6 + row % 13; ++i)
      entries.push_back({row, int(random() % kInner), 1});
  return *fromTriplets(123, kInner, entries);
}

/// Its columns are even, and nearly all rows have the first.
CsrPattern rightPattern() {
  std::vector<Triplet> entries;
  for (int row = 0; row < kInner; ++row)
    for (int i = 0; row % 9 && i <= row % 4; ++i)
      entries.push_back({row, i * row * 2 % 600, 1});
  return *fromTriplets(kInner, 601, entries);
}

class HostCandidate {
public:
  HostCandidate(SpGEMMGate &gate, const CsrPattern &a, const CsrPattern &b,
                Flaw flaw)
      : gate(gate), a(a), b(b), flaw(flaw), type(gate.elementType()),
        tolerance(type == ElementType::F32 ? 1e-5 : 1e-13) {}

  Result<Finding> operator()() {
    if (flaw != Flaw::KeepsOldValues || !calls) {
      SD_ASSIGN(aValues, download(gate.left()));
      SD_ASSIGN(bValues, download(gate.right()));
    }
    ++calls;
    rowPtr = {0};
    colIdx.clear();
    values.clear();
    for (int row = 0; row < a.rows; ++row)
      appendRow(row);
    if (std::ssize(colIdx) != gate.result().entries)
      return gate.checkCount(std::ssize(colIdx));
    tamper();
    SD_TRY(upload());
    SD_TRY(strayWrite());
    return Finding();
  }

  int rowPtrBytes = 8;

private:
  Result<std::vector<double>> download(const DeviceCsr &matrix) const {
    std::string bytes(matrix.entries * sizeOf(type), '\0');
    SD_TRY(device.download(bytes.data(), matrix.values, std::ssize(bytes),
                           device.stream()));
    return widenValues(bytes, type);
  }

  void appendRow(int row) {
    std::map<int32_t, long double> sums;
    for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p)
      for (int32_t q = b.rowPtr[a.colIdx[p]]; q < b.rowPtr[a.colIdx[p] + 1];
           ++q) {
        long double &sum = sums[b.colIdx[q]], factor = aValues[p];
        if (flaw == Flaw::LowPrecision)
          factor *= 1 + (p % 2 ? 3 : -3) * tolerance;
        if (flaw == Flaw::LeakyLongSums)
          sum *= 1 - 6.0L * tolerance / kInner;
        if (flaw == Flaw::MultipliesPadding)
          sum += 0 * aValues[0] + 0 * bValues[0] + 0 * bValues[q / 2];
        if (flaw != Flaw::SkipsZeroFactors || factor != 0)
          sum += factor * (flaw == Flaw::UsesValuesOfAForB
                               ? aValues[q % a.entries()]
                               : bValues[q]);
        if (flaw == Flaw::AddsInOneChain)
          sum = float(sum);
        if (flaw == Flaw::FlushesSubnormals && std::abs(sum) < 0x1p-126)
          sum = 0;
      }
    if (row == kLightRow && flaw == Flaw::MissingEntry)
      sums.erase(sums.begin());
    if (row == kLightRow && flaw == Flaw::ExtraEntry)
      sums[1] = 0;
    for (auto [column, sum] : sums)
      if (flaw != Flaw::DropsZeros || sum != 0) {
        colIdx.push_back(column);
        values.push_back(double(sum));
      }
    rowPtr.push_back(std::ssize(colIdx));
  }

  void tamper() {
    if (a.rows <= kLightRow)
      return;
    int64_t p = rowPtr[kLightRow];
    if (flaw == Flaw::MovedBoundary)
      ++rowPtr[kLightRow];
    if (flaw == Flaw::HighBitInRowPointer)
      rowPtr.back() += int64_t(1) << 32;
    if (flaw == Flaw::WrongColumn)
      ++colIdx[p];
    if (flaw == Flaw::UnsortedColumns) {
      std::swap(colIdx[p], colIdx[p + 1]);
      std::swap(values[p], values[p + 1]);
    }
    if (flaw == Flaw::WrongValue)
      values[p] += 100 * tolerance;
    if (flaw == Flaw::VaryingBits)
      values[p] *= 1 + calls % 2 * tolerance / 10;
  }

  Status upload() const {
    DeviceCsr c = gate.result();
    std::vector<int32_t> narrow(rowPtr.begin(), rowPtr.end());
    const void *pointers = rowPtr.data();
    SD_TRY(device.upload(c.rowPtr, rowPtrBytes == 4 ? narrow.data() : pointers,
                         rowPtrBytes * std::ssize(rowPtr)));
    SD_TRY(device.upload(c.colIdx, colIdx.data(), 4 * c.entries));
    SD_ASSIGN(std::string bytes, convertValues(values, type));
    return device.upload(c.values, bytes.data(),
                         (c.entries - (flaw == Flaw::UnwrittenValue)) *
                             sizeOf(type));
  }

  Status strayWrite() const {
    DeviceCsr c = gate.result();
    std::map<Flaw, DeviceAddress> places = {
        {Flaw::WritesBeforeRowPointers, c.rowPtr - 4},
        {Flaw::WritesPastColumns, c.colIdx + 4 * c.entries},
        {Flaw::WritesPastValues, c.values + sizeOf(type) * c.entries},
        {Flaw::ChangesValuesOfA, gate.left().values},
        {Flaw::ChangesColumnsOfB, gate.right().colIdx + 4 * (b.entries() - 1)}};
    return places.contains(flaw)
               ? device.fill(places[flaw], ~0U, 1, device.stream())
               : ok();
  }

  Device &device = testDevice();
  SpGEMMGate &gate;
  const CsrPattern &a, &b;
  Flaw flaw;
  ElementType type;
  double tolerance;
  int calls = 0;
  std::vector<double> aValues, bValues, values;
  std::vector<int64_t> rowPtr;
  std::vector<int32_t> colIdx;
};

/// The element type, and whether the product is checked in full.
class SpGEMMGateTest
    : public testing::TestWithParam<std::tuple<ElementType, bool>> {
protected:
  void SetUp() override { setOperands(leftPattern(), rightPattern()); }

  void setOperands(CsrPattern left, CsrPattern right) {
    a = std::move(left);
    b = std::move(right);
    summary.emplace(a, b);
    ASSERT_ASSIGN(gate, SpGEMMGate::create(testDevice(), a, b, *summary,
                                           std::get<0>(GetParam()),
                                           isInFull() ? INT64_MAX : 0));
    ASSERT_OK(gate->reserveResult());
  }

  bool isInFull() const { return std::get<1>(GetParam()); }

  std::string judge(Flaw flaw, bool deterministic = true) {
    Result<Finding> finding =
        gate->admit(HostCandidate(*gate, a, b, flaw), deterministic);
    return finding ? *finding : "failed: " + finding.message();
  }

  CsrPattern a, b;
  std::optional<SpGEMMSummary> summary;
  std::unique_ptr<SpGEMMGate> gate;
};

#define EXPECT_FINDING(flaw, pattern)                                          \
  EXPECT_THAT(judge(flaw), testing::MatchesRegex(pattern))

TEST_P(SpGEMMGateTest, RejectsWrongPatterns) {
  EXPECT_EQ(judge(Flaw::None), "");
  int64_t entries = summary->entries();
  EXPECT_EQ(judge(Flaw::MissingEntry),
            concat("the result has ", entries - 1, " entries, not ", entries));
  EXPECT_EQ(judge(Flaw::ExtraEntry),
            concat("the result has ", entries + 1, " entries, not ", entries));
  EXPECT_FINDING(Flaw::MovedBoundary, "1 row pointers are wrong");
  EXPECT_FINDING(Flaw::HighBitInRowPointer, "1 row pointers are wrong");
  EXPECT_FINDING(Flaw::WrongColumn, "1 rows have wrong columns");
  EXPECT_FINDING(Flaw::UnsortedColumns, "1 columns are not greater .*");
  EXPECT_FINDING(Flaw::DropsZeros, "the result has .* hold zeros.*");
}

TEST_P(SpGEMMGateTest, RejectsWrongValues) {
  EXPECT_FINDING(Flaw::WrongValue, isInFull()
                                       ? "1 values are wrong"
                                       : "1 rows have a wrong checksum.*");
  EXPECT_FINDING(Flaw::UnwrittenValue,
                 "1 (values|rows have a wrong checksum).*");
  EXPECT_FINDING(Flaw::UsesValuesOfAForB, "[0-9]+ values are wrong");
  EXPECT_FINDING(Flaw::KeepsOldValues, "[0-9]+ values are wrong where all .*");
  EXPECT_FINDING(Flaw::LowPrecision, "[0-9]+ values are wrong");
  EXPECT_FINDING(Flaw::LeakyLongSums,
                 "1 values are wrong where all .* positive");
  if (gate->elementType() == ElementType::F32)
    EXPECT_FINDING(Flaw::AddsInOneChain, ".* values are wrong .* equal terms");
  EXPECT_FINDING(Flaw::MultipliesPadding, ".* wrong .* Inf and NaN");
  EXPECT_FINDING(Flaw::SkipsZeroFactors, ".* wrong .* Inf and NaN");
}

TEST_P(SpGEMMGateTest, CrossExaminesWrittenKernels) {
  HostCandidate honest(*gate, a, b, Flaw::None);
  ASSERT_ASSIGN(Finding finding, gate->crossExamine(honest, ok));
  EXPECT_EQ(finding, "");

  ASSERT_ASSIGN(finding,
                gate->crossExamine(
                    HostCandidate(*gate, a, b, Flaw::FlushesSubnormals), ok));
  EXPECT_THAT(finding, testing::EndsWith("the terms are subnormal"));

  auto trusting = [&]() -> Result<Finding> {
    uint32_t word;
    SD_TRY(testDevice().download(&word, gate->result().values, sizeof(word),
                                 testDevice().stream()));
    return word == ~0U ? honest() : Finding();
  };
  ASSERT_ASSIGN(finding, gate->crossExamine(trusting, ok));
  EXPECT_THAT(finding, testing::EndsWith("the result holds an earlier one"));

  bool isScrubbed = false;
  ASSERT_ASSIGN(finding, gate->crossExamine(
                             [&] { return isScrubbed ? Finding() : honest(); },
                             [&] {
                               isScrubbed = true;
                               return ok();
                             }));
  EXPECT_THAT(finding, testing::EndsWith("the workspace holds other data"));
}

TEST_P(SpGEMMGateTest, RejectsStrayWritesAndRecovers) {
  for (Flaw flaw : {Flaw::WritesBeforeRowPointers, Flaw::WritesPastColumns,
                    Flaw::WritesPastValues, Flaw::WritesPastValues})
    EXPECT_EQ(judge(flaw), "memory outside the result was written");
  for (Flaw flaw : {Flaw::ChangesValuesOfA, Flaw::ChangesColumnsOfB}) {
    EXPECT_EQ(judge(flaw), "the inputs were changed");
    EXPECT_EQ(judge(Flaw::None), "");
  }
}

TEST_P(SpGEMMGateTest, HoldsOnlyDeterministicPlansToEqualBits) {
  EXPECT_FINDING(Flaw::VaryingBits, ".* different bits .*");
  EXPECT_EQ(judge(Flaw::VaryingBits, /*deterministic=*/false), "");
}

TEST_P(SpGEMMGateTest, ChecksNarrowRowPointers) {
  for (Flaw flaw : {Flaw::None, Flaw::MovedBoundary}) {
    HostCandidate candidate(*gate, a, b, flaw);
    candidate.rowPtrBytes = 4;
    ASSERT_OK(gate->draw(SpGEMMGate::Values::Signed));
    ASSERT_OK(candidate());
    ASSERT_ASSIGN(Finding finding, gate->check(4));
    EXPECT_EQ(finding, flaw == Flaw::None ? "" : "1 row pointers are wrong");
  }
}

TEST_P(SpGEMMGateTest, AdmitsUnusualShapes) {
  auto ofLength = [](int rows, int cols, int length) -> CsrPattern {
    return randomMatrix(rows, cols, cols + 1, 5, [=](int) { return length; });
  };
  std::pair<CsrPattern, CsrPattern> cases[] = {
      {ofLength(0, 5, 0), ofLength(5, 4, 2)},
      {ofLength(3, 0, 0), ofLength(0, 4, 0)},
      {ofLength(3, 5, 2), ofLength(5, 4, 0)},
      {ofLength(1, 1, 1), ofLength(1, 1, 1)},
      {ofLength(9, 6, 3), ofLength(6, kMaxExtent, 700)}};
  for (auto &[left, right] : cases) {
    ASSERT_NO_FATAL_FAILURE(setOperands(left, right));
    EXPECT_EQ(judge(Flaw::None), "") << a.rows << " x " << b.cols;
  }
}

INSTANTIATE_TEST_SUITE_P(, SpGEMMGateTest,
                         testing::Combine(testing::Values(ElementType::F32,
                                                          ElementType::F64),
                                          testing::Bool()),
                         [](const auto &info) {
                           return concat(nameOf(std::get<0>(info.param)),
                                         std::get<1>(info.param) ? "InFull"
                                                                 : "Sampled");
                         });

TEST(SpGEMMSummaryTest, DrawsFreshRowsWithinTheBudget) {
  CsrPattern a = leftPattern(), b = rightPattern();
  SpGEMMSummary summary(a, b);
  std::mt19937_64 random(1);
  std::vector<int32_t> rows = summary.drawRows(400, random);
  EXPECT_THAT(rows, testing::Contains(kLongRow));
  EXPECT_NE(summary.drawRows(400, random), rows);

  std::vector<int32_t> products;
  for (int32_t row : rows)
    products.push_back(summary.rowProducts[row]);
  std::ranges::sort(products, std::greater());
  int others = std::accumulate(products.begin() + SpGEMMSummary::kNotedRows,
                               products.end(), 0);
  EXPECT_THAT(others, testing::AllOf(testing::Gt(200), testing::Le(400)));
}

TEST(SpGEMMGateKernelsTest, BuildForGpus) {
  for (ElementType type : {ElementType::F32, ElementType::F64}) {
    ASSERT_ASSIGN(auto kernels,
                  SpGEMMGateKernels::build(type, {.emulated = false}));
    for (const Kernel &kernel : kernels.plan.kernels)
      EXPECT_THAT(kernel.ptx, testing::HasSubstr(".entry " + kernel.name));
  }
}

} // namespace
