//===- Summary.cpp - What a tuning job found, as text and as JSON ---------===//

#include "sparseditto/Measure/Fields.h"
#include "sparseditto/Study/Console.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;

using llvm::formatv;
using llvm::json::Object;
using llvm::json::Value;

static bool hasSparseResult(const Signature &signature) {
  return operatorOf(signature).operand == Operand::Sparse;
}

static void addSizes(Object &object, const Trial &trial) {
  object["result_entries"] = trial.resultEntries;
  object["workspace_bytes"] = trial.layoutBytes;
  object["peak_bytes"] = trial.peakBytes;
}

static void addReadings(Object &object, const Timing &timing) {
  if (timing.backToBackUs)
    object["back_to_back_us"] = *timing.backToBackUs;
  if (timing.joules)
    object["joules"] = *timing.joules;
  if (const std::optional<Clocks> &clocks = timing.clocks)
    object["clocks"] = toJson(*clocks);
}

static Value jsonOf(const Candidate &candidate, const Signature &signature) {
  const Trial &trial = candidate.trial;
  Object object{
      {"config", candidate.config},
      {"origin", "builtin"},
      {"status", nameOf(trial.verdict)},
      {"us", trial.timing ? Value(trial.timing->us) : nullptr},
      {"stream_us", trial.timing ? Value(trial.timing->streamUs) : nullptr},
      {"deterministic", isDeterministic(candidate.design)},
      {"predicted_us", candidate.predictedUs},
      {"pack_s", trial.packSeconds},
      {"packed_bytes", trial.layoutBytes}};
  if (hasSparseResult(signature) && trial.verdict == Verdict::Ok)
    addSizes(object, trial);
  if (trial.timing)
    addReadings(object, *trial.timing);
  if (!trial.message.empty())
    object["message"] = trial.message;
  if (!candidate.planFile.empty())
    object["plan"] = llvm::json::fixUTF8(candidate.planFile);
  return object;
}

static Value jsonOf(const llm::Attempt &attempt, const Signature &signature) {
  Object object = attempt.toJson();
  if (hasSparseResult(signature) && attempt.isRight())
    addSizes(object, attempt.trial);
  return object;
}

static void addContest(Object &object, const llm::ContestReport &contest,
                       const Signature &signature, const std::string &model) {
  for (const llm::Attempt &attempt : contest.attempts)
    if (!attempt.config.empty())
      object.getArray("candidates")->push_back(jsonOf(attempt, signature));
  if (contest.winner) {
    object["builtin_best"] = Value(*object.get("best"));
    object["best"] = jsonOf(*contest.winner, signature);
  }
  if (!contest.hadChallenger)
    return;
  Object outcomes;
  for (auto [outcome, count] : contest.outcomes())
    outcomes[nameOf(outcome)] = count;
  object["llm"] = Object{
      {"model", llvm::json::fixUTF8(model)},
      {"attempts", llvm::sum_of(llvm::make_second_range(contest.outcomes()))},
      {"outcomes", std::move(outcomes)},
      {"requests", contest.usage.requests},
      {"input_tokens", contest.usage.inputTokens},
      {"output_tokens", contest.usage.outputTokens},
      {"warning", contest.warning.empty() ? nullptr : Value(contest.warning)},
      {"stopped", contest.stopped.empty()
                      ? nullptr
                      : Value(llvm::json::fixUTF8(contest.stopped))}};
}

void sparseditto::printTuneJson(const TuneReport &report,
                                const Signature &signature,
                                const std::string &model) {
  llvm::json::Array candidates;
  for (const Candidate &candidate : report.candidates)
    candidates.push_back(jsonOf(candidate, signature));
  Object object{{"device", report.device.name},
                {"measured", report.best.trial.timing.has_value()},
                {"cached", report.cached},
                {"best", jsonOf(report.best, signature)},
                {"candidates", std::move(candidates)},
                {"cusparse", nullptr},
                {"calls_to_repay", report.callsToRepay()},
                {"floor_us", report.floorUs},
                {"tune_s", report.seconds}};
  if (hasSparseResult(signature))
    addSizes(object, report.best.trial);
  if (const std::optional<Baseline> &baseline = report.baseline) {
    Object theirs{{"config", baseline->config},
                  {"us", baseline->timing.us},
                  {"stream_us", baseline->timing.streamUs},
                  {"default_us", nullptr}};
    if (baseline->defaultUs > 0)
      theirs["default_us"] = baseline->defaultUs;
    if (baseline->version)
      theirs["version"] = *baseline->version;
    addReadings(theirs, baseline->timing);
    object["cusparse"] = std::move(theirs);
    if (baseline->peers)
      object["peers"] = toJson(*baseline->peers);
  }
  if (report.contest)
    addContest(object, *report.contest, signature, model);
  llvm::outs() << formatv("{0:2}\n", Value(std::move(object)));
}

