//===- CudaDevice.cpp - The GPU, through the CUDA driver ------------------===//

#include "Slab.h"

#include "sparseditto/Runtime/CallerDevice.h"
#include "sparseditto/Runtime/CudaDriver.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <mutex>

using namespace sparseditto;
using namespace sparseditto::cuda;

namespace {

/// A kernel's code. Its users may be on different threads.
struct Module {
  Module(const Driver &driver, Handle handle)
      : driver(driver), handle(handle) {}
  ~Module() { driver.moduleUnload(handle); }

  Status raiseSharedLimit(uint32_t bytes) {
    std::scoped_lock lock(limitMutex);
    if (bytes > sharedLimit) {
      SD_TRY(driver.call(driver.functionSetAttribute, function,
                         kMaxDynamicSharedBytes, int(bytes)));
      sharedLimit = bytes;
    }
    return ok();
  }

  const Driver &driver;
  Handle handle, function = nullptr;
  /// What it is found by, if it is shared.
  std::string name, ptx;
  /// More than this takes an opt-in.
  std::atomic<uint32_t> sharedLimit = 48 << 10;
  std::mutex limitMutex;
};

class CudaKernel final : public LoadedKernel {
public:
  explicit CudaKernel(std::shared_ptr<Module> code) : code(std::move(code)) {}

  Status launch(const LaunchShape &shape, std::span<void *> arguments,
                Stream stream) override {
    if (shape.sharedBytes > code->sharedLimit)
      SD_TRY(code->raiseSharedLimit(shape.sharedBytes));
    LaunchAttribute attributes[2];
    LaunchConfig config{{shape.gridX, shape.gridY, 1},
                        {shape.block, 1, 1},
                        shape.sharedBytes,
                        stream,
                        attributes,
                        0};
    if (shape.overlap)
      attributes[config.attributeCount++] = {
          LaunchAttribute::ProgrammaticSerialization, {1}};
    if (shape.cluster > 1)
      attributes[config.attributeCount++] = {LaunchAttribute::ClusterDimension,
                                             {shape.cluster, 1, 1}};
    return code->driver.call(code->driver.launch, &config, code->function,
                             arguments.data(), nullptr);
  }

private:
  std::shared_ptr<Module> code;
};

struct CudaStamp final : Stamp {
  explicit CudaStamp(const Driver &driver) : driver(driver) {}
  ~CudaStamp() override {
    if (event)
      driver.eventDestroy(event);
  }
  bool hasPassed() override { return driver.eventQuery(event) == 0; }
  double usSince(Stamp &earlier) override {
    float milliseconds = 0;
    driver.eventElapsed(&milliseconds, static_cast<CudaStamp &>(earlier).event,
                        event);
    return milliseconds * 1e3;
  }

  const Driver &driver;
  Handle event = nullptr;
};

enum class ContextChoice : uint8_t { Primary, Callers };

class CudaDevice final : public Device, public CallerDevice {
public:
  explicit CudaDevice(SharedLibrary library) : driver{std::move(library)} {}
  ~CudaDevice() override;
  Status initialize(ContextChoice choice);

  Device &device() override { return *this; }
  Result<bool> enter() override {
    Handle current;
    SD_TRY(driver.call(driver.contextGetCurrent, &current));
    if (current == context)
      return false;
    SD_TRY(driver.call(driver.contextPush, context));
    return true;
  }
  void leave() override {
    Handle popped;
    driver.contextPop(&popped);
  }
  Result<bool> isCapturing(Stream stream) override {
    int state;
    SD_TRY(driver.call(driver.isCapturing, stream, &state));
    return state != 0;
  }
  void exchangeCaptureMode(int &mode) override {
    driver.exchangeCaptureMode(&mode);
  }
  Result<std::unique_ptr<Stamp>> stamp(Stream stream) override {
    auto own = std::make_unique<CudaStamp>(driver);
    SD_TRY(driver.call(driver.eventCreate, &own->event, 0U));
    SD_TRY(driver.call(driver.eventRecord, own->event, stream));
    return own;
  }

