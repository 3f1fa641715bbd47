//===- Help.cpp - What --help says above the options ----------------------===//

#include "Commands.h"

using namespace sparseditto;

namespace {
struct Help {
  llvm::StringLiteral command;
  /// The first is also in the overview.
  llvm::StringLiteral examples;
};
} // namespace

static constexpr Help kHelps[] = {{"run", R"(
  sd-run PROGRAM.mlir                      tune what is not yet tuned, and run it
  sd-run PROGRAM.mlir --entry solve --sample A.mtx --budget 10)"},
                                  {"info", R"(
  sd-run info A.mtx                        the matrix's shape and features
  sd-run info A.mtx --op spgemm --rhs B.mtx --json)"},
                                  {"tune", R"(
  sd-run tune A.mtx --op spmv -o A.plan    find the fastest right kernel
  sd-run tune A.mtx --op spmm --width 32 --no-baseline -o A.plan
  sd-run tune A.mtx --op spgemm --rhs B.mtx -o AB.plan
  sd-run tune A.mtx --op spmv --objective energy -o A.plan
  sd-run tune FOLDER --op spmv --shard 0/8)"},
                                  {"apply", R"(
  sd-run apply A.plan A.mtx -o y.npy       multiply with a plan
  sd-run apply A.plan A.mtx --rhs x.npy -o y.npy
  sd-run apply AB.plan A.mtx --rhs B.mtx -o C.mtx)"},
                                  {"show", R"(
  sd-run show A.plan                       a plan's steps
  sd-run show A.plan --ir
  sd-run show A.plan --ptx
  sd-run show A.plan --cuda                a source that sd-run try takes)"},
                                  {"sddmm", R"(
  sd-run sddmm --width 32 -o S.plan        a plan for the gradient of the values)"},
                                  {"bench", R"(
  sd-run bench FOLDER -o results.tsv       compare with cuSPARSE
  sd-run bench FOLDER --startup -o startup.tsv
  sd-run bench FOLDER --tasks 12 --seeds 5 -o variance.tsv
  sd-run bench FOLDER --choices search,unmeasured,replay --from results.tsv -o other.tsv
  sd-run bench FOLDER --choices composite,single -o composites.tsv
  sd-run bench FOLDER --cold --choices replay --from results.tsv -o cold.tsv)"},
                                  {"report", R"(
  sd-run report results.tsv                summarise and plot benchmarks
  sd-run report results.tsv variance.tsv cold.tsv -o plots > summary.md)"},
                                  {"explain", R"(
  sd-run explain A.mtx --html A.html       why the strategies rank as they do
  sd-run explain A.mtx --op spmm --width 32 --json)"},
                                  {"collect", R"(
  sd-run collect FOLDER -o records.jsonl   measure a sample of designs
  sd-run collect FOLDER --ops spmv,spmm32 --shard 0/4 -o records.jsonl)"},
                                  {"train", R"(
  sd-run train records.jsonl -o my.json    refit the ranking, for --weights
  sd-run train records.jsonl more.jsonl --folds 5 -o my.json)"},
                                  {"study", R"(
  sd-run study FOLDER -o study.tsv         compare with an exhaustive search
  sd-run study FOLDER --from results.tsv -o study.tsv
  sd-run study FOLDER --tasks 20 --weights my.json -o study.tsv)"},
                                  {"clocks", R"(
  sd-run clocks A.plan records.jsonl       fit a plan's time to the SM clock
  sd-run clocks A.plan records.jsonl --at 1200,1500 --deadline 80

The fit has been tested on synthetic records only.)"},
                                  {"brief", R"(
  sd-run brief A.mtx --op spmv             the task, for a coding agent)"},
                                  {"try", R"(
  sd-run try A.mtx --op spmv FILE...       the verdicts on its designs or CUDA
  sd-run try A.mtx --op spmv kernel.cu -o A.plan)"},
                                  {"cache", R"(
  sd-run cache list                        the results of earlier tuning
  sd-run cache clear
  sd-run cache merge FOLDER...)"}};

std::optional<std::string> sparseditto::helpFor(llvm::StringRef word) {
  std::string overview = "Tunes and runs sparse products.\n";
  for (const Help &help : kHelps) {
    if (word == help.command)
      return concat("Examples:\n", help.examples.str(), "\n");
    overview += help.examples.substr(0, help.examples.find('\n', 1));
  }
  if (!llvm::is_contained({"--help", "-h", "--version"}, word))
    return std::nullopt;
  return overview + "\n\n`sd-run COMMAND --help` has a command's options and "
                    "more examples.\n";
}
