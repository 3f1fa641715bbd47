//===- OptMain.cpp - The sd-opt command -----------------------------------===//

#include "OptMain.h"
#include "sparseditto/Passes/Passes.h"
#include "sparseditto/Runner/Runner.h"
#include "sparseditto/Support/Printable.h"

#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/TransformOps/DialectExtension.h"
#include "mlir/Dialect/SparseTensor/Pipelines/Passes.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Transforms/Passes.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

#include <csignal>

using namespace mlir;

static constexpr const char *kOverview =
    R"(Tunes and lowers the sparse products of an MLIR file.

  sd-opt --sparseditto-tune input.mlir -o tuned.mlir
  sd-opt --sparseditto-tune="sample=A.mtx budget=10" input.mlir
  sd-opt --sparseditto-lower tuned.mlir
)";

/// What front ends run before our passes, and what finishes a program after.
static void registerUpstreamPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
  registerInlinerPass();
  registerLinalgGeneralizeNamedOpsPass();
  registerLoopInvariantCodeMotionPass();
  registerSparseAssembler();
  registerSymbolDCEPass();
  bufferization::registerOneShotBufferizePass();
  sparse_tensor::registerSparseTensorPipelines();
  transform::registerTransformPasses();
}

int sparseditto::optMain(int argc, char **argv) {
  DialectRegistry registry;
  registerProgramDialects(registry);
  registry.insert<transform::TransformDialect>();
  linalg::registerTransformDialectExtension(registry);
  registerTransformExtension(registry);
  registerPasses();
  registerUpstreamPasses();

  llvm::cl::opt<std::string> input(llvm::cl::Positional, llvm::cl::init("-"),
                                   llvm::cl::desc("<input file>"));
  llvm::cl::opt<std::string> output("o", llvm::cl::init("-"),
                                    llvm::cl::desc("Output file"),
                                    llvm::cl::value_desc("file"));
  // MlirOptMain's own parsing would exit with 1, not 2, on bad usage.
  MlirOptMainConfig::registerCLOptions(registry);
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  llvm::cl::SetVersionPrinter(
      [](raw_ostream &out) { out << "sd-opt " SPARSEDITTO_VERSION "\n"; });
  if (!llvm::cl::ParseCommandLineOptions(argc, argv, kOverview, &llvm::errs()))
    return 2;
  if (output.empty()) {
    llvm::WithColor::error(llvm::errs(), "sd-opt") << "-o has an empty name\n";
    return 2;
  }
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  // These only print a list.
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, "-", registry));

  llvm::InitLLVM initialization(argc, argv);
  // A write beyond `ulimit -f` then fails like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  Result<bool> isDone = transformFile(input, output, registry, config);
  if (!isDone)
    llvm::WithColor::error(llvm::errs(), "sd-opt")
        << printable(isDone.message()) << "\n";
  return isDone && *isDone ? 0 : 1;
}
