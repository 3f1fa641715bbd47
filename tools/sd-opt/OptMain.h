//===- OptMain.h - The sd-opt command ---------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_TOOLS_SD_OPT_OPTMAIN_H
#define SPARSEDITTO_TOOLS_SD_OPT_OPTMAIN_H

namespace sparseditto {

/// Returns the exit status.
int optMain(int argc, char **argv);

} // namespace sparseditto

#endif // SPARSEDITTO_TOOLS_SD_OPT_OPTMAIN_H
