//===- DevicePacking.h - Kernels that rearrange a matrix --------*- C++ -*-===//
//
// The runtime launches them from Runtime/Ladder. They are for values of the
// plan's type.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_CODEGEN_DEVICEPACKING_H
#define SPARSEDITTO_CODEGEN_DEVICEPACKING_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// `arrange_slices` and `scan_table`, which decide on the slices.
Status addSliceArranging(Plan &plan);
/// `find_windows`, `write_indices` and `write_values`, which fill them.
Status addSliceFilling(Plan &plan);

Status addTransposing(Plan &plan);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_DEVICEPACKING_H
