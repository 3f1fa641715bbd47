//===- Features.h - What the tuner knows of a product -----------*- C++ -*-===//

#ifndef SPARSEDITTO_MATRIX_FEATURES_H
#define SPARSEDITTO_MATRIX_FEATURES_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto {

/// featureTable() gives the meanings. A default is that of an empty matrix.
struct Features {
  double rows = 0, cols = 0, entries = 0;
  double meanRow = 0, maxRow = 0, rowSpread = 0, colSpread = 0, emptyRows = 0;
  double bandwidth = 0, tileReuse = 1, denseTiles = 0;

  double sellFill16 = 1, sellFill32 = 1, sellFill512 = 1;
  double blockFill4 = 1, blockFill8 = 1, blockFill16 = 1;
  double diagonalFill = 1, near8 = 1, near16 = 1;
  double windowReuse2 = 1, windowReuse3 = 1, windowReuse4 = 1;

  double width = 1, products = 0, compression = 1;
  double maxProducts = 0, typicalProducts = 0;
  double rowsOver512 = 0, rowsOver4k = 0, rowsOver32k = 0;
  double maxResultRow = 0, typicalResultRow = 0, typicalSpan = 0;

  double workingSet = 0, waves = 0;

  /// Only a solve has these, and no weights or IR do.
  double depth = 0, meanNeeds = 0, widestLevel = 0, thinLevels = 0;
  double depthBy8 = 0, depthBy32 = 0;

  double resultEntries() const { return products / compression; }
};

struct FeatureInfo {
  const char *name;
  double Features::*member;
  /// "pattern", "format", "operator", "hardware" or "triangle".
  const char *group;
  const char *meaning;
};

/// Every feature, under the name that it has in IR, reports and prompts.
std::span<const FeatureInfo> featureTable();
/// That table, and those of a triangular solve if they have been set.
std::vector<FeatureInfo> knownFeatures(const Features &features);

/// The features of A x for a vector x, without those of the hardware. Equal
/// patterns give equal features, in time linear in their sizes.
Features analyze(const CsrPattern &pattern);

/// The features of A B in place of those of A x. The shapes must match.
Features analyzeSpGEMM(const CsrPattern &a, const CsrPattern &b, Features ofA);

/// Sets the features that follow from the multiplications of each row.
void describeRowLoads(std::span<const int32_t> products, Features &features);

/// Sets those of a solve with one triangle of a square pattern.
void describeDependencies(const CsrPattern &pattern, bool isUpper,
                          Features &features);

} // namespace sparseditto

#endif // SPARSEDITTO_MATRIX_FEATURES_H
