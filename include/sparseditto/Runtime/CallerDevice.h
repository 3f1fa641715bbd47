//===- CallerDevice.h - A device in someone else's context ------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_CALLERDEVICE_H
#define SPARSEDITTO_RUNTIME_CALLERDEVICE_H

#include "sparseditto/Runtime/Device.h"

namespace sparseditto {

/// A device for a library call, which may come from any thread and must leave
/// that thread's context as it found it.
class CallerDevice {
public:
  virtual ~CallerDevice() = default;
  /// To be used only between enter and leave.
  virtual Device &device() = 0;
  /// Makes the device's context current. Returns whether `leave` must follow.
  virtual Result<bool> enter() = 0;
  virtual void leave() = 0;
};

/// Leaves, at its end, the context that it has entered.
class ContextScope {
public:
  Status enter(CallerDevice &caller) {
    SD_ASSIGN(bool hasSwitched, caller.enter());
    entered.reset(hasSwitched ? &caller : nullptr);
    return ok();
  }

private:
  struct Leave {
    void operator()(CallerDevice *caller) const { caller->leave(); }
  };
  std::unique_ptr<CallerDevice, Leave> entered;
};

/// Opens the GPU of this thread's CUDA context. If there is none, the first
/// GPU's primary context becomes current and stays so.
Result<std::shared_ptr<CallerDevice>> openCallersCudaDevice();

/// Of this thread's CUDA context. No later context gets the same. There is none
/// without a context, or with a driver before CUDA 12.
std::optional<uint64_t> currentCudaContextId();

/// For tests: new handles of the C API get `device`, unless it is null. No
/// other thread may be in the C API.
void overrideCallerDevice(std::shared_ptr<CallerDevice> device);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_CALLERDEVICE_H
