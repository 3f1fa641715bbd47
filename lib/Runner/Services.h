//===- Services.h - What a running program may call -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNNER_SERVICES_H
#define SPARSEDITTO_LIB_RUNNER_SERVICES_H

#include "DenseKernel.h"

namespace sparseditto {

/// Our entry points, and stand-ins for the functions of MLIR's CUDA runner
/// library, by the names that programs call them.
std::vector<std::pair<const char *, void *>> serviceFunctions();

/// Runs `program`, with those functions all on `device`, and waits for its
/// work. Only one may run at a time.
Status runWithServices(Device &device, std::span<const DenseKernel> kernels,
                       llvm::function_ref<void()> program);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNNER_SERVICES_H
