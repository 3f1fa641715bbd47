//===- ProductFeatures.cpp - What the tuner knows of A B ------------------===//

#include "sparseditto/Matrix/Features.h"
#include "sparseditto/Matrix/Product.h"
#include "sparseditto/Matrix/ProductRows.h"

#include <algorithm>
#include <cmath>
#include <random>

using namespace sparseditto;

std::span<const FeatureInfo> sparseditto::productFeatureTable() {
  static constexpr FeatureInfo table[] = {
      {"rhs_cols", &Features::rhsCols, "number of columns of the right matrix"},
      {"rhs_entries", &Features::rhsEntries,
       "number of entries of the right matrix"},
      {"products", &Features::products, "number of multiplications"},
      {"max_products", &Features::maxProducts,
       "multiplications in the heaviest row"},
      {"typical_products", &Features::typicalProducts,
       "median multiplications in a row, with rows weighted by them"},
      {"rows_over_64", &Features::rowsOver64,
       "share of rows with more than 64 multiplications"},
      {"rows_over_512", &Features::rowsOver512, "the same for 512"},
      {"rows_over_4k", &Features::rowsOver4k, "the same for 4,096"},
      {"rows_over_32k", &Features::rowsOver32k, "the same for 32,768"},
      {"result_entries", &Features::resultEntries,
       "estimated number of entries of the result"},
      {"max_result_row", &Features::maxResultRow,
       "entries in the longest sampled row of the result"},
      {"typical_result_row", &Features::typicalResultRow,
       "median entries in a row of the result, with rows weighted by their "
       "multiplications"},
      {"typical_span", &Features::typicalSpan,
       "the same for the columns from a row's first entry to its last"}};
  return table;
}

namespace {

/// A row of the result that stands for `weight` multiplications.
struct SampledRow {
  int32_t row;
  double weight;
  int32_t entries = 0, span = 0;
};

} // namespace

/// The median of `products`, each weighted by itself. It is found 16 bits at a
/// time, since sorting millions of rows would take longer than all the rest.
static int32_t medianByWeight(std::span<const int32_t> products,
                              int64_t total) {
  int64_t wanted = (total + 1) / 2, prefix = 0;
  for (int shift : {16, 0}) {
    std::vector<int64_t> weights(1 << 16);
    for (int64_t count : products)
      if (count >> (shift + 16) == prefix)
        weights[count >> shift & 0xffff] += count;
    int digit = 0;
    for (; weights[digit] < wanted; ++digit)
      wanted -= weights[digit];
    prefix = prefix << 16 | digit;
  }
  return int32_t(prefix);
}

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
  forEachProductRow(a, b, rows, ColumnOrder::Any,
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
  features.resultEntries =
      std::min(std::round(entries), double(a.rows) * b.cols);
  features.typicalResultRow =
      typical(sample, &SampledRow::entries, features.products);
  features.typicalSpan = typical(sample, &SampledRow::span, features.products);
}

Features sparseditto::analyzeProduct(const CsrPattern &a, const CsrPattern &b,
                                     Features ofA) {
  Features features = ofA;
  for (const FeatureInfo &feature : productFeatureTable())
    features.*feature.member = 0;
  features.rhsCols = b.cols;
  features.rhsEntries = double(b.entries());

  std::vector<int32_t> products = productsOfRows(a, b);
  int64_t total = 0, most = 0, over[4] = {};
  double squares = 0;
  for (int64_t count : products) {
    total += count;
    most = std::max(most, count);
    squares += double(count * count);
    for (int i = 0; i < 4; ++i)
      over[i] += count > 64 << 3 * i;
  }
  if (!total)
    return features;
  features.products = double(total);
  features.maxProducts = double(most);
  features.typicalProducts = medianByWeight(products, total);
  features.rowsOver64 = double(over[0]) / a.rows;
  features.rowsOver512 = double(over[1]) / a.rows;
  features.rowsOver4k = double(over[2]) / a.rows;
  features.rowsOver32k = double(over[3]) / a.rows;
  estimateResult(a, b, products,
                 chooseRows(products, total, squares / features.products),
                 features);
  return features;
}
