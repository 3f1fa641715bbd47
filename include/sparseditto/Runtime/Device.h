//===- Device.h - Something that runs kernels -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_DEVICE_H
#define SPARSEDITTO_RUNTIME_DEVICE_H

#include "sparseditto/Support/Result.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

namespace sparseditto {

using DeviceAddress = uint64_t;
using Stream = void *;

/// The defaults describe the GPU that the emulator stands in for.
struct DeviceInfo {
  std::string name = "emulator";
  bool emulated = true;
  /// Ten times the compute capability.
  int sm = 90;
  int multiprocessors = 132;
  int64_t sharedBytesPerBlock = 227 << 10;
  int64_t l2Bytes = 50 << 20;
};

/// One kernel, in the forms that devices load.
struct Kernel {
  std::string name;
  /// A `gpu.module` as text, for the emulator.
  std::string ir;
  /// PTX for chip `sm` and later ones. Empty if built for the emulator alone.
  std::string ptx;
  int sm = 0;
  /// Machine code for chip `sm`. If it is empty the driver compiles the PTX.
  std::string binary;
};

struct LaunchShape {
  uint32_t gridX = 1, gridY = 1, block = 1, sharedBytes = 0, cluster = 1;
  /// Programmatic dependent launch: the kernel may start while the one before
  /// it runs, and waits for it with `sparseditto.grid_wait`.
  bool overlap = false;
};

class LoadedKernel {
public:
  virtual ~LoadedKernel() = default;
  /// Each argument points at a value of the parameter's type.
  virtual Status launch(const LaunchShape &shape, std::span<void *> arguments,
                        Stream stream) = 0;
};

class Device;

/// Owns device memory. It must not outlive its device.
class DeviceBuffer {
public:
  DeviceBuffer() = default;
  DeviceBuffer(Device &device, DeviceAddress address, int64_t bytes)
      : device(&device), start(address), bytes(bytes) {}
  DeviceBuffer(DeviceBuffer &&other) noexcept { *this = std::move(other); }
  DeviceBuffer &operator=(DeviceBuffer &&other) noexcept;
  ~DeviceBuffer();

  DeviceAddress address() const { return start; }
  int64_t size() const { return bytes; }

private:
  Device *device = nullptr;
  DeviceAddress start = 0;
  int64_t bytes = 0;
};

/// A place in a stream.
class Stamp {
public:
  virtual ~Stamp() = default;
  /// Whether the work before it has ended. It does not wait.
  virtual bool hasPassed() { return true; }
  /// Both must have passed. It is 0 on a device that times nothing.
  virtual double usSince(Stamp &earlier) { return 0; }
};

/// Enqueues work on a device's own stream.
using Work = std::function<Status()>;

class Device {
public:
  virtual ~Device() = default;
  virtual const DeviceInfo &info() const = 0;
  /// The device's own stream. Uploads and downloads are ordered on it.
  virtual Stream stream() const = 0;

  /// The memory is aligned to 256 bytes and its contents are undefined.
  virtual Result<DeviceBuffer> allocate(int64_t bytes) = 0;
  /// The same, at once if it is small. Unlike other memory, it may be freed
  /// without waiting for any work.
  virtual Result<DeviceBuffer> allocatePooled(int64_t bytes) {
    return allocate(bytes);
  }
  /// The memory that can still be allocated, at most.
  virtual Result<int64_t> freeBytes() = 0;
  /// Memory that kernels write and `receive` reads, with room for `words`.
  virtual Result<DeviceBuffer> allocateMailbox(int64_t words) = 0;
  /// Waits until work on `stream` has stored the first words of `mailbox`, each
  /// once and with a value that is not negative. That work may still be running
  /// on return. The mailbox is then empty again. Without a stream, which may be
  /// gone or being captured by now, only a fault of the device ends the wait.
  virtual Status receive(DeviceAddress mailbox, std::span<int64_t> words,
                         std::optional<Stream> stream) = 0;
  virtual Status upload(DeviceAddress to, const void *from, int64_t bytes) = 0;
  /// Waits for the work on `stream`, then copies.
  virtual Status download(void *to, DeviceAddress from, int64_t bytes,
                          Stream stream) = 0;
  /// Enqueues a copy within device memory. By default it goes through the host.
  virtual Status copy(DeviceAddress to, DeviceAddress from, int64_t bytes,
                      Stream stream);
  virtual Status fill(DeviceAddress to, uint32_t word, int64_t words,
                      Stream stream) = 0;
  virtual Status synchronize(Stream stream) = 0;
  virtual Result<std::unique_ptr<LoadedKernel>> load(const Kernel &kernel) = 0;

  virtual Result<std::unique_ptr<Stamp>> stamp(Stream) {
    return std::make_unique<Stamp>();
  }
  /// Its number among the GPUs that this process sees.
  virtual int ordinal() const { return 0; }

  virtual Result<bool> isCapturing(Stream) { return false; }
  /// See RelaxedCapture.
  virtual void exchangeCaptureMode(int &mode) {}
  /// Captures `work` in a graph, and returns the work of replaying it.
  virtual Result<Work> record(const Work &work) = 0;
  /// Runs `work` to its end and returns the device time in microseconds.
  virtual Result<double> time(const Work &work) = 0;

  Result<DeviceBuffer> copyToDevice(const void *from, int64_t bytes);
  template <typename Container>
  Result<DeviceBuffer> copyToDevice(const Container &from) {
    return copyToDevice(from.data(), from.size() * sizeof(*from.data()));
  }
  /// Waits for the work on the device's own stream, then copies all of `from`.
  Status copyToHost(void *to, const DeviceBuffer &from) {
    return download(to, from.address(), from.size(), stream());
  }

private:
  friend class DeviceBuffer;
  virtual void release(DeviceAddress address) = 0;
};

/// While it lives, this thread may allocate, free and wait for a stream that is
/// not being captured, without spoiling the capture of another.
class RelaxedCapture {
public:
  static constexpr int kMode = 2;

  explicit RelaxedCapture(Device &device) : device(device) {
    device.exchangeCaptureMode(mode);
  }
  RelaxedCapture(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { device.exchangeCaptureMode(mode); }

private:
  Device &device;
  int mode = kMode;
};

/// Opens the first GPU through the CUDA driver, in its primary context.
Result<std::unique_ptr<Device>> openCudaDevice();

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_DEVICE_H
