//===- Collect.cpp - sd-run collect ---------------------------------------===//

#include "sparseditto/Study/Tasks.h"

#include "sparseditto/Support/Printable.h"
#include "sparseditto/Support/Streams.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace sparseditto;

/// Beyond these a task takes the time of dozens of others, and teaches no more.
static constexpr double kMostCollected = 3e8, kMostOperandElements = 3e8;

/// The width of a task that names none. `extent` counts rows and columns.
static int64_t drawWidth(uint64_t seed, double extent) {
  constexpr int64_t kWidths[] = {4, 8, 8, 16, 32, 32, 64, 128, 128, 256, 256};
  int64_t width = kWidths[seed % std::size(kWidths)];
  while (width > 8 && extent * double(width) > kMostOperandElements)
    width /= 2;
  return width;
}

static std::string keyOf(const std::string &matrix, const Signature &task,
                         const DeviceInfo &target) {
  return concat(matrix, "\n", taskName(task), task.form(), target.name);
}

static Status collectTask(Tuner &tuner, const TaskSet &set,
                          const std::string &recordFile,
                          const std::string &name, TaskOperands &operands,
                          const Problem &problem) {
  const Features &f = problem.features;
  bool hasSparseRhs = problem.op().operand == Operand::Sparse;
  std::string title =
      llvm::formatv("{0,-26} {1,-13}", name, taskName(problem.signature));
  if (hasSparseRhs && f.products > kMostCollected) {
    sayProgress(title + " left out: too many multiplications");
    return ok();
  }
  uint64_t seed = seedFor(set.seed, title);
  // What the present weights choose shows best where they err.
  SD_ASSIGN(std::vector<Design> starts,
            chooseCandidates(problem, rankStrategies(problem), false));
  starts.resize(std::min<size_t>(starts.size(), 3));
  llvm::append_range(starts, sampleDesigns(problem, seed));
  SearchOptions options{.budget = 60,
                        .policy = randomPolicy(problem, seed),
                        .maxTrials =
                            starts.size() +
                            (f.workingSet > 1 || hasSparseRhs ? 12 : 20)};
  Result<TuneReport> report =
      tuner
          .submit({problem, operands.patternsOf(problem.signature), starts,
                   options})
          .wait();
  if (!report)
    return fail(name, ", ", taskName(problem.signature), ": ",
                report.message());
  std::string faults;
  for (const Candidate &candidate : report->candidates)
    if (candidate.trial.verdict == Verdict::Wrong)
      faults += concat("\n  wrong: ", candidate.trial.message, ": ",
                       candidate.config);
  sayProgress(llvm::formatv("{0} {1,4} trials {2,5:F1} s{3}", title,
                            report->candidates.size(), report->seconds,
                            faults));
  return appendRecord(recordFile,
                      TuningRecord::of(name, problem, report->candidates));
}

/// The tasks of a matrix that have no record yet.
static std::vector<Signature> openTasks(const TaskSet &set,
                                        const std::string &name, double extent,
                                        const DeviceInfo &target,
                                        const std::set<std::string> &done) {
  std::vector<Signature> open;
  for (auto [number, given] : llvm::enumerate(set.tasks)) {
    Signature task = given;
    if (!task.width)
      task.width = drawWidth(seedFor(set.seed + number, name), extent);
    if (!done.contains(keyOf(name, task, target)))
      open.push_back(task);
  }
  return open;
}

Status sparseditto::runCollect(const TaskSet &set,
                               const std::string &recordFile) {
  SD_ASSIGN(std::vector<MatrixFile> files, findMatrices(set));
  SD_TRY(checkRecordFile(recordFile));
  std::vector<TuningRecord> records;
  if (!isStream(recordFile) && llvm::sys::fs::exists(recordFile)) {
    SD_ASSIGN(records, readRecords(recordFile));
  }
  std::set<std::string> done;
  // A width depends on the matrix's shape, which its records also have.
  std::map<std::string, double> extents;
  for (const TuningRecord &record : records) {
    const Problem &problem = record.problem;
    std::string name = printable(record.matrix);
    done.insert(keyOf(name, problem.signature, problem.target));
    extents[name] = problem.features.rows + problem.features.cols;
  }
  std::once_flag warned;
  return forEachOnDevice(
      set.device, set.jobs, files.size(),
      [&](Tuner &tuner, size_t item) -> Status {
        if (tuner.target().emulated)
          std::call_once(warned, sayProgress,
                         "on the emulator nothing is measured, so the records "
                         "have no times");
        const auto &[path, name] = files[item];
        const DeviceInfo &target = tuner.target();
        if (auto known = extents.find(name);
            known != extents.end() &&
            openTasks(set, name, known->second, target, done).empty()) {
          noteSkipped(path,
                      concat("'", recordFile,
                             "' has the records of a matrix called ", name));
          return ok();
        }
        SD_ASSIGN(TaskOperands operands, TaskOperands::read(path));
        double extent = double(operands.matrix->rows) + operands.matrix->cols;
        std::vector<Status> results;
        for (const Signature &task : openTasks(set, name, extent, target, done))
          results.push_back(collectTask(tuner, set, recordFile, name, operands,
                                        operands.problemOf(task, target)));
        return joinFailures(results);
      });
}
