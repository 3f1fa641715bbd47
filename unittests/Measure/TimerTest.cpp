//===- TimerTest.cpp - Tests of clocks, cold caches and energy ------------===//

#include "sparseditto/Measure/Timer.h"
#include "IdleDevice.h"
#include "Measure/Monitor.h"
#include "MockDriver/MockNvml.h"
#include "TestSupport.h"

#include <dlfcn.h>

using namespace sparseditto;

namespace {

/// A call takes 10 us at 1980 MHz, and three times as long after a fill.
struct ScriptedDevice : IdleDevice {
  Result<double> time(const Work &work) override {
    double start = elapsed;
    SD_TRY(work());
    return elapsed - start;
  }
  Status fill(DeviceAddress, uint32_t, int64_t words, Stream) override {
    isCold = 4 * words > info().l2Bytes;
    elapsed += 1000;
    return ok();
  }

  double elapsed = 0;
  bool isCold = false;
};

class Timer : public testing::Test {
protected:
  void SetUp() override {
    void *library = dlopen(MOCK_NVML, RTLD_NOW);
    if (!library)
      GTEST_SKIP() << "it needs the build's mock of NVML";
    gpu = static_cast<MockGpu *>(dlsym(library, "mockGpu"));
    *gpu = {};
    ASSERT_ASSIGN(monitor, Monitor::open(MOCK_NVML, "GPU-mock"));
  }

  Result<Timing> time(TimingMode mode = TimingMode::Warm,
                      double hopelessUs = 0) {
    TimingScope scope(mode, monitor.get());
    return timeCalls(
        device,
        [&] {
          device.elapsed += (std::exchange(device.isCold, false) ? 30 : 10) *
                            1980.0 / gpu->smMhz;
          afterCall(++calls);
          return ok();
        },
        hopelessUs);
  }

  ScriptedDevice device;
  MockGpu *gpu = nullptr;
  std::unique_ptr<Monitor> monitor;
  int64_t calls = 0;
  std::function<void(int64_t)> afterCall = [](int64_t) {};
};

TEST_F(Timer, RecordsClocksAndThrottlingAndTimesAsWithoutThem) {
  constexpr unsigned kIdle = 1, kPowerCap = 4, kHot = 0x40;
  gpu->reasons = kIdle | kPowerCap | kHot;
  ASSERT_ASSIGN(Timing timing, time());
  ASSERT_TRUE(timing.clocks);
  EXPECT_EQ(timing.clocks->smMhz, 1980);
  EXPECT_EQ(timing.clocks->memoryMhz, 2619);
  EXPECT_EQ(timing.clocks->throttle, "power,heat");
  EXPECT_EQ(timing.clocks->repeats, 0);

  int64_t watched = std::exchange(calls, 0);
  monitor.reset();
  ASSERT_ASSIGN(Timing plain, time());
  EXPECT_FALSE(plain.clocks);
  EXPECT_EQ(plain.us, timing.us);
  EXPECT_EQ(calls, watched);
}

TEST_F(Timer, RepeatsAMeasurementDuringWhichTheClockMoved) {
  afterCall = [&](int64_t number) { gpu->smMhz = number < 500 ? 1980 : 990; };
  ASSERT_ASSIGN(Timing timing, time());
  EXPECT_EQ(timing.us, 20);
  EXPECT_EQ(timing.clocks->smMhz, 990);
  EXPECT_EQ(timing.clocks->repeats, 1);
  EXPECT_FALSE(timing.clocks->moved);
}

TEST_F(Timer, GivesUpOnAClockThatNeverSettles) {
  afterCall = [&](int64_t) { ++gpu->memoryMhz; };
  ASSERT_ASSIGN(Timing timing, time());
  EXPECT_EQ(timing.clocks->repeats, 2);
  EXPECT_TRUE(timing.clocks->moved);
}

TEST_F(Timer, SparesASlowNvmlWhileItRanks) {
  gpu->delayMs = 100;
  for (int trial = 0; trial < 20; ++trial)
    ASSERT_TRUE(time(TimingMode::Warm, 10)->clocks);
  EXPECT_EQ(gpu->clockReadings, 2);
  ASSERT_TRUE(time());
  EXPECT_EQ(gpu->clockReadings, 6);
}

TEST_F(Timer, FlushesBeforeEachColdCallAndLeavesThatOutOfTheTime) {
  EXPECT_EQ(time(TimingMode::Cold)->us, 30);
  EXPECT_EQ(time()->us, 10);
}

TEST_F(Timer, FindsWhatACallAddsToALoop) {
  int64_t between = 0;
  CallContext context(device, [&] {
    ++between;
    device.elapsed += 7;
    device.isCold = true;
    return ok();
  });
  Work call = [&] {
    device.elapsed += std::exchange(device.isCold, false) ? 30 : 10;
    return ok();
  };
  ASSERT_ASSIGN(Timing timing, context.time(call));
  EXPECT_EQ(timing.us, 30);
  EXPECT_EQ(timing.backToBackUs, 10);
  EXPECT_EQ(timing.streamUs, 10);
  ASSERT_ASSIGN(timing, context.rank(call, 25));
  EXPECT_EQ(timing.us, 30);
  EXPECT_FALSE(timing.backToBackUs);

  TimingScope cold(TimingMode::Cold, nullptr);
  between = 0;
  ASSERT_ASSIGN(timing, context.time(call));
  EXPECT_FALSE(timing.backToBackUs);
  EXPECT_EQ(between, 0);
}

TEST_F(Timer, MetersEnergyBetweenTheCountersSteps) {
  Stopwatch stopwatch;
  ASSERT_ASSIGN(Timing timing, time(TimingMode::Joules));
  // A busy host delays the readings, so only the order of size is certain.
  double watts =
      timing.joules.value_or(0) * double(calls) / stopwatch.seconds();
  EXPECT_GT(watts, 100);
  EXPECT_LT(watts, 900);
  EXPECT_FALSE(time()->joules);
  gpu->watts = 0;
  EXPECT_TRUE(
      failsWith(time(TimingMode::Joules), "does not count this GPU's energy"));
}

TEST_F(Timer, SaysWhyThereIsNoMonitor) {
  EXPECT_TRUE(failsWith(Monitor::open(MOCK_NVML, "GPU-other"),
                        "does not find GPU-other"));
  EXPECT_TRUE(
      failsWith(Monitor::open("libm.so.6", "GPU-mock"), "it lacks nvml"));
}

} // namespace
