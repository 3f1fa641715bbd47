//===- Chips.h - The GPUs that kernels build for ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_TRANSFORMS_CHIPS_H
#define SPARSEDITTO_TRANSFORMS_CHIPS_H

namespace sparseditto {

struct Chip {
  int sm;
  /// The oldest PTX that has the chip and all that we emit, for old drivers.
  int ptxVersion;
  /// The shared memory that one block may have.
  int sharedKibibytes;
};

inline constexpr Chip kChips[] = {
    {80, 78, 163}, {86, 78, 99},   {87, 78, 163},  {89, 78, 99},
    {90, 81, 227}, {100, 86, 227}, {103, 88, 227}, {110, 90, 227},
    {120, 87, 99}, {121, 88, 99}};

} // namespace sparseditto

#endif // SPARSEDITTO_TRANSFORMS_CHIPS_H
