//===- RowClasses.cpp - A product's rows, from its features ---------------===//

#include "Bins.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

namespace {

/// A quantity in a row of so many products.
struct Known {
  double products, value;
};

} // namespace

/// By a power law through two rows.
static double interpolate(double products, Known usual, Known heaviest) {
  double value = std::max(1.0, usual.value), power = 0.7;
  if (products > usual.products && heaviest.products > 1.01 * usual.products)
    power = std::log(std::max(1.0, heaviest.value / value)) /
            std::log(heaviest.products / usual.products);
  return value * std::pow(products / usual.products, power);
}

std::vector<RowClass> sparseditto::estimateRows(const Features &f) {
  constexpr int kClasses = 8;
  double rows = std::max(1.0, f.rows),
         typical = std::max(1.0, f.typicalProducts);
  double mean =
      std::max(1.0, f.products / std::max(1.0, rows * (1 - f.emptyRows)));
  double most = std::max({f.maxProducts, mean, typical});
  double spread = std::sqrt(2 * std::log(std::max(typical / mean, 1.02)));

  std::vector<RowClass> classes;
  double total = 0;
  for (int i = 0; i < kClasses; ++i) {
    double z = (i + 0.5) * (spread + 4) / kClasses - 1.5;
    classes.push_back(
        {std::exp(-z * z / 2),
         std::min(most, mean * std::exp(spread * (z - spread / 2)))});
    total += classes.back().rows * classes.back().products;
  }
  for (RowClass &own : classes)
    own.rows *= f.products / total;
  // Real tails are longer, and the time of a bin is at least its last row's.
  classes.push_back({std::sqrt(classes.back().rows),
                     std::sqrt(classes.back().products * most)});
  classes.push_back({1, most});

  for (RowClass &own : classes) {
    own.length = std::clamp(
        interpolate(own.products, {std::max(1.0, f.products / rows), f.meanRow},
                    {most, f.maxRow}),
        1.0, std::max(1.0, f.maxRow));
    own.entries =
        std::min({own.products, std::max(1.0, f.width),
                  interpolate(own.products, {typical, f.typicalResultRow},
                              {most, f.maxResultRow})});
    own.span = std::max(own.entries, f.typicalSpan);
  }
  return classes;
}
