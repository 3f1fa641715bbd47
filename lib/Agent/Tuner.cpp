//===- Tuner.cpp - Finding the fastest right candidate --------------------===//

#include "sparseditto/Agent/Tuner.h"
#include "sparseditto/Measure/Worker.h"
#include "sparseditto/Support/Parallel.h"
#include "sparseditto/Support/Stopwatch.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

#include <algorithm>
#include <set>

using namespace sparseditto;

namespace {

/// One search. Candidates compile on all cores, ahead of their turn in the
/// worker.
class Search {
public:
  Search(Worker &worker, const Problem &problem, const SearchOptions &options);
  ~Search() { ++batch; }
  Result<TuneReport> run(std::vector<Design> candidates);

private:
  using Compiled = std::shared_future<Result<Plan>>;

  std::vector<std::pair<Design, Compiled>>
  startCompiling(const std::vector<Design> &designs);
  Status tryAll(const std::vector<std::pair<Design, Compiled>> &queue,
                double deadline);
  Status tryOne(const Design &design, const Compiled &compiled);
  Status refine();
  Status chooseWinner();
  /// The numbers of the right candidates, best first.
  std::vector<size_t> standings() const;
  double timeOf(size_t number) const { return report.candidates[number].us(); }
  void say(const std::string &line) const {
    if (options.progress)
      options.progress(line);
  }

  Worker &worker;
  const Problem &problem;
  const SearchOptions &options;
  bool measures;
  /// A full SpGEMM waits for the host, so its times suffer while kernels
  /// compile.
  bool isHostBound = problem.signature.op == kFullProduct;
  double budget;
  Stopwatch stopwatch;
  TuneReport report;
  /// By candidate.
  std::vector<Compiled> plans;
  std::set<Design> tried;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  /// Compilations of earlier batches are dropped unless they have begun.
  std::atomic<int> batch = 0;
  llvm::StdThreadPool pool;
};

} // namespace

/// Enough for some dozens of trials, of which packing and the gate take most.
static double defaultBudget(const Problem &problem) {
  const Features &f = problem.features;
  auto width = double(measuredWidth(problem.signature));
  // Wide operands have more designs, whose kernels take longer to compile.
  double seconds = (width > 32 ? 1.7 : 1) + f.entries * (2e-7 + 1.5e-9 * width);
  if (isSparseProduct(problem.signature.op))
    seconds =
        (problem.signature.op == kFullProduct ? 4 : 1.5) + 2e-8 * f.products;
  return std::clamp(seconds, kShortestDefaultBudget, kLongestDefaultBudget);
}

Search::Search(Worker &worker, const Problem &problem,
               const SearchOptions &options)
    : worker(worker), problem(problem), options(options),
      measures(!worker.device().emulated),
      budget(options.budget < 0 ? defaultBudget(problem) : options.budget),
      report{worker.device()},
      pool(llvm::hardware_concurrency(measures ? std::max(1U, coreCount() - 1)
                                               : 1)) {}

std::vector<std::pair<Design, Search::Compiled>>
Search::startCompiling(const std::vector<Design> &designs) {
  std::vector<std::pair<Design, Compiled>> queue;
  int own = ++batch;
  for (const Design &design : designs) {
    if (tried.contains(design))
      continue;
    queue.emplace_back(
        design, pool.async([this, design, own]() -> Result<Plan> {
          if (batch != own)
            return fail("dropped");
          if (!options.keep.empty())
            return buildPlan(design, problem.signature, report.device);
          SD_ASSIGN(Plan plan,
                    generatePlan(design, problem.signature, report.device));
          if (measures)
            SD_TRY(compilePlan(plan, report.device.sm));
          return plan;
        }));
  }
  return queue;
}

