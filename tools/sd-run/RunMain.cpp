//===- RunMain.cpp - The command line of sd-run ---------------------------===//

#include "Commands.h"

#include "sparseditto/Program/Runner.h"
#include "sparseditto/Support/ByteSize.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Parallel.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace sparseditto;
namespace cl = llvm::cl;

static constexpr const char *kOverview = R"(Tunes and runs sparse products.

  sd-run PROGRAM.mlir                      tune what is not yet tuned, and run it
  sd-run info A.mtx                        the matrix's shape and features
  sd-run tune A.mtx --op spmv -o A.plan    find the fastest right kernel
  sd-run apply A.plan A.mtx --rhs x.npy -o y.npy
  sd-run tune A.mtx --op spgemm --rhs B.mtx -o AB.plan
  sd-run apply AB.plan A.mtx --rhs B.mtx -o C.mtx
  sd-run bench FOLDER -o results.tsv       compare with cuSPARSE
  sd-run cache list|clear|merge FOLDER     the results of earlier tuning

`sd-run COMMAND --help` lists a command's options.
)";

/// Far above any real operand, and low enough for a grid of column tiles.
static constexpr int64_t kMaxWidth = 1 << 16;

namespace {

enum class SearchKind : uint8_t { Guided, All };

/// Registered only when sd-run runs, so that sd-opt does not list them.
struct Flags {
  cl::OptionCategory category{"sd-run options"};
  cl::SubCommand run{"run", "Tune and run an MLIR program (the default)"},
      info{"info", "Describe a matrix"},
      tune{"tune", "Find the fastest right kernel for a matrix"},
      apply{"apply", "Multiply with a plan"},
      bench{"bench", "Tune many tasks and compare with cuSPARSE"},
      collect{"collect", "Measure a sample of designs, to train on"},
      cache{"cache", "The tuning cache: list, clear, or merge FOLDER..."};
  cl::SubCommandGroup all{&run, &info, &tune, &apply, &bench, &collect, &cache},
      many{&bench, &collect}, tuning{&run, &tune, &bench},
      onDevice{&run, &tune, &apply, &bench, &collect};

