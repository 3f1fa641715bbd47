//===- Parallel.h - Loops on all cores --------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_PARALLEL_H
#define SPARSEDITTO_SUPPORT_PARALLEL_H

#include <cstdint>
#include <functional>

namespace sparseditto {

/// The cores that this process may use.
unsigned coreCount();

/// What a thread's stack and malloc arena take.
constexpr int64_t kThreadAddressSpace = 72 << 20;

/// One thread a core, or fewer under a tight cap on address space.
int64_t threadsThatFit();

/// Calls `body(begin, end)` on the ranges [0, grain), [grain, 2 grain), ... of
/// [0, count), on all cores. The ranges do not depend on the number of cores.
void parallelFor(int64_t count, int64_t grain,
                 const std::function<void(int64_t, int64_t)> &body);

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_PARALLEL_H
