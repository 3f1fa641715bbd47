//===- Features.h - What the tuner knows of a pattern -----------*- C++ -*-===//

#ifndef SPARSEDITTO_MATRIX_FEATURES_H
#define SPARSEDITTO_MATRIX_FEATURES_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto {

struct Features {
  double rows = 0, cols = 0, entries = 0;
  double meanRow = 0, maxRow = 0, rowSpread = 0, emptyRows = 0;
  double sellFill = 1;
  double windowReuse2 = 1, windowReuse3 = 1, windowReuse4 = 1, windowReuse8 = 1;
  double tileReuse = 1;
  double blockFill2 = 1, blockFill3 = 1, blockFill4 = 1, blockFill6 = 1;
  double diagonalFill = 1;
  double near8 = 1, near16 = 1;
};

struct FeatureInfo {
  const char *name;
  double Features::*member;
  const char *meaning;
};

/// Every feature, under the name that it has in IR and reports.
std::span<const FeatureInfo> featureTable();

Features analyze(const CsrPattern &pattern);

} // namespace sparseditto

#endif // SPARSEDITTO_MATRIX_FEATURES_H
