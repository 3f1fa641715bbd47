//===- CudaDriver.h - The CUDA driver API that we use -----------*- C++ -*-===//
//
// Declared here so that building needs no CUDA toolkit.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_CUDADRIVER_H
#define SPARSEDITTO_RUNTIME_CUDADRIVER_H

#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Support/SharedLibrary.h"

namespace sparseditto::cuda {

using Handle = void *;

enum DeviceAttribute : int {
  MultiprocessorCount = 16,
  L2CacheSize = 38,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  SharedMemoryOptIn = 97,
};
enum FunctionAttribute : int { SharedBytes = 1, LocalBytes = 3, Registers = 4 };
constexpr int kMaxDynamicSharedBytes = 8;
constexpr unsigned kStreamNonBlocking = 1;
constexpr unsigned kHostMemoryMapped = 2;
constexpr int kNotReady = 600, kNotSupported = 801;

struct LaunchAttribute {
  enum Id : int { ClusterDimension = 4, ProgrammaticSerialization = 6 } id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3], block[3], sharedBytes;
  Stream stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};

struct Driver {
  SharedLibrary library;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;

  Fn<unsigned> init{library, "cuInit"};
  Fn<int, const char **> errorString{library, "cuGetErrorString"};
  Fn<int *, int> deviceGet{library, "cuDeviceGet"};
  Fn<char *, int, int> deviceName{library, "cuDeviceGetName"};
  Fn<uint8_t (*)[16], int> deviceUuid{library, "cuDeviceGetUuid"};
  Fn<int *, int, int> deviceAttribute{library, "cuDeviceGetAttribute"};
  Fn<Handle *, int> contextRetain{library, "cuDevicePrimaryCtxRetain"};
  Fn<int> contextRelease{library, "cuDevicePrimaryCtxRelease_v2"};
  Fn<Handle> contextSetCurrent{library, "cuCtxSetCurrent"};
  Fn<Handle *> contextGetCurrent{library, "cuCtxGetCurrent"};
  Fn<int *> contextGetDevice{library, "cuCtxGetDevice"};
  /// From CUDA 12.0 on.
  Fn<Handle, uint64_t *> contextId{library, "cuCtxGetId", kNotSupported};
  Fn<Handle> contextPush{library, "cuCtxPushCurrent_v2"};
  Fn<Handle *> contextPop{library, "cuCtxPopCurrent_v2"};

  Fn<DeviceAddress *, size_t> allocate{library, "cuMemAlloc_v2"};
  Fn<DeviceAddress> free{library, "cuMemFree_v2"};
  Fn<size_t *, size_t *> memoryInfo{library, "cuMemGetInfo_v2"};
  Fn<void **, size_t, unsigned> allocateHost{library, "cuMemHostAlloc"};
  Fn<DeviceAddress *, void *, unsigned> mapHost{library,
                                                "cuMemHostGetDevicePointer_v2"};
  Fn<void *> freeHost{library, "cuMemFreeHost"};
  Fn<DeviceAddress, const void *, size_t, Stream> upload{
      library, "cuMemcpyHtoDAsync_v2"};
  Fn<void *, DeviceAddress, size_t, Stream> download{library,
                                                     "cuMemcpyDtoHAsync_v2"};
  Fn<DeviceAddress, DeviceAddress, size_t, Stream> copy{library,
                                                        "cuMemcpyDtoDAsync_v2"};
  Fn<DeviceAddress, unsigned, size_t, Stream> fill{library, "cuMemsetD32Async"};

  Fn<Handle *, const void *> moduleLoad{library, "cuModuleLoadData"};
  Fn<Handle> moduleUnload{library, "cuModuleUnload"};
  Fn<Handle *, Handle, const char *> moduleFunction{library,
                                                    "cuModuleGetFunction"};
  Fn<int *, int, Handle> functionAttribute{library, "cuFuncGetAttribute"};
  Fn<Handle, int, int> functionSetAttribute{library, "cuFuncSetAttribute"};
  Fn<const LaunchConfig *, Handle, void **, void **> launch{library,
                                                            "cuLaunchKernelEx"};

  Fn<Stream *, unsigned> streamCreate{library, "cuStreamCreate"};
  Fn<Stream> streamDestroy{library, "cuStreamDestroy_v2"};
  Fn<Stream> streamSynchronize{library, "cuStreamSynchronize"};
  Fn<Stream> streamQuery{library, "cuStreamQuery"};
  Fn<Stream, int *> isCapturing{library, "cuStreamIsCapturing"};
  Fn<int *> exchangeCaptureMode{library, "cuThreadExchangeStreamCaptureMode"};
  Fn<Stream, int> beginCapture{library, "cuStreamBeginCapture_v2"};
  Fn<Stream, Handle *> endCapture{library, "cuStreamEndCapture"};
  Fn<Handle *, Handle, uint64_t> graphInstantiate{
      library, "cuGraphInstantiateWithFlags"};
  Fn<Handle, Stream> graphUpload{library, "cuGraphUpload"};
  Fn<Handle, Stream> graphLaunch{library, "cuGraphLaunch"};
  Fn<Handle> graphDestroy{library, "cuGraphDestroy"};
  Fn<Handle> graphExecDestroy{library, "cuGraphExecDestroy"};

  Fn<Handle *, unsigned> eventCreate{library, "cuEventCreate"};
  Fn<Handle> eventDestroy{library, "cuEventDestroy_v2"};
  Fn<Handle, Stream> eventRecord{library, "cuEventRecord"};
  Fn<Handle> eventQuery{library, "cuEventQuery"};
  Fn<Handle> eventSynchronize{library, "cuEventSynchronize"};
  Fn<float *, Handle, Handle> eventElapsed{library, "cuEventElapsedTime"};

  /// Calls `function` and turns its status code into a message.
  template <typename Function, typename... Arguments>
  Status call(const Function &function, Arguments... arguments) const {
    int code = function(arguments...);
    if (code == 0)
      return ok();
    const char *text = nullptr;
    errorString(code, &text);
    return fail(function.name, ": ", text ? text : "unknown error",
                " (CUDA error ", code, ")");
  }
};

inline Result<Driver> openDriver() {
  SD_ASSIGN(SharedLibrary library, SharedLibrary::open({"libcuda.so.1"}));
  Driver driver{std::move(library)};
  SD_TRY(driver.library.checkComplete());
  return driver;
}

} // namespace sparseditto::cuda

#endif // SPARSEDITTO_RUNTIME_CUDADRIVER_H
