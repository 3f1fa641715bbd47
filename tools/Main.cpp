//===- Main.cpp - One binary for all tools --------------------------------===//
//
// sd-opt, sd-run and sd-worker are links to it. They share nearly all their
// code, so three static binaries would triple the bundle.
//
//===----------------------------------------------------------------------===//

#include "sd-opt/OptMain.h"
#include "sd-run/Commands.h"

#include "sparseditto/Measure/Worker.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

int main(int argc, char **argv) {
  llvm::StringRef name = argc ? llvm::sys::path::filename(argv[0]) : "";
  if (name.starts_with("sd-opt"))
    return sparseditto::optMain(argc, argv);
  if (name.starts_with("sd-run"))
    return sparseditto::runMain(argc, argv);
  if (name.starts_with("sd-worker"))
    return sparseditto::workerMain(argc, argv);
  llvm::errs()
      << "call this program through one of its links: sd-opt or sd-run\n";
  return 2;
}