  cl::list<std::string> files{cl::Positional, cl::desc("<files>"), cl::sub(all),
                              cl::cat(category)};
  cl::opt<std::string> output{"o",
                              cl::desc("The file to write"),
                              cl::value_desc("file"),
                              cl::sub(tune),
                              cl::sub(apply),
                              cl::sub(many),
                              cl::cat(category)};
  cl::opt<bool> json{"json", cl::desc("Print JSON"), cl::sub(info),
                     cl::sub(tune), cl::cat(category)};
  cl::opt<std::string> device{"device", cl::desc("auto, cuda or emulator"),
                              cl::init("auto"), cl::sub(onDevice),
                              cl::cat(category)};
  cl::opt<std::string> entry{"entry", cl::desc("The function to run"),
                             cl::init("main"), cl::sub(run), cl::cat(category)};
  cl::opt<std::string> sample{
      "sample",
      cl::desc("The matrix to tune on where the program does not show it"),
      cl::value_desc("file"), cl::sub(run), cl::cat(category)};
  cl::opt<std::string> rhsSample{
      "rhs-sample", cl::desc("Likewise, for the right operand of SpGEMM"),
      cl::value_desc("file"), cl::sub(run), cl::cat(category)};
  cl::opt<std::string> op{"op",
                          cl::desc("spmv, spmm, spgemm, or spgemm-values for "
                                   "new values on known patterns"),
                          cl::sub(info), cl::sub(tune), cl::cat(category)};
  cl::opt<int64_t> width{"width",
                         cl::desc("The columns of SpMM's dense operand"),
                         cl::sub(tune), cl::cat(category)};
  cl::opt<ElementType> type{
      "dtype",
      cl::desc("The element type"),
      cl::values(clEnumValN(ElementType::F32, "f32", "the default"),
                 clEnumValN(ElementType::F64, "f64", "double precision")),
      cl::init(ElementType::F32),
      cl::sub(tune),
      cl::sub(many),
      cl::cat(category)};
  cl::opt<double> budget{
      "budget",
      cl::desc("The time for one search; by default it grows with the task"),
      cl::value_desc("seconds"),
      cl::init(-1),
      cl::sub(tuning),
      cl::cat(category)};
  cl::opt<SearchKind> search{
      "search",
      cl::desc("What to try"),
      cl::values(
          clEnumValN(SearchKind::Guided, "guided",
                     "promising designs (the default)"),
          clEnumValN(SearchKind::All, "all", "every design that is legal")),
      cl::init(SearchKind::Guided),
      cl::sub(tuning),
      cl::cat(category)};
  cl::list<std::string> configs{
      "config", cl::desc("Try only this #sparseditto.config; may be repeated"),
      cl::sub(tuning), cl::cat(category)};
  cl::opt<bool> deterministic{
      "deterministic",
      cl::desc("Only kernels that give the same bits in every run"),
      cl::sub(tuning), cl::cat(category)};
  cl::opt<bool> noCache{"no-cache",
                        cl::desc("Neither read nor write the tuning cache"),
                        cl::sub(tuning), cl::cat(category)};
  cl::opt<std::string> keep{
      "keep", cl::desc("Write every candidate's plan to this folder"),
      cl::value_desc("folder"), cl::sub(tune), cl::cat(category)};
  cl::opt<std::string> operand{
      "rhs",
      cl::desc("SpGEMM's right matrix, by default the left one, transposed "
               "unless it is square; or apply's dense operand as .npy, by "
               "default all ones"),
      cl::value_desc("file"),
      cl::sub(info),
      cl::sub(tune),
      cl::sub(apply),
      cl::cat(category)};
  cl::opt<std::string> maxWorkspace{
      "max-workspace",
      cl::desc("The most device memory for SpGEMM beside its operands and its "
               "result, such as 256MB or 1GiB"),
      cl::value_desc("size"), cl::sub(onDevice), cl::cat(category)};
  cl::list<std::string> ops{
      "ops",
      cl::desc("The tasks; by default "
               "spmv,spmm8,spmm32,spmm128,spmm256,spgemm,spgemm-values"),
      cl::CommaSeparated, cl::sub(many), cl::cat(category)};
  cl::opt<std::string> shard{
      "shard",
      cl::desc("Take only share I of N of the matrices, counted from 0"),
      cl::value_desc("I/N"),
      cl::init("0/1"),
      cl::sub(many),
      cl::cat(category)};
  cl::opt<unsigned> jobs{"jobs",
                         cl::desc("Searches that compile and pack side by "
                                  "side, and take turns on the GPU"),
                         cl::init(std::clamp(coreCount() / 2, 1U, 8U)),
                         cl::sub(collect), cl::cat(category)};
  cl::opt<uint64_t> seed{"seed", cl::desc("The seed of all that is random"),
                         cl::init(1), cl::sub(collect), cl::cat(category)};
  cl::opt<std::string> trials{
      "trials", cl::desc("Also write every candidate's result to this table"),
      cl::value_desc("file"), cl::sub(bench), cl::cat(category)};
};

using Command = std::function<Status()>;

} // namespace

Status sparseditto::checkOutput(const std::string &path,
                                llvm::ArrayRef<std::string> inputs) {
  for (const std::string &input : inputs)
    if (llvm::sys::fs::is_regular_file(path) &&
        llvm::sys::fs::equivalent(path, input))
      return fail("cannot write '", path, "': it is also an input");
  return checkWritable(path);
}

/// In place of LLVM's handler, which aborts and asks for a bug report.
[[noreturn]] static void exitForLackOfMemory() {
  std::fputs("sd-run: error: not enough memory\n", stderr);
  std::_Exit(1);
}

static Status expectFiles(const Flags &flags, size_t count, const char *what) {
  if (flags.files.size() != count)
    return fail("expected ", what, ", and got ", flags.files.size(),
                " file names");
  return ok();
}

static TuneOptions tuneOptions(const Flags &flags) {
  TuneOptions options{.deterministic = flags.deterministic,
                      .configs = {flags.configs.begin(), flags.configs.end()},
                      .sample = flags.sample,
                      .rhsSample = flags.rhsSample,
                      // A benchmark reports what it has measured itself.
                      .cache = !flags.noCache && !flags.bench};
  options.search.budget = flags.budget;
  options.search.everyDesign = flags.search == SearchKind::All;
  options.search.keep = flags.keep;
  return options;
}

