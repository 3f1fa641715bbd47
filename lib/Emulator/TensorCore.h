//===- TensorCore.h - The arithmetic of sparseditto.mma ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_EMULATOR_TENSORCORE_H
#define SPARSEDITTO_LIB_EMULATOR_TENSORCORE_H

#include "sparseditto/Dialect/SparseDitto/Enums.h"

#include <array>
#include <span>

namespace sparseditto::emulator {

/// The bits of one lane's units of a, b and c.
using MmaUnits = std::array<uint64_t, 10>;

/// The numbers in one lane's units of a and b, two for each.
struct Fragment {
  Fragment() = default;
  Fragment(MmaType factors, const MmaUnits &units);
  double numbers[6][2];
};

/// Replaces the units of c in `own` with the lane's sums. It loses as much as
/// the least exact GPU does, which is an A100.
void multiplyFragments(MmaType factors, std::span<const Fragment, 32> warp,
                       int lane, MmaUnits &own);

} // namespace sparseditto::emulator

#endif // SPARSEDITTO_LIB_EMULATOR_TENSORCORE_H
