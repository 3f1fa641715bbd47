//===- CompactMatrix.h - A matrix without its empty lines -------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_COMPACTMATRIX_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_COMPACTMATRIX_H

#include "sparseditto/Runtime/SpGEMM.h"

namespace sparseditto {

/// A matrix of any shape, in memory that follows its entries.
struct CompactMatrix {
  int64_t rows = 0, cols = 0;
  /// Some of its rows and columns, which have all of its entries.
  HostSpGEMM part;
  /// Which those are, in rising order.
  std::vector<int64_t> rowIds, colIds;
};

/// The shapes must agree.
Result<CompactMatrix> multiplyCompact(Device &device, const Plan &plan,
                                      CompactMatrix a, CompactMatrix b);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_COMPACTMATRIX_H
