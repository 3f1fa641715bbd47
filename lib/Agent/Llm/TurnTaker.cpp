//===- TurnTaker.cpp - From replies to candidates, and to turns -----------===//

#include "Json.h"
#include "sparseditto/Agent/Llm/Proposers.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/ADT/StringExtras.h"

using namespace sparseditto;
using namespace sparseditto::llm;

static constexpr size_t kMostAnswerBytes = 60'000;

std::map<Outcome, int> Consultation::outcomes() const {
  std::map<Outcome, int> counts;
  for (const Attempt &attempt : attempts)
    if (attempt.turn)
      ++counts[attempt.outcome];
  return counts;
}

std::string Consultation::summary() const {
  std::vector<std::string> counts;
  for (auto [outcome, count] : outcomes())
    counts.push_back(concat(count, " ", nameOf(outcome)));
  return concat(llvm::sum_of(llvm::make_second_range(outcomes())), " attempts",
                counts.empty() ? "" : " (" + llvm::join(counts, ", ") + ")",
                " in ", usage.requests, " requests, with ", usage.inputTokens,
                " tokens in and ", usage.outputTokens, " out",
                warning.empty() ? "" : "; ", warning,
                stopped.empty() ? "" : "; it stopped early: ", stopped);
}

Attempt TurnTaker::readDesign(const Result<std::string> &config) {
  if (!config)
    return Attempt::failure(Outcome::Illegal, config.message());
  const Problem &problem = task.problem;
  Result<Design> design = parseDesign(*config);
  if (Status legal = design ? checkDesign(*design, problem.signature,
                                          problem.target, problem.deterministic)
                            : design.failure();
      !legal)
    return Attempt::failure(Outcome::Illegal, legal.message(), *config);
  if (!triedDesigns.insert(*design).second)
    return Attempt::failure(Outcome::Repeated, "this design is known already",
                            printDesign(*design));
  return {{*design, printDesign(*design)}, Outcome::Ok};
}

Result<std::string> TurnTaker::sourceOf(int number) const {
  auto found = written.find(number);
  if (found == written.end() || found->second.empty())
    return fail("there is no source ", number);
  if (!found->second.starts_with("#sparseditto"))
    return found->second;
  SD_ASSIGN(Design design, parseDesign(found->second));
  return task.sourceOf(design);
}

/// Models often send only the kernels that they were shown, without their plan.
static std::string withPlanOf(const Result<std::string> &base,
                              const std::string &source) {
  Result<llvm::StringRef> script = base ? findScript(*base) : base.failure();
  if (!script)
    return source;
  return concat("/* plan\n", script->str(), "*/\n",
                llvm::StringRef(*base).contains("using namespace sd;")
                    ? "using namespace sd;\n"
                    : "",
                source);
}

Result<std::string> TurnTaker::wholeSource(const Proposal &proposal,
                                           int base) const {
  // The base may have to be generated and printed first.
  if (proposal.edits.empty() && findScript(proposal.source))
    return proposal.source;
  Result<std::string> start = task.admitsSource
                                  ? sourceOf(proposal.base.value_or(base))
                                  : task.admitsSource.failure();
  if (proposal.edits.empty())
    return withPlanOf(start, proposal.source);
  return start ? applyEdits(*start, proposal.edits) : start;
}

Attempt TurnTaker::readSource(const Proposal &proposal, int base) {
  Result<std::string> source = wholeSource(proposal, base);
  if (!source)
    return Attempt::failure(task.admitsSource ? Outcome::Misplaced
                                              : Outcome::Unsupported,
                            source.message());
  if (!triedSources.insert(*source).second)
    return Attempt::failure(Outcome::Repeated, "this source was tried already");
  Attempt attempt =
      Attempt::failure(task.admitsSource ? Outcome::Ok : Outcome::Unsupported,
                       task.admitsSource.message(), nameSource(*source));
  attempt.source = *source;
  return attempt;
}

static Result<Proposal> readProposal(const Reply &reply) {
  if (reply.stop == Stop::Truncated)
    return fail("the reply was cut off; be briefer");
  if (reply.stop == Stop::Refused)
    return fail("the model refused");
  return parseProposal(reply.text);
}

