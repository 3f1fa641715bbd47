//===- Ratios.h - Statistics of ratios --------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_RATIOS_H
#define SPARSEDITTO_LIB_STUDY_RATIOS_H

#include "sparseditto/Study/BenchTable.h"

#include <functional>

namespace sparseditto {

using Rows = std::vector<const BenchRow *>;
using Measure = std::function<double(const BenchRow &)>;

/// NaN if there are none. It passes over NaNs.
double medianOf(std::vector<double> values);
/// NaN if there are none.
double geometricMean(std::span<const double> values);

/// One ratio for each of some tasks.
class Ratios {
public:
  struct Item {
    double value;
    const BenchRow *row;
  };

  /// Leaves out the rows whose measure is not a positive number.
  Ratios(const Rows &rows, const Measure &measure);

  /// From the least up.
  const std::vector<Item> &items() const { return sorted; }
  /// NaN if there are no items.
  double least() const { return sorted.empty() ? NAN : sorted.front().value; }
  double most() const { return sorted.empty() ? NAN : sorted.back().value; }
  size_t size() const { return sorted.size(); }
  size_t countAbove(double bound) const;
  /// Geometric, or NaN if there are no items.
  double mean() const;
  /// The middle 95% of the mean, over seeded draws of as many matrices with
  /// replacement. A matrix's tasks are alike, so they are drawn together.
  std::pair<double, double> interval() const;

private:
  std::vector<Item> sorted;
};

/// A strip of dots for each set of ratios, on one logarithmic axis.
struct Plot {
  /// `name` ends the name of its file.
  std::string name, title, axis;
  std::vector<std::pair<std::string, Ratios>> strips;

  bool isEmpty() const;
  std::string render() const;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_STUDY_RATIOS_H
