//===- Contexts.h - What the handles of a context share ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_CAPI_CONTEXTS_H
#define SPARSEDITTO_LIB_RUNTIME_CAPI_CONTEXTS_H

#include "Calls.h"

#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto::capi {

struct SharedContext {
  explicit SharedContext(std::shared_ptr<CallerDevice> opened)
      : caller(std::move(opened)),
        kernels(caller->device(), precompiledPlans()) {}

  const std::shared_ptr<CallerDevice> caller;
  PrecompiledKernels kernels;
};

/// Like Call::open, but opens each CUDA context only once, since that and
/// loading its kernels take as long as hundreds of products.
Result<std::shared_ptr<SharedContext>> openSharedContext(Call &call);

} // namespace sparseditto::capi

#endif // SPARSEDITTO_LIB_RUNTIME_CAPI_CONTEXTS_H