std::vector<size_t> Search::standings() const {
  const Features &f = problem.features;
  double csrBytes =
      f.entries * double(4 + sizeOf(problem.signature.type)) + 4 * (f.rows + 1);
  // An SpGEMM's workspace has a limit of its own.
  if (isSparseProduct(problem.signature.op))
    csrBytes = INFINITY;
  std::vector<size_t> right;
  for (auto [number, candidate] : llvm::enumerate(report.candidates))
    if (candidate.trial.verdict == Verdict::Ok)
      right.push_back(number);
  // A layout of over twice the CSR's size wins only if there is no other.
  std::ranges::stable_sort(right, {}, [&](size_t number) {
    return std::pair(double(report.candidates[number].trial.layoutBytes) >=
                         2 * csrBytes,
                     timeOf(number));
  });
  return right;
}

Status Search::tryOne(const Design &design, const Compiled &compiled) {
  if (!tried.insert(design).second)
    return ok();
  Candidate candidate{design, printDesign(&context, design),
                      predictTime(problem, design)};
  std::vector<size_t> earlier = standings();
  if (const Result<Plan> &plan = compiled.get()) {
    candidate.trial = worker.runTrial(
        *plan, measuredWidth(problem.signature),
        earlier.empty() || options.everyDesign ? 0 : timeOf(earlier[0]));
    if (!options.keep.empty()) {
      candidate.planFile =
          concat(options.keep, "/candidate-", plans.size() + 1, ".plan");
      SD_TRY(writePlan(candidate.planFile, *plan));
    }
  } else {
    candidate.trial.message = plan.message();
  }
  plans.push_back(compiled);
  const Trial &trial =
      report.candidates.emplace_back(std::move(candidate)).trial;

  size_t number = plans.size() - 1;
  const std::string &config = report.candidates[number].config;
  if (trial.verdict != Verdict::Ok)
    say(llvm::formatv("{0,4}  {1}: {2}: {3}", number + 1, nameOf(trial.verdict),
                      trial.message, config));
  else if (options.everyDesign || standings()[0] == number)
    say(llvm::formatv("{0,4}  {1,9:F2} us{2}  {3}", number + 1, timeOf(number),
                      measures ? "" : " predicted", config));
  return ok();
}

Status Search::tryAll(const std::vector<std::pair<Design, Compiled>> &queue,
                      double deadline) {
  for (const auto &[design, compiled] : queue) {
    // Where nothing is timed, more trials could not change the choice.
    bool enough = !measures || stopwatch.seconds() > deadline;
    if (enough && deadline != INFINITY && !standings().empty())
      break;
    SD_TRY(tryOne(design, compiled));
  }
  return ok();
}

/// Tries the neighbours of the best design that has not had its turn, then all
/// the changes that helped together, and so on.
Status Search::refine() {
  // A design that is further behind is unlikely to catch up, and smaller gains
  // are noise.
  constexpr double kContender = 1.2, kGain = 0.99;
  std::set<size_t> expanded;
  while (stopwatch.seconds() < budget) {
    std::vector<size_t> order = standings();
    auto next = std::ranges::find_if(
        order, [&](size_t number) { return !expanded.contains(number); });
    if (next == order.end() || timeOf(*next) > kContender * timeOf(order[0]))
      break;
    expanded.insert(*next);
    Design origin = report.candidates[*next].design, combined = origin;
    double toBeat = kGain * timeOf(*next);
    size_t first = plans.size();
    SD_TRY(tryAll(startCompiling(planNeighbours(problem, origin)), budget));

    std::vector<Design> combinations;
    for (size_t number : standings()) {
      if (number < first)
        continue;
      // A neighbour that gained nothing would only lead back to its origin.
      if (timeOf(number) >= toBeat) {
        expanded.insert(number);
        continue;
      }
      Design design =
          combineChanges(origin, report.candidates[number].design, combined);
      if (isWorthTrying(problem, design))
        combinations.push_back(combined = design);
    }
    combinations.resize(std::min<size_t>(combinations.size(), 5));
    // Worth a little overtime, since they are the likeliest winners so far.
    SD_TRY(tryAll(startCompiling(combinations), 1.15 * budget));
  }
  return ok();
}

