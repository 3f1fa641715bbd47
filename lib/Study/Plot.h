//===- Plot.h - Ratios as an SVG picture ------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_PLOT_H
#define SPARSEDITTO_LIB_STUDY_PLOT_H

#include "Ratios.h"

namespace sparseditto {

/// A strip of dots for each set of ratios, on one logarithmic axis.
struct Plot {
  /// `name` ends the name of its file.
  std::string name, title, axis;
  std::vector<std::pair<std::string, Ratios>> strips;

  bool isEmpty() const;
  std::string render() const;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_STUDY_PLOT_H