  int ordinal() const override { return number; }
  const DeviceInfo &info() const override { return description; }
  Stream stream() const override { return ownStream; }

  Result<DeviceBuffer> allocate(int64_t bytes) override {
    SD_TRY(makeCurrent());
    DeviceAddress address;
    if (Status status = driver.call(driver.allocate, &address,
                                    size_t(std::max<int64_t>(bytes, 1)));
        !status)
      return fail("cannot allocate ", bytes,
                  " bytes of device memory: ", status.message());
    return DeviceBuffer(*this, address, bytes);
  }

  Result<DeviceBuffer> allocatePooled(int64_t bytes) override;

  Result<int64_t> freeBytes() override {
    SD_TRY(makeCurrent());
    size_t free, total;
    SD_TRY(driver.call(driver.memoryInfo, &free, &total));
    return int64_t(free);
  }

  Result<DeviceBuffer> allocateMailbox(int64_t words) override;
  Status receive(DeviceAddress mailbox, std::span<int64_t> words,
                 std::optional<Stream> stream) override;

  Status upload(DeviceAddress to, const void *from, int64_t bytes) override {
    SD_TRY(makeCurrent());
    if (bytes)
      SD_TRY(driver.call(driver.upload, to, from, size_t(bytes), ownStream));
    return synchronize(ownStream);
  }

  Status download(void *to, DeviceAddress from, int64_t bytes,
                  Stream stream) override {
    SD_TRY(makeCurrent());
    if (bytes)
      SD_TRY(driver.call(driver.download, to, from, size_t(bytes), stream));
    return synchronize(stream);
  }

  Status copy(DeviceAddress to, DeviceAddress from, int64_t bytes,
              Stream stream) override {
    return bytes ? driver.call(driver.copy, to, from, size_t(bytes), stream)
                 : ok();
  }

  Status fill(DeviceAddress to, uint32_t word, int64_t words,
              Stream stream) override {
    return words ? driver.call(driver.fill, to, word, size_t(words), stream)
                 : ok();
  }

  Status synchronize(Stream stream) override {
    return driver.call(driver.streamSynchronize, stream);
  }

  Result<std::unique_ptr<LoadedKernel>> load(const Kernel &kernel) override;
  Result<Work> record(const Work &work) override;
  Result<double> time(const Work &work) override;

private:
  void release(DeviceAddress address) override {
    // Destructors call this, so it must not allocate a message.
    if (driver.contextSetCurrent(context) != 0)
      return;
    std::unique_lock lock(memoryMutex);
    if (slab && slab->giveBack(address))
      return;
    auto mailbox = mailboxes.extract(address);
    lock.unlock();
    if (mailbox)
      driver.freeHost(mailbox.mapped());
    else
      driver.free(address);
  }
  Result<std::shared_ptr<Module>> loadModule(const Kernel &kernel);
  Status makeCurrent() {
    return driver.call(driver.contextSetCurrent, context);
  }

  Driver driver;
  DeviceInfo description;
  int number = 0;
  bool releasesContext = false;
  Handle context = nullptr, start = nullptr, stop = nullptr;
  Stream ownStream = nullptr;
  /// It is made when it is first needed.
  std::optional<Slab> slab;
  /// Their places in host memory.
  std::map<DeviceAddress, int64_t *> mailboxes;
  std::mutex memoryMutex;
  /// The one that was asked for last comes first.
  std::list<std::shared_ptr<Module>> modules;
  std::mutex moduleMutex;
};

} // namespace

