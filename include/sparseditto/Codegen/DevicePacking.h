//===- DevicePacking.h - Kernels that rearrange a matrix --------*- C++ -*-===//
//
// The runtime launches them from Runtime/Ladder. They are for values of the
// plan's type.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_CODEGEN_DEVICEPACKING_H
#define SPARSEDITTO_CODEGEN_DEVICEPACKING_H

#include "sparseditto/Codegen/KernelBuilder.h"

namespace sparseditto {

/// `arrange_slices` and `scan_table`, which decide on the slices.
Status addSliceArranging(Plan &plan);
/// `find_bases`, `write_indices`, `write_values` and `write_window_values`,
/// which fill them.
Status addSliceFilling(Plan &plan);

/// `merge_windows`, whose result those take as a pattern with fewer rows.
Status addWindowMerging(Plan &plan);

/// Where a sorted row of the given matrix has `column`, or else -1.
Int findGivenEntry(Int row, Int column, Bool active);

Status addTransposing(Plan &plan);

/// A program that posts each RowTrait. It takes A as `rows`, `entries`,
/// `aRowPtr` and `aColIdx`. B is the given matrix, if `hasRight`.
Status addRowSampling(Plan &plan);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_DEVICEPACKING_H
