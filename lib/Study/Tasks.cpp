//===- Tasks.cpp - Many tasks on many matrices ----------------------------===//

#include "sparseditto/Study/Tasks.h"

#include "sparseditto/Support/Printable.h"

#include "llvm/Support/xxhash.h"

#include <thread>

using namespace sparseditto;

Result<std::vector<MatrixFile>> sparseditto::findMatrices(const TaskSet &set) {
  SD_ASSIGN(std::vector<MatrixFile> all, findMatrixFiles(set.paths));
  std::vector<MatrixFile> own;
  for (size_t i = set.shard; i < all.size(); i += set.shards)
    own.push_back(all[i]);
  return own;
}

std::vector<std::vector<SuiteTask>>
sparseditto::listTasks(const TaskSet &set, llvm::ArrayRef<MatrixFile> files) {
  std::vector<std::vector<SuiteTask>> groups;
  for (const MatrixFile &file : files) {
    std::vector<SuiteTask> &group = groups.emplace_back();
    for (const Signature &task : set.tasks)
      group.push_back({file, task});
  }
  return groups;
}

std::vector<std::vector<SuiteTask>>
sparseditto::drawTasks(const TaskSet &set, llvm::ArrayRef<MatrixFile> files,
                       size_t sample) {
  std::multimap<uint64_t, SuiteTask> shuffled;
  for (const MatrixFile &file : files)
    for (const Signature &task : set.tasks)
      shuffled.insert(
          {seedFor(set.seed, file.name + " " + taskName(task)), {file, task}});
  std::vector<std::vector<SuiteTask>> groups;
  std::map<std::string, bool> known;
  // A file that cannot be read fails when its task comes.
  auto isHuge = [&](const std::string &file) {
    auto [entry, isNew] = known.try_emplace(file);
    if (isNew)
      if (Result<TaskOperands> operands = TaskOperands::read(file))
        entry->second = operands->products() >= kMostProducts;
    return entry->second;
  };
  size_t count = 0;
  for (const auto &[draw, task] : shuffled) {
    if (count == sample)
      break;
    if (task.hasSparseRhs() && isHuge(task.file.path))
      continue;
    ++count;
    auto group = llvm::find_if(groups, [&](const auto &own) {
      return own[0].file.name == task.file.name;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(task);
  }
  return groups;
}

const BenchRow *sparseditto::findWinner(std::span<const BenchRow> rows,
                                        const SuiteTask &task) {
  for (const BenchRow &row : rows)
    if (row.isPlain() && row.matrix == task.file.name &&
        row.op == taskName(task.signature) &&
        row.dtype == task.signature.form() && row.config.starts_with('#'))
      return &row;
  return nullptr;
}

uint64_t sparseditto::seedFor(uint64_t seed, llvm::StringRef name) {
  return llvm::xxh3_64bits(concat(seed, " ", name.str()));
}

Status
sparseditto::forEachOnDevice(const std::string &device, unsigned jobs,
                             size_t count,
                             llvm::function_ref<Status(Tuner &, size_t)> work) {
  std::mutex turn;
  std::atomic<size_t> next = 0;
  std::vector<Status> results(count + jobs, ok());
  auto serve = [&]() -> Status {
    SD_ASSIGN(auto tuner, Tuner::create(device, jobs > 1 ? &turn : nullptr));
    for (size_t item; (item = next++) < count;)
      results[item] = work(*tuner, item);
    return ok();
  };
  std::vector<std::jthread> threads;
  for (unsigned job = 0; job < jobs && job < count; ++job)
    threads.emplace_back([&, job] { results[count + job] = serve(); });
  threads.clear();
  return joinFailures(results);
}

Status sparseditto::joinFailures(std::span<const Status> results) {
  std::vector<std::string> failures;
  for (const Status &result : results)
    if (!result && !llvm::is_contained(failures, result.message()))
      failures.push_back(result.message());
  return failures.empty() ? ok() : fail(llvm::join(failures, "\n  "));
}

void sparseditto::sayProgress(const std::string &line) {
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  llvm::errs() << printableLines(line) << "\n";
}
