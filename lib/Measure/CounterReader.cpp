//===- CounterReader.cpp - The GPU's counters, through CUPTI --------------===//

#include "CounterReader.h"

#include "sparseditto/Runtime/CudaToolkit.h"

#include <cmath>

using namespace sparseditto;
using namespace sparseditto::cupti;

/// The first may find the caches cold, which timed calls do not.
static constexpr int kCallsInRange = 8;
static constexpr int kMostPasses = 64;

CounterReader::CounterReader(SharedLibrary library) : api{std::move(library)} {
  for (const CounterInfo &counter : kCounters)
    metrics.push_back(counter.metric);
}

CounterReader::~CounterReader() {
  if (profiler.object)
    api.disable(&profiler);
  if (host.object)
    api.destroyHost(&host);
}

Result<std::unique_ptr<CounterReader>> CounterReader::open() {
  Result<SharedLibrary> library =
      openCudaLibrary("libcupti", {"libnvperf_host", "libnvperf_target"});
  if (!library)
    return fail("CUPTI is not installed");
  std::unique_ptr<CounterReader> self(new CounterReader(std::move(*library)));
  SD_TRY(self->api.library.checkComplete());
  return self;
}

Status CounterReader::configure(const char *chip, const uint8_t *availability) {
  HostInitialize created{.chip = chip, .availability = availability};
  SD_TRY(api.call(api.createHost, created));
  host.object = created.host;
  AddMetrics added{
      .host = host.object, .names = metrics.data(), .count = metrics.size()};
  SD_TRY(api.call(api.addMetrics, added));
  Count size{.object = host.object};
  SD_TRY(api.call(api.configSize, size));
  config.resize(size.count);
  Image image{
      .object = host.object, .bytes = config.size(), .image = config.data()};
  return api.call(api.config, image);
}

Status CounterReader::configureForDevice(Handle context) {
  SD_TRY(api.call(api.initialize, Initialize{}));
  ChipName chip;
  SD_TRY(api.call(api.chipName, chip));
  Availability availability{.context = context};
  SD_TRY(api.call(api.availability, availability));
  std::vector<uint8_t> image(availability.bytes);
  availability.image = image.data();
  SD_TRY(api.call(api.availability, availability));
  return configure(chip.name, image.data());
}

/// The GPU counts only some things at a time, so the calls are repeated.
Result<std::vector<uint8_t>> CounterReader::collect(Device &device,
                                                    const Work &call) {
  DataSize size{.profiler = profiler.object,
                .names = metrics.data(),
                .count = metrics.size()};
  SD_TRY(api.call(api.dataSize, size));
  std::vector<uint8_t> data(size.bytes);
  Image image{
      .object = profiler.object, .bytes = data.size(), .image = data.data()};
  SD_TRY(api.call(api.clearData, image));
  SetConfig setting{.profiler = profiler.object,
                    .configBytes = config.size(),
                    .config = config.data(),
                    .dataBytes = data.size(),
                    .data = data.data()};
  SD_TRY(api.call(api.setConfig, setting));
  for (int pass = 0; pass < kMostPasses; ++pass) {
    Stop stop{.profiler = profiler.object};
    SD_TRY(api.call(api.start, profiler));
    SD_TRY(api.call(api.push, PushRange{.profiler = profiler.object}));
    for (int i = 0; i < kCallsInRange; ++i)
      SD_TRY(call());
    SD_TRY(device.synchronize(device.stream()));
    SD_TRY(api.call(api.pop, profiler));
    SD_TRY(api.call(api.stop, stop));
    if (stop.isLastPass) {
      SD_TRY(api.call(api.decode, Count{.object = profiler.object}));
      return data;
    }
  }
  return fail("CUPTI needs over ", kMostPasses, " passes");
}

Result<Counters> CounterReader::read(Device &device, Handle context,
                                     const Work &call) {
  SD_TRY(configureForDevice(context));
  Enable enabled{.context = context};
  SD_TRY(api.call(api.enable, enabled));
  profiler.object = enabled.profiler;
  SD_ASSIGN(std::vector<uint8_t> data, collect(device, call));
  std::vector<double> values(metrics.size());
  Evaluate evaluation{.host = host.object,
                      .data = data.data(),
                      .dataBytes = data.size(),
                      .names = metrics.data(),
                      .count = metrics.size(),
                      .values = values.data()};
  SD_TRY(api.call(api.evaluate, evaluation));
  Counters counters;
  for (size_t i = 0; const CounterInfo &counter : kCounters) {
    double value = values[i++];
    if (!std::isfinite(value))
      return fail("CUPTI has no value for ", counter.metric);
    counters.*counter.member = counter.isSum ? value / kCallsInRange : value;
  }
  return counters;
}
