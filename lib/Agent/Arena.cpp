//===- Arena.cpp - The one loop that tries candidates ---------------------===//

#include "Arena.h"
#include "FamilySearch.h"
#include "sparseditto/Emulator/Emulator.h"
#include "sparseditto/Measure/Worker.h"
#include "sparseditto/Support/Interrupt.h"
#include "sparseditto/Support/Parallel.h"

using namespace sparseditto;

Arena::Arena(Worker &worker, const Task &task, Observer observe)
    : worker(worker), task(task),
      queue(std::bind_front(&Arena::compile, this),
            task.measures() ? std::max(1U, coreCount() - 1) : 1,
            /*yields=*/worker.sharesDevice()),
      observe(std::move(observe)) {
  worker.setPatterns(task.patterns);
}

const std::string &Arena::stamp() {
  if (patternStamp.empty()) {
    const Contract *contract = task.problem.op().contract();
    patternStamp = contract ? contract->stamp(task.patterns)
                            : Contract().stamp(task.patterns);
  }
  return patternStamp;
}

Result<Plan> Arena::compile(const Design &design,
                            const std::stop_token &stop) const {
  const Problem &problem = task.problem;
  if (!task.search.keep.empty())
    return buildPlan(design, problem.signature, problem.target);
  SD_ASSIGN(Plan plan, generatePlan(design, problem.signature, problem.target));
  if (!problem.target.emulated)
    SD_TRY(compilePlan(plan, problem.target.sm, stop));
  return plan;
}

Result<Plan> Arena::build(Candidate &candidate) {
  if (isInterrupted())
    return fail(kInterrupted);
  if (candidate.source.empty())
    return compile(candidate.design, {});
  auto compileInWorker = [&](const std::string &text, int sm) {
    Result<CompiledCuda> code = worker.compile(text, sm);
    if (code)
      candidate.compilerLog = code->log;
    else
      candidate.stage = Stage::Compile;
    return code;
  };
  candidate.stage = Stage::Contract;
  SD_ASSIGN(Plan plan,
            buildWrittenPlan(candidate.source, stamp(), task.problem.signature,
                             task.problem.target, compileInWorker));
  candidate.stage = Stage::Gate;
  return plan;
}

void Arena::judge(Candidate &candidate, Result<Plan> plan, double hopelessUs) {
  if (candidate.source.empty()) {
    candidate.config = printDesign(candidate.design);
    candidate.predictedUs = predictTime(task.problem, candidate.design);
  } else {
    candidate.config = nameSource(candidate.source);
  }
  if (!plan) {
    candidate.trial = {Verdict::Failed, plan.message()};
    return;
  }
  candidate.plan = std::make_shared<const Plan>(std::move(*plan));
  candidate.trial = worker.runTrial(*candidate.plan, hopelessUs);
  if (llvm::StringRef(candidate.trial.message).contains(kOnlyOnGpu))
    candidate.stage = Stage::Unsupported;
}

void Arena::profile(Candidate &candidate) {
  if (!candidate.trial.timing)
    return;
  if (profilerFailure.empty()) {
    if (Result<Profile> profile = worker.profile(*candidate.plan))
      candidate.profile = std::move(*profile);
    else
      profilerFailure = "the profiler failed: " + profile.message();
  }
  if (!candidate.profile)
    candidate.profile = Profile{.counterFailure = profilerFailure};
}

Candidate Arena::examine(Candidate candidate) {
  judge(candidate, build(candidate), 0);
  candidate = searchFamily(std::move(candidate), [&](std::string source) {
    Candidate member{.source = std::move(source)};
    judge(member, build(member), 0);
    return member;
  });
  profile(candidate);
  return candidate;
}

Trial Arena::repeat(const Candidate &candidate) {
  return worker.runTrial(*candidate.plan);
}

Status Arena::tryBatch(Proposer &proposer, std::vector<Candidate> wanted) {
  // The GPU need not idle while one kernel is slow to compile, unless a trial
  // takes longer than that: the budget then covers only the first few.
  constexpr double kLongCallUs = 5000;
  bool looksAhead = proposer.ranks && task.measures();
  size_t choice =
      looksAhead && predictTime(task.problem, wanted[0].design) < kLongCallUs
          ? 8
          : 1;
  Designs designs;
  for (const Candidate &candidate : wanted)
    designs.push_back(candidate.design);
  while (!wanted.empty() && !isInterrupted() && proposer.wantsMore(tried)) {
    size_t next = 0;
    if (proposer.ranks) {
      queue.want(llvm::ArrayRef(designs).take_front(looksAhead ? SIZE_MAX : 1));
      auto [index, plan] =
          queue.takeAny(llvm::ArrayRef(designs).take_front(choice));
      judge(wanted[next = index], std::move(plan), proposer.hopelessUs);
    } else {
      wanted[0] = examine(std::move(wanted[0]));
    }
    // It has no verdict.
    if (wanted[next].trial.message == kInterrupted)
      break;
    if (tried.emplace_back(std::move(wanted[next])).isRight())
      deferInterrupts();
    wanted.erase(wanted.begin() + ptrdiff_t(next));
    designs.erase(designs.begin() + ptrdiff_t(next));
    SD_TRY(proposer.note(tried));
    if (observe)
      observe(tried);
  }
  return ok();
}

Status Arena::run(Proposer &proposer) {
  for (bool isLast = false; !isLast;) {
    isLast = isInterrupted();
    std::vector<Candidate> wanted = proposer.propose(tried);
    if (wanted.empty())
      break;
    SD_TRY(tryBatch(proposer, std::move(wanted)));
  }
  // What follows is timed on a quiet host, and need not wait for spare kernels.
  queue.abandon();
  return ok();
}
