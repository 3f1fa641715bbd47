//===- SpGEMMFeatures.cpp - What the tuner knows of A B -------------------===//

#include "sparseditto/Matrix/Features.h"

#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Matrix/SpGEMMRows.h"

#include <algorithm>
#include <cmath>
#include <random>

using namespace sparseditto;

namespace {

/// A row of the result that stands for `weight` multiplications.
struct SampledRow {
  int32_t row;
  double weight;
  int32_t entries = 0, span = 0;
};

} // namespace

/// Cuts the multiplications into `draws` equal runs, and takes the row of a
/// random one from each. Even steps would fall in with the period of a grid.
static std::vector<SampledRow> drawRows(std::span<const int32_t> products,
                                        int64_t total, int64_t draws) {
  std::mt19937_64 random(1);
  std::vector<SampledRow> sample;
  int32_t row = 0;
  int64_t passed = products[0];
  for (int64_t i = 0, begin = 0; i < draws; ++i) {
    int64_t length = total / draws + (i < total % draws);
    int64_t chosen = begin + int64_t(random() % length);
    while (passed <= chosen)
      passed += products[++row];
    if (sample.empty() || sample.back().row != row)
      sample.push_back({row, 0});
    sample.back().weight += double(length);
    begin += length;
  }
  return sample;
}

/// Every row of a small product. Of another, as many as take about 5e7
/// multiplications, and the heaviest, which stand for nothing but themselves.
static std::vector<SampledRow> chooseRows(std::span<const int32_t> products,
                                          int64_t total, double meanCost) {
  std::vector<SampledRow> sample;
  if (total <= 1 << 18) {
    for (int32_t row = 0; row < std::ssize(products); ++row)
      if (products[row])
        sample.push_back({row, double(products[row])});
    return sample;
  }
  sample = drawRows(products, total,
                    int64_t(std::clamp(5e7 / meanCost, 8.0, 4096.0)));
  for (int32_t row : largestIndices(products, 8))
    sample.push_back({row, 0});
  return sample;
}

static double typical(std::vector<SampledRow> &sample,
                      int32_t SampledRow::*member, double total) {
  std::ranges::sort(sample, {}, member);
  double passed = 0;
  for (const SampledRow &row : sample)
    if ((passed += row.weight) >= total / 2)
      return row.*member;
  return sample.back().*member;
}

static void estimateResult(const CsrPattern &a, const CsrPattern &b,
                           std::span<const int32_t> products,
                           std::vector<SampledRow> sample, Features &features) {
  std::vector<int32_t> rows(sample.size());
  std::ranges::transform(sample, rows.begin(), &SampledRow::row);
  forEachSpGEMMRow(a, b, rows, ColumnOrder::Any,
                   [&](int64_t i, std::span<const int32_t> columns) {
                     if (columns.empty())
                       return;
                     auto [first, last] = std::ranges::minmax(columns);
                     sample[i].entries = int32_t(columns.size());
                     sample[i].span = last - first + 1;
                   });
  double entries = 0;
  for (const SampledRow &row : sample)
    if (row.entries) {
      entries += row.weight / products[row.row] * row.entries;
      features.maxResultRow =
          std::max<double>(features.maxResultRow, row.entries);
    }
  features.compression =
      features.products /
      std::clamp(std::round(entries), 1.0, double(a.rows) * b.cols);
  features.typicalResultRow =
      typical(sample, &SampledRow::entries, features.products);
  features.typicalSpan = typical(sample, &SampledRow::span, features.products);
}

Features sparseditto::analyzeSpGEMM(const CsrPattern &a, const CsrPattern &b,
                                    Features ofA) {
  Features features = ofA;
  features.width = b.cols;
  features.compression = 1;
  features.maxResultRow = features.typicalResultRow = features.typicalSpan = 0;
  std::vector<int32_t> products = productsOfRows(a, b);
  describeRowLoads(products, features);
  int64_t total = 0;
  double squares = 0;
  for (int64_t count : products) {
    total += count;
    squares += double(count * count);
  }
  if (total)
    estimateResult(a, b, products,
                   chooseRows(products, total, squares / features.products),
                   features);
  return features;
}
