//===- Timer.cpp - Timing repeated calls ----------------------------------===//

#include "sparseditto/Measure/Timer.h"
#include "Monitor.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

static thread_local const TimingScope *scope = nullptr;

TimingScope::TimingScope(TimingMode mode, Monitor *monitor)
    : mode(mode), monitor(monitor), outer(std::exchange(scope, this)) {}

TimingScope::~TimingScope() { scope = outer; }

TimingMode TimingScope::currentMode() {
  return scope ? scope->mode : TimingMode::Warm;
}

static bool isShared() {
  return TimingScope::currentMode() == TimingMode::Shared;
}

/// `prepare` goes before each sample, and is not timed.
static Result<double> typicalTime(Device &device, const Work &work, int samples,
                                  const Work &prepare) {
  std::vector<double> times(samples);
  for (double &time : times) {
    SD_TRY(prepare());
    SD_ASSIGN(time, device.time(work));
  }
  std::ranges::sort(times);
  return times[isShared() ? 0 : samples / 2];
}

static int callsInBatch(double us) {
  double batchUs = isShared() ? 500 : 1500;
  return int(std::clamp(batchUs / us, 1.0, 50.0));
}

static Work batchOf(const Work &call, int calls) {
  return [&call, calls]() -> Status {
    for (int i = 0; i < calls; ++i)
      SD_TRY(call());
    return ok();
  };
}

/// On a stream, and then from a graph. Not every library call can be in one.
static Result<Timing> timeBothWays(Device &device, const Work &work,
                                   int samples, bool mayRecord,
                                   const Work &prepare = ok) {
  SD_ASSIGN(double onStream, typicalTime(device, work, samples, prepare));
  Result<Work> graph = mayRecord ? device.record(work) : fail("");
  if (!graph)
    return Timing{onStream, onStream};
  SD_TRY((*graph)());
  SD_ASSIGN(double replayed, typicalTime(device, *graph, samples, prepare));
  return Timing{std::min(onStream, replayed), onStream};
}

static Result<Timing> timeColdCalls(Device &device, const Work &call,
                                    double once, bool mayRecord) {
  // Filling this also takes long enough for the host to enqueue the call.
  SD_ASSIGN(DeviceBuffer other, device.allocate(4 * device.info().l2Bytes));
  return timeBothWays(device, call, once > 5000 ? 3 : 15, mayRecord, [&] {
    return device.fill(other.address(), 0x9e3779b9, other.size() / 4,
                       device.stream());
  });
}

static Result<Timing> timeBatches(Device &device, const Work &call,
                                  double hopelessUs, bool mayRecord) {
  // A lone call also pays for the events, its launch and a cold cache.
  constexpr double kLoneCallUs = 50;
  // Beside this, neither those costs nor a hiccup of the host matter.
  constexpr double kVeryLongUs = 100'000;
  auto isHopeless = [&](double us) {
    return hopelessUs > 0 && us > 1.5 * hopelessUs + kLoneCallUs;
  };
  SD_ASSIGN(double once, device.time(call));
  // A hiccup must not condemn a candidate.
  if (isHopeless(once) && once < kVeryLongUs / 10) {
    SD_ASSIGN(once, device.time(call));
  }
  if (isHopeless(once) || once > kVeryLongUs)
    return Timing{once, once};
  if (TimingScope::currentMode() == TimingMode::Cold)
    return timeColdCalls(device, call, once, mayRecord);
  int calls = callsInBatch(once);
  // Calls that wait for the device always fill their batches. While a search
  // ranks them, three are enough.
  int samples = once > 5000 || (!mayRecord && hopelessUs > 0) ? 3 : 5;
  // A graph saves only launch overhead.
  SD_ASSIGN(Timing batch, timeBothWays(device, batchOf(call, calls), samples,
                                       mayRecord && once <= 2000));
  return Timing{batch.us / calls, batch.streamUs / calls};
}

static bool haveMoved(const Clocks &before, const Clocks &after) {
  // One step of the SM clock is within the noise of a time.
  return std::abs(after.smMhz - before.smMhz) > 0.01 * before.smMhz ||
         after.memoryMhz != before.memoryMhz;
}

static Result<Timing> timeAtSteadyClocks(Device &device, const Work &call,
                                         double hopelessUs, bool mayRecord) {
  constexpr int kMostRepeats = 2;
  constexpr double kLongestRepeated = 0.5;
  // A time that only ranks a candidate is taken again if it comes to matter.
  auto readClocks = [isRanking = hopelessUs > 0] {
    return scope && scope->monitor ? scope->monitor->readClocks(isRanking)
                                   : std::nullopt;
  };
  std::optional<Clocks> before = readClocks();
  for (int repeats = 0;; ++repeats) {
    Stopwatch stopwatch;
    SD_ASSIGN(Timing timing, timeBatches(device, call, hopelessUs, mayRecord));
    timing.clocks = readClocks();
    if (!timing.clocks)
      return timing;
    timing.clocks->repeats = repeats;
    timing.clocks->moved = before && haveMoved(*before, *timing.clocks);
    if (!timing.clocks->moved || repeats == kMostRepeats ||
        stopwatch.seconds() > kLongestRepeated)
      return timing;
    before = timing.clocks;
  }
}

