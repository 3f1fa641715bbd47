//===- Brief.cpp - What a model is told -----------------------------------===//

#include "sparseditto/Agent/Llm/Brief.h"
#include "Json.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::formatv;
using llvm::StringRef;

/// About 8000 tokens.
static constexpr size_t kLongestQuotation = 24'000;

/// Replaces each {{name}} of a file in prompts/. The values are not searched.
static std::string fill(std::string_view file,
                        const std::map<StringRef, std::string> &values = {}) {
  static const std::map<std::string_view, StringRef> files = {
#include "Prompts.inc"
  };
  std::string text;
  for (StringRef rest = files.at(file).rtrim(); !rest.empty();) {
    auto [plain, tail] = rest.split("{{");
    text += plain;
    auto [name, after] = tail.split("}}");
    if (!name.empty())
      text += values.at(name);
    rest = after;
  }
  return text;
}

static std::string describeOperator(const Problem &problem) {
  const Signature &signature = problem.signature;
  std::string text = problem.op().describe(signature);
  if (signature.maxWorkspace)
    text += concat(", with at most ", signature.maxWorkspace,
                   " bytes of workspace");
  return text + (problem.deterministic ? ", with combine = ordered only" : "");
}

static std::string describeDevice(const DeviceInfo &device) {
  return concat(device.emulated ? "a GPU" : device.name, " (sm_", device.sm,
                ") with ", device.multiprocessors, " multiprocessors, ",
                device.sharedBytesPerBlock >> 10,
                " KiB of shared memory for a block and ", device.l2Bytes >> 20,
                " MiB of L2");
}

static std::string describeTask(const Briefing &task) {
  const Problem &problem = task.problem;
  std::vector<std::string> features;
  for (const FeatureInfo &feature : knownFeatures(problem.features)) {
    double value = problem.features.*feature.member;
    features.push_back(concat(
        "- ", feature.name, " = ",
        formatv(value == std::floor(value) ? "{0:F0}" : "{0:F3}", value).str(),
        ": ", feature.meaning));
  }
  std::string designs;
  for (auto [number, design] : llvm::enumerate(task.designs))
    designs += concat(
        number, ". ", design.config,
        design.us ? formatv(" takes {0:F2} us", *design.us).str() : "", "\n");
  return fill(
      "task.md",
      {{"operator", describeOperator(problem)},
       {"type", problem.signature.form()},
       {"device", describeDevice(problem.target)},
       {"features", llvm::join(features, "\n")},
       {"ranking", llvm::join(task.ranking, ", ")},
       {"designs", designs},
       {"notes",
        task.notes.empty() ? "" : llvm::join(task.notes, "\n") + "\n"}});
}

/// Summaries keep the prompt short, however many turns there are. The best turn
/// and the last come in full, to be built on or repaired.
static std::string describeTurns(const Trajectory &turns, bool withCandidates) {
  if (turns.empty())
    return "";
  std::string text = "# Earlier attempts\n\n";
  for (auto [number, turn] : llvm::enumerate(turns))
    text += concat(number + 1, ". ", turn.summary, "\n");
  const Turn *best = &*std::ranges::max_element(turns, {}, &Turn::score);
  for (const Turn &turn : turns) {
    bool isBest = &turn == best && turn.score > 0;
    if (!withCandidates || (!isBest && &turn != &turns.back()))
      continue;
    text += concat("\nAttempt ", &turn - turns.data() + 1, ", the ",
                   isBest ? "best so far" : "last", ":\n\n");
    if (!turn.candidate.empty())
      text +=
          concat("```\n",
                 shorten(StringRef(turn.candidate).rtrim(), kLongestQuotation),
                 "\n```\n\n");
    text += turn.feedback + "\n";
  }
  return text;
}

static std::string describeDesigns() {
  return fill("designs.md", {{"fields", describeSettings()}});
}

static std::string describeContract(const Problem &problem) {
  const Contract &contract = *problem.op().contract();
  return fill("contract.md",
              {{"operator", StringRef(contract.text).rtrim().str()},
               {"example", StringRef(contract.example).rtrim().str()}});
}

Request llm::promptPlanner(const Briefing &task, const Trajectory &earlier,
                           int count, int changes) {
  return {
      fill("planner.md", {{"designs", describeDesigns()}}),
      fill("planner-turn.md",
           {{"task", describeTask(task)},
            // Only a right turn's advice adds to its summary.
            {"history", describeTurns(earlier, !earlier.empty() &&
                                                   earlier.back().score > 0)},
            {"count", concat(count)}}),
      plannerSchema(int(task.designs.size()), count, changes)};
}

Request llm::promptCoder(const Briefing &task, const Trajectory &earlier,
                         const std::string &seed) {
  return {fill("coder.md", {{"designs", describeDesigns()},
                            {"contract", describeContract(task.problem)}}),
          fill("coder-turn.md", {{"task", describeTask(task)},
                                 {"seed", seed},
                                 {"history", describeTurns(earlier, true)}})};
}

std::string llm::writeBrief(const Briefing &task, const Trajectory &earlier,
                            const std::string &command) {
  return fill(
      "brief.md",
      {{"forms", concat(task.admitsSource ? "a CUDA source or " : "",
                        "designs of the form `#sparseditto.config<...>`")},
       {"command", command},
       {"task", describeTask(task)},
       {"history", describeTurns(earlier, true)},
       {"designs", describeDesigns()},
       {"contract", task.admitsSource
                        ? describeContract(task.problem)
                        : concat("No CUDA source is taken: ",
                                 task.admitsSource.message(), ".")}});
}