Status CudaDevice::initialize(ContextChoice choice) {
  SD_TRY(driver.library.checkComplete());
  SD_TRY(driver.call(driver.init, 0U));
  if (choice == ContextChoice::Callers)
    SD_TRY(driver.call(driver.contextGetCurrent, &context));
  SD_TRY(context ? driver.call(driver.contextGetDevice, &number)
                 : driver.call(driver.deviceGet, &number, 0));
  char name[256] = {};
  SD_TRY(driver.call(driver.deviceName, name, int(sizeof(name) - 1), number));
  int major, minor, multiprocessors, shared, l2;
  for (auto [value, attribute] : {std::pair(&major, CapabilityMajor),
                                  {&minor, CapabilityMinor},
                                  {&multiprocessors, MultiprocessorCount},
                                  {&shared, SharedMemoryOptIn},
                                  {&l2, L2CacheSize}})
    SD_TRY(driver.call(driver.deviceAttribute, value, attribute, number));
  description = {name, false, 10 * major + minor, multiprocessors, shared, l2};
  if (description.sm < 80)
    return fail(name, " is sm_", description.sm,
                ", and sm_80 or later is needed");

  if (!context) {
    SD_TRY(driver.call(driver.contextRetain, &context, number));
    // A caller goes on to allocate in it, and the last release would free that.
    releasesContext = choice == ContextChoice::Primary;
  }
  SD_TRY(makeCurrent());
  SD_TRY(driver.call(driver.streamCreate, &ownStream, kStreamNonBlocking));
  SD_TRY(driver.call(driver.eventCreate, &start, 0U));
  return driver.call(driver.eventCreate, &stop, 0U);
}

CudaDevice::~CudaDevice() {
  modules.clear();
  for (Handle event : {start, stop})
    if (event)
      driver.eventDestroy(event);
  if (slab)
    driver.free(slab->start);
  if (ownStream)
    driver.streamDestroy(ownStream);
  if (releasesContext)
    driver.contextRelease(number);
}

Result<DeviceBuffer> CudaDevice::allocatePooled(int64_t bytes) {
  SD_TRY(makeCurrent());
  {
    std::scoped_lock lock(memoryMutex);
    if (DeviceAddress start;
        !slab && driver.allocate(&start, Slab::kBytes) == 0)
      slab.emplace(start);
    if (std::optional<DeviceAddress> address =
            slab ? slab->take(bytes) : std::nullopt)
      return DeviceBuffer(*this, *address, bytes);
  }
  return allocate(bytes);
}

Result<std::unique_ptr<LoadedKernel>> CudaDevice::load(const Kernel &kernel) {
  constexpr size_t kMostModules = 128;
  SD_TRY(makeCurrent());
  // A written kernel may have global variables, which its users must not share.
  if (kernel.ir.empty()) {
    SD_ASSIGN(auto own, loadModule(kernel));
    return std::make_unique<CudaKernel>(std::move(own));
  }
  std::scoped_lock lock(moduleMutex);
  auto known = std::ranges::find_if(modules, [&](const auto &module) {
    return module->name == kernel.name && module->ptx == kernel.ptx;
  });
  if (known != modules.end()) {
    modules.splice(modules.begin(), modules, known);
  } else {
    SD_ASSIGN(auto loaded, loadModule(kernel));
    loaded->name = kernel.name;
    loaded->ptx = kernel.ptx;
    modules.push_front(std::move(loaded));
    if (modules.size() > kMostModules)
      modules.pop_back();
  }
  return std::make_unique<CudaKernel>(modules.front());
}

Result<std::shared_ptr<Module>> CudaDevice::loadModule(const Kernel &kernel) {
  if (kernel.ptx.empty())
    return fail("kernel ", kernel.name, " was built for the emulator only");
  if (kernel.sm > description.sm)
    return fail("kernel ", kernel.name, " was built for sm_", kernel.sm,
                ", but ", description.name, " is sm_", description.sm);
  Handle module;
  // Machine code runs on the later chips of its family. A driver that is older
  // than the ptxas which made it refuses it.
  if (kernel.binary.empty() || kernel.sm / 10 != description.sm / 10 ||
      driver.moduleLoad(&module, kernel.binary.data()) != 0)
    SD_TRY(driver.call(driver.moduleLoad, &module, kernel.ptx.c_str()));
  auto loaded = std::make_shared<Module>(driver, module);
  SD_TRY(driver.call(driver.moduleFunction, &loaded->function, module,
                     kernel.name.c_str()));
  return loaded;
}

