//===- Brief.cpp - What a model is told -----------------------------------===//

#include "sparseditto/Agent/Llm/Brief.h"
#include "Json.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::formatv;
using llvm::StringRef;

/// About 15,000 tokens.
static constexpr size_t kLongestQuotation = 48'000;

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

/// Each starts with the line that declares it, and the first is all before
/// that.
static std::vector<StringRef> splitKernels(StringRef source) {
  std::vector<StringRef> pieces;
  while (!source.empty()) {
    pieces.push_back(source.take_front(source.find("\nextern \"C\"", 1)));
    source = source.drop_front(pieces.back().size());
  }
  return pieces;
}

std::string llm::quoteKernel(StringRef source, StringRef name) {
  for (StringRef kernel : splitKernels(source))
    if (StringRef head = kernel.split('{').first;
        head.contains("__global__") && (head.contains(" " + name.str() + "(") ||
                                        head.contains("\n" + name.str() + "(")))
      return "```cuda" + shorten(kernel, 2 * kLongestQuotation) + "```\n";
  return "No answer: the source has no such kernel.\n";
}

/// Of a long source, the later kernels have only their heads.
static std::string quoteCode(StringRef code) {
  std::string text;
  for (StringRef kernel : splitKernels(code.rtrim()))
    if (text.size() + kernel.size() <= kLongestQuotation ||
        !kernel.contains("__global__"))
      text += shorten(kernel, kLongestQuotation);
    else
      text +=
          shorten(kernel.split('{').first, 1000) + "{ /* Left out here. */ }\n";
  return concat("```", code.contains("__global__") ? "cuda" : "", "\n", text,
                "\n```\n");
}

/// Summaries keep the prompt short, however many turns there are. The best turn
/// and the last come in full, to be built on or repaired. A branch has `shown`
/// its best source already.
static std::string describeTurns(const Trajectory &turns, bool withCandidates,
                                 std::optional<int> shown = {}) {
  if (turns.empty())
    return "";
  std::string text = "# Earlier attempts\n\n";
  for (const Turn &turn : turns)
    text += concat(turn.number, ". ", turn.summary, "\n");
  const Turn *best = &*std::ranges::max_element(turns, {}, &Turn::score);
  for (const Turn &turn : turns) {
    bool isBest = &turn == best && turn.score > 0;
    if (!withCandidates || turn.number == shown ||
        (&turn != &turns.back() && (!isBest || shown)))
      continue;
    text += concat("\nAttempt ", turn.number, ", the ",
                   isBest ? "best so far" : "last", ":\n\n");
    if (!turn.candidate.empty())
      text += quoteCode(turn.candidate) + "\n";
    text += turn.feedback + "\n";
  }
  return text;
}

static std::string describeDesigns() {
  return fill("designs.md", {{"fields", describeSettings()}});
}

static std::string describeContract(const Briefing &task) {
  const Contract &contract = *task.problem.op().contract();
  std::vector<std::string> packers;
  for (StringRef name : contract.packers)
    if (const PackerInfo *packer = findPacker(name);
        name == contract.packers[0] || llvm::is_contained(task.packers, packer))
      packers.push_back(describePacker(*packer));
    else
      packers.push_back(concat("## `", packer->name, "`\n\n", packer->summary,
                               " Ask `format ", packer->name, "` for more.\n"));
  // None has an epilogue.
  bool hasExample =
      !contract.example.empty() && !task.problem.signature.dense.epilogue;
  return fill(
      "contract.md",
      {{"operator", StringRef(contract.text).rtrim().str()},
       {"example", !hasExample ? ""
                               : "An example that is right, but slow:\n\n" +
                                     quoteCode(contract.example)},
       {"header", describeDeviceHeader()},
       {"packers", packers.empty() ? "This operator has none."
                                   : llvm::join(packers, "\n")}});
}

static std::string describeReplies(const Briefing &task) {
  return fill("replies.md", {{"questions", task.questions}});
}

static std::string describeLayout(const Briefing &task) {
  std::string formats = describeFormats(task.packers);
  return formats.empty()
             ? ""
             : "The arrays of design 0 are laid out so:\n\n" + formats + "\n";
}

static std::string describeStart(int number, StringRef source) {
  if (source.empty())
    return "";
  return fill("start.md", {{"number", concat(number)},
                           {"what", number == kBuiltInSource ? "design 0"
                                    : number == kEarlierSource
                                        ? "the winner of an earlier run"
                                    : number < 0 ? "a design of the planner"
                                                 : concat("attempt ", number)},
                           {"source", quoteCode(source)}}) +
         "\n";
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
                         const Assignment &own) {
  // Requests that run side by side on one source must not all do the same.
  const char *directions[] = {
      "", " Keep its layout, and attack the limit that its profile names.",
      " Try another layout, or another division of the work."};
  std::string shared = describeTask(task) + "\n" + describeLayout(task);
  return {fill("coder.md", {{"contract", describeContract(task)},
                            {"replies", describeReplies(task)}}),
          shared +
              fill("coder-turn.md",
                   {{"start",
                     describeStart(own.base, own.source) + own.feedback + "\n"},
                    {"answers", own.answers.empty()
                                    ? ""
                                    : "# Answers\n\n" + own.answers + "\n"},
                    {"history", describeTurns(earlier, true, own.base)},
                    {"others", own.others.empty()
                                   ? ""
                                   : "Other branches have reached:\n\n- " +
                                         llvm::join(own.others, "\n- ") + "\n"},
                    {"direction",
                     directions[own.sibling ? 2 - own.sibling % 2 : 0]}}),
          "", shared.size(), own.base};
}

std::string llm::writeBrief(const Briefing &task, const Trajectory &earlier,
                            const std::string &command) {
  Result<Design> design = parseDesign(task.designs[0].config);
  Result<std::string> source =
      design && task.admitsSource ? task.sourceOf(*design) : std::string();
  return fill(
      "brief.md",
      {{"forms", concat(task.admitsSource ? "an edit, a CUDA source or " : "",
                        "designs of the form `#sparseditto.config<...>`")},
       {"command", command},
       {"task", describeTask(task)},
       {"start",
        source && !source->empty()
            ? describeStart(kBuiltInSource, *source) + describeLayout(task)
            : ""},
       {"history", describeTurns(earlier, true)},
       {"designs", describeDesigns()},
       {"replies", describeReplies(task)},
       {"contract", task.admitsSource
                        ? describeContract(task)
                        : concat("No CUDA source is taken: ",
                                 task.admitsSource.message(), ".")}});
}
