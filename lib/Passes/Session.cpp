//===- Session.cpp - Tuning from C++ --------------------------------------===//

#include "sparseditto/Passes/Session.h"
#include "Workspace.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace sparseditto;

/// The sample attribute of the one-op module names a matrix in memory.
static constexpr const char *kMatrixName = "<matrix>";

Session::Session()
    : ownContext(
          std::make_unique<MLIRContext>(MLIRContext::Threading::DISABLED)),
      workspace(std::make_shared<Workspace>()) {
  ownContext->loadDialect<SparseDittoDialect, func::FuncDialect,
                          sparse_tensor::SparseTensorDialect>();
}

Session::~Session() = default;

Result<std::unique_ptr<Session>> Session::create(const std::string &device) {
  std::unique_ptr<Session> session(new Session);
  SD_TRY(session->workspace->tuner(device));
  return session;
}

const DeviceInfo &Session::target() const {
  return workspace->startedTuner->target();
}

MLIRContext *Session::context() { return ownContext.get(); }

static Result<std::string> productModule(const Signature &signature) {
  if (signature.op != "spmv" && signature.op != "spmm")
    return fail("unknown operator '", signature.op, "'; expected spmv or spmm");
  if (signature.width < 0)
    return fail("the width must not be negative");
  std::string width = signature.op == "spmv" ? ""
                      : signature.width      ? concat(signature.width, "x")
                                             : "?x";
  return llvm::formatv(R"mlir(
    !a = tensor<?x?x{0}, #sparse_tensor.encoding<{{
      map = (i, j) -> (i : dense, j : compressed) }>>
    !dense = tensor<?x{1}{0}>
    func.func @product(%a: !a, %x: !dense, %y: !dense) -> !dense {{
      %r = sparseditto.{2} %a, %x, %y {{sample = "{3}"} : !a, !dense, !dense
      return %r : !dense
    })mlir",
                       nameOf(signature.type), width, signature.op, kMatrixName)
      .str();
}

Result<TuneReport> Session::tune(std::shared_ptr<const CsrMatrix> matrix,
                                 const Signature &signature,
                                 const TuneOptions &options) {
  // The report says all that remarks and warnings would.
  std::string cause;
  ScopedDiagnosticHandler handler(context(), [&](Diagnostic &diagnostic) {
    if (cause.empty() && diagnostic.getSeverity() == DiagnosticSeverity::Error)
      cause = diagnostic.str();
  });
  workspace->samples.define(kMatrixName, std::move(matrix));
  SD_ASSIGN(std::string text, productModule(signature));
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, context());
  if (!module || failed(tune(*module, options)))
    return fail(cause);
  return std::move(*workspace->report);
}

LogicalResult Session::tune(ModuleOp module, const TuneOptions &options) {
  const SearchOptions &search = options.search;
  workspace->search = search;
  PassManager pipeline(context());
  addTuningPasses(
      pipeline,
      {.sample = options.sample,
       .deterministic = options.deterministic,
       .config = options.configs.empty()
                     ? ""
                     : concat("[", llvm::join(options.configs, ", "), "]"),
       .search = search.everyDesign ? "all" : "guided",
       .budget = search.budget,
       .keep = search.keep,
       .baseline = search.baseline},
      workspace);
  return pipeline.run(module);
}
