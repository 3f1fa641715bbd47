//===- Kernels.h - The kernels for known places -----------------*- C++ -*-===//
//
// Their launches lack their grids.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_PLACES_KERNELS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_PLACES_KERNELS_H

#include "../Bins/Kernels.h"

namespace sparseditto::spgemm {

/// Adds each product to the place that a packer has found for it.
Result<LaunchStep> buildPlaces(Plan &plan, const Settings &settings);
inline int placeBytes(const Settings &settings) {
  return settings.table <= 256 ? 1 : 2;
}
int64_t sharedBytesOfPlaces(const Settings &settings, ElementType type);

/// Sums the items of PanelFormat.h, one in each warp.
Result<LaunchStep> buildPanels(Plan &plan, const Settings &settings);
int64_t sharedBytesOfPanels(const Settings &settings, ElementType type);
/// A thread finds each item's entries in the result, and puts them in `bounds`.
Result<LaunchStep> buildPanelBounds(Plan &plan, const Settings &settings);

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_PLACES_KERNELS_H
