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
  if (std::optional<uint64_t> id = contextId(); id && known.contains(*id))
    return known.at(*id);
  SD_ASSIGN(auto caller, call.open());
  auto opened = std::make_shared<SharedContext>(std::move(caller));
  // Opening may have made a context current, and that may be a known one.
  std::optional<uint64_t> id = contextId();
  return id ? known.try_emplace(*id, opened).first->second : opened;
}
