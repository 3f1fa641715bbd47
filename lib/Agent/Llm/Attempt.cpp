//===- Attempt.cpp - What became of a proposal ----------------------------===//

#include "sparseditto/Agent/Llm/Attempt.h"
#include "Json.h"
#include "sparseditto/Measure/Fields.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using namespace sparseditto::llm;

static constexpr double kScoreIfRight = 0.3;

const char *llm::nameOf(Outcome outcome) {
  const char *names[] = {"ok",      "oversized",  "asked",    "truncated",
                         "refused", "unreadable", "repeated", "misplaced",
                         "illegal", "contract",   "compile",  "unsupported",
                         "wrong",   "failed",     "timeout"};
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
  return {{.config = shorten(config, kLongestMessage),
           .trial = {Verdict::Failed, shorten(message, kLongestMessage)}},
          outcome};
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

json::Object Attempt::toJson() const {
  json::Object object{{"config", config},
                      {"origin", origin},
                      {"status", sparseditto::nameOf(trial.verdict)},
                      {"kind", nameOf(outcome)},
                      {"us", measuredUs()},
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
    object["message"] = validUtf8(trial.message);
  if (!answers.empty())
    object["answers"] = answers;
  if (!planFile.empty())
    object["plan"] = validUtf8(planFile);
  if (!compilerLog.empty())
    object["compiler"] = shorten(compilerLog, kLongestMessage);
  if (profile) {
    object["kernels"] = sparseditto::toJson(profile->kernels);
    object["counters"] = sparseditto::toJson(profile->counters);
  }
  return object;
}