/// The least of many noisy times is too low, so the leaders race again and the
/// winner is then timed once more.
Status Search::chooseWinner() {
  auto repeat = [&](size_t number) {
    return worker.runTrial(*plans[number].get(),
                           measuredWidth(problem.signature));
  };
  if (std::vector<size_t> order = standings(); measures && order.size() > 1)
    for (size_t number : std::span(order).first(
             std::min<size_t>(order.size(), isHostBound ? 6 : 3)))
      if (timeOf(number) < 1.03 * timeOf(order[0]) + (isHostBound ? 5 : 0))
        report.candidates[number].trial = repeat(number);
  for (size_t number : standings()) {
    Candidate &candidate = report.candidates[number];
    if (measures)
      candidate.trial = repeat(number);
    if (candidate.trial.verdict == Verdict::Ok) {
      report.best = candidate;
      return ok();
    }
  }
  const Trial &first = report.candidates.front().trial;
  return fail("no candidate is right; the first is ", nameOf(first.verdict),
              ": ", first.message);
}

Result<TuneReport> Search::run(std::vector<Design> candidates) {
  for (const Design &design : candidates)
    SD_TRY(checkDesign(design, problem.signature, report.device));
  if (!options.keep.empty())
    if (std::error_code error = llvm::sys::fs::create_directories(options.keep))
      return fail("cannot create '", options.keep, "': ", error.message());

  if (!measures)
    std::ranges::stable_sort(candidates, {}, [&](const Design &design) {
      return predictTime(problem, design);
    });
  std::vector<std::pair<Design, Compiled>> queue;
  if (!isHostBound)
    queue = startCompiling(candidates);
  const Signature &signature = problem.signature;
  bool isProduct = isSparseProduct(signature.op);
  if (isProduct)
    SD_TRY(worker.prepareProduct(signature.type));
  if (options.baseline && measures) {
    Result<Baseline> baseline =
        isProduct
            ? worker.measureProductBaseline(signature.op, signature.type)
            : worker.measureBaseline(signature.type, measuredWidth(signature));
    if (baseline)
      report.baseline = *baseline;
    else
      report.baselineFailure = baseline.message();
  }
  if (isHostBound)
    queue = startCompiling(candidates);
  // The budget is the search's alone.
  budget += stopwatch.seconds();
  double start = stopwatch.seconds(), share = options.refine ? 0.55 : 1;
  SD_TRY(tryAll(queue, options.everyDesign ? INFINITY
                                           : start + share * (budget - start)));
  // One slow packing must not keep whole strategies from their turn.
  queue.resize(std::min<size_t>(queue.size(), 12));
  SD_TRY(tryAll(queue, start + 0.8 * (budget - start)));
  if (standings().empty())
    SD_TRY(
        tryAll(startCompiling({genericDesign(problem.signature)}), INFINITY));
  if (measures && options.refine)
    SD_TRY(refine());
  ++batch;
  if (isHostBound)
    pool.wait();
  SD_TRY(chooseWinner());
  report.seconds = stopwatch.seconds();
  return std::move(report);
}

std::optional<double> TuneReport::callsToRepay() const {
  const std::optional<Timing> &ours = best.trial.timing;
  if (!baseline || !ours || ours->us >= baseline->timing.us)
    return std::nullopt;
  return std::ceil(best.trial.packSeconds * 1e6 /
                   (baseline->timing.us - ours->us));
}

Tuner::Tuner(std::unique_ptr<Worker> worker) : worker(std::move(worker)) {}
Tuner::~Tuner() = default;

Result<std::unique_ptr<Tuner>> Tuner::create(const std::string &device) {
  SD_ASSIGN(auto worker, Worker::start(device));
  return std::unique_ptr<Tuner>(new Tuner(std::move(worker)));
}

const DeviceInfo &Tuner::target() const { return worker->device(); }

Result<TuneReport> Tuner::search(std::shared_ptr<const CsrPattern> pattern,
                                 const Problem &problem,
                                 std::vector<Design> candidates,
                                 const SearchOptions &options,
                                 std::shared_ptr<const CsrPattern> rhs) {
  if (isSparseProduct(problem.signature.op) && !rhs)
    return fail("an SpGEMM needs a right operand");
  worker->setPattern(std::move(pattern), std::move(rhs));
  return Search(*worker, problem, options).run(std::move(candidates));
}
