//===- Study.cpp - sd-run study -------------------------------------------===//
//
// It sets the ranking and the planner against an exhaustive search. The default
// search has a budget of time, so in a first stage each task runs alone. All
// others count trials, and run side by side in a second.
//
//===----------------------------------------------------------------------===//

#include "StudyTable.h"
#include "sparseditto/Study/Tasks.h"

#include "sparseditto/Support/LockedFile.h"
#include "sparseditto/Support/Stopwatch.h"
#include "sparseditto/Support/Streams.h"

#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace sparseditto;

/// The trials of each search of the ablation, and of the exhaustive one.
static constexpr size_t kEqualTrials = 24, kExhaustiveFactor = 4;
static constexpr double kNoDeadline = 1e6;

namespace {

/// The searches of one task.
class Examination {
public:
  Examination(Tuner &tuner, TaskOperands &operands, const Signature &signature,
              const Weights &weights)
      : tuner(tuner), operands(operands),
        problem(operands.problemOf(signature, tuner.target())) {
    problem.weights = weights;
    ranking = rankStrategies(problem);
    planned = *chooseCandidates(problem, ranking, false);
    if (planned.empty())
      planned = {genericDesign(signature)};
  }
  /// `winner`, unless it is null, stands for the default search.
  Status runAlone(StudyRow &row, const BenchRow *winner);
  Status runOthers(StudyRow &row, uint64_t seed);

private:
  Result<TuneReport> search(std::vector<Design> starts,
                            const SearchOptions &options) {
    return tuner
        .submit({problem, operands.patternsOf(problem.signature),
                 std::move(starts), options})
        .wait();
  }
  std::vector<Design> blindStarts(uint64_t seed) const;
  std::vector<Design> rankedStarts() const;
  Design bestOfFirst(size_t strategies, const TuneReport &report) const;
  Status race(std::span<const Design> choices, StudyRow &row);

  Tuner &tuner;
  TaskOperands &operands;
  Problem problem;
  std::vector<std::string> ranking;
  std::vector<Design> planned;
};

} // namespace

Status Examination::runAlone(StudyRow &row, const BenchRow *winner) {
  if (winner && winner->trials > 0) {
    row.defaultSeconds = winner->tuneSeconds;
    row.defaultTrials = winner->trials;
    row.defaultConfig = winner->config;
  } else {
    SD_ASSIGN(TuneReport guided, search(planned, {}));
    row.defaultSeconds = guided.seconds;
    row.defaultTrials = double(guided.candidates.size());
    row.defaultConfig = guided.best.config;
  }
  SD_ASSIGN(TuneReport unmeasured, search(planned, {.budget = 0}));
  SD_ASSIGN(TuneReport timed,
            search({unmeasured.best.design},
                   {.everyDesign = true, .refine = false, .baseline = true}));
  row.unmeasuredAloneUs = timed.best.us();
  row.cusparseUs =
      timed.baseline ? timed.baseline->fastestCusparse().timing.us : NAN;
  return ok();
}

/// Proposals for a middling matrix of the same shape, in a random order. Only
/// what would be refused anyway is left out.
std::vector<Design> Examination::blindStarts(uint64_t seed) const {
  const Features &real = problem.features;
  Features f{.rows = real.rows,
             .cols = real.cols,
             .entries = 16 * real.rows,
             .meanRow = 16,
             .maxRow = 256,
             .rowSpread = 1,
             .sellFill32 = 0.5,
             .width = real.width,
             .products = 256 * real.rows,
             .compression = 2,
             .maxProducts = 16384,
             .typicalProducts = 512,
             .rowsOver512 = 0.1,
             .maxResultRow = 4096,
             .typicalResultRow = 256,
             .typicalSpan = real.width};
  std::vector<Design> designs =
      proposeDesigns({problem.signature, f, problem.target});
  // Those that would take seconds a call are spared too, which favours it.
  std::erase_if(designs, [&](const Design &design) {
    return !isWorthTrying(problem, design) ||
           predictTime(problem, design) > 30 * predictTime(problem, planned[0]);
  });
  std::ranges::shuffle(designs, std::mt19937_64(seed));
  designs.resize(std::min(designs.size(), kEqualTrials / 2));
  return designs;
}

/// The proposals of the first three strategies, as they come.
std::vector<Design> Examination::rankedStarts() const {
  std::vector<Design> all = proposeDesigns(problem), designs;
  for (const std::string &name : llvm::ArrayRef(ranking).take_front(3)) {
    size_t most = designs.size() + kEqualTrials / 6;
    for (const Design &design : all)
      if (strategyOf(design) == name && designs.size() < most)
        designs.push_back(design);
  }
  return designs;
}

