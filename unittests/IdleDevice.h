//===- IdleDevice.h - Device memory without a processor ---------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_IDLEDEVICE_H
#define SPARSEDITTO_UNITTESTS_IDLEDEVICE_H

#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Support/Memory.h"

#include <algorithm>
#include <cstdlib>

namespace sparseditto {

/// For the host's side of the runtime, without LLVM. Its addresses are the
/// host's, its memory starts as zeros, and its kernels do nothing.
class IdleDevice : public Device {
public:
  const DeviceInfo &info() const override { return description; }
  Stream stream() const override { return nullptr; }
  Status synchronize(Stream) override { return ok(); }
  Result<Work> record(const Work &work) override { return work; }
  Result<double> time(const Work &) override { return fail("it has no clock"); }
  Result<int64_t> freeBytes() override { return availableMemory(); }

  Result<DeviceBuffer> allocate(int64_t bytes) override {
    SD_TRY(checkMemory(bytes, "a buffer"));
    return DeviceBuffer(*this, DeviceAddress(std::calloc(bytes, 1)), bytes);
  }
  Result<DeviceBuffer> allocateMailbox(int64_t words) override {
    return allocate(8 * words);
  }
  Status receive(DeviceAddress mailbox, std::span<int64_t> words,
                 std::optional<Stream>) override {
    return download(words.data(), mailbox, int64_t(words.size_bytes()), {});
  }
  Status upload(DeviceAddress to, const void *from, int64_t bytes) override {
    std::copy_n(static_cast<const char *>(from), bytes,
                reinterpret_cast<char *>(to));
    return ok();
  }
  Status download(void *to, DeviceAddress from, int64_t bytes,
                  Stream) override {
    return upload(DeviceAddress(to), reinterpret_cast<void *>(from), bytes);
  }
  Status fill(DeviceAddress to, uint32_t word, int64_t words, Stream) override {
    std::fill_n(reinterpret_cast<uint32_t *>(to), words, word);
    return ok();
  }
  Result<std::unique_ptr<LoadedKernel>> load(const Kernel &) override {
    return std::make_unique<IdleKernel>();
  }

private:
  struct IdleKernel final : LoadedKernel {
    Status launch(const LaunchShape &, std::span<void *>, Stream) override {
      return ok();
    }
  };
  void release(DeviceAddress address) override {
    std::free(reinterpret_cast<void *>(address));
  }

  DeviceInfo description;
};

} // namespace sparseditto

#endif // SPARSEDITTO_UNITTESTS_IDLEDEVICE_H
