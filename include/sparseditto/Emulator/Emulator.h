//===- Emulator.h - Running kernels on the CPU ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_EMULATOR_EMULATOR_H
#define SPARSEDITTO_EMULATOR_EMULATOR_H

#include "sparseditto/Runtime/Device.h"

namespace sparseditto {

/// In the message of a kernel that it cannot load, before what it lacks.
constexpr const char *kOnlyOnGpu = " runs only on a GPU: the emulator lacks ";

/// A device that JIT-compiles a kernel's IR and runs its threads as fibers, or
/// else interprets its PTX. It checks every access and times nothing. With a
/// `scheduleSeed` other than 0, blocks, warps and lanes run in shuffled order.
std::unique_ptr<Device> createEmulator(uint64_t scheduleSeed = 0);

/// For tests of huge operands that are barely touched: its memory starts as
/// zeros, and takes the host's only where it is used.
std::unique_ptr<Device> createLazyEmulator();

/// Opens "cuda" or "emulator", or for "auto" the GPU if there is one.
Result<std::unique_ptr<Device>> openDevice(std::string_view kind);

} // namespace sparseditto

#endif // SPARSEDITTO_EMULATOR_EMULATOR_H
