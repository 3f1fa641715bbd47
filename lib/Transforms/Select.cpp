//===- Select.cpp - From candidates to the winner -------------------------===//

#include "Workspace.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

namespace sparseditto {
#define GEN_PASS_DEF_SELECTPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;

static bool allowsOnlyCandidates(TunableOp op) {
  CoverageAttr search = op.getSearchAttr();
  return search && search.getValue() == Coverage::Only;
}

static void settle(TunableOp op, ConfigAttr config, TuningAttr record) {
  op.setCandidatesAttr({});
  op.setSearchAttr({});
  op->removeAttr(SparseDittoDialect::kSharesAttrName);
  op.setConfigAttr(config);
  op.setTuningAttr(record);
}

static TuningAttr recordOf(MLIRContext *context, const TuneReport &report) {
  const std::optional<Timing> &timing = report.best.trial.timing;
  if (!timing)
    return TuningAttr::get(context, Basis::Predicted, report.device,
                           report.best.predictedUs);
  std::optional<double> cusparseUs;
  if (report.baseline)
    cusparseUs = report.baseline->fastestCusparse().timing.us;
  return TuningAttr::get(context, Basis::Measured, report.device, timing->us,
                         cusparseUs);
}

static std::string summarize(const TuneReport &report) {
  const std::optional<Timing> &timing = report.best.trial.timing;
  if (!timing)
    return concat("chose a config that is right on ",
                  report.device.emulated ? "the " : "", report.device.name,
                  "; its speed is predicted, not measured");
  std::string text =
      llvm::formatv("chose the {0} of {1} tried: {2:F2} us on {3}",
                    timing->joules ? llvm::formatv("least energy, {0:F4} mJ,",
                                                   1e3 * *timing->joules)
                                         .str()
                                   : "fastest",
                    report.candidates.size(), timing->us, report.device.name);
  if (report.baseline)
    text += llvm::formatv(", and cuSPARSE takes {0:F2} us",
                          report.baseline->fastestCusparse().timing.us);
  else if (!report.baselineFailure.empty())
    text += "; cuSPARSE was not timed: " + report.baselineFailure;
  return text;
}

static bool areEqual(const CsrPattern *a, const CsrPattern *b) {
  return a == b || (a && b && a->cols == b->cols && a->rowPtr == b->rowPtr &&
                    a->colIdx == b->colIdx);
}

namespace {
/// All that a search depends on, but for the pass's options.
struct Question {
  std::shared_ptr<const CsrPattern> pattern, rhs;
  std::tuple<Signature, ArrayAttr, CoverageAttr, UnitAttr> request;

  bool operator==(const Question &other) const {
    return request == other.request &&
           areEqual(pattern.get(), other.pattern.get()) &&
           areEqual(rhs.get(), other.rhs.get());
  }
};

struct Select : TuningPass<sparseditto::impl::SelectPassBase<Select>> {
  using TuningPass::TuningPass;

  LogicalResult tune() override {
    LogicalResult result = forUntuned([&](TunableOp op) { return select(op); });
    answered.clear();
    return result;
  }

  Status select(TunableOp op) {
    if (!featuresOf(op))
      return selectWithoutSample(op);
    if (!op.getCandidatesAttr())
      return fail("this op has no candidates; run --sparseditto-plan first");
    SD_ASSIGN(Sample sample, workspace->samples.find(op));
    if (!sample.pattern)
      return selectWithoutSample(op);

    // Ops with one config can share a packed matrix, and two searches might not
    // agree.
    Question question = {sample.pattern,
                         sample.rhs,
                         {signatureOf(op), op.getCandidatesAttr(),
                          op.getSearchAttr(), op.getDeterministicAttr()}};
    for (auto &[earlier, twin] : answered)
      if (earlier == question) {
        settle(op, twin.getConfigAttr(), twin.getTuningAttr());
        return ok();
      }

    SD_ASSIGN(Task task, taskOf(op, sample));
    Result<TuneReport> found =
        workspace->startedTuner->submit(std::move(task)).wait();
    // A failure would lose what the other ops have got.
    if (!found && isInterrupted()) {
      emitRemark(op.getLoc(), "this op stays untuned: " + found.message());
      return ok();
    }
    SD_ASSIGN(TuneReport report, std::move(found));
    auto winner = ConfigAttr::get(&getContext(), report.best.design);
    if (allowsOnlyCandidates(op) &&
        !llvm::is_contained(op.getCandidatesAttr(), winner))
      emitWarning(op.getLoc(), "no given config is right for the sample, so "
                               "this op gets the generic one");
    emitRemark(op.getLoc(), summarize(report))
        << (report.cached ? " (from the tuning cache)" : "");
    settle(op, winner, recordOf(&getContext(), report));
    if (report.contest)
      adoptContest(op, report);
    answered.emplace_back(std::move(question), op);
    return ok();
  }

  Result<Task> taskOf(TunableOp op, const Sample &sample) const {
    const TuneOptions &options = workspace->options;
    SD_ASSIGN(Problem problem, workspace->problemOf(op));
    Task task{problem,
              {sample.pattern, sample.rhs},
              candidatesOf(op),
              options.search,
              rankingOf(op),
              options.cache,
              options.records,
              llvm::sys::path::stem(sample.file).str(),
              workspace->challenge};
    task.search.everyDesign = bool(op.getSearchAttr());
    task.search.refine &= !allowsOnlyCandidates(op);
    // Each search numbers its plan files from the start.
    if (!task.search.keep.empty() && !answered.empty())
      task.search.keep += concat("/search-", answered.size() + 1);
    return task;
  }

  void adoptContest(TunableOp op, const TuneReport &report) {
    const llm::ContestReport &result = *report.contest;
    emitRemark(op.getLoc(), result.account());
    if (!result.recorded)
      emitWarning(op.getLoc(), result.recorded.message());
    if (!result.winner)
      return;

    const llm::Attempt &winner = *result.winner;
    emitRemark(op.getLoc(), concat("chose ", winner.config, " from the ",
                                   winner.origin, ": ", winner.summary()));
    TuneReport retimed = report;
    retimed.best.trial = winner.trial;
    TuningAttr record = recordOf(&getContext(), retimed);
    if (winner.source.empty())
      settle(op, ConfigAttr::get(&getContext(), winner.design), record);
    else
      op.setTuningAttr(record.withSource(winner.source, result.stamp));
  }

  Status selectWithoutSample(TunableOp op) {
    if (ArrayAttr given = op.getCandidatesAttr(); given && !given.empty()) {
      emitRemark(op.getLoc(), "there is no sample to check or time candidates "
                              "on, so this op gets the first");
      settle(op, cast<ConfigAttr>(given[0]), {});
      return ok();
    }
    emitRemark(op.getLoc())
        << "there is no sample to tune on, so this op gets the generic config; "
        << (isa<SparseRhsOp>(op.getOperation())
                ? "name one for each operand with sample= and rhs-sample=, or "
                  "with sparseditto.sample"
                : "name one with sample= or sparseditto.sample");
    if (op.getConfigAttr())
      return ok();
    SD_ASSIGN(const Tuner *tuner, workspace->tuner());
    settle(op, ConfigAttr::get(&getContext(), genericDesign(signatureOf(op))),
           TuningAttr::get(&getContext(), Basis::Fallback, tuner->target()));
    return ok();
  }

  std::vector<std::pair<Question, TunableOp>> answered;
};
} // namespace

std::unique_ptr<Pass>
sparseditto::createSelectPass(std::shared_ptr<Workspace> shared) {
  return std::make_unique<Select>(std::move(shared));
}
