//===- Runner.cpp - Running a whole program -------------------------------===//

#include "sparseditto/Runner/Runner.h"
#include "HostLowering.h"
#include "Services.h"
#include "sparseditto/Emulator/Emulator.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Interrupt.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace sparseditto;

static Status checkEntry(ModuleOp module, const std::string &entry) {
  auto function = module.lookupSymbol<FunctionOpInterface>(entry);
  if (!function || function.isExternal())
    return fail("the program defines no function @", entry);
  ArrayRef<Type> results = function.getResultTypes();
  if (function.getNumArguments() || results.size() > 1 ||
      (results.size() == 1 && !results[0].isInteger(32)))
    return fail("@", entry,
                " must take no arguments, and return nothing or an i32");
  function.setPublic();
  return ok();
}

/// The build puts copies that need no LLVM in the lib/ beside our bin/.
static Result<std::vector<std::string>> findRunnerUtilities() {
  std::string self = llvm::sys::fs::getMainExecutable("", nullptr);
  StringRef root =
      llvm::sys::path::parent_path(llvm::sys::path::parent_path(self));
  std::vector<std::string> paths;
  for (const char *name : {"c_runner_utils", "runner_utils"}) {
    paths.push_back(concat(root.str(), "/lib/libmlir_", name,
                           ".so." SPARSEDITTO_MLIR_SOVERSION));
    if (!llvm::sys::fs::exists(paths.back()))
      return fail("cannot find ", paths.back());
  }
  return paths;
}

static Result<std::unique_ptr<ExecutionEngine>> compile(ModuleOp module) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  SD_ASSIGN(std::vector<std::string> libraries, findRunnerUtilities());
  auto libraryNames = llvm::to_vector_of<StringRef>(libraries);
  ExecutionEngineOptions options;
  options.sharedLibPaths = libraryNames;
  options.enableGDBNotificationListener = false;
  options.enablePerfNotificationListener = false;
  auto engine = ExecutionEngine::create(module, options);
  if (!engine)
    return fail("cannot compile the program: ", toString(engine.takeError()));
  (*engine)->registerSymbols([](llvm::orc::MangleAndInterner mangle) {
    llvm::orc::SymbolMap symbols;
    for (auto [name, address] : serviceFunctions())
      symbols[mangle(name)] = {llvm::orc::ExecutorAddr::fromPtr(address),
                               llvm::JITSymbolFlags::Exported};
    return symbols;
  });
  return std::move(*engine);
}

static Status execute(ModuleOp module, const std::string &entry, Device &device,
                      std::span<const DenseKernel> kernels) {
  SD_ASSIGN(std::unique_ptr<ExecutionEngine> engine, compile(module));
  // The JIT prints the names of the functions that it lacks.
  auto function = engine->lookupPacked(entry);
  if (!function) {
    llvm::consumeError(function.takeError());
    return fail("cannot link the program");
  }
  int32_t status = 0;
  void *result = &status;
  SD_TRY(runWithServices(device, kernels, [&] { (*function)(&result); }));
  if (status != 0)
    return fail("@", entry, " returned ", status);
  return ok();
}

Status sparseditto::runModule(const std::string &path, const std::string &entry,
                              Session &session, const TuneOptions &options) {
  MLIRContext *context = session.context();
  DialectRegistry registry;
  registerProgramDialects(registry);
  context->appendDialectRegistry(registry);

  SD_ASSIGN(std::string text, readFile(path));
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, path), {});
  SourceMgrDiagnosticHandler diagnostics(sources, context);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, context);
  if (!module)
    return fail(path, " is not a valid program");
  SD_TRY(checkEntry(*module, entry));
  if (failed(session.tune(*module, options)))
    return fail("cannot tune ", path);
  // The program itself has nothing to save.
  deliverInterrupt();
  std::vector<DenseKernel> kernels;
  if (failed(lowerToLLVM(*module, session.target(), kernels)))
    return fail("cannot lower ", path);
  SD_ASSIGN(std::unique_ptr<Device> device,
            openDevice(session.target().emulated ? "emulator" : "cuda"));
  return execute(*module, entry, *device, kernels);
}
