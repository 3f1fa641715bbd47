//===- Race.h - Timing two kernels in a program's own calls -----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_RACE_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_RACE_H

#include "sparseditto/Runtime/Device.h"

#include <cmath>
#include <vector>

namespace sparseditto::ladder {

/// A few calls of the holder are timed, and then a few of the challenger. The
/// least of each counts, since other work only adds time. Nothing waits.
class Race {
public:
  bool wantsCalls() const {
    return stamps.size() < 2 * (kHolders + kChallengers);
  }
  bool isChallengersTurn() const { return stamps.size() >= 2 * kHolders; }

  /// `call` enqueues the product of the one whose turn it is.
  template <typename Call>
  Status time(Device &device, Stream stream, const Call &call) {
    SD_ASSIGN(auto start, device.stamp(stream));
    SD_TRY(call());
    SD_ASSIGN(auto end, device.stamp(stream));
    stamps.push_back(std::move(start));
    stamps.push_back(std::move(end));
    return ok();
  }

  bool isDecided() const { return !wantsCalls() && stamps.back()->hasPassed(); }
  double holderUs() const { return leastUs(0, kHolders); }
  double challengerUs() const {
    return leastUs(kHolders, kHolders + kChallengers);
  }

private:
  /// The challenger's first call finds a cold cache.
  static constexpr size_t kHolders = 2, kChallengers = 3;

  double leastUs(size_t first, size_t end) const {
    double least = INFINITY;
    for (size_t i = first; i < end; ++i)
      least = std::min(least, stamps[2 * i + 1]->usSince(*stamps[2 * i]));
    return least;
  }

  std::vector<std::unique_ptr<Stamp>> stamps;
};

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_RACE_H
