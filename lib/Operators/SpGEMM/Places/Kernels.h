//===- Kernels.h - The kernels for known places -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_PLACES_KERNELS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_PLACES_KERNELS_H

#include "../Bins/Kernels.h"

namespace sparseditto::spgemm {

/// Adds each product to the place that a packer has found for it.
Result<Program> buildPlaces(Plan &plan, const Settings &settings);
int64_t sharedBytesOfPlaces(const Settings &settings, ElementType type);

/// Sums the items of PanelFormat.h, one in each warp.
Result<Program> buildPanels(Plan &plan, const Settings &settings);
int64_t sharedBytesOfPanels(const Settings &settings, ElementType type);

/// The same for PatchFormat.h.
Result<Program> buildPatches(Plan &plan, const Settings &settings);
int64_t sharedBytesOfPatches(const Settings &settings, ElementType type);

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_PLACES_KERNELS_H
