//===- VendorFormats.h - A matrix in the formats of cuSPARSE ----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_VENDORFORMATS_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_VENDORFORMATS_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto {

struct VendorFormat {
  enum Kind : uint8_t { Coo, SlicedEll, Bsr, BlockedEll } kind;
  /// The height of a slice, or the side of a block.
  int size = 1;
  /// Rounded up to whole blocks.
  int64_t rows = 0, cols = 0;
  /// For COO the row of each entry. Blocked-ELL has none.
  std::vector<int32_t> offsets;
  /// COO has no columns and values of its own: they are the CSR's.
  std::vector<int32_t> columns;
  std::string values;

  std::string name() const;
};

/// Every format whose padding is sane. `values` are those of the CSR.
std::vector<VendorFormat> convertForVendor(const CsrPattern &pattern,
                                           std::string_view values,
                                           ElementType type);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_VENDORFORMATS_H
