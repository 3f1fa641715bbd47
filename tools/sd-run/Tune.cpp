//===- Tune.cpp - The commands for one task on one matrix -----------------===//

#include "Commands.h"
#include "sparseditto/Agent/TuningCache.h"
#include "sparseditto/Study/Explanation.h"
#include "sparseditto/Study/Summary.h"
#include "sparseditto/Study/Tasks.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;

namespace {

struct Commission {
  std::unique_ptr<Tuner> tuner;
  Task task;
};

} // namespace

static Result<Commission> prepare(const TuneRequest &request,
                                  bool announces = true) {
  const Signature &signature = request.signature;
  SD_ASSIGN(TaskOperands operands,
            TaskOperands::read(request.matrixFile, request.rhsFile));
  SD_ASSIGN(auto tuner, Tuner::create(request.device));
  if (const CsrMatrix &matrix = *operands.matrix; announces) {
    llvm::errs() << llvm::formatv(
        "tuning {0} for {1} ({2} x {3}, {4} entries) on {5}\n", signature.op,
        matrixName(request.matrixFile), matrix.rows, matrix.cols,
        matrix.entries(), tuner->target().name);
    noteMissingGpu(request.device, tuner->target());
    allowDeferringInterrupts();
  }
  SD_ASSIGN(Task task,
            operands.taskOf(signature, tuner->target(), request.options));
  task.matrix = matrixName(request.matrixFile);
  task.search.progress = [](const std::string &line) {
    llvm::errs() << line << "\n";
  };
  return Commission{std::move(tuner), std::move(task)};
}

/// The plan is that of the contest's winner, if there is one.
static Status storePlan(const TuneRequest &request, const Task &task,
                        const TuneReport &report) {
  if (request.planFile.empty())
    return ok();
  const CsrPattern &matrix = *task.patterns.matrix;
  const llm::Attempt *winner = report.contest && report.contest->winner
                                   ? &*report.contest->winner
                                   : nullptr;
  const Candidate &best = winner ? *winner : report.best;
  SD_ASSIGN(Plan plan, storablePlan(best, task.problem));
  const auto &timing = best.trial.timing;
  plan.origin = {{"device", report.device.name},
                 {"measured", timing ? "true" : "false"},
                 {"matrix", matrixName(request.matrixFile)},
                 {"shape", concat(matrix.rows, " x ", matrix.cols)},
                 {"entries", concat(matrix.entries())},
                 {"version", SPARSEDITTO_VERSION}};
  if (!request.rhsFile.empty())
    plan.origin["rhs"] = matrixName(request.rhsFile);
  if (timing)
    plan.origin["us"] = llvm::formatv("{0:F2}", timing->us);
  if (winner)
    plan.origin["origin"] = winner->origin;
  if (winner && !request.options.llm.endpoint.model.empty())
    plan.origin["model"] = request.options.llm.endpoint.model;
  return writePlan(request.planFile, plan);
}

static Status storePage(const TuneRequest &request,
                        const Explanation &explanation) {
  return writeFile(request.pageFile, {renderPage(explanation)});
}

Status sparseditto::runTune(const TuneRequest &request) {
  SD_ASSIGN(Commission own, prepare(request));
  SD_ASSIGN(TuneReport report, own.tuner->submit(own.task).wait());
  SD_TRY(storePlan(request, own.task, report));
  if (!request.pageFile.empty()) {
    SD_ASSIGN(Explanation explanation,
              Explanation::of(request.matrixFile, own.task));
    explanation.report = report;
    SD_TRY(storePage(request, explanation));
  }
  if (request.json)
    printTuneJson(report, request.signature,
                  request.options.llm.endpoint.model);
  else
    printTuneText(report, request.signature);
  return report.contest ? report.contest->recorded : ok();
}

Status sparseditto::runTuneMany(const TuneRequest &request,
                                const TaskSet &set) {
  SD_TRY(TuningCache::open());
  SD_ASSIGN(std::vector<MatrixFile> files, findMatrices(set));
  // One bad file does not cost the others their results.
  std::vector<std::string> failures;
  for (const MatrixFile &file : files) {
    if (isInterrupted())
      break;
    // The earlier files' results are stored, so there is nothing to wait for.
    deliverInterrupt();
    TuneRequest own = request;
    own.matrixFile = file.path;
    if (Status status = runTune(own); !status)
      failures.push_back(concat(file.name, ": ", status.message()));
    summaryStream().flush();
  }
  if (!failures.empty())
    return fail("the cache lacks what failed:\n  ",
                llvm::join(failures, "\n  "));
  return ok();
}

Status sparseditto::runExplain(const TuneRequest &request) {
  SD_ASSIGN(Commission own, prepare(request, /*announces=*/false));
  const Task &task = own.task;
  SD_ASSIGN(Explanation explanation, Explanation::of(request.matrixFile, task));
  if (Result<TuningCache> cache = TuningCache::open(); cache && task.cache)
    explanation.report =
        cache->find({task.problem, task.patterns, task.candidates}, 0);
  if (!request.pageFile.empty())
    SD_TRY(storePage(request, explanation));
  printExplanation(explanation, request.json);
  return ok();
}

Status sparseditto::runTry(const TuneRequest &request,
                           const std::string &command,
                           std::span<const std::string> files) {
  std::vector<std::string> replies;
  for (const std::string &file : files) {
    SD_ASSIGN(replies.emplace_back(), readFile(file));
  }
  SD_ASSIGN(Commission own, prepare(request));
  own.task.challenge.command = command;
  own.task.challenge.replies = std::move(replies);
  SD_ASSIGN(TuneReport report, own.tuner->submit(own.task).wait());
  SD_TRY(storePlan(request, own.task, report));
  if (files.empty())
    llvm::outs() << report.contest->brief << "\n";
  else
    printVerdicts(report, files);
  return report.contest->recorded;
}
