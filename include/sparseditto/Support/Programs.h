//===- Programs.h - Where the project's programs are ------------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_PROGRAMS_H
#define SPARSEDITTO_SUPPORT_PROGRAMS_H

#include "sparseditto/Support/Result.h"

namespace sparseditto {

/// The path in SPARSEDITTO_WORKER, or else the sd-worker that is beside this
/// code or on the PATH.
Result<std::string> findWorker();

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_PROGRAMS_H
