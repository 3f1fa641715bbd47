//===- Interrupt.h - Ending long work early, on request ---------*- C++ -*-===//
//
// SIGINT, SIGTERM and SIGHUP end a tool at once, except while it holds a result
// that it has not written yet. They then only end its waits.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_SUPPORT_INTERRUPT_H
#define SPARSEDITTO_SUPPORT_INTERRUPT_H

#include <functional>
#include <stop_token>

namespace sparseditto {

/// The message of a wait that an interrupt has ended.
inline constexpr const char *kInterrupted = "the search was interrupted";

/// For a tool that calls deliverInterrupt() once its results are written.
/// Elsewhere deferInterrupts() does nothing, and a host keeps its signals.
void allowDeferringInterrupts();

/// Says that there is a result to lose. From now on a signal makes
/// isInterrupted() true, and only another, some seconds later, ends the
/// process.
void deferInterrupts();

/// Whether long work should end now, with what it has.
bool isInterrupted();

/// While it lives, a request to stop is an interrupt for this thread alone.
class Cancellation {
public:
  explicit Cancellation(const std::stop_token &token);
  Cancellation(const Cancellation &) = delete;
  ~Cancellation();
};

/// Lets a deferred signal end the process, so that a calling shell stops too.
/// Without one, signals are no longer deferred.
void deliverInterrupt();

/// Calls `isOver`, which may block for so many milliseconds, until it returns
/// true. Returns false if `seconds` pass or an interrupt comes first.
bool waitUntil(const std::function<bool(int)> &isOver, double seconds);

/// Ends early on an interrupt.
void sleepFor(double seconds);

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_INTERRUPT_H
