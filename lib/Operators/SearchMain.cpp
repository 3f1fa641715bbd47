//===- SearchMain.cpp - The search of a running program -------------------===//

#include "sparseditto/Operators/Precompiled.h"

#include "sparseditto/Agent/Generator.h"
#include "sparseditto/Agent/TuningCache.h"
#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Emulator/Emulator.h"
#include "sparseditto/Runtime/SearchFiles.h"
#include "sparseditto/Runtime/ValueGather.h"

#include "llvm/Support/Process.h"

#include <csignal>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

using namespace sparseditto;

/// The budget under which the tuning cache keeps a search that shared its GPU.
/// It is below any default, so no undisturbed search is answered with one.
static constexpr double kSharedBudget = kShortestDefaultBudget / 2;

/// Its worker takes the first GPU that it sees.
static void showOnlyGpu(int ordinal) {
  std::string visible =
      llvm::sys::Process::GetEnv("CUDA_VISIBLE_DEVICES").value_or("");
  llvm::SmallVector<llvm::StringRef> names;
  llvm::StringRef(visible).split(names, ',', -1, /*KeepEmpty=*/false);
  std::string own = size_t(ordinal) < names.size() ? names[ordinal].trim().str()
                                                   : concat(ordinal);
  setenv("CUDA_VISIBLE_DEVICES", own.c_str(), /*replace=*/1);
}

static Result<ImportedPattern> readPatternOf(SearchFile &file,
                                             const SearchRequest &request) {
  CsrPattern given{int32_t(request.rows), int32_t(request.cols)};
  SD_ASSIGN(given.rowPtr, file.take<std::vector<int32_t>>());
  SD_ASSIGN(given.colIdx, file.take<std::vector<int32_t>>());
  return importBorrowed(std::move(given));
}

static Result<Candidate> findWinner(Task task, const SearchRequest &request) {
  Result<TuningCache> cache = TuningCache::open();
  std::optional<CacheKey> key;
  if (cache && request.kind != SearchKind::Blocking) {
    key.emplace(task.problem, task.patterns, task.candidates);
    if (std::optional<TuneReport> earlier = cache->find(*key, kSharedBudget))
      return earlier->best;
  }
  if (request.kind == SearchKind::Recall)
    return fail("the tuning cache has no entry");
  task.search.budget = request.budget;
  task.cache = true;
  task.recallsWinners = false;
  if (request.kind == SearchKind::Background) {
    task.search.sharesDevice = true;
    // The usual trials, with half of the GPU.
    Effort effort = task.problem.op().effort(task.problem);
    task.search.maxTrials = effort.trials;
    task.search.budget = 2 * std::clamp(effort.seconds, kShortestDefaultBudget,
                                        kLongestDefaultBudget);
  }
  showOnlyGpu(request.ordinal);
  SD_ASSIGN(auto tuner, Tuner::create(request.emulated ? "emulator" : "cuda"));
  SD_ASSIGN(TuneReport report, tuner->submit(std::move(task)).wait());
  if (key)
    (void)cache->store(*key, kSharedBudget, report);
  return report.best;
}

static Status writeLayout(SearchFile &file, const Plan &plan,
                          ImportedPattern &pattern) {
  std::vector<int32_t> valueOrder = takeValueOrder(pattern);
  std::unique_ptr<Device> host = createLazyEmulator();
  SD_ASSIGN(auto packed, packPattern(*host, pattern, plan.tuned.packers,
                                     nullptr, valueOrder));
  file.putOne(int64_t(packed->scalars.size()));
  for (const auto &[name, value] : packed->scalars) {
    file.put(name);
    file.putOne(value);
  }
  file.putOne(int64_t(packed->buffers.size()));
  for (const auto &[name, buffer] : packed->buffers) {
    std::string bytes(buffer.size(), 0);
    SD_TRY(host->copyToHost(bytes.data(), buffer));
    file.put(name);
    file.put(bytes);
  }
  file.put(pattern.starts);
  file.put(pattern.sources);
  return ok();
}

static Status answerSearch(const std::string &requestPath,
                           const std::string &replyPath) {
  SearchFile file(requestPath, std::ios::in);
  SD_ASSIGN(std::string version, file.take());
  if (version != SPARSEDITTO_VERSION)
    return fail("sd-worker is of SparseDitto ", SPARSEDITTO_VERSION,
                ", and the library of ", version);
  SD_ASSIGN(auto request, file.takeOne<SearchRequest>());
  if (request.kind != SearchKind::Blocking) {
    // The program keeps its cores, and its memory if that runs out.
    setpriority(PRIO_PROCESS, 0, PRIO_MAX);
    std::ofstream("/proc/self/oom_score_adj") << 1000;
  }
  if (!request.usesCaches)
    for (const char *name : {"SPARSEDITTO_CACHE", "SPARSEDITTO_TUNING_CACHE"})
      setenv(name, "", /*replace=*/1);
  SD_ASSIGN(std::string name, file.take());
  DeviceInfo target{name,
                    request.emulated,
                    request.sm,
                    request.multiprocessors,
                    request.sharedBytesPerBlock,
                    request.l2Bytes};
  SD_ASSIGN(std::string bytes, file.take());
  SD_ASSIGN(Plan wanted, parsePlan(bytes));
  Signature signature = signatureOf(wanted);
  if (signature.op.empty())
    signature.op = signature.width == 1 ? "spmv" : "spmm";
  SD_ASSIGN(signature.dense.options,
            operatorOf(signature).readOptions(signature));
  SD_ASSIGN(ImportedPattern read, readPatternOf(file, request));
  if (!signature.dense.algebra.isPlain() && read.valueCount != read.entries())
    return fail(kHasDuplicates);
  auto pattern = std::make_shared<ImportedPattern>(std::move(read));
  Problem problem{signature, analyze(*pattern), target};
  SD_ASSIGN(Task task, Task::of(problem, {pattern}, {}));
  SD_ASSIGN(Candidate winner, findWinner(std::move(task), request));
  SD_ASSIGN(Plan plan, generatePlan(winner.design, problem.signature, target));
  if (!target.emulated)
    SD_TRY(compilePlan(plan, target.sm));
  SearchFile reply(replyPath, std::ios::out);
  reply.put(std::string());
  reply.put(serializePlan(plan));
  if (!request.wantsOnlyPlan)
    SD_TRY(writeLayout(reply, plan, *pattern));
  return reply.finish();
}

int sparseditto::searchMain(int argc, char **argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (argc != 5 || concat(getppid()) != argv[2]) {
    llvm::errs() << "sd-worker is started by the library, not by hand\n";
    return 2;
  }
  Status status = answerSearch(argv[3], argv[4]);
  if (!status)
    SearchFile(argv[4], std::ios::out).put(status.message());
  return status ? 0 : 1;
}
