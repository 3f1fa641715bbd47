//===- Commands.h - The commands of sd-run ----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_TOOLS_SD_RUN_COMMANDS_H
#define SPARSEDITTO_TOOLS_SD_RUN_COMMANDS_H

#include "sparseditto/Study/Studies.h"

namespace sparseditto {

class FileUses;
struct Flags;

/// Returns the exit status.
int runMain(int argc, char **argv);

/// The examples of a command, or for `--help` all commands. Nothing if `word`
/// is neither.
std::optional<std::string> helpFor(llvm::StringRef word);

/// Refuses, before any work, an output that is unwritable or has another use.
Status addCommandFiles(const Flags &flags, FileUses &uses);

struct InfoRequest {
  std::string matrixFile, rhsFile;
  Signature signature;
  bool json = false;
};
Status runInfo(const InfoRequest &request);

struct TuneRequest {
  std::string matrixFile, device, planFile;
  Signature signature;
  TuneOptions options;
  bool json = false;
  /// For SpGEMM; see TaskOperands::right.
  std::string rhsFile;
  /// If not empty, it receives the explanation as HTML.
  std::string pageFile;
};
Status runTune(const TuneRequest &request);
/// Shows what tuning would start from, and what it found if it is in the cache.
Status runExplain(const TuneRequest &request);

/// Judges `files`, or if there are none prints the brief. `command` is the
/// command line of `try` for this task, up to its files.
Status runTry(const TuneRequest &request, const std::string &command,
              std::span<const std::string> files);

/// Unless `maxWorkspace` is 0, it replaces the plan's.
Status runApply(const std::string &planFile, const ApplyFiles &files,
                const std::string &device, int64_t maxWorkspace);

/// Writes a checked plan of the generic design, which needs no matrix.
Status writeGenericPlan(const Signature &signature, const std::string &device,
                        const std::string &planFile);

/// Fills the tuning cache with `request`'s task on each matrix of `set`.
Status runTuneMany(const TuneRequest &request, const TaskSet &set);

Status listCache();
Status clearCache();
Status mergeCaches(llvm::ArrayRef<std::string> folders);

} // namespace sparseditto

#endif // SPARSEDITTO_TOOLS_SD_RUN_COMMANDS_H
