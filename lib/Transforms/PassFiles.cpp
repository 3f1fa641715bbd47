//===- PassFiles.cpp - The files that modules and passes name -------------===//

#include "sparseditto/Transforms/PassFiles.h"
#include "sparseditto/Agent/Task.h"
#include "sparseditto/Matrix/IO.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <set>
#include <unistd.h>

using namespace mlir;
using namespace sparseditto;

Status sparseditto::addOptionFiles(const TuneOptions &options, FileUses &uses) {
  StringRef replayed = options.llm.endpoint.url;
  for (const std::string &input :
       {fileOfMatrix(options.sample), fileOfMatrix(options.rhsSample),
        options.weights.empty()
            ? llvm::sys::Process::GetEnv("SPARSEDITTO_WEIGHTS").value_or("")
            : options.weights,
        replayed.consume_front("replay:") ? replayed.str() : ""})
    SD_TRY(uses.addInput(input));
  SD_TRY(uses.addOutputFolder(
      options.search.keep,
      "@(@(candidate|attempt)-+([0-9]).plan|search-+([0-9]))",
      "the kept plans"));
  SD_TRY(uses.addOutput(options.records, "the file of records"));
  SD_TRY(uses.addOutput(options.llm.endpoint.transcript, "the transcript"));
  return uses.addOutput(options.llm.trajectories, "the file of trajectories");
}

std::string sparseditto::locateSample(StringRef name, Location location) {
  auto source = location->findInstanceOf<FileLineColLoc>();
  if (!source || llvm::sys::path::is_absolute(name) ||
      llvm::sys::fs::exists(fileOfMatrix(name.str())))
    return name.str();
  SmallString<128> path = llvm::sys::path::parent_path(source.getFilename());
  llvm::sys::path::append(path, name);
  return std::string(path);
}

Status sparseditto::addModuleFiles(Operation *module, FileUses &uses) {
  std::set<std::string> files;
  module->walk([&](Operation *op) {
    // Those of a function's arguments are nested.
    op->getAttrDictionary().walk([&](DictionaryAttr attributes) {
      for (StringRef key : {"sample", "rhs_sample", "sparseditto.sample"})
        if (auto name = attributes.getAs<StringAttr>(key))
          files.insert(locateSample(name, op->getLoc()));
    });
    if (op->getName().getStringRef() == "llvm.mlir.global")
      if (auto text = op->getAttrOfType<StringAttr>("value"))
        files.insert(text.getValue().split('\0').first.str());
  });
  // A program may compute the number that it gives to getTensorFilename.
  for (char **variable = environ; *variable; ++variable)
    if (auto [name, value] = StringRef(*variable).split('=');
        name.consume_front("TENSOR") && llvm::all_of(name, llvm::isDigit))
      files.insert(value.str());
  for (const std::string &file : files)
    SD_TRY(uses.addInput(fileOfMatrix(file)));
  return ok();
}
