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

  // Of a product with a second sparse matrix, and else 0.
  double rhsCols = 0, rhsEntries = 0;
  /// The multiplications: all, in the heaviest row, and in the row that holds
  /// the median one when rows are sorted by them.
  double products = 0, maxProducts = 0, typicalProducts = 0;
  /// The shares of the rows that take more than so many multiplications.
  double rowsOver64 = 0, rowsOver512 = 0, rowsOver4k = 0, rowsOver32k = 0;
  /// Estimated from a sample of the rows that includes the heaviest. A span is
  /// a result row's last column less its first, plus one. "Typical" is the
  /// median, with rows weighted by their multiplications.
  double resultEntries = 0, maxResultRow = 0, typicalResultRow = 0,
         typicalSpan = 0;
};

struct FeatureInfo {
  const char *name;
  double Features::*member;
  const char *meaning;
};

/// Every feature of one matrix, under the name that it has in IR and reports.
std::span<const FeatureInfo> featureTable();

/// The features that only a product with a second sparse matrix has.
std::span<const FeatureInfo> productFeatureTable();

Features analyze(const CsrPattern &pattern);

/// Adds the features of A B to those of A. The shapes must match. Equal
/// patterns give equal features, in time linear in their sizes.
Features analyzeProduct(const CsrPattern &a, const CsrPattern &b, Features ofA);

} // namespace sparseditto

#endif // SPARSEDITTO_MATRIX_FEATURES_H
