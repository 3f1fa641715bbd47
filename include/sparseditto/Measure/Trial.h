//===- Trial.h - What checking and timing found -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_TRIAL_H
#define SPARSEDITTO_MEASURE_TRIAL_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sparseditto {

/// What NVML said at the end of a measurement.
struct Clocks {
  int smMhz = 0, memoryMhz = 0;
  /// Why they were held down, such as "power,heat", or empty.
  std::string throttle;
  /// How often the measurement was repeated because they moved, and whether
  /// they did so even in the last.
  int repeats = 0;
  bool moved = false;
};

enum class TimingMode : uint8_t {
  Warm,
  /// Each call is timed alone, after L2 has been flushed.
  Cold,
  /// Like Warm, and then the calls go on for long enough to meter their energy.
  Joules,
  /// Like Warm, while another process has the GPU for some of the time. So
  /// batches are short, and the least of their times counts.
  Shared
};

/// What a worker finds out about its GPU, once.
struct Survey {
  /// At which it fills its memory, or 0 if that failed.
  double bytesPerUs = 0;
  /// Why energy cannot be metered, or empty.
  std::string meterFailure;
};

/// Microseconds for one of many calls.
struct Timing {
  /// What the search ranks by: in context where the operator has one, and else
  /// back to back. From a CUDA graph or on a stream, whichever is faster.
  double us = 0;
  /// On a stream. It is back to back wherever that time was taken.
  double streamUs = 0;
  std::optional<Clocks> clocks;
  /// The whole board's, for one call, with TimingMode::Joules.
  std::optional<double> joules;
  /// Beside a time in context, unless that only ranks a candidate.
  std::optional<double> backToBackUs;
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

/// Another library than the toolkit's cuSPARSE, at its best.
struct Peer {
  static constexpr const char *kSparse = "cuSPARSE", *kDense = "cuBLAS";

  std::string library, version, config;
  Timing timing;
};

/// Each time is that of the right configuration with the least such time.
struct Baseline {
  /// The toolkit's cuSPARSE or a second one, whichever is faster.
  Peer fastestCusparse() const;

  /// The format and algorithm that gave `timing.us`.
  std::string config;
  Timing timing;
  /// CSR, the default algorithm and no preprocessing, on a stream. For
  /// SpGEMM that is ALG1 where it runs, and for new values it is the fastest
  /// full product. It is 0 if that call fails or is wrong.
  double defaultUs = 0;
  /// cuSPARSE's own, such as "12.6.3".
  std::optional<std::string> version;
  std::optional<std::vector<Peer>> peers;
};

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_TRIAL_H