Design Examination::bestOfFirst(size_t strategies,
                                const TuneReport &report) const {
  auto isAllowed = [&](const Design &design) {
    return llvm::is_contained(llvm::ArrayRef(ranking).take_front(strategies),
                              strategyOf(design));
  };
  if (isAllowed(report.best.design))
    return report.best.design;
  for (size_t number : standingsOf(problem, report.candidates))
    if (isAllowed(report.candidates[number].design))
      return report.candidates[number].design;
  return genericDesign(problem.signature);
}

/// Fresh times, so that no choice keeps the luck that made it one.
Status Examination::race(std::span<const Design> choices, StudyRow &row) {
  constexpr int kRounds = 3;
  std::map<Design, std::vector<double>> times;
  for (int round = 0; round < kRounds; ++round) {
    SD_ASSIGN(TuneReport report,
              search({choices.begin(), choices.end()},
                     {.everyDesign = true, .refine = false}));
    for (const Candidate &candidate : report.candidates) {
      if (candidate.trial.verdict != Verdict::Ok)
        return fail("a choice failed its race: ", candidate.trial.message);
      times[candidate.design].push_back(candidate.us());
    }
  }
  for (auto [design, us] : llvm::zip_equal(choices, row.us)) {
    llvm::sort(times[design]);
    us = times[design][kRounds / 2];
  }
  return ok();
}

Status Examination::runOthers(StudyRow &row, uint64_t seed) {
  std::array<Design, kMethods> choices;
  auto choice = [&](Method method) -> Design & {
    return choices[size_t(method)];
  };
  SD_ASSIGN(choice(Method::Default), parseDesign(row.defaultConfig));
  for (const auto &[method, starts, policy] :
       {std::tuple(Method::NoAnalysis, blindStarts(seed),
                   randomPolicy(problem, seed)),
        {Method::Ranking, rankedStarts(), randomPolicy(problem, seed)},
        {Method::Planner, planned, Policy()},
        {Method::Unmeasured, planned, Policy()}}) {
    SD_ASSIGN(TuneReport report,
              search(starts,
                     {.budget = method == Method::Unmeasured ? 0 : kNoDeadline,
                      .policy = policy,
                      .maxTrials = kEqualTrials}));
    choice(method) = report.best.design;
  }

  // It knows what all the others found.
  std::vector<Design> starts;
  llvm::copy_if(choices, std::back_inserter(starts),
                [](const Design &own) { return !own.empty(); });
  llvm::append_range(starts, planned);
  llvm::append_range(starts, proposeDesigns(problem));
  SD_ASSIGN(TuneReport all,
            search(starts, {.budget = kNoDeadline,
                            .policy = exhaustivePolicy(problem),
                            .maxTrials = kExhaustiveFactor *
                                         problem.op().effort(problem).trials}));
  choice(Method::Exhaustive) = all.best.design;
  choice(Method::FirstStrategy) = bestOfFirst(1, all);
  choice(Method::FirstThree) = bestOfFirst(3, all);
  SD_TRY(race(choices, row));
  row.exhaustiveTrials = double(all.candidates.size());
  row.equalTrials = kEqualTrials;
  row.exhaustiveConfig = all.best.config;
  return ok();
}

namespace {

/// All tasks, and their table.
struct Study {
  Status run();
  using Group = std::vector<SuiteTask>;
  /// A copy, which is fresh if the table has no such row.
  StudyRow rowOf(const SuiteTask &task);
  Status save(const StudyRow &row);
  Status checkDevice(const DeviceInfo &device);
  Status runStage(bool isAlone, std::vector<Group> groups);
  Status runTask(Tuner &tuner, TaskOperands &operands, const SuiteTask &task);

  const StudyRequest &request;
  Weights weights;
  std::vector<BenchRow> earlier;
  /// Guards `rows`.
  std::mutex mutex;
  std::vector<StudyRow> rows;
};

} // namespace

StudyRow Study::rowOf(const SuiteTask &task) {
  StudyRow fresh{task.file.name, taskName(task.signature),
                 task.signature.form()};
  std::lock_guard lock(mutex);
  auto found = std::ranges::find(rows, fresh.task(), &StudyRow::task);
  return found == rows.end() ? fresh : *found;
}

Status Study::save(const StudyRow &row) {
  std::lock_guard lock(mutex);
  auto store = [&] {
    auto found = std::ranges::find(rows, row.task(), &StudyRow::task);
    (found == rows.end() ? rows.emplace_back() : *found) = row;
  };
  // Rows change, so a stream gets them only at the end.
  if (isStream(request.resultFile)) {
    store();
    return ok();
  }
  // Another shard may have added to the table meanwhile.
  SD_ASSIGN(LockedFile turn, LockedFile::open(request.resultFile));
  SD_ASSIGN(rows, readStudy(request.resultFile));
  store();
  return writeStudy(request.resultFile, rows);
}

