//===- Emulator.cpp - Running kernels on the CPU --------------------------===//

#include "sparseditto/Emulator/Emulator.h"
#include "Jit.h"
#include "Ptx/Code.h"

#include "sparseditto/Support/Memory.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

using namespace sparseditto;
using namespace sparseditto::emulator;

namespace {

class EmulatedKernel final : public LoadedKernel {
public:
  using Run = std::function<Status(const LaunchShape &, std::span<void *>)>;
  EmulatedKernel(std::mutex &turn, std::string name, size_t parameters, Run run)
      : turn(turn), name(std::move(name)), parameters(parameters),
        run(std::move(run)) {}

  Status launch(const LaunchShape &shape, std::span<void *> arguments,
                Stream) override {
    if (arguments.size() != parameters)
      return fail("kernel ", name, " takes ", parameters, " arguments, not ",
                  arguments.size());
    std::scoped_lock lock(turn);
    if (Status status = run(shape, arguments); !status)
      return fail("kernel ", name, ", ", status.message());
    return ok();
  }

private:
  std::mutex &turn;
  std::string name;
  size_t parameters;
  Run run;
};

/// Everything has finished by the time that it has been enqueued. Threads take
/// turns.
class Emulator final : public Device {
public:
  Emulator(uint64_t seed, bool isLazy)
      : memory(isLazy), scheduler(memory, seed) {}

  const DeviceInfo &info() const override { return description; }
  Stream stream() const override { return nullptr; }
  Status synchronize(Stream) override { return ok(); }
  Result<Work> record(const Work &work) override { return work; }
  Result<double> time(const Work &) override {
    return fail("the emulator times nothing");
  }

  Result<DeviceBuffer> allocate(int64_t bytes) override {
    std::scoped_lock lock(turn);
    SD_ASSIGN(DeviceAddress address, memory.allocate(bytes));
    return DeviceBuffer(*this, address, bytes);
  }

  /// The host must also hold what is copied back.
  Result<int64_t> freeBytes() override { return availableMemory() / 2; }

  Result<DeviceBuffer> allocateMailbox(int64_t words) override {
    return copyToDevice(std::vector<int64_t>(words, -1));
  }
  Status receive(DeviceAddress mailbox, std::span<int64_t> words,
                 std::optional<Stream>) override {
    SD_TRY(download(words.data(), mailbox, int64_t(words.size_bytes()), {}));
    if (std::ranges::any_of(words, [](int64_t word) { return word < 0; }))
      return fail("no kernel has written the mailbox");
    return fill(mailbox, ~0U, 2 * int64_t(words.size()), {});
  }

  Status upload(DeviceAddress to, const void *from, int64_t bytes) override {
    return access(to, bytes,
                  [&](char *host) { std::memcpy(host, from, bytes); });
  }
  Status download(void *to, DeviceAddress from, int64_t bytes,
                  Stream) override {
    return access(from, bytes,
                  [&](char *host) { std::memcpy(to, host, bytes); });
  }
  Status fill(DeviceAddress to, uint32_t word, int64_t words, Stream) override {
    return access(to, 4 * words, [&](char *host) {
      std::fill_n(reinterpret_cast<uint32_t *>(host), words, word);
    });
  }

  Result<std::unique_ptr<LoadedKernel>> load(const Kernel &kernel) override {
    if (kernel.ir.empty() && !kernel.ptx.empty())
      return loadPtx(kernel);
    std::scoped_lock lock(turn);
    if (compiled.size() > 256)
      compiled.clear();
    HostKernel &code = compiled[{kernel.name, kernel.ir}];
    if (!code.function) {
      SD_ASSIGN(code, compileForHost(kernel));
    }
    bool pauses = kernel.ir.find("sparseditto.pause") != std::string::npos;
    return std::make_unique<EmulatedKernel>(
        turn, kernel.name, code.parameters,
        [=, this](const LaunchShape &shape, std::span<void *> arguments) {
          return scheduler.run(code.function, shape, arguments.data(), pauses);
        });
  }

private:
  Result<std::unique_ptr<LoadedKernel>> loadPtx(const Kernel &kernel) {
    SD_ASSIGN(ptx::Code code, ptx::parse(kernel.ptx, kernel.name));
    size_t parameters = code.parameters;
    // Warps and lanes change their order from one launch to the next.
    return std::make_unique<EmulatedKernel>(
        turn, kernel.name, parameters,
        [this, code = std::move(code), launches = 0U](
            const LaunchShape &shape, std::span<void *> arguments) mutable {
          return ptx::run(code, memory, shape, arguments, launches++ % 2);
        });
  }

  void release(DeviceAddress address) override {
    std::scoped_lock lock(turn);
    memory.release(address);
  }

  Status access(DeviceAddress address, int64_t bytes,
                const std::function<void(char *)> &use) {
    if (!bytes)
      return ok();
    std::scoped_lock lock(turn);
    char *host = memory.find(address, bytes);
    if (!host)
      return memory.describeMiss(address, bytes);
    use(host);
    return ok();
  }

  DeviceInfo description;
  std::mutex turn;
  Memory memory;
  Scheduler scheduler;
  /// Most plans share their small kernels, and are bound many times.
  std::map<std::pair<std::string, std::string>, HostKernel> compiled;
};

} // namespace

std::unique_ptr<Device> sparseditto::createEmulator(uint64_t scheduleSeed) {
  return std::make_unique<Emulator>(scheduleSeed, /*isLazy=*/false);
}

std::unique_ptr<Device> sparseditto::createLazyEmulator() {
  return std::make_unique<Emulator>(0, /*isLazy=*/true);
}

Result<std::unique_ptr<Device>> sparseditto::openDevice(std::string_view kind) {
  if (kind != "auto" && kind != "cuda" && kind != "emulator")
    return fail("unknown device '", kind, "'; expected auto, cuda or emulator");
  if (kind != "emulator")
    if (auto gpu = openCudaDevice(); gpu || kind == "cuda")
      return gpu;
  return createEmulator();
}
