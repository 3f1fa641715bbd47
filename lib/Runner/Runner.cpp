//===- Runner.cpp - Running a whole program -------------------------------===//

#include "sparseditto/Runner/Runner.h"
#include "HostLowering.h"
#include "Server.h"
#include "Services.h"
#include "sparseditto/Emulator/Emulator.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Interrupt.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

#include <fcntl.h>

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

using NamedFunctions = std::vector<std::pair<const char *, void *>>;

static Result<std::unique_ptr<ExecutionEngine>>
compile(ModuleOp module, NamedFunctions functions) {
  llvm::append_range(functions, serviceFunctions());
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
  (*engine)->registerSymbols([&](llvm::orc::MangleAndInterner mangle) {
    llvm::orc::SymbolMap symbols;
    for (auto [name, address] : functions)
      symbols[mangle(name)] = {llvm::orc::ExecutorAddr::fromPtr(address),
                               llvm::JITSymbolFlags::Exported};
    return symbols;
  });
  return std::move(*engine);
}

using PackedFunction = void (*)(void **);

static Result<PackedFunction> findFunction(ExecutionEngine &engine,
                                           const std::string &name) {
  // The JIT prints the names of the functions that it lacks.
  auto function = engine.lookupPacked(name);
  if (!function) {
    llvm::consumeError(function.takeError());
    return fail("cannot link the program");
  }
  return *function;
}

/// `prepare` gets the module as it was written, and may name more functions for
/// it to call. `use` runs while the services are there.
static Status
withProgram(const std::string &path, Session &session,
            const TuneOptions &options,
            function_ref<Result<NamedFunctions>(ModuleOp)> prepare,
            function_ref<Status(ExecutionEngine &)> use) {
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
  SD_ASSIGN(NamedFunctions functions, prepare(*module));
  if (failed(session.tune(*module, options)))
    return fail("cannot tune ", path);
  // The program itself has nothing to save.
  deliverInterrupt();
  std::vector<DenseKernel> kernels;
  if (failed(lowerToLLVM(*module, session.target(), kernels)))
    return fail("cannot lower ", path);
  SD_ASSIGN(std::unique_ptr<Device> device,
            openDevice(session.target().emulated ? "emulator" : "cuda"));
  SD_ASSIGN(std::unique_ptr<ExecutionEngine> engine,
            compile(*module, std::move(functions)));
  Status status = ok();
  SD_TRY(runWithServices(*device, kernels, [&] { status = use(*engine); }));
  return status;
}

Status sparseditto::runModule(const std::string &path, const std::string &entry,
                              Session &session, const TuneOptions &options) {
  auto prepare = [&](ModuleOp module) -> Result<NamedFunctions> {
    SD_TRY(checkEntry(module, entry));
    return NamedFunctions();
  };
  return withProgram(
      path, session, options, prepare, [&](ExecutionEngine &engine) -> Status {
        SD_ASSIGN(PackedFunction function, findFunction(engine, entry));
        int32_t status = 0;
        void *result = &status;
        function(&result);
        return status ? fail("@", entry, " returned ", status) : ok();
      });
}

Status sparseditto::serveModule(const std::string &path, int socket,
                                Session &session, const TuneOptions &options) {
  // A worker that inherited it would hide this process's end from the client.
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  llvm::json::Array functions;
  auto prepare = [&](ModuleOp module) -> Result<NamedFunctions> {
    functions = addWrappers(module);
    // Only these could hold on to memory between two calls.
    return serverFunctions(
        /*tracksMemory=*/llvm::all_of(
            module.getOps<LLVM::GlobalOp>(),
            [](auto own) { return own.getConstant(); }));
  };
  return withProgram(
      path, session, options, prepare, [&](ExecutionEngine &engine) -> Status {
        std::vector<PackedFunction> wrappers(functions.size());
        for (auto [number, function] : llvm::enumerate(functions))
          if (!function.getAsObject()->get("refusal")) {
            SD_ASSIGN(wrappers[number],
                      findFunction(engine, wrapperName(number)));
          }
        Channel channel(socket);
        SD_TRY(channel.send(
            llvm::json::Object{{"functions", std::move(functions)}}));
        return serve(channel, wrappers);
      });
}
