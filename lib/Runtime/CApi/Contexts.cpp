//===- Contexts.cpp - What the handles of a context share -----------------===//

#include "Contexts.h"

using namespace sparseditto;
using namespace sparseditto::capi;

static std::optional<uint64_t> contextId() {
  return isCallerDeviceOverridden() ? std::nullopt : currentCudaContextId();
}

Result<std::shared_ptr<SharedContext>> capi::openSharedContext(Call &call) {
  // Never destroyed: nothing tells when a context ends, and takes its handles
  // with it.
  static auto &known = *new std::map<uint64_t, std::shared_ptr<SharedContext>>;
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::optional<uint64_t> id = contextId();
  if (!id || !known.contains(*id)) {
    SD_ASSIGN(auto caller, call.open());
    // Opening may have made a context current.
    id = contextId();
    if (!id)
      return std::make_shared<SharedContext>(std::move(caller));
    if (!known.contains(*id))
      known.emplace(*id, std::make_shared<SharedContext>(std::move(caller)));
  }
  return known.at(*id);
}