/// In bytes, or 0 if there is none.
static Result<int64_t> workspaceLimit(const Flags &flags) {
  if (!flags.maxWorkspace.getNumOccurrences())
    return 0;
  Result<int64_t> bytes = parseByteSize(flags.maxWorkspace.getValue());
  if (!bytes)
    return fail("--max-workspace: ", bytes.message());
  return bytes;
}

static Status checkOperator(const Flags &flags) {
  if (isSparseProduct(flags.op.getValue()))
    return ok();
  if (flags.op != "spmv" && flags.op != "spmm")
    return fail("--op must be spmv, spmm, spgemm or spgemm-values");
  for (const cl::opt<std::string> *flag : {&flags.operand, &flags.maxWorkspace})
    if (flag->getNumOccurrences())
      return fail("--op ", flags.op.getValue(), " takes no --",
                  flag->ArgStr.str());
  return ok();
}

static Result<Command> infoCommand(const Flags &flags) {
  SD_TRY(expectFiles(flags, 1, "one matrix file"));
  if (flags.op.getNumOccurrences())
    SD_TRY(checkOperator(flags));
  InfoRequest request{flags.files[0], flags.operand,
                      !flags.operand.empty() ||
                          isSparseProduct(flags.op.getValue()),
                      flags.json};
  return [request] { return runInfo(request); };
}

static Result<Command> tuneCommand(const Flags &flags, int64_t maxWorkspace) {
  SD_TRY(expectFiles(flags, 1, "one matrix file"));
  bool hasWidth = flags.width.getNumOccurrences();
  SD_TRY(checkOperator(flags));
  if (isSparseProduct(flags.op.getValue()) && hasWidth)
    return fail("--op ", flags.op.getValue(), " takes no --width");
  if (flags.op == "spmv" && hasWidth && flags.width != 1)
    return fail("--op spmv has width 1");
  if (flags.op == "spmm" && (flags.width < 1 || flags.width > kMaxWidth))
    return fail("--op spmm needs a --width from 1 to ", kMaxWidth);
  TuneRequest request{flags.files[0],
                      flags.device,
                      flags.output,
                      {flags.op, flags.type,
                       hasWidth ? flags.width.getValue() : 1, maxWorkspace},
                      tuneOptions(flags),
                      flags.json,
                      flags.operand};
  return [request] { return runTune(request); };
}

static Result<TaskSet> taskSet(const Flags &flags, int64_t maxWorkspace) {
  if (flags.files.empty())
    return fail("expected matrix files or folders");
  if (flags.jobs < 1 || flags.jobs > 64)
    return fail("--jobs must be from 1 to 64");
  TaskSet set{.paths = {flags.files.begin(), flags.files.end()},
              .device = flags.device,
              .jobs = flags.jobs,
              .seed = flags.seed};
  auto [shard, shards] = llvm::StringRef(flags.shard).split('/');
  if (shard.getAsInteger(10, set.shard) ||
      shards.getAsInteger(10, set.shards) || set.shard >= set.shards)
    return fail("--shard must be I/N with 0 <= I < N");
  std::vector<std::string> names = {"spmv",         "spmm8",   "spmm32",
                                    "spmm128",      "spmm256", "spgemm",
                                    "spgemm-values"};
  if (flags.collect)
    names = {"spmv", "spmm", "spgemm", "spgemm-values"};
  if (!flags.ops.empty())
    names.assign(flags.ops.begin(), flags.ops.end());
  for (const std::string &name : names) {
    Signature task{name.substr(0, 4), flags.type};
    if (isSparseProduct(name))
      task = {name, flags.type, 1, maxWorkspace};
    else if (name == "spmm" && flags.collect)
      task.width = 0;
    else if (name != "spmv" &&
             (task.op != "spmm" ||
              !llvm::to_integer(name.substr(4), task.width, 10) ||
              task.width < 1 || task.width > kMaxWidth))
      return fail(
          "unknown task '", name,
          "'; expected spmv, spmm and a width, spgemm or spgemm-values");
    set.tasks.push_back(task);
  }
  return set;
}

static Result<Command> benchCommand(const Flags &flags, int64_t maxWorkspace) {
  SD_ASSIGN(TaskSet set, taskSet(flags, maxWorkspace));
  if (flags.trials == flags.output)
    return fail("--trials and -o must name different files");
  BenchRequest request{set, flags.output, flags.trials, tuneOptions(flags)};
  return [request] { return runBench(request); };
}

