//===- Tuner.cpp - Finding the fastest right candidate --------------------===//

#include "Arena.h"
#include "Llm/Winners.h"
#include "sparseditto/Agent/Records.h"
#include "sparseditto/Agent/TuningCache.h"
#include "sparseditto/Measure/Worker.h"
#include "sparseditto/Support/Interrupt.h"

using namespace sparseditto;

std::optional<double> TuneReport::callsToRepay() const {
  const std::optional<Timing> &ours = best.trial.timing;
  if (!baseline || !ours)
    return std::nullopt;
  double gain = baseline->fastestCusparse().timing.us - ours->us;
  if (gain <= 0)
    return std::nullopt;
  return std::ceil(best.trial.packSeconds * 1e6 / gain);
}

Result<Plan> sparseditto::storablePlan(const Candidate &candidate,
                                       const Problem &problem) {
  if (!candidate.source.empty())
    return *candidate.plan;
  return buildPlan(candidate.design, problem.signature, problem.target);
}

Result<Task> Task::of(Problem problem, Patterns patterns,
                      const TuneOptions &options) {
  problem.deterministic = options.deterministic;
  if (patterns.matrix)
    problem.op().addFeatures(problem.features, problem.signature,
                             *patterns.matrix);
  SD_ASSIGN(problem.weights, Weights::read(options.weights));
  Task task{problem,        std::move(patterns),     {},
            options.search, rankStrategies(problem), options.cache,
            options.records};
  SD_ASSIGN(task.challenge, llm::Challenge::open(options.llm));
  if (options.configs.empty()) {
    SD_ASSIGN(task.candidates, chooseCandidates(problem, task.ranking,
                                                options.search.everyDesign));
    return task;
  }
  for (const std::string &config : options.configs) {
    SD_ASSIGN(Design design, parseDesign(config));
    if (Status legal = checkDesign(design, problem.signature, problem.target,
                                   problem.deterministic);
        !legal)
      return fail("illegal config: ", legal.message());
    task.candidates.push_back(std::move(design));
  }
  task.search.everyDesign = true;
  task.search.refine = false;
  return task;
}

/// An earlier search may have been asked otherwise about cuSPARSE.
static void adaptBaseline(TuneReport &report, bool isWanted) {
  if (!isWanted) {
    report.baseline.reset();
    report.baselineFailure.clear();
  } else if (report.best.trial.timing && !report.baseline &&
             report.baselineFailure.empty()) {
    report.baselineFailure = "the cached search did not ask for it";
  }
}

static Result<TuneReport> searchOrRecall(Worker &worker, const Task &task,
                                         const Arena::Observer &observe) {
  auto searchAnew = [&] {
    Arena arena(worker, task, observe);
    return search(arena);
  };
  if (!task.records.empty()) {
    SD_TRY(checkRecordFile(task.records));
    SD_ASSIGN(TuneReport report, searchAnew());
    SD_TRY(
        appendRecord(task.records, TuningRecord::of(task.matrix, task.problem,
                                                    report.candidates)));
    return report;
  }
  if (!task.cache || !task.search.isUsual())
    return searchAnew();
  Result<TuningCache> cache = TuningCache::open();
  if (!cache) {
    task.search.progress(cache.message());
    return searchAnew();
  }
  CacheKey key(task.problem, task.patterns, task.candidates);
  if (std::optional<TuneReport> earlier =
          cache->find(key, task.search.budget)) {
    adaptBaseline(*earlier, task.search.baseline);
    return std::move(*earlier);
  }
  SD_ASSIGN(TuneReport report, searchAnew());
  // It would answer for the whole budget.
  if (isInterrupted())
    return report;
  if (Status stored = cache->store(key, task.search.budget, report); !stored)
    task.search.progress("the result was not cached: " + stored.message());
  return report;
}

/// Holds a contest, if anyone can take part.
static Status challenge(Worker &worker, const Task &task, TuneReport &report) {
  // An outside agent's score must not depend on what others have found.
  bool recalls =
      task.recallsWinners && task.measures() && task.challenge.command.empty();
  if (!recalls && !task.challenge)
    return ok();
  llm::Winners winners(task);
  std::vector<llm::Attempt> earlier =
      recalls ? winners.recall() : std::vector<llm::Attempt>();
  if (earlier.empty() && !task.challenge)
    return ok();
  Arena arena(worker, task);
  SD_ASSIGN(report.contest, llm::holdContest(arena, report, earlier));
  winners.remember(*report.contest, earlier);
  return ok();
}

struct Job::Progress {
  void setBest(const Candidate &candidate) {
    std::lock_guard lock(mutex);
    best = candidate;
  }

  std::mutex mutex;
  std::optional<Candidate> best;
};

bool Job::isDone() const {
  return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

std::optional<Candidate> Job::best() const {
  std::lock_guard lock(progress->mutex);
  return progress->best;
}

struct Tuner::Shared {
  std::unique_ptr<Worker> worker;
  std::timed_mutex inUse;
};

Result<std::unique_ptr<Tuner>> Tuner::create(const std::string &device,
                                             std::mutex *turn) {
  auto self = std::make_unique<Tuner>();
  self->shared = std::make_shared<Shared>();
  SD_ASSIGN(self->shared->worker, Worker::start(device));
  self->shared->worker->shareDevice(turn);
  self->device = self->shared->worker->device();
  return self;
}

Job Tuner::submit(Task task) {
  Job job;
  job.progress = std::make_shared<Job::Progress>();
  task.problem.target = device;
  if (task.patterns.matrix)
    task.problem.op().addFeatures(task.problem.features, task.problem.signature,
                                  *task.patterns.matrix);
  std::packaged_task work(
      [shared = shared, progress = job.progress, task = std::move(task)](
          const std::stop_token &cancelled) -> Result<TuneReport> {
        Cancellation scope(cancelled);
        std::unique_lock turn(shared->inUse, std::defer_lock);
        if (!waitUntil(
                [&](int most) {
                  return turn.try_lock_for(std::chrono::milliseconds(most));
                },
                INFINITY))
          return fail(kInterrupted);
        if (const Operator &op = task.problem.op();
            (op.operand == Operand::Sparse) != bool(task.patterns.rhs))
          return fail(op.name, task.patterns.rhs ? " has no" : " needs a",
                      " sparse right operand");
        if (task.patterns.matrix)
          SD_TRY(task.problem.op().checkPattern(task.problem.signature,
                                                *task.patterns.matrix));
        auto observe = [&](std::span<const Candidate> tried) {
          if (std::vector<size_t> order = standingsOf(task.problem, tried);
              !order.empty())
            progress->setBest(tried[order[0]]);
        };
        SD_ASSIGN(TuneReport report,
                  searchOrRecall(*shared->worker, task, observe));
        deferInterrupts();
        progress->setBest(report.best);
        SD_TRY(challenge(*shared->worker, task, report));
        if (report.contest && report.contest->winner)
          progress->setBest(*report.contest->winner);
        return report;
      });
  job.result = work.get_future();
  job.thread = std::jthread(std::move(work));
  return job;
}
