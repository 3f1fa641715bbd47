//===- Compile.h - From kernels as IR to machine code -----------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_COMPILE_H
#define SPARSEDITTO_CODEGEN_COMPILE_H

#include "sparseditto/Runtime/Plan.h"

#include <stop_token>

namespace sparseditto {

struct Chip {
  int sm;
  /// The oldest PTX that has the chip and all that we emit, for old drivers.
  int ptxVersion;
  /// The shared memory that one block may have.
  int sharedKibibytes;
};

/// From the oldest to the newest.
inline constexpr Chip kChips[] = {
    {80, 78, 163}, {86, 78, 99},   {87, 78, 163},  {89, 78, 99},
    {90, 81, 227}, {100, 86, 227}, {103, 88, 227}, {110, 90, 227},
    {120, 87, 99}, {121, 88, 99}};

/// The newest chip whose PTX a GPU of `sm` runs, or null if there is none.
inline const Chip *nearestChip(int sm) {
  const Chip *nearest = nullptr;
  for (const Chip &chip : kChips)
    if (chip.sm <= sm)
      nearest = &chip;
  return nearest;
}

/// Gives PTX for chip `sm` to every kernel that has none, and machine code too
/// where ptxas is installed. Results are cached on disk. It may be called from
/// several threads. A request to `stop` ends ptxas, and makes it fail.
Status compilePlan(Plan &plan, int sm, const std::stop_token &stop = {});

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_COMPILE_H
