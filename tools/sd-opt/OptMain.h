//===- OptMain.h - The sd-opt command ---------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_TOOLS_SD_OPT_OPTMAIN_H
#define SPARSEDITTO_TOOLS_SD_OPT_OPTMAIN_H

#include "sparseditto/Support/Result.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

namespace sparseditto {

/// Returns the exit status.
int optMain(int argc, char **argv);

/// Upstream's driver empties its output first, and removes it on failure. This
/// writes a file only once all has gone well. The result is whether it has:
/// diagnostics say why not.
Result<bool> transformFile(const std::string &input, const std::string &output,
                           mlir::DialectRegistry &registry,
                           const mlir::MlirOptMainConfig &config);

} // namespace sparseditto

#endif // SPARSEDITTO_TOOLS_SD_OPT_OPTMAIN_H
