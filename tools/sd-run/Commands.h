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

Status runInfo(const Flags &flags, const Signature &signature);
Status runTune(const Flags &flags, const Signature &signature,
               const std::string &matrixFile);
/// Fills the tuning cache with the task on each matrix of `set`.
Status runTuneMany(const Flags &flags, const Signature &signature,
                   const TaskSet &set);
/// Shows what tuning would start from, and what it found if it is in the cache.
Status runExplain(const Flags &flags, const Signature &signature);
/// Judges the files after the matrix, or if there are none prints the brief.
/// `command` is the command line of `try` for this task, up to its files.
Status runTry(const Flags &flags, const Signature &signature,
              const std::string &command);

/// Unless `maxWorkspace` is 0, it replaces the plan's.
Status runApply(const Flags &flags, int64_t maxWorkspace);
/// Writes a checked plan of the generic design, which needs no matrix.
Status writeGenericPlan(const Flags &flags, const Signature &signature);

/// `words` are "list", "clear", or "merge" and folders.
Status runCache(llvm::ArrayRef<std::string> words);

} // namespace sparseditto

#endif // SPARSEDITTO_TOOLS_SD_RUN_COMMANDS_H
