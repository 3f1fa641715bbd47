//===- Bench.cpp - sd-run bench -------------------------------------------===//

#include "BenchResults.h"
#include "sparseditto/Study/Tasks.h"

#include "sparseditto/Support/Printable.h"
#include "sparseditto/Support/Stopwatch.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;

/// For each side of composites against single designs.
static constexpr size_t kTrialsForEachSide = 24;
/// In seconds. Only a kind whose designs are all very slow should reach it.
static constexpr double kEqualTrialsBudget = 20;

/// Whether a search failed because the product's result does not fit. It says
/// so in the words of checkResultFits.
static bool isSizeRefusal(llvm::StringRef message) {
  llvm::StringRef size = message.split("the result has ").second;
  size.consume_front("at least ");
  return size.drop_while(llvm::isDigit).starts_with(" entries");
}

/// The CSR arrays of a matrix, and of the transpose that it is multiplied with
/// if it is not square.
static int64_t operandBytes(const CsrPattern &matrix, ElementType type) {
  return 4 * (int64_t(matrix.rows) + matrix.cols + 2) +
         2 * matrix.entries() * (4 + sizeOf(type));
}

/// Its two times: back to back, and in context or NaN.
static std::pair<double, double> timesOf(const Timing &timing) {
  return {timing.backToBackUs.value_or(timing.us),
          timing.backToBackUs ? timing.us : NAN};
}

static void notePeer(BenchRow &row, const Peer &peer) {
  auto [backToBack, inContext] = timesOf(peer.timing);
  if (peer.library == Peer::kDense) {
    row.cublasUs = backToBack;
    row.cublasContextUs = inContext;
    row.cublasVersion = peer.version;
    return;
  }
  row.newerCusparseUs = backToBack;
  row.cusparseVersion += "," + peer.version;
}

static void noteBaseline(BenchRow &row, const Baseline &baseline) {
  row.cusparse = baseline.config;
  row.cusparseVersion = baseline.version.value_or("-");
  row.cusparseUs = timesOf(baseline.timing).first;
  if (Peer fastest = baseline.fastestCusparse(); fastest.timing.backToBackUs) {
    row.cusparseContextUs = fastest.timing.us;
    row.cusparseContext = concat(fastest.version, " ", fastest.config);
  }
  for (const Peer &peer : baseline.peers.value_or(std::vector<Peer>()))
    notePeer(row, peer);
  row.cusparseStreamUs = baseline.timing.streamUs;
  if (baseline.defaultUs > 0)
    row.defaultStreamUs = baseline.defaultUs;
  if (baseline.timing.clocks)
    row.cusparseSmMhz = baseline.timing.clocks->smMhz;
}

static void noteProfile(BenchRow &row, const Profile &profile) {
  if (!profile.counters) {
    llvm::errs() << "there are no counters: "
                 << printable(profile.counterFailure) << "\n";
    return;
  }
  if (profile.bytesPerUs > 0)
    row.dramBusy = profile.dramBusy(row.oursUs);
  row.l2Busy = profile.counters->l2Busy;
  row.l1Busy = profile.counters->l1Busy;
  row.issueBusy = profile.counters->issueBusy;
  row.occupancy = profile.counters->occupancy;
}

static void noteWinner(BenchRow &row, const TuneReport &report) {
  const Trial &best = report.best.trial;
  row.outcome = report.isFallback ? "fallback" : "valid";
  row.config = report.best.config;
  row.packSeconds = best.packSeconds;
  row.packedBytes = double(best.layoutBytes);
  row.trials = double(report.candidates.size());
  row.wrong =
      double(llvm::count_if(report.candidates, [](const Candidate &own) {
        return own.trial.verdict == Verdict::Wrong;
      }));
  if (row.operation().operand == Operand::Sparse) {
    row.resultEntries = double(best.resultEntries);
    row.peakBytes = double(best.peakBytes);
  }
  if (!best.timing)
    return;
  std::tie(row.oursUs, row.oursContextUs) = timesOf(*best.timing);
  row.oursStreamUs = best.timing->streamUs;
  row.callsToRepay = report.callsToRepay().value_or(NAN);
  row.floorUs = report.floorUs.value_or(NAN);
  if (report.best.profile)
    noteProfile(row, *report.best.profile);
  if (const std::optional<Clocks> &clocks = best.timing->clocks) {
    row.smMhz = clocks->smMhz;
    row.memoryMhz = clocks->memoryMhz;
    row.repeats = clocks->repeats;
    row.clockMoved = clocks->moved;
    if (!clocks->throttle.empty())
      row.throttle = clocks->throttle;
  }
}