Result<DeviceBuffer> CudaDevice::allocateMailbox(int64_t words) {
  SD_TRY(makeCurrent());
  void *host;
  DeviceAddress address;
  SD_TRY(driver.call(driver.allocateHost, &host, size_t(8 * words),
                     kHostMemoryMapped));
  if (Status mapped = driver.call(driver.mapHost, &address, host, 0U);
      !mapped) {
    driver.freeHost(host);
    return mapped.failure();
  }
  std::scoped_lock lock(memoryMutex);
  std::fill_n(mailboxes[address] = static_cast<int64_t *>(host), words, -1);
  return DeviceBuffer(*this, address, 8 * words);
}

/// Polling is several microseconds quicker than a copy and a synchronisation.
Status CudaDevice::receive(DeviceAddress mailbox, std::span<int64_t> words,
                           std::optional<Stream> stream) {
  constexpr unsigned kPollsPerQuery = 1 << 20;
  int64_t *host;
  {
    std::scoped_lock lock(memoryMutex);
    host = mailboxes.at(mailbox);
  }
  bool isIdle = false;
  for (int64_t &word : words) {
    std::atomic_ref<int64_t> slot(*host++);
    for (unsigned polls = 1; (word = slot.load()) < 0; ++polls) {
      if (isIdle)
        return fail("no kernel has written the mailbox");
      if (polls % kPollsPerQuery == 0 &&
          driver.streamQuery(stream.value_or(ownStream)) != kNotReady) {
        SD_TRY(synchronize(stream.value_or(ownStream)));
        isIdle = stream.has_value();
      }
    }
    slot.store(-1);
  }
  return ok();
}

Result<Work> CudaDevice::record(const Work &work) {
  SD_TRY(driver.call(driver.beginCapture, ownStream, RelaxedCapture::kMode));
  Status status = work();
  Handle graph = nullptr, executable = nullptr;
  Status captured = driver.call(driver.endCapture, ownStream, &graph);
  if (status)
    status = captured;
  if (status)
    status = driver.call(driver.graphInstantiate, &executable, graph, 0UL);
  if (graph)
    driver.graphDestroy(graph);
  if (!status)
    return status.failure();
  std::shared_ptr<void> owner(
      executable, [this](Handle handle) { driver.graphExecDestroy(handle); });
  // Else the first replay does it, when the device may have no other work.
  SD_TRY(driver.call(driver.graphUpload, executable, ownStream));
  return [this, owner] {
    return driver.call(driver.graphLaunch, owner.get(), ownStream);
  };
}

Result<double> CudaDevice::time(const Work &work) {
  SD_TRY(driver.call(driver.eventRecord, start, ownStream));
  SD_TRY(work());
  SD_TRY(driver.call(driver.eventRecord, stop, ownStream));
  SD_TRY(driver.call(driver.eventSynchronize, stop));
  float milliseconds;
  SD_TRY(driver.call(driver.eventElapsed, &milliseconds, start, stop));
  return milliseconds * 1e3;
}

template <typename Pointer>
static Result<Pointer> openIn(ContextChoice choice) {
  Result<SharedLibrary> library = SharedLibrary::open({"libcuda.so.1"});
  if (!library)
    return fail("no CUDA driver: ", library.message());
  auto device = std::make_unique<CudaDevice>(std::move(*library));
  if (Status status = device->initialize(choice); !status)
    return fail("no usable GPU: ", status.message());
  return device;
}

Result<std::unique_ptr<Device>> sparseditto::openCudaDevice() {
  return openIn<std::unique_ptr<Device>>(ContextChoice::Primary);
}

Result<std::shared_ptr<CallerDevice>> sparseditto::openCallersCudaDevice() {
  return openIn<std::shared_ptr<CallerDevice>>(ContextChoice::Callers);
}

std::optional<uint64_t> sparseditto::currentCudaContextId() {
  // Never destroyed, since handles may be made during exit.
  static const Result<Driver> &driver = *new Result(openDriver());
  uint64_t id = 0;
  if (!driver || driver->contextId(nullptr, &id) != 0)
    return std::nullopt;
  return id;
}
