//===- RunState.h - What a program has on its device ------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_RUNSTATE_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_RUNSTATE_H

#include "PatternCall.h"
#include "Shelf.h"
#include "sparseditto/Runtime/Precompiled.h"
#include "sparseditto/Runtime/Trace.h"

#include <mutex>

namespace sparseditto {

struct RunState {
  explicit RunState(Device &device) : device(device) {}

  /// Refuses a stale handle.
  Result<PackedMatrix *> matrixOf(int64_t handle);
  Result<PrecompiledKernels *> builtInKernels();
  /// Null unless the plan has no program, and so leaves its kernels to us.
  Result<PrecompiledKernels *> kernelsFor(const Plan &plan);
  /// Comes before a use of the program's device memory. Once between two of a
  /// thread's waits, it waits for what the host has put on the default stream.
  Status followCaller();
  /// Does what sparsedittoV2Wait promises.
  Status wait();
  void reportCopies() const;
  /// If `attempt` fails, it gets another with the memory of all that is only
  /// kept.
  auto withRoom(const auto &attempt) {
    if (auto result = attempt(); result || (shelf.empty() && patterns.empty()))
      return result;
    shelf.clear();
    patterns.clear();
    return attempt();
  }

  Device &device;
  /// Null for the device of a ProgramDevice.
  std::shared_ptr<CallerDevice> caller;
  std::unique_ptr<PrecompiledKernels> kernels;
  /// Handles are numbers and not addresses, so that a stale one is recognised.
  std::map<int64_t, PackedMatrix> matrices;
  Shelf shelf;
  /// By the address of a plan, and an op that has it.
  std::map<std::pair<const char *, int64_t>, KeptPattern> patterns;
  int64_t lastHandle = 0;
  WorkQueue queue{device};
  DeviceCopies copies{device, queue};
  int64_t products = 0;
};

/// Gives one thread at a time the state, with the device's context current.
class LockedState {
public:
  LockedState();
  /// Must succeed before the state is used. The first time it opens a GPU,
  /// unless there is a ProgramDevice.
  Status enter();
  RunState &operator*() const { return *state; }
  RunState *operator->() const { return state; }

private:
  std::scoped_lock<std::recursive_mutex> lock;
  RunState *state = nullptr;
  ContextScope context;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_RUNSTATE_H