namespace {

/// One task with one seed. Its choices share one measurement of cuSPARSE.
struct Round {
  const SuiteTask &task;
  unsigned seed;
  std::optional<Baseline> baseline;
  std::optional<std::string> baselineFailure;

  BenchResults::Key keyOf(Choice choice) const {
    return {task.file.path,
            concat(taskName(task.signature), " ", seed, " ", nameOf(choice))};
  }
};

struct Benchmark {
  /// Fails only if the results cannot be saved.
  Status run(std::span<const SuiteTask> tasksOfOneFile);
  bool isDue(const Round &round, Choice choice) const;
  Result<TuneReport> choose(const Round &round, Choice choice, BenchRow &row);
  Status addRow(Round &round, Choice choice);

  const BenchRequest &request;
  Tuner &tuner;
  BenchResults &results;
  /// To replay.
  std::vector<BenchRow> earlier;
  /// Read when a task first needs them.
  TaskOperands operands;
  /// One bad file does not cost the others their results.
  std::vector<std::string> unreadFiles;
};

} // namespace

bool Benchmark::isDue(const Round &round, Choice choice) const {
  if (results.find(round.keyOf(choice)))
    return false;
  if (!takesEarlier(choice))
    return true;
  if (const BenchRow *winner = findWinner(earlier, round.task))
    return choice == Choice::Replay || winner->overFloor() > kFarFromFloor;
  noteSkipped(round.task.file.path,
              concat("'", request.earlierFile, "' has no design to replay"),
              taskName(round.task.signature));
  return false;
}

/// Sets the row's origin, and its time for tuning unless that is all of it.
Result<TuneReport> Benchmark::choose(const Round &round, Choice choice,
                                     BenchRow &row) {
  const Signature &task = round.task.signature;
  auto tune = [&](const TuneOptions &options) -> Result<TuneReport> {
    SD_ASSIGN(Task own, operands.taskOf(task, tuner.target(), options));
    own.matrix = round.task.file.name;
    return tuner.submit(std::move(own)).wait();
  };
  TuneOptions options = request.options;
  options.search.seed = round.seed;
  options.search.profiles = choice == Choice::Profile;
  options.search.baseline = !round.baselineFailure && !options.search.profiles;
  if (takesEarlier(choice)) {
    const BenchRow *winner = findWinner(earlier, round.task);
    row.origin = winner->device;
    options.configs = {winner->config};
  } else if (choice == Choice::Unmeasured) {
    Stopwatch stopwatch;
    TuneOptions untimed = options;
    untimed.search.budget = 0;
    untimed.search.everyDesign = false;
    SD_ASSIGN(TuneReport predicted, tune(untimed));
    row.tuneSeconds = stopwatch.seconds();
    options.configs = {predicted.best.config};
  } else if (choice != Choice::Search) {
    // A search among composites may run out of them.
    const BenchRow *rival = results.find(round.keyOf(Choice::Composite));
    options.search.maxTrials = rival && rival->outcome == "valid"
                                   ? size_t(rival->trials)
                                   : kTrialsForEachSide;
    options.search.parts =
        choice == Choice::Single ? Parts::One : Parts::Several;
    if (options.search.budget < 0)
      options.search.budget = kEqualTrialsBudget;
  }
  return tune(options);
}

