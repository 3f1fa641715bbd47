//===- Workspace.cpp - What the tuning passes share -----------------------===//

#include "Workspace.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using namespace sparseditto;

Status Workspace::open(ModuleOp module, bool isPlanner) {
  FileUses uses;
  SD_TRY(addModuleFiles(module, uses));
  // Under a role of its own, so that a later pass may not replace it.
  TuneOptions files = options;
  if (isPlanner)
    SD_TRY(uses.addOutput(std::exchange(files.llm.endpoint.transcript, ""),
                          "the planner's transcript"));
  SD_TRY(addOptionFiles(files, uses));
  bool hasModel = !options.llm.endpoint.url.empty();
  if (hasModel && options.search.objective == Objective::Joules)
    return fail("llm takes no objective=energy: its contest is by time");
  if (!hasModel && !options.llm.trajectories.empty())
    return fail("trajectories needs llm, the URL of a model");
  SD_ASSIGN(weights, Weights::read(options.weights));
  SD_ASSIGN(challenge, llm::Challenge::open(options.llm));
  return ok();
}

Result<Tuner *> Workspace::tuner() {
  if (!startedTuner) {
    SD_ASSIGN(startedTuner, Tuner::create(device));
  }
  return startedTuner.get();
}

Result<Problem> Workspace::problemOf(TunableOp op) {
  SD_ASSIGN(const Tuner *started, tuner());
  return Problem{signatureOf(op), featuresOf(op).getFeatures(),
                 started->target(), bool(op.getDeterministicAttr()), weights};
}

void Workspace::constrain(TunableOp op) const {
  Builder builder(op);
  if (options.deterministic)
    op.setDeterministicAttr(builder.getUnitAttr());
  if (auto sparse = dyn_cast<SparseRhsOp>(*op); sparse && options.maxWorkspace)
    sparse.setMaxWorkspaceAttr(builder.getI64IntegerAttr(options.maxWorkspace));
}

Result<std::vector<std::string>> sparseditto::splitConfigs(MLIRContext *context,
                                                           StringRef text) {
  std::vector<std::string> texts;
  if (text.empty())
    return texts;
  if (!text.ltrim().starts_with("[")) {
    SD_TRY(parseDesign(text));
    return std::vector{text.str()};
  }
  // Later diagnostics only name the attributes around the cause.
  std::string cause;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    if (cause.empty())
      cause = diagnostic.str();
  });
  auto configs = dyn_cast_or_null<ArrayAttr>(parseAttribute(text, context));
  if (!configs || configs.empty() ||
      !llvm::all_of(configs, llvm::IsaPred<ConfigAttr>))
    return fail("illegal config: ",
                cause.empty() ? "expected #sparseditto.config<...>" : cause);
  for (auto config : configs.getAsRange<ConfigAttr>())
    texts.push_back(printDesign(config.getDesign()));
  return texts;
}

Designs sparseditto::candidatesOf(TunableOp op) {
  Designs designs;
  for (auto config : op.getCandidatesAttr().getAsRange<ConfigAttr>())
    designs.push_back(config.getDesign());
  return designs;
}

std::vector<std::string> sparseditto::rankingOf(TunableOp op) {
  if (!op.getRankingAttr())
    return {};
  auto names = op.getRankingAttr().getAsValueRange<StringAttr>();
  return std::vector<std::string>(names.begin(), names.end());
}
