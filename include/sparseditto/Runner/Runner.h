//===- Runner.h - Running a whole program -----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNNER_RUNNER_H
#define SPARSEDITTO_RUNNER_RUNNER_H

#include "sparseditto/Passes/Session.h"

namespace sparseditto {

/// Tunes what is not yet tuned in the MLIR file at `path`, lowers it, and runs
/// its function `entry` on the session's device. Diagnostics go to standard
/// error. A run-time error in the program ends the process with status 1.
Status runModule(const std::string &path, const std::string &entry,
                 Session &session, const TuneOptions &options);

/// The same, but it runs the public functions that a client on `socket` asks
/// for, until that leaves. Server.h has the protocol.
Status serveModule(const std::string &path, int socket, Session &session,
                   const TuneOptions &options);

/// Adds the dialects that programs may use, with what upstream's sparsifier
/// needs to lower them. All of MLIR's would make the tools far larger.
void registerProgramDialects(mlir::DialectRegistry &registry);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNNER_RUNNER_H