Status Benchmark::addRow(Round &round, Choice choice) {
  const Signature &task = round.task.signature;
  BenchRow row{round.task.file.name, taskName(task), task.form(),
               tuner.target().name};
  row.entries = double(operands.matrix->entries());
  row.choice = nameOf(choice);
  row.seed = round.seed;
  row.cache = request.options.search.isCold ? "cold" : "warm";
  if (round.task.hasSparseRhs()) {
    row.inputBytes = double(operandBytes(*operands.matrix, task.type));
    row.products = operands.products();
  }
  Stopwatch stopwatch;
  Result<TuneReport> report = choose(round, choice, row);
  if (std::isnan(row.tuneSeconds))
    row.tuneSeconds = stopwatch.seconds();

  if (report) {
    if (!round.baselineFailure) {
      round.baseline = report->baseline;
      round.baselineFailure = report->baselineFailure;
    }
    if ((report->baseline = round.baseline))
      noteBaseline(row, *round.baseline);
    noteWinner(row, *report);
  } else {
    row.outcome = isSizeRefusal(report.message())     ? "refused"
                  : report.message() == kNoSuchDesign ? "none"
                                                      : "failed";
    row.config = concat(row.outcome, ": ", report.message());
    row.trials = row.wrong = 0;
  }
  SD_TRY(results.add(round.keyOf(choice), row,
                     report ? std::span(report->candidates)
                            : std::span<Candidate>()));
  llvm::errs()
      << llvm::formatv(
             "{0,-26} {1,-13} {2,9} us {3,6} x {4,4:F0} trials {5,5:F1} s",
             row.matrix, row.op, printNumber(row.time()),
             printNumber(row.speedUp()), row.trials, row.tuneSeconds)
      << (choice == Choice::Search ? "" : "; " + row.choice)
      << (round.seed ? concat("; seed ", round.seed) : "")
      << (report ? "" : "; " + printable(row.config))
      << (round.baselineFailure.value_or("").empty()
              ? ""
              : "; no cuSPARSE: " + *round.baselineFailure)
      << "\n";
  return ok();
}

Status Benchmark::run(std::span<const SuiteTask> tasksOfOneFile) {
  operands = {};
  for (const SuiteTask &task : tasksOfOneFile)
    for (unsigned seed = request.seeds ? 1 : 0; seed <= request.seeds; ++seed) {
      Round round{task, seed};
      for (Choice choice : request.choices) {
        if (!isDue(round, choice))
          continue;
        if (!operands.matrix) {
          Result<TaskOperands> read = TaskOperands::read(task.file.path);
          if (!read) {
            unreadFiles.push_back(read.message());
            return ok();
          }
          operands = std::move(*read);
        }
        if (request.skipsHuge && task.hasSparseRhs() &&
            operands.products() >= kMostProducts) {
          noteSkipped(task.file.path, "it has 2^31 multiplications or more",
                      taskName(task.signature));
          continue;
        }
        SD_TRY(addRow(round, choice));
      }
    }
  return ok();
}

static Result<std::vector<BenchRow>>
readEarlier(const BenchRequest &request, llvm::ArrayRef<MatrixFile> files) {
  if (request.earlierFile.empty())
    return std::vector<BenchRow>();
  SD_ASSIGN(std::vector<BenchRow> rows, readBenchTable(request.earlierFile));
  if (!files.empty() && llvm::none_of(rows, [&](const BenchRow &row) {
        return row.isPlain() && row.dtype == request.set.tasks[0].form() &&
               llvm::any_of(files, [&](const MatrixFile &file) {
                 return file.name == row.matrix;
               });
      }))
    return fail("'", request.earlierFile,
                "' has no result of a search on any of these matrices in ",
                request.set.tasks[0].form());
  return rows;
}

Status sparseditto::runBench(const BenchRequest &request) {
  SD_ASSIGN(std::vector<MatrixFile> files, findMatrices(request.set));
  SD_ASSIGN(std::vector<BenchRow> earlier, readEarlier(request, files));
  auto groups = request.sample ? drawTasks(request.set, files, request.sample)
                               : listTasks(request.set, files);
  SD_ASSIGN(auto tuner, Tuner::create(request.set.device));
  noteMissingGpu(request.set.device, tuner->target());
  if (tuner->target().emulated)
    llvm::errs()
        << "on the emulator kernels are checked, but nothing is measured\n";

  BenchResults results(request, files);
  SD_TRY(results.start(tuner->target()));
  Benchmark benchmark{request, *tuner, results, std::move(earlier)};
  for (const std::vector<SuiteTask> &group : groups)
    SD_TRY(benchmark.run(group));
  std::vector<std::string> failures = results.failures();
  llvm::append_range(failures, benchmark.unreadFiles);
  SD_TRY(results.finish(/*hasFailures=*/!failures.empty()));
  results.printSummary();
  if (!failures.empty())
    return fail("the results lack what failed:\n  ",
                llvm::join(failures, "\n  "));
  return ok();
}
