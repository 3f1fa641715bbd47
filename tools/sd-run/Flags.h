//===- Flags.h - The commands and options of sd-run -------------*- C++ -*-===//

#ifndef SPARSEDITTO_TOOLS_SD_RUN_FLAGS_H
#define SPARSEDITTO_TOOLS_SD_RUN_FLAGS_H

#include "sparseditto/Study/BenchTable.h"

#include "sparseditto/Agent/Task.h"
#include "sparseditto/Support/Parallel.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

namespace sparseditto {

namespace cl = llvm::cl;

/// The tasks of a benchmark, as --ops names them.
std::vector<std::string> defaultTasks(bool withWidths);

enum class SearchKind : uint8_t { Guided, All };

/// Registered only when sd-run runs, so that sd-opt does not list them.
struct Flags {
  template <typename Base>
  struct Flag : Base {
    Flag(Flags &flags, llvm::StringRef name, llvm::StringRef meaning,
         const auto &...modifiers)
        : Base(name, cl::desc(meaning), cl::cat(flags.category), modifiers...) {
    }
  };
  template <typename T>
  using Opt = Flag<cl::opt<T>>;
  template <typename T>
  using List = Flag<cl::list<T>>;

  cl::OptionCategory category{"sd-run options"};
  std::string operatorNames = listOperators(),
              taskNames = "The tasks; by default " +
                          llvm::join(defaultTasks(/*withWidths=*/true), ",");

  cl::SubCommand run{"run", "Tune and run an MLIR program (the default)"},
      info{"info", "Describe a matrix"},
      tune{"tune", "Find the fastest right kernel for a matrix"},
      apply{"apply", "Multiply with a plan"},
      show{"show", "Print a plan's steps or kernels"},
      sddmm{"sddmm", "Write a checked plan for the sampled dense product"},
      bench{"bench", "Tune many tasks and compare with cuSPARSE"},
      report{"report", "Summarise the results of bench and study"},
      clocks{"clocks",
             "Fit a plan's time to the SM clock, from tuning records"},
      collect{"collect", "Measure a sample of designs, to train on"},
      train{"train", "Fit the ranking to tuning records"},
      explain{"explain", "Show why the strategies rank as they do"},
      study{"study",
            "Set the ranking and the planner against an exhaustive search"},
      brief{"brief", "Print a task for a coding agent"},
      attempt{"try", "Check, time and profile designs or CUDA sources"},
      cache{"cache", "The tuning cache: list, clear, or merge FOLDER..."};
  cl::SubCommandGroup all{&run,   &info,    &tune,   &apply, &bench,   &collect,
                          &train, &explain, &study,  &brief, &attempt, &cache,
                          &sddmm, &report,  &clocks, &show},
      many{&bench, &collect, &study}, external{&brief, &attempt},
      withModel{&run, &tune}, oneTask{&info, &explain, &tune, &brief, &attempt},
      planning{&run, &explain, &tune, &bench, &brief, &attempt},
      tuning{&run, &tune, &bench, &brief, &attempt},
      onDevice{&run,     &tune,  &apply, &explain, &bench,
               &collect, &study, &brief, &attempt, &sddmm};

