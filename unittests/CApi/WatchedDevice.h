//===- WatchedDevice.h - An emulator with streams and graphs ----*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_CAPI_WATCHEDDEVICE_H
#define SPARSEDITTO_UNITTESTS_CAPI_WATCHEDDEVICE_H

#include "sparseditto/Runtime/CallerDevice.h"

#include <atomic>
#include <vector>

namespace sparseditto {

/// Adds a caller's stream to an emulator. Work on it is held back until that
/// stream is waited for, so whatever goes to another stream runs too early.
/// While it is captured, only a thread in the relaxed mode may allocate, or
/// wait for another stream.
class WatchedDevice final : public Device, public CallerDevice {
public:
  explicit WatchedDevice(Device &inner) : inner(inner) {}
  Stream callersStream() { return &queue; }

  Device &device() override { return *this; }
  Result<bool> enter() override { return false; }
  void leave() override {}
  Result<bool> isCapturing(Stream) override { return capturing.load(); }
  void exchangeCaptureMode(int &other) override { std::swap(mode, other); }
  Result<std::unique_ptr<Stamp>> stamp(Stream stream) override {
    if (capturing)
      return fail("stamped during a capture");
    auto own = std::make_unique<QueuedStamp>();
    SD_TRY(enqueue(stream, [this, us = own->us] {
      *us = clock.load();
      return ok();
    }));
    return own;
  }

  const DeviceInfo &info() const override { return inner.info(); }
  Stream stream() const override { return nullptr; }
  Result<int64_t> freeBytes() override { return inner.freeBytes(); }
  Result<double> time(const Work &work) override { return inner.time(work); }
  Result<DeviceBuffer> allocateMailbox(int64_t words) override {
    return inner.allocateMailbox(words);
  }
  Result<DeviceBuffer> allocate(int64_t bytes) override {
    SD_TRY(synchronize(nullptr));
    if (bytes > largestAllocation.value_or(bytes))
      return fail("cannot allocate ", bytes, " bytes");
    return inner.allocate(bytes);
  }
  Status upload(DeviceAddress to, const void *from, int64_t bytes) override {
    SD_TRY(synchronize(nullptr));
    return inner.upload(to, from, bytes);
  }
  Status download(void *to, DeviceAddress from, int64_t bytes,
                  Stream stream) override {
    SD_TRY(synchronize(stream));
    return inner.download(to, from, bytes, nullptr);
  }
  Status receive(DeviceAddress mailbox, std::span<int64_t> words,
                 std::optional<Stream> stream) override {
    SD_TRY(synchronize(stream.value_or(capturing ? nullptr : callersStream())));
    return inner.receive(mailbox, words, nullptr);
  }
  Status fill(DeviceAddress to, uint32_t word, int64_t words,
              Stream stream) override {
    return enqueue(stream,
                   [=, this] { return inner.fill(to, word, words, nullptr); });
  }
  Status synchronize(Stream stream) override {
    if (capturing && (stream || mode != RelaxedCapture::kMode))
      return fail("allocated or waited during a capture");
    return stream ? runAll(std::exchange(queue, {})) : ok();
  }

  Result<std::unique_ptr<LoadedKernel>> load(const Kernel &kernel) override {
    SD_TRY(synchronize(nullptr));
    SD_ASSIGN(auto loaded, inner.load(kernel));
    return std::make_unique<QueuedKernel>(*this, std::move(loaded));
  }

  /// Captures the caller's stream.
  Result<Work> record(const Work &work) override {
    SD_TRY(synchronize(callersStream()));
    capturing = true;
    Status status = work();
    capturing = false;
    Work replay = [graph = std::exchange(queue, {})] { return runAll(graph); };
    if (!status)
      return status.failure();
    return [this, replay] { return enqueue(callersStream(), replay); };
  }

  /// What stamps see of a launch, in microseconds.
  std::function<int(const LaunchShape &)> timeOf = [](auto &) { return 0; };
  /// If it is set, allocations of more bytes fail.
  std::optional<int64_t> largestAllocation;

private:
  struct QueuedStamp final : Stamp {
    bool hasPassed() override { return *us >= 0; }
    double usSince(Stamp &earlier) override {
      return *us - *static_cast<QueuedStamp &>(earlier).us;
    }
    std::shared_ptr<int> us = std::make_shared<int>(-1);
  };

  struct QueuedKernel final : LoadedKernel {
    QueuedKernel(WatchedDevice &owner, std::shared_ptr<LoadedKernel> kernel)
        : owner(owner), kernel(std::move(kernel)) {}
    Status launch(const LaunchShape &shape, std::span<void *> arguments,
                  Stream stream) override {
      // The runtime keeps every argument in 64 bits.
      std::vector<int64_t> words;
      for (void *argument : arguments)
        words.push_back(*static_cast<int64_t *>(argument));
      return owner.enqueue(
          stream, [&owner = owner, kernel = kernel, shape, words]() mutable {
            owner.clock += owner.timeOf(shape);
            std::vector<void *> copies;
            for (int64_t &word : words)
              copies.push_back(&word);
            return kernel->launch(shape, copies, nullptr);
          });
    }
    WatchedDevice &owner;
    std::shared_ptr<LoadedKernel> kernel;
  };

  static Status runAll(const std::vector<Work> &works) {
    for (const Work &work : works)
      SD_TRY(work());
    return ok();
  }
  Status enqueue(Stream stream, const Work &work) {
    if (!stream)
      return work();
    queue.push_back(work);
    return ok();
  }
  void release(DeviceAddress) override {}

  Device &inner;
  std::vector<Work> queue;
  std::atomic<bool> capturing = false;
  std::atomic<int> clock = 0;
  static inline thread_local int mode = 0;
};

} // namespace sparseditto

#endif // SPARSEDITTO_UNITTESTS_CAPI_WATCHEDDEVICE_H
