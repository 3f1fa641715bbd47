//===- CommandFiles.cpp - What a command line reads and writes ------------===//

#include "Commands.h"
#include "Flags.h"

#include "sparseditto/Agent/Records.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Support/Streams.h"
#include "sparseditto/Transforms/PassFiles.h"

#include "llvm/Support/FileSystem.h"

#include <filesystem>
#include <fstream>

using namespace sparseditto;
namespace fs = llvm::sys::fs;

/// Of the files in a folder of matrices, bench may replace only its own tables.
static Status spareFolders(const std::string &table, const Flags &flags) {
  std::string firstColumn;
  if (!fs::is_regular_file(table) || isStream(table) ||
      !(std::ifstream(table) >> firstColumn) || firstColumn == "matrix")
    return ok();
  std::error_code ignored;
  std::string home = std::filesystem::canonical(table, ignored).parent_path();
  for (const std::string &folder : flags.files)
    if (fs::equivalent(home, folder))
      return fail("cannot write '", table, "': it is also an input, in '",
                  folder, "'");
  return ok();
}

Status sparseditto::addCommandFiles(const Flags &flags, FileUses &uses) {
  SD_TRY(uses.addStandardStreams());
  if (flags.json || flags.attempt)
    SD_TRY(uses.addOutput("-", "where the JSON goes"));
  // The files of a folder are added when they are found.
  for (const std::string &file : flags.files)
    SD_TRY(uses.addInput(fileOfMatrix(file)));
  SD_TRY(uses.addInput(fileOfMatrix(flags.operand)));
  SD_TRY(uses.addInput(flags.earlier));
  // The others do not read the weights that the environment names.
  if (flags.run || flags.tune || flags.explain || flags.bench || flags.study ||
      flags.brief || flags.attempt)
    SD_TRY(addOptionFiles(tuneOptions(flags), uses));
  if (!flags.report)
    SD_TRY(uses.addOutput(flags.output, "the file of -o"));
  SD_TRY(uses.addOutput(flags.page, "the page"));
  SD_TRY(uses.addOutput(flags.trials, "the table of trials"));
  if (flags.bench) {
    if (!isStream(flags.output))
      SD_TRY(uses.addOutput(resumeFileOf(flags.output),
                            "where the run keeps its progress"));
    SD_TRY(spareFolders(flags.output, flags));
    SD_TRY(spareFolders(flags.trials, flags));
  }
  return flags.records.empty() ? ok() : checkRecordFile(flags.records);
}
