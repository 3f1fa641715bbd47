//===- Timer.cpp - Timing back-to-back calls ------------------------------===//

#include "Timer.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

static Result<double> median(Device &device, const Work &work, int samples) {
  std::vector<double> times(samples);
  for (double &time : times) {
    SD_ASSIGN(time, device.time(work));
  }
  std::ranges::sort(times);
  return times[samples / 2];
}

static Result<Timing> timeBatches(Device &device, const Work &call,
                                  double hopelessUs, bool mayRecord) {
  // A lone call also pays for the events, its launch and a cold cache.
  constexpr double kLoneCallUs = 50;
  constexpr double kBatchUs = 1500;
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
  int calls = int(std::clamp(kBatchUs / once, 1.0, 50.0));
  // Calls that wait for the device always fill their batches. While a search
  // ranks them, three are enough.
  int samples = once > 5000 || (!mayRecord && hopelessUs > 0) ? 3 : 5;
  Work batch = [&]() -> Status {
    for (int i = 0; i < calls; ++i)
      SD_TRY(call());
    return ok();
  };
  SD_ASSIGN(double onStream, median(device, batch, samples));
  Timing timing{onStream / calls, onStream / calls};
  // A graph saves only launch overhead, and not every library call can be in
  // one.
  if (!mayRecord || once > 2000)
    return timing;
  Result<Work> graph = device.record(batch);
  if (!graph)
    return timing;
  SD_TRY((*graph)());
  SD_ASSIGN(double replayed, median(device, *graph, samples));
  timing.us = std::min(timing.us, replayed / calls);
  return timing;
}

Result<Timing> sparseditto::timeCalls(Device &device, const Work &call,
                                      double hopelessUs) {
  return timeBatches(device, call, hopelessUs, /*mayRecord=*/true);
}

Result<Timing> sparseditto::timeOnStream(Device &device, const Work &call,
                                         double hopelessUs) {
  return timeBatches(device, call, hopelessUs, /*mayRecord=*/false);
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