/// A design that was found on another GPU would race at a disadvantage.
Status Study::checkDevice(const DeviceInfo &device) {
  if (device.emulated)
    return fail("a study needs a GPU: the emulator measures nothing");
  auto refuse = [&](const std::string &file, const std::string &other) {
    return fail("'", file, "' has results from ", other, ", and this GPU is ",
                device.name);
  };
  for (const BenchRow &row : earlier)
    if (row.device != device.name)
      return refuse(request.earlierFile, row.device);
  std::lock_guard lock(mutex);
  for (const StudyRow &row : rows)
    if (!row.device.empty() && row.device != device.name)
      return refuse(request.resultFile, row.device);
  return ok();
}

/// Takes the task through its next stage.
Status Study::runTask(Tuner &tuner, TaskOperands &operands,
                      const SuiteTask &task) {
  Stopwatch stopwatch;
  StudyRow row = rowOf(task);
  row.device = tuner.target().name;
  bool isAlone = !row.hasBegun();
  Examination examination(tuner, operands, task.signature, weights);
  Status status =
      isAlone ? examination.runAlone(row, findWinner(earlier, task))
              : examination.runOthers(
                    row, seedFor(request.set.seed, row.matrix + row.op));
  sayProgress(llvm::formatv("{0,-26} {1,-13} stage {2} {3,6:F1} s{4}",
                            row.matrix, row.op, isAlone ? 1 : 2,
                            stopwatch.seconds(),
                            status ? "" : "; failed: " + status.message()));
  if (!status)
    return fail(row.matrix, ", ", row.op, ": ", status.message());
  return save(row);
}

Status Study::runStage(bool isAlone, std::vector<Group> groups) {
  for (Group &group : groups)
    std::erase_if(group, [&](const SuiteTask &task) {
      StudyRow row = rowOf(task);
      return row.hasBegun() == isAlone || row.isComplete();
    });
  std::erase_if(groups, [](const Group &group) { return group.empty(); });
  // With the slowest first, none is left to run alone at the end, and a study
  // that is stopped late loses only short tasks.
  if (!isAlone)
    std::ranges::stable_sort(groups, std::greater(), [&](const Group &group) {
      double secondsOfTrials = 0;
      for (const SuiteTask &task : group) {
        StudyRow row = rowOf(task);
        if (row.defaultSeconds > 0)
          secondsOfTrials += row.defaultSeconds / row.defaultTrials;
      }
      return secondsOfTrials;
    });
  return forEachOnDevice(
      request.set.device, isAlone ? 1 : request.set.jobs, groups.size(),
      [&](Tuner &tuner, size_t item) -> Status {
        SD_TRY(checkDevice(tuner.target()));
        SD_ASSIGN(TaskOperands operands,
                  TaskOperands::read(groups[item][0].file.path));
        std::vector<Status> results;
        for (const SuiteTask &task : groups[item])
          results.push_back(runTask(tuner, operands, task));
        return joinFailures(results);
      });
}

Status Study::run() {
  SD_ASSIGN(weights, Weights::read(request.weightsFile));
  SD_ASSIGN(rows, readStudy(request.resultFile));
  if (!request.earlierFile.empty()) {
    SD_ASSIGN(earlier, readBenchTable(request.earlierFile));
  }
  SD_ASSIGN(std::vector<MatrixFile> files, findMatrices(request.set));
  auto groups = drawTasks(request.set, files, request.sample);
  for (const Group &group : groups)
    if (llvm::all_of(group, [&](const SuiteTask &own) {
          return rowOf(own).isComplete();
        }))
      noteSkipped(group[0].file.path,
                  concat("'", request.resultFile,
                         "' has the rows of a matrix called ",
                         group[0].file.name));
  // A task that fails costs the others nothing, and the next run tries it
  // again.
  Status results[] = {runStage(/*isAlone=*/true, groups),
                      runStage(/*isAlone=*/false, groups)};
  if (isStream(request.resultFile) && !rows.empty())
    SD_TRY(writeStudy(request.resultFile, rows));
  if (llvm::any_of(rows, [](const StudyRow &row) { return row.isComplete(); }))
    printStudy(summaryStream(), rows);
  return joinFailures(results);
}

Status sparseditto::runStudy(const StudyRequest &request) {
  return Study{request}.run();
}
