//===- Interrupt.h - Ending long work early, on request ---------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_INTERRUPT_H
#define SPARSEDITTO_SUPPORT_INTERRUPT_H

namespace sparseditto {

/// From now on the first SIGINT or SIGTERM only prints `notice`, which must
/// stay valid, and makes isInterrupted() true. The second ends the process.
void deferInterrupt(const char *notice);

/// Whether long work should end as soon as it has a result.
bool isInterrupted();

/// Lets a deferred signal end the process, so that a calling shell stops too.
void deliverInterrupt();

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_INTERRUPT_H
