//===- IndexCheck.h - A verdict that may be on its way ----------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_INDEXCHECK_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_INDEXCHECK_H

#include "sparseditto/Runtime/Ladder.h"

#include <thread>

namespace sparseditto::ladder {

/// To wait for the GPU between the check and the first product would take as
/// long as a small product does.
class IndexCheck {
public:
  IndexCheck(Device &device, DeviceBuffer workspace)
      : workspace(std::move(workspace)), device(device) {}
  ~IndexCheck();

  /// Enqueues the call steps of a preparer, which write to the workspace.
  Status start(std::shared_ptr<Instance> borrowed, Stream on);
  bool isPending() const { return bool(preparer); }
  /// Whether work on `other` would run after it. One handle can stand for
  /// another stream in each thread.
  bool precedes(Stream other) const {
    return other == stream && std::this_thread::get_id() == thread;
  }
  /// Waits for the verdict, and fails with Ladder::kBadIndex if it is bad.
  Status await();

  const DeviceBuffer workspace;

private:
  Device &device;
  std::shared_ptr<Instance> preparer;
  Stream stream = nullptr;
  std::thread::id thread = std::this_thread::get_id();
  int64_t isBad = 0;
};

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_INDEXCHECK_H
