//===- TurnTaker.cpp - From replies to candidates, and to turns -----------===//

#include "Json.h"
#include "sparseditto/Agent/Llm/Proposers.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/ADT/StringExtras.h"

using namespace sparseditto;
using namespace sparseditto::llm;

std::map<Outcome, int> Consultation::outcomes() const {
  std::map<Outcome, int> counts;
  for (const Attempt &attempt : attempts)
    ++counts[attempt.outcome];
  return counts;
}

std::string Consultation::summary() const {
  std::vector<std::string> counts;
  for (auto [outcome, count] : outcomes())
    counts.push_back(concat(count, " ", nameOf(outcome)));
  return concat(attempts.size(), " attempts",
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

Attempt TurnTaker::readSource(const std::string &source) {
  if (!triedSources.insert(source).second)
    return Attempt::failure(Outcome::Repeated, "this source was tried already");
  Attempt attempt =
      Attempt::failure(task.admitsSource ? Outcome::Ok : Outcome::Unsupported,
                       task.admitsSource.message(), nameSource(source));
  attempt.source = source;
  return attempt;
}

static Result<Proposal> readProposal(const Reply &reply) {
  if (reply.stop == Stop::Truncated)
    return fail("the reply was cut off; be briefer");
  if (reply.stop == Stop::Refused)
    return fail("the model refused");
  return parseProposal(reply.text);
}

void TurnTaker::beginTurn() {
  ++replyCount;
  proposal = readProposal(exchange->reply);
  if (!proposal) {
    const Outcome causes[] = {Outcome::Unreadable, Outcome::Truncated,
                              Outcome::Refused};
    attempts = {Attempt::failure(causes[int(exchange->reply.stop)],
                                 proposal.message())};
    return;
  }
  attempts.clear();
  if (!proposal->source.empty())
    attempts.push_back(readSource(proposal->source));
  std::vector<Result<std::string>> configs(proposal->configs.begin(),
                                           proposal->configs.end());
  for (const Variation &variation : proposal->variations)
    if (variation.base < 0 || variation.base >= std::ssize(task.designs))
      configs.emplace_back(fail("there is no design ", variation.base));
    else
      configs.push_back(
          applyChanges(task.designs[variation.base].config, variation.changes));
  for (const auto &config : llvm::ArrayRef(configs).take_front(exchange->most))
    attempts.push_back(readDesign(config));
}

void TurnTaker::endTurn(std::span<const Candidate> trials) {
  std::vector<Attempt> judged;
  for (Attempt &attempt : attempts)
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
  const auto &[turns, origin, request, reply, most] = *exchange;
  std::vector<std::string> summaries;
  for (Attempt &attempt : judged) {
    attempt.origin = origin;
    attempt.turn = replyCount;
    summaries.push_back(attempt.config.empty()
                            ? attempt.summary()
                            : attempt.config + " -> " + attempt.summary());
    progress(concat(origin, ": ", summaries.back()));
    if (attempt.outcome == Outcome::Ok && attempt.source.empty())
      task.designs.push_back({attempt.config, attempt.measuredUs()});
  }
  const Attempt &best = *std::ranges::max_element(judged, {}, &Attempt::score);
  std::string summary = llvm::join(summaries, "\n   ");
  if (proposal && !proposal->source.empty())
    summary = concat(proposal->summary, proposal->summary.empty() ? "" : " -> ",
                     best.summary());
  turns->push_back({origin, request.system, request.user, reply.text,
                    best.source.empty() ? best.config : best.source,
                    print(best.toJson()), summary, best.feedback(),
                    best.score()});
  llvm::append_range(result.attempts, judged);
}

std::vector<Candidate> TurnTaker::propose(std::span<const Candidate> tried) {
  std::vector<Candidate> wanted;
  while (wanted.empty()) {
    if (exchange)
      endTurn(tried.subspan(seen));
    seen = tried.size();
    if (!(exchange = next()))
      break;
    beginTurn();
    for (const Attempt &attempt : attempts)
      if (attempt.outcome == Outcome::Ok)
        wanted.push_back({.design = attempt.design,
                          .config = attempt.config,
                          .source = attempt.source});
  }
  return wanted;
}
