//===- Services.h - What a running program may call -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNNER_SERVICES_H
#define SPARSEDITTO_LIB_RUNNER_SERVICES_H

#include "DenseKernel.h"
#include "sparseditto/Runtime/Compiled/EntryPoints.h"

#include <map>
#include <vector>

namespace sparseditto {

/// Our entry points, and stand-ins for the functions of MLIR's CUDA runner
/// library, all on one device. Only one may exist at a time.
class Services {
public:
  explicit Services(Device &device);
  ~Services();

  /// Loads the program's kernels, which must outlive this.
  Status load(std::span<const DenseKernel> kernels);

  /// The functions, by the names that programs call them.
  static std::vector<std::pair<const char *, void *>> functions();

private:
  static void *allocate(uint64_t bytes, void *stream, bool hostShared);
  static void release(void *address, void *stream);
  static void copy(void *to, void *from, uint64_t bytes, void *stream);
  static void addArgument(int64_t word);
  static void launch(int64_t number);
  bool isOnDevice(void *address, uint64_t bytes) const;

  static Services *current;
  Device &device;
  std::map<DeviceAddress, DeviceBuffer> buffers;
  std::span<const DenseKernel> denseKernels;
  std::vector<std::unique_ptr<Instance>> instances;
  /// For the next launch.
  std::vector<int64_t> arguments;
  ProgramDevice programDevice;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNNER_SERVICES_H
