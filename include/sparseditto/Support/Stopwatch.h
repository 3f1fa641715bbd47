//===- Stopwatch.h - Wall-clock time ----------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_STOPWATCH_H
#define SPARSEDITTO_SUPPORT_STOPWATCH_H

#include <chrono>

namespace sparseditto {

class Stopwatch {
public:
  /// Since construction.
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_STOPWATCH_H
