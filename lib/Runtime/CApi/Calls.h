//===- Calls.h - What all functions of the C API do -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_CAPI_CALLS_H
#define SPARSEDITTO_LIB_RUNTIME_CAPI_CALLS_H

#include "sparseditto.h"
#include "sparseditto/Runtime/CallerDevice.h"
#include "sparseditto/Runtime/Plan.h"
#include "sparseditto/Support/OutOfMemory.h"

#include <cmath>

struct SparsedittoPlan {
  sparseditto::Plan contents;
};

namespace sparseditto::capi {

/// Keeps the message for sparsedittoLastError. Returns `code`, unless the
/// message shows that memory or the driver is to blame. It never throws.
SparsedittoStatus report(SparsedittoStatus code, const Failure &failure);

bool isCallerDeviceOverridden();

/// A function of the C API in progress. It stays in a device's context from
/// `open` or `enter` to its end.
class Call {
public:
  /// Gives a failure of `result` this status. Others are invalid arguments.
  template <typename T>
  Result<T> blame(SparsedittoStatus status, Result<T> result) {
    if (!result)
      code = status;
    return result;
  }
  Status enter(CallerDevice &caller) {
    return blame(SPARSEDITTO_DEVICE_ERROR, context.enter(caller));
  }
  /// Enters the device for a new handle.
  Result<std::shared_ptr<CallerDevice>> open();

  SparsedittoStatus statusOf(const Status &outcome) const {
    return outcome ? SPARSEDITTO_OK : report(code, outcome.failure());
  }

private:
  SparsedittoStatus code = SPARSEDITTO_INVALID_ARGUMENT;
  /// Outlives `context`, even if no handle comes to own it.
  std::shared_ptr<CallerDevice> opened;
  ContextScope context;
};

/// Every function that returns a status does all of its work in such a `body`,
/// since even a message takes memory.
template <typename Body>
SparsedittoStatus guarded(const Body &body) {
  Call call;
  return catchOutOfMemory(
      [&] { return call.statusOf(body(call)); },
      [] { return report(SPARSEDITTO_OUT_OF_MEMORY, {kOutOfMemory}); });
}

inline DeviceAddress addressOf(const void *pointer) {
  return reinterpret_cast<DeviceAddress>(pointer);
}
inline int32_t typeCodeOf(ElementType type, const DenseForm &dense = {}) {
  if (dense.algebra.numbers != Numbers::Real)
    return SPARSEDITTO_I32;
  const int32_t codes[] = {SPARSEDITTO_F32, SPARSEDITTO_F64, SPARSEDITTO_F16,
                           SPARSEDITTO_BF16};
  return codes[int(type)];
}
inline Result<ElementType> valueTypeOf(int32_t code) {
  if (code != SPARSEDITTO_F32 && code != SPARSEDITTO_F64)
    return fail("valueType is ", code,
                "; expected SPARSEDITTO_F32 or SPARSEDITTO_F64");
  return code == SPARSEDITTO_F32 ? ElementType::F32 : ElementType::F64;
}
inline const char *textOrNull(const std::string &text) {
  return text.empty() ? nullptr : text.c_str();
}

inline Status checkGiven(const void *pointer, const char *name) {
  return pointer ? ok() : fail(name, " is null");
}
/// An array without elements may be null.
Status checkArray(const void *array, int64_t count, int64_t elementBytes,
                  const char *name);
template <typename T>
Status checkObject(const T *object, const char *name) {
  return checkArray(object, 1, alignof(T), name);
}
inline Status checkBudget(double seconds) {
  return std::isfinite(seconds) ? ok()
                                : fail("the budget is not a number of seconds");
}
inline Status checkWait(double seconds, const int32_t *isOver) {
  SD_TRY(checkObject(isOver, "isOver"));
  return seconds >= 0 ? ok()
                      : fail("the time to wait is negative or not a number");
}
Status checkIndexType(int32_t code);
Status checkLocation(int32_t memory);
Status checkOperator(const SparsedittoPlan *plan,
                     std::initializer_list<std::string_view> operators);
/// Waiting or allocating would spoil the caller's capture.
Status checkNotCapturing(CallerDevice &caller, Stream stream);

template <typename Handle>
void destroy(Handle *handle) {
  if (!handle)
    return;
  std::shared_ptr<CallerDevice> caller = handle->caller;
  ContextScope context;
  // At exit the driver may be gone, and the host's memory is freed regardless.
  (void)catchOutOfMemory([&] { return context.enter(*caller); });
  delete handle;
}

/// Clears the place for a new handle.
template <typename Handle>
Status clearResult(Handle **result) {
  SD_TRY(checkObject(result, "the place for the handle"));
  *result = nullptr;
  return ok();
}

} // namespace sparseditto::capi

#endif // SPARSEDITTO_LIB_RUNTIME_CAPI_CALLS_H