  cl::list<std::string> files{cl::Positional, cl::desc("<files>"), cl::sub(all),
                              cl::cat(category)};
  Opt<std::string> output{*this,
                          "o",
                          "The file to write; for report, the folder for plots",
                          cl::sub(report),
                          cl::value_desc("file"),
                          cl::sub(tune),
                          cl::sub(apply),
                          cl::sub(many),
                          cl::sub(train),
                          cl::sub(attempt),
                          cl::sub(sddmm)};
  Opt<bool> json{*this,         "json",           "Print JSON",
                 cl::sub(info), cl::sub(explain), cl::sub(tune)};
  Opt<bool> ir{*this, "ir", "Print each kernel's gpu.module", cl::sub(show)};
  Opt<bool> ptx{*this, "ptx", "Print each kernel's PTX", cl::sub(show)};
  Opt<std::string> device{*this, "device", "auto, cuda or emulator",
                          cl::init("auto"), cl::sub(onDevice)};
  Opt<std::string> entry{*this, "entry", "The function to run",
                         cl::init("main"), cl::sub(run)};
  Opt<std::string> sample{
      *this, "sample",
      "The matrix to tune on where the program does not show it",
      cl::value_desc("file"), cl::sub(run)};
  Opt<std::string> rhsSample{*this, "rhs-sample",
                             "Likewise, for the right operand of SpGEMM",
                             cl::value_desc("file"), cl::sub(run)};
  Opt<std::string> op{*this, "op", operatorNames, cl::sub(oneTask)};
  Opt<int64_t> width{*this, "width", "The columns of the dense operand",
                     cl::sub(oneTask), cl::sub(sddmm)};
  Opt<ElementType> type{
      *this,
      "dtype",
      "The element type",
      cl::values(
          clEnumValN(ElementType::F32, "f32", "the default"),
          clEnumValN(ElementType::F64, "f64", "double precision"),
          clEnumValN(ElementType::F16, "f16",
                     "dense operands in f16, with values and sums in f32"),
          clEnumValN(ElementType::BF16, "bf16", "likewise, in bfloat16")),
      cl::init(ElementType::F32),
      cl::sub(oneTask),
      cl::sub(many),
      cl::sub(sddmm)};
  Opt<bool> wideResult{*this, "wide-result",
                       "With f16 or bf16, give the result in f32",
                       cl::sub(tune), cl::sub(explain)};
  Opt<bool> epilogue{*this, "epilogue", "Let calls add a bias and apply a ReLU",
                     cl::sub(tune), cl::sub(explain)};
  Opt<double> budget{
      *this,
      "budget",
      "The time for one search; by default it grows with the task, "
      "and 0 takes the predicted choice unmeasured",
      cl::value_desc("seconds"),
      cl::init(-1),
      cl::sub(tuning)};
  Opt<SearchKind> search{
      *this,
      "search",
      "What to try",
      cl::values(
          clEnumValN(SearchKind::Guided, "guided",
                     "promising designs (the default)"),
          clEnumValN(SearchKind::All, "all", "every design that is legal")),
      cl::init(SearchKind::Guided),
      cl::sub(tuning)};
  List<std::string> configs{
      *this, "config", "Try only this #sparseditto.config; may be repeated",
      cl::sub(tuning)};
  Opt<bool> deterministic{*this, "deterministic",
                          "Only kernels that give the same bits in every run",
                          cl::sub(planning)};
  Opt<bool> noCache{*this, "no-cache",
                    "Neither read nor write the tuning cache",
                    cl::sub(planning)};
  Opt<bool> noBaseline{*this, "no-baseline", "Do not time cuSPARSE",
                       cl::sub(tune)};
  Opt<std::string> keep{*this, "keep",
                        "Write every candidate's plan to this folder",
                        cl::value_desc("folder"), cl::sub(tune)};
  Opt<std::string> operand{
      *this,
      "rhs",
      "SpGEMM's right matrix, by default the left one, transposed "
      "unless it is square; or apply's dense operand as .npy, by "
      "default all ones",
      cl::value_desc("file"),
      cl::sub(oneTask),
      cl::sub(apply)};
  Opt<std::string> maxWorkspace{
      *this, "max-workspace",
      "The most device memory for SpGEMM beside its operands and its "
      "result, such as 256MB or 1GiB",
      cl::value_desc("size"), cl::sub(onDevice)};
  List<std::string> ops{*this, "ops", taskNames, cl::CommaSeparated,
                        cl::sub(many)};
  Opt<std::string> shard{
      *this,
      "shard",
      "Take only share I of N of the matrices, counted from 0",
      cl::value_desc("I/N"),
      cl::init("0/1"),
      cl::sub(tune),
      cl::sub(many)};
  Opt<unsigned> jobs{*this,
                     "jobs",
                     "Searches that compile and pack side by "
                     "side, and take turns on the GPU",
                     cl::init(std::clamp(coreCount() / 2, 1U, 8U)),
                     cl::sub(collect),
                     cl::sub(study)};
  Opt<uint64_t> seed{
      *this,       "seed",        "The seed of all that is random",
      cl::init(1), cl::sub(many), cl::sub(train)};
  Opt<unsigned> folds{
      *this, "folds",
      "Also cross-validate, with the matrices in so many groups",
      cl::sub(train)};
  Opt<unsigned> tasks{
      *this,
      "tasks",
      "How many tasks to draw; by default 80 for study, and all for bench",
      cl::init(80),
      cl::sub(study),
      cl::sub(bench)};
  Opt<unsigned> seeds{*this, "seeds",
                      "Do each task so many times, with different seeds",
                      cl::sub(bench)};
  Opt<bool> skipHuge{*this, "skip-huge",
                     "Leave out SpGEMM with 2^31 multiplications or more",
                     cl::sub(bench)};
  Opt<bool> cold{*this, "cold",
                 "Flush L2 before each timed call, on both sides",
                 cl::sub(bench)};
  List<Choice> choices{
      *this,
      "choices",
      "How to choose each task's design; a row for each",
      cl::values(
          clEnumValN(Choice::Search, "search",
                     "by the usual search (the default)"),
          clEnumValN(Choice::Unmeasured, "unmeasured", "by prediction alone"),
          clEnumValN(Choice::Replay, "replay", "as in the results of --from"),
          clEnumValN(Choice::Composite, "composite",
                     "by a short search among designs of several parts"),
          clEnumValN(Choice::Single, "single",
                     "by as many trials of designs with one part")),
      cl::CommaSeparated,
      cl::sub(bench)};
  Opt<std::string> earlier{
      *this,
      "from",
      "Earlier results of bench: the designs to replay, or for study "
      "the default searches",
      cl::value_desc("file"),
      cl::sub(bench),
      cl::sub(study)};
  Opt<Objective> objective{
      *this,
      "objective",
      "What to minimise",
      cl::values(clEnumValN(Objective::Time, "time", "the default"),
                 clEnumValN(Objective::Joules, "energy",
                            "the measured joules of a call")),
      cl::init(Objective::Time),
      cl::sub(run),
      cl::sub(tune)};
  List<double> at{*this,
                  "at",
                  "Predict the time at these SM clocks",
                  cl::value_desc("MHz"),
                  cl::CommaSeparated,
                  cl::sub(clocks)};
  Opt<double> deadline{*this, "deadline",
                       "Predict the lowest clock that meets it",
                       cl::value_desc("microseconds"), cl::sub(clocks)};
  Opt<std::string> weights{*this,
                           "weights",
                           "From sd-run train, in place of the shipped ones",
                           cl::value_desc("file"),
                           cl::sub(planning),
                           cl::sub(study)};
  Opt<std::string> records{
      *this, "records",
      "Add each search's times to this file, for sd-run train",
      cl::value_desc("file"), cl::sub(tuning)};
  Opt<std::string> page{*this,
                        "html",
                        "Also write the explanation as a web page",
                        cl::value_desc("file"),
                        cl::sub(explain),
                        cl::sub(tune)};
  Opt<std::string> trials{*this, "trials",
                          "Also write every candidate's result to this table",
                          cl::value_desc("file"), cl::sub(bench)};