static Result<Command> cacheCommand(const Flags &flags) {
  std::vector<std::string> words(flags.files.begin(), flags.files.end());
  if (words.size() == 1 && words[0] == "list")
    return listCache;
  if (words.size() == 1 && words[0] == "clear")
    return clearCache;
  if (words.size() > 1 && words[0] == "merge")
    return [words] { return mergeCaches(llvm::ArrayRef(words).drop_front()); };
  return fail("expected cache list, cache clear or cache merge FOLDER...");
}

/// Fails on bad usage.
static Result<Command> selectCommand(const Flags &flags) {
  if (!llvm::is_contained({"auto", "cuda", "emulator"},
                          flags.device.getValue()))
    return fail("--device must be auto, cuda or emulator");
  if (flags.budget.getNumOccurrences() &&
      !(flags.budget >= 0 && flags.budget < 1e9))
    return fail("--budget must be a number of seconds, and not negative");
  // An unset shell variable must not pass for an option that was left out.
  for (const cl::opt<std::string> *path :
       {&flags.output, &flags.operand, &flags.keep, &flags.trials,
        &flags.sample, &flags.rhsSample})
    if (path->getNumOccurrences() && path->empty())
      return fail(path->ArgStr.size() == 1 ? "-" : "--", path->ArgStr.str(),
                  " has an empty name");
  if (flags.output == "-")
    return fail("-o takes a file name; for standard output say /dev/stdout");
  if ((flags.apply || flags.bench || flags.collect) && flags.output.empty())
    return fail("-o must name the file to write");
  SD_ASSIGN(int64_t maxWorkspace, workspaceLimit(flags));
  if (flags.tune)
    return tuneCommand(flags, maxWorkspace);
  if (flags.bench)
    return benchCommand(flags, maxWorkspace);
  if (flags.collect) {
    SD_ASSIGN(TaskSet set, taskSet(flags, maxWorkspace));
    return [&flags, set] { return runCollect({set, flags.output}); };
  }
  if (flags.cache)
    return cacheCommand(flags);
  if (flags.info)
    return infoCommand(flags);
  if (flags.apply) {
    SD_TRY(expectFiles(flags, 2, "a plan and a matrix file"));
    return [&flags, maxWorkspace] {
      return runApply({flags.files[0], flags.files[1], flags.device,
                       flags.output, flags.operand, maxWorkspace});
    };
  }
  SD_TRY(expectFiles(flags, 1, "a command or one MLIR file (see --help)"));
  TuneOptions options = tuneOptions(flags);
  options.maxWorkspace = maxWorkspace;
  return [&flags, options]() -> Status {
    SD_ASSIGN(auto session, Session::create(flags.device));
    return runProgram(flags.files[0], flags.entry, *session, options);
  };
}

/// An illegal config is bad input, not bad usage. It is refused before a large
/// matrix has been read.
static Status execute(const Command &command, const Flags &flags) {
  for (const std::string &config : flags.configs) {
    mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
    SD_TRY(parseDesign(&context, config));
  }
  return command();
}

int sparseditto::runMain(int argc, char **argv) {
  llvm::InitLLVM initialization(argc, argv);
  std::set_new_handler(exitForLackOfMemory);
  Flags flags;
  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "SparseDitto " SPARSEDITTO_VERSION "\n";
  });
  cl::HideUnrelatedOptions(flags.category);
  std::vector<const char *> arguments(argv, argv + argc);
  if (argc < 2 ||
      !llvm::is_contained({"run", "info", "tune", "apply", "bench", "collect",
                           "cache", "--help", "-h", "--version"},
                          llvm::StringRef(argv[1])))
    arguments.insert(arguments.begin() + 1, "run");
  if (!cl::ParseCommandLineOptions(int(arguments.size()), arguments.data(),
                                   kOverview, &llvm::errs()))
    return 2;
  Result<Command> command = selectCommand(flags);
  Status status = command ? execute(*command, flags) : command.failure();
  if (status)
    return 0;
  llvm::WithColor::error(llvm::errs(), "sd-run") << status.message() << "\n";
  return command ? 1 : 2;
}