static Result<Timing> measure(Device &device, const Work &call,
                              double hopelessUs, bool mayRecord) {
  SD_ASSIGN(Timing timing,
            timeAtSteadyClocks(device, call, hopelessUs, mayRecord));
  if (TimingScope::currentMode() != TimingMode::Joules)
    return timing;
  if (!scope->monitor)
    return fail("metering energy needs NVML");
  // The calls are issued in the way that gave their time.
  int calls = callsInBatch(timing.us);
  Work batch = batchOf(call, calls);
  if (timing.us < timing.streamUs) {
    SD_ASSIGN(batch, device.record(batch));
  }
  SD_ASSIGN(double joules,
            meterJoules(device, *scope->monitor, batch, timing.us * calls));
  timing.joules = joules / calls;
  return timing;
}

Result<Timing> sparseditto::timeCalls(Device &device, const Work &call,
                                      double hopelessUs) {
  return measure(device, call, hopelessUs, /*mayRecord=*/true);
}

Result<Timing> sparseditto::timeOnStream(Device &device, const Work &call,
                                         double hopelessUs) {
  return measure(device, call, hopelessUs, /*mayRecord=*/false);
}

/// Noise only adds time, and too much here would flatter the calls.
Status CallContext::timeEmptyLoop() {
  SD_ASSIGN(Timing timing,
            timeAtSteadyClocks(device, between, 0, /*mayRecord=*/true));
  Timing before = emptyLoop.value_or(timing);
  emptyLoop = {std::min(before.us, timing.us),
               std::min(before.streamUs, timing.streamUs)};
  return ok();
}

Result<Timing> CallContext::rank(const Work &call, double hopelessUs) {
  if (TimingScope::currentMode() == TimingMode::Cold)
    return timeCalls(device, call, hopelessUs);
  if (!emptyLoop)
    SD_TRY(timeEmptyLoop());
  Work round = [&]() -> Status {
    SD_TRY(call());
    return between();
  };
  SD_ASSIGN(Timing timing,
            timeAtSteadyClocks(device, round,
                               hopelessUs > 0 ? hopelessUs + emptyLoop->us : 0,
                               /*mayRecord=*/true));
  // Where noise leaves the call nothing, it must not pass for the fastest.
  auto subtract = [](double &us, double own) { us -= own < us ? own : 0; };
  subtract(timing.us, emptyLoop->us);
  subtract(timing.streamUs, emptyLoop->streamUs);
  return timing;
}

Result<Timing> CallContext::time(const Work &call) {
  SD_ASSIGN(Timing backToBack, timeCalls(device, call));
  return complete(call, std::move(backToBack));
}

Result<Timing> CallContext::complete(const Work &call, Timing backToBack) {
  if (TimingScope::currentMode() == TimingMode::Cold)
    return backToBack;
  SD_TRY(timeEmptyLoop());
  SD_ASSIGN(Timing timing, rank(call, 0));
  timing.streamUs = backToBack.streamUs;
  timing.joules = backToBack.joules;
  timing.backToBackUs = backToBack.us;
  return timing;
}

Result<double> sparseditto::timeFromScratch(Device &device, const Work &clear,
                                            const Work &work) {
  constexpr size_t kMostRuns = 5;
  constexpr double kEnoughSeconds = 0.02;
  std::vector<double> runs;
  for (Stopwatch all; runs.empty() || (runs.size() < kMostRuns &&
                                       all.seconds() < kEnoughSeconds);) {
    SD_TRY(device.synchronize(device.stream()));
    SD_TRY(clear());
    SD_TRY(device.synchronize(device.stream()));
    Stopwatch stopwatch;
    Status status = work();
    SD_TRY(device.synchronize(device.stream()));
    if (!status)
      return status.failure();
    runs.push_back(stopwatch.seconds() * 1e6);
  }
  std::ranges::sort(runs);
  return runs[(runs.size() - 1) / 2];
}

Result<double> sparseditto::measureBandwidth(Device &device) {
  SD_ASSIGN(DeviceBuffer memory, device.allocate(16 * device.info().l2Bytes));
  double best = 0;
  for (uint32_t word = 0x12345678, i = 0; i < 4; ++i) {
    SD_ASSIGN(double us, device.time([&] {
      return device.fill(memory.address(), word + i, memory.size() / 4,
                         device.stream());
    }));
    best = std::max(best, double(memory.size()) / us);
  }
  return best;
}

Result<std::string> sparseditto::findShortcut(Device &device, const Work &call,
                                              const Work &repeat,
                                              const Work &renew,
                                              double slackUs) {
  // Noise only adds time, so the least of each is compared.
  double repeated = INFINITY, renewed = INFINITY;
  for (int i = 0; i < 7; ++i) {
    for (auto [prepare, least] :
         {std::pair(&repeat, &repeated), {&renew, &renewed}}) {
      SD_TRY((*prepare)());
      SD_ASSIGN(double us, device.time(call));
      *least = std::min(*least, us);
    }
    if (i && renewed <= 1.5 * repeated + slackUs)
      return "";
  }
  return concat("it keeps work from one call for the next: a call takes ",
                std::llround(repeated), " us on repeated inputs, and ",
                std::llround(renewed), " us on new ones");
}
