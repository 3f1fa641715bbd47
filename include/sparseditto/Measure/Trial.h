//===- Trial.h - What checking and timing found -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_TRIAL_H
#define SPARSEDITTO_MEASURE_TRIAL_H

#include <cstdint>
#include <optional>
#include <string>

namespace sparseditto {

/// Microseconds for one of many back-to-back calls.
struct Timing {
  /// From a CUDA graph or on a stream, whichever is faster.
  double us = 0;
  double streamUs = 0;
};

/// In place of the time that a trial has to beat: check it, but do not time it.
constexpr double kUntimed = -1;

enum class Verdict : uint8_t { Ok, Wrong, Failed, Timeout };
/// "ok", "wrong", "failed" or "timeout".
const char *nameOf(Verdict verdict);

struct Trial {
  Verdict verdict = Verdict::Failed;
  /// Why the verdict is not Ok.
  std::string message;
  /// Only for right results, and never from the emulator.
  std::optional<Timing> timing;
  double packSeconds = 0;
  /// For SpGEMM, the workspace.
  int64_t layoutBytes = 0;
  /// For SpGEMM: the result's entries, and the device memory of the operands,
  /// the result and the workspace together.
  int64_t resultEntries = 0, peakBytes = 0;
};

struct Baseline {
  /// The format and algorithm of the fastest right cuSPARSE configuration.
  std::string config;
  Timing timing;
  /// CSR, the default algorithm and no preprocessing, on a stream. For
  /// SpGEMM that is ALG1 where it runs, and for new values it is the fastest
  /// full product, or 0 if there is none.
  double defaultUs = 0;
};

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_TRIAL_H
