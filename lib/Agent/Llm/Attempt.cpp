//===- Attempt.cpp - What became of a proposal ----------------------------===//

#include "sparseditto/Agent/Llm/Attempt.h"
#include "Json.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using namespace sparseditto::llm;

static constexpr double kScoreIfRight = 0.3;
/// Later errors of a compiler mostly follow from the first.
static constexpr size_t kLongestMessage = 3000;

const char *llm::nameOf(Outcome outcome) {
  const char *names[] = {"ok",         "oversized",   "truncated", "refused",
                         "unreadable", "repeated",    "illegal",   "contract",
                         "compile",    "unsupported", "wrong",     "failed",
                         "timeout"};
  static_assert(std::size(names) == int(Outcome::Timeout) + 1);
  return names[int(outcome)];
}

Outcome llm::outcomeOf(Verdict verdict) {
  const Outcome outcomes[] = {Outcome::Ok, Outcome::Wrong, Outcome::Failed,
                              Outcome::Timeout};
  return outcomes[int(verdict)];
}

Attempt Attempt::failure(Outcome outcome, std::string message,
                         std::string config) {
  return {.outcome = outcome,
          .config = shorten(config, kLongestMessage),
          .trial = {Verdict::Failed, shorten(message, kLongestMessage)}};
}

double Attempt::score() const {
  if (!isRight())
    return 0;
  return kScoreIfRight + (outcome == Outcome::Ok ? speedUp.value_or(0) : 0);
}

std::string Attempt::summary() const {
  std::string text = nameOf(outcome);
  if (trial.timing)
    text += llvm::formatv(", {0:F2} us", trial.timing->us);
  if (speedUp)
    text += llvm::formatv(", speed-up {0:F2}", *speedUp);
  if (!trial.message.empty())
    text +=
        ": " + shorten(llvm::join(llvm::split(trial.message, '\n'), " "), 200);
  return text;
}

std::string Attempt::feedback() const {
  return isRight() ? llvm::join(advice, "\n") : trial.message;
}

static void addProfile(json::Object &object, const Profile &profile) {
  json::Array kernels;
  for (const KernelResources &kernel : profile.kernels)
    kernels.push_back(
        json::Object{{"name", kernel.name},
                     {"block", kernel.block},
                     {"registers", kernel.registers},
                     {"local_bytes", kernel.localBytes},
                     {"static_shared_bytes", kernel.sharedBytes}});
  object["kernels"] = std::move(kernels);
  if (!profile.counters)
    return;
  json::Object counters;
  for (const CounterInfo &counter : kCounters)
    counters[counter.name] = *profile.counters.*counter.member;
  object["counters"] = std::move(counters);
}

json::Object Attempt::toJson() const {
  json::Object object{
      {"config", config},
      {"origin", origin},
      {"status", sparseditto::nameOf(trial.verdict)},
      {"kind", nameOf(outcome)},
      {"us", trial.timing ? json::Value(trial.timing->us) : nullptr},
      {"speedup", speedUp},
      {"score", score()},
      {"floor_us", floorUs},
      {"counters", nullptr},
      {"advice", json::Array(advice)}};
  if (isRight()) {
    object["pack_s"] = trial.packSeconds;
    object["packed_bytes"] = trial.layoutBytes;
  }
  if (!trial.message.empty())
    object["message"] = jsonText(trial.message);
  if (!planFile.empty())
    object["plan"] = jsonText(planFile);
  if (!compilerLog.empty())
    object["compiler"] = shorten(compilerLog, kLongestMessage);
  if (profile)
    addProfile(object, *profile);
  return object;
}
