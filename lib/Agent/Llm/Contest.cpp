//===- Contest.cpp - Challenging the built-in search's winner -------------===//

#include "../Arena.h"
#include "sparseditto/Agent/Llm/Proposers.h"
#include "sparseditto/Agent/Llm/Questions.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using namespace sparseditto::llm;

namespace {

/// Another program, which has made `replies` to `prompt`.
class AgentProposer final : public TurnTaker {
public:
  AgentProposer(std::string prompt, std::span<const std::string> replies,
                Briefing task, const Trajectory &earlier)
      : TurnTaker(std::move(task), {}), prompt(std::move(prompt)),
        replies(replies) {
    result.trajectories.emplace_back();
    for (const Turn &turn : earlier)
      written[earlierReplies = turn.number] = turn.candidate;
  }

private:
  std::vector<Exchange> next() override {
    if (taken == replies.size() || isInterrupted())
      return {};
    return {
        {&result.trajectories[0], kExternal, {"", prompt}, {replies[taken++]}}};
  }

  std::string prompt;
  std::span<const std::string> replies;
  size_t taken = 0;
};

} // namespace

Result<Challenge> Challenge::open(const Options &options) {
  const auto &[endpoint, loop, trajectories, sharesPattern] = options;
  if (loop.changes < 1 || loop.changes > 256)
    return fail("llm-changes must be from 1 to 256");
  if (loop.rounds < 0 || loop.rounds > 1000)
    return fail("llm-rounds must be from 0 to 1000");
  Challenge challenge{nullptr, loop, trajectories, sharesPattern};
  if (!endpoint.url.empty()) {
    if (loop.branches < 1 || loop.branches > 16)
      return fail("llm-branches must be from 1 to 16");
    SD_ASSIGN(challenge.model, openModel(endpoint));
  } else if (!endpoint.model.empty() || !endpoint.transcript.empty()) {
    return fail("model and transcript need llm, the URL of the model");
  }
  if (!trajectories.empty())
    SD_TRY(TrajectoryFile::open(trajectories, ""));
  return challenge;
}

/// The winner, and then the fastest of each other strategy, so that a
/// model sees what else has been tried.
static std::vector<KnownDesign> leadersOf(const TuneReport &report,
                                          const Attempt &reference) {
  constexpr size_t kMostShown = 6;
  std::vector<Candidate> candidates = report.candidates;
  std::ranges::stable_sort(candidates, {}, &Candidate::us);
  std::vector<KnownDesign> leaders = {
      {reference.config, reference.measuredUs()}};
  std::set strategies = {strategyOf(reference.design)};
  for (const Candidate &candidate : candidates)
    if (candidate.isRight() && leaders.size() < kMostShown &&
        strategies.insert(strategyOf(candidate.design)).second)
      leaders.push_back({candidate.config, candidate.measuredUs()});
  return leaders;
}

static Status admitsSource(const Problem &problem) {
  if (problem.deterministic)
    return fail("written kernels are not known to be deterministic");
  SD_TRY(contractOf(problem.signature));
  return findCudaCompiler();
}

/// Also tries the design to beat afresh, as `reference`.
static Result<Briefing> briefingOf(Arena &arena, const TuneReport &report,
                                   Attempt &reference) {
  const Task &task = arena.task;
  Briefing briefing{.problem = task.problem,
                    .ranking = task.ranking,
                    .admitsSource = admitsSource(task.problem),
                    .rhsEntries = task.rhsEntries()};
  briefing.sourceOf = [&task](const Design &design) {
    return sourceOf(design, task.problem.signature, task.problem.target);
  };
  briefing.questions =
      describeQuestions(task.patterns, task.challenge.sharesPattern);
  briefing.answer = [&task](const std::string &question) {
    return answerQuestion(task.patterns, question,
                          task.challenge.sharesPattern);
  };
  Candidate best = arena.examine({report.best.design});
  // After an interrupt, its earlier trial stands.
  reference =
      assess(briefing, best.trial.message == kInterrupted ? report.best : best);
  if (!reference.isRight())
    return fail("the design to beat is not right: ", reference.trial.message);
  reference.origin = "builtin";
  if (reference.plan)
    for (const PackerCall &call : reference.plan->tuned.packers)
      if (const PackerInfo *packer = findPacker(call.packer))
        briefing.packers.push_back(packer);
  briefing.reference = reference.trial;
  briefing.designs = leadersOf(report, reference);
  std::vector<std::string> &notes = briefing.notes;
  if (report.baseline)
    notes.push_back(
        llvm::formatv("cuSPARSE takes {0:F2} us.",
                      report.baseline->fastestCusparse().timing.us));
  if (!reference.advice.empty())
    notes.push_back("The profile of design 0:\n" + reference.feedback());
  if (task.problem.target.emulated)
    notes.emplace_back(
        "There is no GPU here: designs and sources are checked on an "
        "emulator, but nothing is timed.");
  return briefing;
}