static void printReadings(const Timing &timing) {
  if (timing.backToBackUs)
    summaryStream() << formatv("alone     {0,9:F2} us  back to back; the times "
                               "above have a kernel between two calls\n",
                               *timing.backToBackUs);
  if (timing.joules)
    summaryStream() << formatv(
        "energy    {0,9:F4} mJ  for a call, the least among the finalists\n",
        1e3 * *timing.joules);
  if (const std::optional<Clocks> &clocks = timing.clocks)
    summaryStream() << formatv("SM clock  {0,9} MHz", clocks->smMhz)
                    << (clocks->throttle.empty()
                            ? ""
                            : ", throttled: " + clocks->throttle)
                    << (clocks->moved ? ", and it kept moving\n" : "\n");
}

void sparseditto::printTuneText(const TuneReport &report,
                                const Signature &signature) {
  llvm::raw_ostream &out = summaryStream();

  std::vector<const Candidate *> right;
  for (const Candidate &candidate : report.candidates)
    if (candidate.trial.verdict == Verdict::Ok &&
        candidate.config != report.best.config)
      right.push_back(&candidate);
  std::ranges::stable_sort(right, {}, &Candidate::us);
  right.insert(right.begin(), &report.best);
  out << formatv("{0} of {1} candidates passed the gate on {2}, in {3:F1} s\n",
                 right.size(), report.candidates.size(), report.device.name,
                 report.seconds);
  if (report.cached)
    out << "This result is from the tuning cache; --no-cache searches again.\n";
  if (!report.best.trial.timing)
    out << "Nothing was measured: the times below are predicted.\n";
  for (const Candidate *candidate : llvm::ArrayRef(right).take_front(3))
    out << formatv("{0,-9} {1,9:F2} us  {2}\n",
                   candidate == right[0] ? "best" : "", candidate->us(),
                   candidate->config);
  if (const std::optional<Baseline> &baseline = report.baseline) {
    out << formatv(
        "cuSPARSE  {0,9:F2} us  {1}, its fastest right configuration\n"
        "speed-up  {2,9:F2} x   ",
        baseline->timing.us, baseline->config,
        baseline->timing.us / right[0]->us());
    if (baseline->defaultUs > 0)
      out << formatv("{0:F2} x over cuSPARSE's default call, on a stream\n",
                     baseline->defaultUs / report.best.trial.timing->streamUs);
    else
      out << "cuSPARSE's default call fails or is wrong\n";
    for (const Peer &peer : baseline->peers.value_or(std::vector<Peer>()))
      out << formatv("{0,-9} {1,9:F2} us  {2} of {3}, a speed-up of {4:F2} x\n",
                     peer.library, peer.timing.us, peer.config, peer.version,
                     peer.timing.us / right[0]->us());
  } else if (!report.baselineFailure.empty()) {
    out << "cuSPARSE  not measured: " << report.baselineFailure << "\n";
  }
  const Trial &best = report.best.trial;
  if (best.timing)
    printReadings(*best.timing);
  if (hasSparseResult(signature))
    out << formatv("result    {0,9} entries\n"
                   "workspace {1,9:F2} MB\n"
                   "peak      {2,9:F2} MB  with the operands and the result\n",
                   best.resultEntries, double(best.layoutBytes) / 1e6,
                   double(best.peakBytes) / 1e6);
  if (!operatorOf(signature).waitsForDevice) {
    out << formatv("packing   {0,9:F2} ms  {1:F2} MB", best.packSeconds * 1e3,
                   double(best.layoutBytes) / 1e6);
    if (std::optional<double> calls = report.callsToRepay())
      out << formatv(", repaid after {0:F0} calls", *calls);
    out << "\n";
  }
  if (!report.contest)
    return;
  std::string account = report.contest->account();
  account[0] = llvm::toUpper(account[0]);
  out << account << "\n";
  if (const std::optional<llm::Attempt> &winner = report.contest->winner)
    out << formatv("winner    {0,9:F2} us  {1}, model-written, {2:F2} "
                   "x over the best above\n",
                   winner->trial.timing->us, winner->config, *winner->speedUp);
}

void sparseditto::printVerdicts(const TuneReport &report,
                                std::span<const std::string> files) {
  const llm::ContestReport &contest = *report.contest;
  llvm::json::Array verdicts;
  for (const llm::Attempt &attempt : contest.attempts) {
    Object verdict = attempt.toJson();
    verdict["file"] = validUtf8(files[attempt.turn - 1]);
    verdicts.push_back(std::move(verdict));
  }
  llvm::outs() << formatv(
      "{0:2}\n",
      Value(Object{{"device", report.device.name},
                   {"measured", !report.device.emulated},
                   {"reference", contest.reference.toJson()},
                   {"best", contest.winner.value_or(contest.reference).config},
                   {"verdicts", std::move(verdicts)}}));
}
