//===- RunMain.cpp - The main function of sd-run --------------------------===//

#include "Commands.h"
#include "Flags.h"

#include "sparseditto/Support/FileUses.h"
#include "sparseditto/Support/Interrupt.h"
#include "sparseditto/Support/Printable.h"

#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

#include <csignal>

using namespace sparseditto;

/// In place of LLVM's handler, which aborts and asks for a bug report.
[[noreturn]] static void exitForLackOfMemory() {
  std::fputs("sd-run: error: not enough memory\n", stderr);
  std::_Exit(1);
}

/// An illegal config is bad input, not bad usage. It is refused before a large
/// matrix has been read.
static Status execute(const Command &command, const Flags &flags) {
  for (const std::string &config : flags.configs)
    SD_TRY(parseDesign(config));
  FileUses uses;
  SD_TRY(addCommandFiles(flags, uses));
  return command();
}

int sparseditto::runMain(int argc, char **argv) {
  llvm::InitLLVM initialization(argc, argv);
  std::set_new_handler(exitForLackOfMemory);
  // A write beyond `ulimit -f` then fails like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  Flags flags;
  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "SparseDitto " SPARSEDITTO_VERSION "\n";
  });
  cl::HideUnrelatedOptions(Flags::category());
  std::vector<const char *> arguments(argv, argv + argc);
  if (argc < 2 || !helpFor(argv[1]))
    arguments.insert(arguments.begin() + 1, "run");
  std::string help = helpFor(arguments[1]).value_or("");
  // This displaces LLVM's -h, as which any unknown flag that starts with an h
  // would count, and so end the program with no error.
  cl::opt<bool> shortHelp("h", cl::ReallyHidden,
                          cl::sub(cl::SubCommand::getAll()));
  std::ranges::replace(arguments, std::string_view("-h"), "--help");
  if (!cl::ParseCommandLineOptions(int(arguments.size()), arguments.data(),
                                   help, &llvm::errs()))
    return 2;
  Result<Command> command = selectCommand(flags);
  Status status = command ? execute(*command, flags) : command.failure();
  llvm::outs().flush();
  if (std::error_code error = llvm::outs().error()) {
    llvm::outs().clear_error();
    if (status)
      status = fail("cannot write to standard output: ", error.message());
  }
  if (!status)
    llvm::WithColor::error(llvm::errs(), "sd-run")
        << printableLines(status.message()) << "\n";
  deliverInterrupt();
  return status ? 0 : command ? 1 : 2;
}