  Opt<std::string> llm{
      *this, "llm",
      "Also ask the language model at this URL, or replay:FILE. Its "
      "key is in SPARSEDITTO_LLM_KEY",
      cl::value_desc("url"), cl::sub(withModel)};
  Opt<std::string> model{*this, "model", "The name of that model",
                         cl::sub(withModel)};
  Opt<int> llmBranches{
      *this, "llm-branches", "The designs that the model plans",
      cl::init(llm::LoopOptions().branches), cl::sub(withModel)};
  Opt<int> llmChanges{*this, "llm-changes",
                      "The most changes in each; small models need 1 or 2",
                      cl::init(llm::LoopOptions().changes), cl::sub(withModel)};
  Opt<int> llmRounds{
      *this, "llm-rounds",
      "Its attempts in each branch; the two fastest get twice as many",
      cl::init(llm::LoopOptions().rounds), cl::sub(withModel)};
  Opt<int64_t> llmTokens{
      *this, "llm-tokens", "The most tokens for all requests together",
      cl::init(llm::Endpoint().tokenBudget), cl::sub(withModel)};
  Opt<int64_t> llmReplyTokens{
      *this, "llm-reply-tokens",
      "The first cap on a reply's tokens, reasoning included",
      cl::init(llm::Endpoint().replyTokens), cl::sub(withModel)};
  Opt<std::string> llmEffort{*this, "llm-effort",
                             "How hard the model reasons, such as low or high",
                             cl::sub(withModel)};
  Opt<double> llmTimeout{*this,
                         "llm-timeout",
                         "The time for one request",
                         cl::value_desc("seconds"),
                         cl::init(llm::Endpoint().timeout),
                         cl::sub(withModel)};
  Opt<std::string> transcript{*this, "transcript",
                              "Record each request to the model, and its reply",
                              cl::value_desc("file"), cl::sub(withModel)};
  Opt<std::string> trajectories{
      *this,
      "trajectories",
      "The turns and their rewards, as JSON lines; new ones are added",
      cl::value_desc("file"),
      cl::sub(run),
      cl::sub(tune),
      cl::sub(external)};
};

TuneOptions tuneOptions(const Flags &flags);

using Command = std::function<Status()>;

/// Fails on bad usage. The command refers to `flags`.
Result<Command> selectCommand(const Flags &flags);

} // namespace sparseditto

#endif // SPARSEDITTO_TOOLS_SD_RUN_FLAGS_H
