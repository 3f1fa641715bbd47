//===- Main.cpp - One binary for all tools --------------------------------===//
//
// sd-opt, sd-run and sd-worker are links to it. They share nearly all their
// code, so three static binaries would triple the bundle.
//
//===----------------------------------------------------------------------===//

#include "sd-opt/OptMain.h"
#include "sd-run/Commands.h"

#include "sparseditto/Agent/Llm/Model.h"
#include "sparseditto/Measure/Worker.h"
#include "sparseditto/Operators/Precompiled.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

int main(int argc, char **argv) {
  llvm::StringRef name = argc ? llvm::sys::path::filename(argv[0]) : "";
  // A response file may hold a secret too, and MLIR's options keep pointers to
  // its words. The tool's own parser reports one that cannot be expanded.
  llvm::BumpPtrAllocator words;
  llvm::SmallVector<const char *> arguments(argv, argv + argc);
  llvm::consumeError(
      llvm::cl::ExpansionContext(words, llvm::cl::TokenizeGNUCommandLine)
          .expandResponseFiles(arguments));
  argc = int(arguments.size());
  arguments.push_back(nullptr);
  argv = const_cast<char **>(arguments.data());
  sparseditto::llm::hideUrlSecrets({argv, size_t(argc)});
  if (name.starts_with("sd-opt")) {
    sparseditto::allowDeferringInterrupts();
    int status = sparseditto::optMain(argc, argv);
    llvm::outs().flush();
    sparseditto::deliverInterrupt();
    return status;
  }
  if (name.starts_with("sd-run"))
    return sparseditto::runMain(argc, argv);
  if (name.starts_with("sd-worker") && argc > 1 &&
      argv[1] == llvm::StringRef("--search"))
    return sparseditto::searchMain(argc, argv);
  if (name.starts_with("sd-worker"))
    return sparseditto::workerMain(argc, argv, sparseditto::findHarness);
  llvm::errs()
      << "call this program through one of its links: sd-opt or sd-run\n";
  return 2;
}
