//===- OptFiles.cpp - The files of sd-opt ---------------------------------===//

#include "OptMain.h"

#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Streams.h"
#include "sparseditto/Transforms/PassFiles.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Support/FileUtilities.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace sparseditto;

/// Those of upstream's options, which upstream's code writes.
static Status addDebugFiles(const MlirOptMainConfig &config, FileUses &uses) {
  const auto *crash = static_cast<llvm::cl::opt<std::string> *>(
      llvm::cl::getRegisteredOptions().lookup(
          "mlir-pass-pipeline-crash-reproducer"));
  SD_TRY(uses.addInput(config.getIrdlFile().str()));
  for (const auto &[path, role] :
       {std::pair(config.getReproducerFilename().str(), "the reproducer"),
        {crash->getValue(), "the crash reproducer"},
        {config.getRemarksOutputFile(), "the file of remarks"},
        {config.getDebugConfig().getLogActionsTo().str(), "the log of actions"},
        {config.getDebugConfig().getProfileActionsTo().str(), "the profile"}})
    if (path != "-")
      SD_TRY(uses.addOutput(path, role));
  return ok();
}

/// The pipeline may have no pass that looks at them.
static Status addFilesNamedIn(const llvm::MemoryBuffer &text,
                              const DialectRegistry &registry, FileUses &uses) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  // The driver parses it again, and says what is wrong.
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer(text.getMemBufferRef()), {});
  Block program;
  if (succeeded(parseSourceFile(sources, &program,
                                {&context, /*verifyAfterParse=*/false})))
    for (Operation &op : program)
      SD_TRY(addModuleFiles(&op, uses));
  return ok();
}

Result<bool> sparseditto::transformFile(const std::string &input,
                                        const std::string &output,
                                        DialectRegistry &registry,
                                        const MlirOptMainConfig &config) {
  FileUses uses;
  SD_TRY(uses.addStandardStreams());
  SD_TRY(uses.addOutput(output, "the output"));
  // A program may be replaced by what the passes make of it.
  std::string source = input == "-" ? "/dev/stdin" : input;
  bool isInPlace =
      !isStream(output) && llvm::sys::fs::equivalent(source, output);
  if (!isInPlace)
    SD_TRY(uses.addInput(source));
  SD_TRY(addDebugFiles(config, uses));

  if (input == "-" && llvm::sys::Process::StandardInIsUserInput())
    llvm::errs() << "reading the program from standard input\n";
  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> text = openInputFile(input, &error);
  if (!text)
    return fail(error);
  if (llvm::sys::fs::is_regular_file(output))
    SD_TRY(addFilesNamedIn(*text, registry, uses));

  std::string result;
  llvm::raw_string_ostream stream(result);
  bool isDone =
      succeeded(MlirOptMain(stream, std::move(text), registry, config));
  // With --split-input-file, a stream gets the parts that did not fail.
  if (isDone || isStream(output))
    SD_TRY(writeFile(output, {result}));
  return isDone;
}
