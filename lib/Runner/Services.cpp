//===- Services.cpp - What a running program may call ---------------------===//

#include "Services.h"
#include "sparseditto/Runtime/Compiled/EntryPointsV1.h"
#include "sparseditto/Support/Stopwatch.h"

using namespace sparseditto;

Services *Services::current = nullptr;

Services::Services(Device &device) : device(device), programDevice(device) {
  current = this;
}

Services::~Services() { current = nullptr; }

/// Unlike upstream's, it names the variable that is missing.
static const char *tensorFilename(uint64_t number) {
  std::string variable = concat("TENSOR", number);
  const char *name = std::getenv(variable.c_str());
  if (!name)
    stopProgram("the program reads the file that " + variable +
                " names, but that environment variable is not set");
  return name;
}

void *Services::allocate(uint64_t bytes, void *, bool) {
  // Even an empty buffer needs an address of its own.
  DeviceBuffer buffer =
      orStop(current->device.allocate(std::max<uint64_t>(bytes, 1)));
  DeviceAddress address = buffer.address();
  current->buffers[address] = std::move(buffer);
  return reinterpret_cast<void *>(address);
}

void Services::release(void *address, void *) {
  orStop(current->device.synchronize(current->device.stream()));
  if (!current->buffers.erase(reinterpret_cast<DeviceAddress>(address)))
    stopProgram("gpu.dealloc of memory that is not allocated");
}

bool Services::isOnDevice(void *address, uint64_t bytes) const {
  auto start = reinterpret_cast<DeviceAddress>(address);
  auto after = buffers.upper_bound(start);
  if (after == buffers.begin())
    return false;
  const DeviceBuffer &buffer = std::prev(after)->second;
  DeviceAddress end = buffer.address() + buffer.size();
  if (start < end && bytes > end - start)
    stopProgram("gpu.memcpy runs past the end of a device buffer");
  return start < end;
}

void Services::copy(void *to, void *from, uint64_t bytes, void *) {
  if (bytes == 0)
    return;
  Device &device = current->device;
  bool toDevice = current->isOnDevice(to, bytes);
  bool fromDevice = current->isOnDevice(from, bytes);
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

Status Services::load(std::span<const DenseKernel> kernels) {
  denseKernels = kernels;
  for (const DenseKernel &kernel : kernels) {
    SD_ASSIGN(instances.emplace_back(), kernel.load(device));
  }
  return ok();
}

void Services::addArgument(int64_t word) { current->arguments.push_back(word); }

void Services::launch(int64_t number) {
  std::vector<int64_t> key = {-1 - number};
  llvm::append_range(key, current->arguments);
  Work work = orStop(current->denseKernels[number].bind(
      *current->instances[number], std::exchange(current->arguments, {}),
      current->device.stream()));
  orStop(ProgramDevice::enqueue(key, std::move(work)));
}

std::vector<std::pair<const char *, void *>> Services::functions() {
  auto entry = [](const char *name, auto *function) {
    return std::pair(name, reinterpret_cast<void *>(function));
  };
  // All of a program's streams and events are the device's one stream.
  auto *create = +[]() -> void * { return current->device.stream(); };
  auto *ignore = +[] {};
  auto *wait =
      +[] { orStop(current->device.synchronize(current->device.stream())); };
  // A program that times its products must not read the clock before their end.
  auto *clock = +[] {
    static const Stopwatch watch;
    orStop(current->device.synchronize(current->device.stream()));
    return watch.seconds();
  };
#define ENTRY(name) entry("sparseditto" #name, sparseditto##name)
  return {ENTRY(V2LastError),
          ENTRY(V2Exit),
          ENTRY(V2Identity),
          ENTRY(V2Describe),
          ENTRY(V2AddLevel),
          ENTRY(V2DescribeHalf),
          ENTRY(V2Pack),
          ENTRY(V2SetValues),
          ENTRY(V2Enqueue),
          ENTRY(V2Wait),
          ENTRY(V2Allocate),
          ENTRY(V2Duplicate),
          ENTRY(V2Free),
          ENTRY(V2Upload),
          ENTRY(V2Download),
          ENTRY(V2Release),
          ENTRY(V2MultiplySparse),
          ENTRY(V2KeepSparse),
          ENTRY(V2DescribeKept),
          ENTRY(V2FreeKept),
          ENTRY(V2ReadList),
          ENTRY(V2StartList),
          ENTRY(V2AddExtent),
          ENTRY(V2AddCoordinate),
          ENTRY(V2AddValue),
          ENTRY(V2Extent),
          ENTRY(V2AddResultLevel),
          ENTRY(V2OrderEntries),
          ENTRY(V2TakeEntries),
          ENTRY(V2CheckExtent),
          ENTRY(V2CheckCount),
          ENTRY(V1Describe),
          ENTRY(V1AddLevel),
          ENTRY(V1DescribeHalf),
          ENTRY(V1Pack),
          ENTRY(V1SetValues),
          ENTRY(V1Enqueue),
          ENTRY(V1Wait),
          ENTRY(V1Allocate),
          ENTRY(V1Duplicate),
          ENTRY(V1Free),
          ENTRY(V1Upload),
          ENTRY(V1Download),
          ENTRY(V1Release),
          ENTRY(V1MultiplySparse),
          ENTRY(V1KeepSparse),
          ENTRY(V1DescribeKept),
          ENTRY(V1FreeKept),
          ENTRY(V1AddResultLevel),
          ENTRY(V1CountEntries),
          ENTRY(V1TakeEntries),
          entry(DenseKernel::kAddArgument, addArgument),
          entry(DenseKernel::kLaunch, launch),
          entry("getTensorFilename", tensorFilename),
          entry("rtclock", clock),
          entry("mgpuCreateSparseEnv", ignore),
          entry("mgpuDestroySparseEnv", ignore),
          entry("mgpuMemAlloc", allocate),
          entry("mgpuMemFree", release),
          entry("mgpuMemcpy", copy),
          entry("mgpuStreamCreate", create),
          entry("mgpuStreamDestroy", ignore),
          entry("mgpuStreamSynchronize", wait),
          entry("mgpuStreamWaitEvent", ignore),
          entry("mgpuEventCreate", create),
          entry("mgpuEventDestroy", ignore),
          entry("mgpuEventRecord", ignore),
          entry("mgpuEventSynchronize", wait)};
#undef ENTRY
}
