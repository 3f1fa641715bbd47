//===- Services.cpp - What a running program may call ---------------------===//

#include "Services.h"
#include "sparseditto/Runtime/Compiled/EntryPoints.h"
#include "sparseditto/Runtime/Compiled/EntryPointsV1.h"
#include "sparseditto/Support/Stopwatch.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace sparseditto;

namespace {
struct Services {
  Device &device;
  std::span<const DenseKernel> denseKernels;
  std::map<DeviceAddress, DeviceBuffer> buffers;
  std::vector<std::unique_ptr<Instance>> instances;
  /// For the next launch.
  std::vector<int64_t> arguments;
  ProgramDevice programDevice{device};
};
} // namespace

static Services *current;

static void waitForDevice() {
  orStop(current->device.synchronize(current->device.stream()));
}

/// Unlike upstream's, it names the variable that is missing.
static const char *tensorFilename(uint64_t number) {
  std::string variable = concat("TENSOR", number);
  const char *name = std::getenv(variable.c_str());
  if (!name)
    stopProgram("the program reads the file that " + variable +
                " names, but that environment variable is not set");
  return name;
}

static void *allocateBuffer(uint64_t bytes, void *, bool) {
  // Even an empty buffer needs an address of its own.
  DeviceBuffer buffer =
      orStop(current->device.allocate(std::max<uint64_t>(bytes, 1)));
  DeviceAddress address = buffer.address();
  current->buffers[address] = std::move(buffer);
  return reinterpret_cast<void *>(address);
}

static void releaseBuffer(void *address, void *) {
  waitForDevice();
  if (!current->buffers.erase(reinterpret_cast<DeviceAddress>(address)))
    stopProgram("gpu.dealloc of memory that is not allocated");
}

static bool isInBuffer(void *address, uint64_t bytes) {
  auto start = reinterpret_cast<DeviceAddress>(address);
  auto after = current->buffers.upper_bound(start);
  if (after == current->buffers.begin())
    return false;
  const DeviceBuffer &buffer = std::prev(after)->second;
  DeviceAddress end = buffer.address() + buffer.size();
  if (start < end && bytes > end - start)
    stopProgram("gpu.memcpy runs past the end of a device buffer");
  return start < end;
}

static void copyMemory(void *to, void *from, uint64_t bytes, void *) {
  if (bytes == 0)
    return;
  Device &device = current->device;
  bool toDevice = isInBuffer(to, bytes);
  bool fromDevice = isInBuffer(from, bytes);
  if (toDevice && fromDevice)
    orStop(device.copy(DeviceAddress(to), DeviceAddress(from), bytes,
                       device.stream()));
  else if (toDevice)
    orStop(device.upload(DeviceAddress(to), from, bytes));
  else if (fromDevice)
    orStop(device.download(to, DeviceAddress(from), bytes, device.stream()));
  else
    std::memmove(to, from, bytes);
}

static void addArgument(int64_t word) { current->arguments.push_back(word); }

static void launchKernel(int64_t number) {
  std::vector<int64_t> key = {-1 - number};
  llvm::append_range(key, current->arguments);
  Work work = orStop(current->denseKernels[number].bind(
      *current->instances[number], std::exchange(current->arguments, {}),
      current->device.stream()));
  orStop(ProgramDevice::enqueue(key, std::move(work)));
}

Status sparseditto::runWithServices(Device &device,
                                    std::span<const DenseKernel> kernels,
                                    llvm::function_ref<void()> program) {
  Services services{device, kernels};
  llvm::SaveAndRestore guard(current, &services);
  for (const DenseKernel &kernel : kernels) {
    SD_ASSIGN(services.instances.emplace_back(), kernel.load(device));
  }
  program();
  std::fflush(stdout);
  return device.synchronize(device.stream());
}

std::vector<std::pair<const char *, void *>> sparseditto::serviceFunctions() {
  auto entry = [](const char *name, auto *function) {
    return std::pair(name, reinterpret_cast<void *>(function));
  };
  // All of a program's streams and events are the device's one stream.
  auto *create = +[]() -> void * { return current->device.stream(); };
  auto *ignore = +[] {};
  // A program that times its products must not read the clock before their end.
  auto *clock = +[] {
    static const Stopwatch watch;
    waitForDevice();
    return watch.seconds();
  };
#define ENTRY(name) entry("sparseditto" #name, sparseditto##name)
#define BOTH_VERSIONS(name) ENTRY(V1##name), ENTRY(V2##name)
  return {ENTRY(V2LastError),
          ENTRY(V2Exit),
          ENTRY(V2Identity),
          ENTRY(V2PackOnce),
          ENTRY(V2AddOperand),
          ENTRY(V2Sample),
          ENTRY(V2Attend),
          ENTRY(V2Solve),
          ENTRY(V2RepeatValue),
          ENTRY(V2ConvertValues),
          BOTH_VERSIONS(Describe),
          BOTH_VERSIONS(AddLevel),
          BOTH_VERSIONS(DescribeHalf),
          BOTH_VERSIONS(Pack),
          BOTH_VERSIONS(SetValues),
          BOTH_VERSIONS(Enqueue),
          BOTH_VERSIONS(Wait),
          BOTH_VERSIONS(Allocate),
          BOTH_VERSIONS(Duplicate),
          BOTH_VERSIONS(Free),
          BOTH_VERSIONS(Upload),
          BOTH_VERSIONS(Download),
          BOTH_VERSIONS(Release),
          BOTH_VERSIONS(MultiplySparse),
          BOTH_VERSIONS(KeepSparse),
          BOTH_VERSIONS(DescribeKept),
          BOTH_VERSIONS(FreeKept),
          ENTRY(V2ReadList),
          ENTRY(V2StartList),
          ENTRY(V2AddExtent),
          ENTRY(V2AddCoordinate),
          ENTRY(V2AddValue),
          ENTRY(V2Extent),
          BOTH_VERSIONS(AddResultLevel),
          ENTRY(V2OrderEntries),
          BOTH_VERSIONS(TakeEntries),
          ENTRY(V2CheckExtent),
          ENTRY(V2CheckCount),
          ENTRY(V1CountEntries),
          entry(DenseKernel::kAddArgument, addArgument),
          entry(DenseKernel::kLaunch, launchKernel),
          entry("getTensorFilename", tensorFilename),
          entry("rtclock", clock),
          entry("mgpuCreateSparseEnv", ignore),
          entry("mgpuDestroySparseEnv", ignore),
          entry("mgpuMemAlloc", allocateBuffer),
          entry("mgpuMemFree", releaseBuffer),
          entry("mgpuMemcpy", copyMemory),
          entry("mgpuStreamCreate", create),
          entry("mgpuStreamDestroy", ignore),
          entry("mgpuStreamSynchronize", waitForDevice),
          entry("mgpuStreamWaitEvent", ignore),
          entry("mgpuEventCreate", create),
          entry("mgpuEventDestroy", ignore),
          entry("mgpuEventRecord", ignore),
          entry("mgpuEventSynchronize", waitForDevice)};
#undef BOTH_VERSIONS
#undef ENTRY
}
