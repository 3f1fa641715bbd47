//===- Programs.h - Where the project's programs are ------------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_PROGRAMS_H
#define SPARSEDITTO_SUPPORT_PROGRAMS_H

#include "sparseditto/Support/Result.h"

#include <sys/types.h>
#include <vector>

namespace sparseditto {

/// The path in SPARSEDITTO_WORKER, or else the sd-worker that is beside this
/// code or on the PATH.
Result<std::string> findWorker();

/// Starts it in a process group of its own, so that a terminal's Ctrl-C does
/// not look like its crash. Its standard streams lead nowhere, and it has no
/// other descriptor but a `socket`, as `kWorkerSocket`.
Result<pid_t> startWorker(std::vector<std::string> arguments, int socket = -1);
constexpr int kWorkerSocket = 3;

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_PROGRAMS_H