TurnTaker::Pending TurnTaker::beginTurn(Exchange exchange) {
  Pending own{std::move(exchange), ++replyCount};
  std::vector<Attempt> &attempts = own.attempts;
  Result<Proposal> proposal = readProposal(own.reply);
  if (!proposal) {
    const Outcome causes[] = {Outcome::Unreadable, Outcome::Truncated,
                              Outcome::Refused};
    attempts = {
        Attempt::failure(causes[int(own.reply.stop)], proposal.message())};
    return own;
  }
  int base = own.reply.base.value_or(own.request.base);
  for (const std::string &question : proposal->questions) {
    llvm::StringRef name = question;
    Result<std::string> source = name.consume_front("kernel ")
                                     ? sourceOf(proposal->base.value_or(base))
                                     : fail();
    std::string answer =
        source ? concat("> ", question, "\n", quoteKernel(*source, name.trim()))
        : isInterrupted() ? ""
                          : task.answer(question);
    own.answers += answer;
    // A prompt keeps the latest, as far as they fit.
    std::erase(answers, answer);
    answers.push_back(answer);
    while (answers.size() > 1 &&
           llvm::join(answers, "").size() > kMostAnswerBytes)
      answers.erase(answers.begin());
  }
  if (!proposal->source.empty() || !proposal->edits.empty()) {
    own.summary = proposal->summary.empty() ? "" : proposal->summary + " -> ";
    attempts.push_back(readSource(*proposal, base));
    written[earlierReplies + own.turn] = attempts[0].source;
  }
  std::vector<Result<std::string>> configs(proposal->configs.begin(),
                                           proposal->configs.end());
  for (const Variation &variation : proposal->variations)
    if (variation.base < 0 || variation.base >= std::ssize(task.designs))
      configs.emplace_back(fail("there is no design ", variation.base));
    else
      configs.push_back(
          applyChanges(task.designs[variation.base].config, variation.changes));
  for (const auto &config : llvm::ArrayRef(configs).take_front(own.most))
    attempts.push_back(readDesign(config));
  if (attempts.empty())
    attempts = {Attempt::failure(Outcome::Asked,
                                 llvm::join(proposal->questions, "; "))};
  return own;
}

void TurnTaker::endTurn(Pending &own, std::span<const Candidate> &trials) {
  std::vector<Attempt> judged;
  for (Attempt &attempt : own.attempts)
    if (attempt.outcome != Outcome::Ok) {
      judged.push_back(std::move(attempt));
    } else if (!trials.empty()) {
      judged.push_back(assess(task, trials.front()));
      trials = trials.subspan(1);
    } else {
      // It has no verdict, and a reward of 0 would be a false one.
      result.stopped = kInterrupted;
    }
  if (judged.empty())
    return;
  judged[0].answers = own.answers;
  std::vector<std::string> summaries;
  for (Attempt &attempt : judged) {
    attempt.origin = own.origin;
    attempt.turn = own.turn;
    bool isDesign = !attempt.config.empty() && attempt.source.empty();
    summaries.push_back((isDesign ? attempt.config + " -> " : own.summary) +
                        attempt.summary());
    progress(concat(own.origin, ": ", attempt.config,
                    attempt.config.empty() ? "" : " -> ", attempt.summary()));
    if (attempt.outcome == Outcome::Ok && isDesign)
      task.designs.push_back({attempt.config, attempt.measuredUs()});
  }
  const Attempt &best = *std::ranges::max_element(judged, {}, &Attempt::score);
  int number = earlierReplies + own.turn;
  if (best.source.empty())
    written[number] = best.config;
  own.turns->push_back(
      {own.origin, own.request.system, own.request.user, own.reply.text,
       written[number], printJson(best.toJson()),
       llvm::join(summaries, "\n   "), best.feedback(), best.score(), number});
  llvm::append_range(result.attempts, judged);
  noteTurn(own, best);
}

std::vector<Candidate> TurnTaker::propose(std::span<const Candidate> tried) {
  std::vector<Candidate> wanted;
  while (wanted.empty()) {
    std::span<const Candidate> trials = tried.subspan(seen);
    seen = tried.size();
    for (Pending &own : round)
      endTurn(own, trials);
    round.clear();
    for (Exchange &exchange : next())
      round.push_back(beginTurn(std::move(exchange)));
    if (round.empty())
      break;
    for (const Pending &own : round)
      for (const Attempt &attempt : own.attempts)
        if (attempt.outcome == Outcome::Ok)
          wanted.push_back({.design = attempt.design,
                            .config = attempt.config,
                            .source = attempt.source});
  }
  return wanted;
}
