//===- Ratios.cpp - Statistics of ratios ----------------------------------===//

#include "Ratios.h"

#include <algorithm>
#include <map>
#include <random>

using namespace sparseditto;

double sparseditto::medianOf(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty())
    return NAN;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Ratios::Ratios(const Rows &rows, const Measure &measure) {
  for (const BenchRow *row : rows)
    if (double value = measure(*row); value > 0 && std::isfinite(value))
      sorted.push_back({value, row});
  std::ranges::stable_sort(sorted, {}, &Item::value);
}

size_t Ratios::countAbove(double bound) const {
  return sorted.end() -
         std::ranges::upper_bound(sorted, bound, {}, &Item::value);
}

double sparseditto::geometricMean(std::span<const double> values) {
  double sum = 0;
  for (double value : values)
    sum += std::log(value);
  return values.empty() ? NAN : std::exp(sum / double(values.size()));
}

double Ratios::mean() const {
  return geometricMean(llvm::map_to_vector(sorted, std::mem_fn(&Item::value)));
}

std::pair<double, double> Ratios::interval() const {
  constexpr size_t kDraws = 10'000;
  struct Sum {
    double logs = 0, count = 0;
  };
  std::map<std::string_view, Sum> byMatrix;
  for (const Item &item : sorted) {
    Sum &sum = byMatrix[item.row->matrix];
    sum = {sum.logs + std::log(item.value), sum.count + 1};
  }
  if (byMatrix.size() < 2)
    return {NAN, NAN};
  auto sums = llvm::to_vector(llvm::make_second_range(byMatrix));
  // The engine's numbers are the same everywhere, but a distribution's are not.
  std::mt19937_64 random(1);
  std::vector<double> means(kDraws);
  for (double &mean : means) {
    Sum total;
    for (size_t i = 0; i < sums.size(); ++i) {
      const Sum &drawn = sums[random() % sums.size()];
      total = {total.logs + drawn.logs, total.count + drawn.count};
    }
    mean = std::exp(total.logs / total.count);
  }
  std::ranges::sort(means);
  return {means[kDraws / 40], means[kDraws - 1 - kDraws / 40]};
}
