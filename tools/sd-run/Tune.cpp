//===- Tune.cpp - The commands for one task on one matrix -----------------===//

#include "Commands.h"
#include "Flags.h"
#include "sparseditto/Agent/TuningCache.h"
#include "sparseditto/Study/Console.h"
#include "sparseditto/Study/Explanation.h"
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

static Result<Commission> prepare(const Flags &flags,
                                  const Signature &signature,
                                  const std::string &matrixFile) {
  SD_ASSIGN(TaskOperands operands,
            TaskOperands::read(matrixFile, flags.operand));
  SD_ASSIGN(auto tuner, Tuner::create(flags.device));
  if (const CsrMatrix &matrix = *operands.matrix; !flags.explain) {
    llvm::errs() << llvm::formatv(
        "tuning {0} for {1} ({2} x {3}, {4} entries) on {5}\n", signature.op,
        matrixName(matrixFile), matrix.rows, matrix.cols, matrix.entries(),
        tuner->target().name);
    noteMissingGpu(flags.device, tuner->target());
    allowDeferringInterrupts();
  }
  SD_ASSIGN(Task task,
            operands.taskOf(signature, tuner->target(), tuneOptions(flags)));
  task.matrix = matrixName(matrixFile);
  task.search.progress = [](const std::string &line) {
    llvm::errs() << line << "\n";
  };
  return Commission{std::move(tuner), std::move(task)};
}

/// The plan is that of the contest's winner, if there is one.
static Status storePlan(const Flags &flags, const Task &task,
                        const TuneReport &report) {
  if (flags.output.empty())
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
                 {"matrix", task.matrix},
                 {"shape", concat(matrix.rows, " x ", matrix.cols)},
                 {"entries", concat(matrix.entries())},
                 {"version", SPARSEDITTO_VERSION}};
  if (!flags.operand.empty())
    plan.origin["rhs"] = matrixName(flags.operand);
  if (timing)
    plan.origin["us"] = llvm::formatv("{0:F2}", timing->us);
  if (winner)
    plan.origin["origin"] = winner->origin;
  if (winner && !flags.model.empty())
    plan.origin["model"] = flags.model;
  return writePlan(flags.output, plan);
}

Status sparseditto::runTune(const Flags &flags, const Signature &signature,
                            const std::string &matrixFile) {
  SD_ASSIGN(Commission own, prepare(flags, signature, matrixFile));
  SD_ASSIGN(TuneReport report, own.tuner->submit(own.task).wait());
  SD_TRY(storePlan(flags, own.task, report));
  if (!flags.page.empty()) {
    SD_ASSIGN(Explanation explanation, Explanation::of(own.task));
    explanation.report = report;
    SD_TRY(writeFile(flags.page, {renderPage(explanation)}));
  }
  if (flags.json)
    printTuneJson(report, signature, flags.model);
  else
    printTuneText(report, signature);
  return report.contest ? report.contest->recorded : ok();
}

Status sparseditto::runTuneMany(const Flags &flags, const Signature &signature,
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
    if (Status status = runTune(flags, signature, file.path); !status)
      failures.push_back(concat(file.name, ": ", status.message()));
    summaryStream().flush();
  }
  if (!failures.empty())
    return fail("the cache lacks what failed:\n  ",
                llvm::join(failures, "\n  "));
  return ok();
}

Status sparseditto::runExplain(const Flags &flags, const Signature &signature) {
  SD_ASSIGN(Commission own, prepare(flags, signature, flags.files[0]));
  const Task &task = own.task;
  SD_ASSIGN(Explanation explanation, Explanation::of(task));
  if (Result<TuningCache> cache = TuningCache::open(); cache && task.cache)
    explanation.report =
        cache->find({task.problem, task.patterns, task.candidates}, 0);
  if (!flags.page.empty())
    SD_TRY(writeFile(flags.page, {renderPage(explanation)}));
  (flags.json ? printExplanationJson : printExplanationText)(explanation);
  return ok();
}

Status sparseditto::runTry(const Flags &flags, const Signature &signature,
                           const std::string &command) {
  std::vector<std::string> files(flags.files.begin() + 1, flags.files.end());
  std::vector<std::string> replies;
  for (const std::string &file : files) {
    SD_ASSIGN(replies.emplace_back(), readFile(file));
  }
  SD_ASSIGN(Commission own, prepare(flags, signature, flags.files[0]));
  own.task.challenge.command = command;
  own.task.challenge.replies = std::move(replies);
  SD_ASSIGN(TuneReport report, own.tuner->submit(own.task).wait());
  SD_TRY(storePlan(flags, own.task, report));
  if (files.empty())
    llvm::outs() << report.contest->brief << "\n";
  else
    printVerdicts(report, files);
  return report.contest->recorded;
}