/// Replaces each with what becomes of it.
static void tryEarlier(Arena &arena, const Briefing &briefing,
                       std::vector<Attempt> &earlier) {
  for (Attempt &attempt : earlier) {
    std::string origin = attempt.origin;
    attempt = assess(briefing, arena.examine(attempt));
    attempt.origin = origin;
    arena.task.search.progress(
        concat(origin, ": ", attempt.config, " -> ", attempt.summary()));
  }
}

static std::unique_ptr<TurnTaker>
challengerOf(const Challenge &challenge, const Briefing &briefing,
             const TuneReport &report, std::span<const Attempt> earlier,
             const Trajectory &external, std::string &brief) {
  if (!challenge.model) {
    brief = writeBrief(briefing, external, challenge.command);
    return std::make_unique<AgentProposer>(brief, challenge.replies, briefing,
                                           external);
  }
  Designs known;
  for (const Candidate &candidate : report.candidates)
    known.push_back(candidate.design);
  auto best = std::ranges::max_element(earlier, {}, &Attempt::score);
  bool isSeed =
      best != earlier.end() && best->outcome == Outcome::Ok && best->speedUp;
  return modelProposer(*challenge.model, challenge.loop, briefing, known,
                       isSeed ? &*best : nullptr);
}

std::string ContestReport::account() const {
  size_t earlier =
      llvm::count_if(attempts, [](const Attempt &own) { return !own.turn; });
  return concat(earlier ? concat(earlier, " earlier winner",
                                 earlier > 1 ? "s" : "", " took part")
                        : "",
                earlier && hadChallenger ? ", and " : "",
                hadChallenger ? "the model made " + summary() : "");
}

Result<ContestReport> llm::holdContest(Arena &arena, const TuneReport &report,
                                       std::vector<Attempt> earlier) {
  const Task &task = arena.task;
  const Challenge &challenge = task.challenge;
  const Signature &signature = task.problem.signature;
  ContestReport contest;
  contest.stamp = arena.stamp();
  std::optional<TrajectoryFile> file;
  if (!challenge.trajectories.empty()) {
    SD_ASSIGN(file, TrajectoryFile::open(
                        challenge.trajectories,
                        concat(signature.op, " ", signature.form(), " ",
                               signature.width, " ", contest.stamp)));
  }
  SD_ASSIGN(Briefing briefing, briefingOf(arena, report, contest.reference));
  tryEarlier(arena, briefing, earlier);
  if ((contest.hadChallenger = bool(challenge))) {
    std::unique_ptr<TurnTaker> proposer = challengerOf(
        challenge, briefing, report, earlier,
        file ? file->externalTurns() : Trajectory(), contest.brief);
    proposer->progress = task.search.progress;
    SD_TRY(arena.run(*proposer));
    static_cast<Consultation &>(contest) = proposer->finish();
  }
  llvm::append_range(contest.attempts, earlier);

  const Attempt *winner =
      findWinner([&](const Candidate &own) { return arena.repeat(own); },
                 contest.reference, contest.attempts);
  for (const Trajectory &turns : contest.trajectories)
    if (file && contest.recorded)
      contest.recorded = file->add(turns);
  for (auto [number, attempt] : llvm::enumerate(contest.attempts))
    if (attempt.plan && !task.search.keep.empty()) {
      attempt.planFile =
          concat(task.search.keep, "/attempt-", number + 1, ".plan");
      SD_TRY(writePlan(attempt.planFile, *attempt.plan));
    }
  if (winner)
    contest.winner = *winner;
  return contest;
}

const Attempt *
llm::findWinner(llvm::function_ref<Trial(const Candidate &)> repeat,
                const Attempt &reference, std::span<Attempt> attempts) {
  constexpr size_t kMostRaces = 3;
  // Less is noise, and no reason to give up a plan that suits any pattern.
  constexpr double kLeastGain = 1.02;
  std::vector<Attempt *> rivals;
  for (Attempt &attempt : attempts)
    if (attempt.outcome == Outcome::Ok && attempt.speedUp > 1.0)
      rivals.push_back(&attempt);
  std::ranges::stable_sort(rivals, std::greater(), &Attempt::score);
  for (Attempt *rival : llvm::ArrayRef(rivals).take_front(kMostRaces)) {
    Trial defence = repeat(reference);
    Trial attack = repeat(*rival);
    if (attack.message == kInterrupted)
      return *rival->speedUp >= kLeastGain ? rival : nullptr;
    rival->trial = std::move(attack);
    rival->outcome = outcomeOf(rival->trial.verdict);
    rival->speedUp.reset();
    if (!rival->isRight())
      continue;
    const Trial &toBeat = defence.timing ? defence : reference.trial;
    rival->speedUp = toBeat.timing->us / rival->trial.timing->us;
    if (*rival->speedUp >= kLeastGain)
      return rival;
  }
  return nullptr;
}
