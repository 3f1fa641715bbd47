//===- Trace.h - What SPARSEDITTO_TRACE prints ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_TRACE_H
#define SPARSEDITTO_RUNTIME_TRACE_H

#include "sparseditto/Support/Result.h"

#include <cstdio>
#include <cstdlib>

namespace sparseditto {

inline bool isTracing() {
  static const bool tracing = std::getenv("SPARSEDITTO_TRACE");
  return tracing;
}

template <typename... Parts>
void trace(const Parts &...parts) {
  if (isTracing())
    std::fprintf(stderr, "sparseditto: %s\n", concat(parts...).c_str());
}

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_TRACE_H
