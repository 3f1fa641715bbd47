//===- MatrixFiles.cpp - The matrices among files and folders -------------===//

#include "sparseditto/Study/MatrixFiles.h"

#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Support/FileUses.h"
#include "sparseditto/Support/Printable.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <map>

using namespace sparseditto;
using llvm::StringRef;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// The matrix's name, if the file is called like a matrix. An edge list's
/// extension could as well be that of notes or of results.
static std::optional<StringRef> stripExtensions(StringRef file) {
  StringRef name = path::filename(file);
  for (const char *compression : {".gz", ".xz", ".zst", ".bz2"})
    name.consume_back_insensitive(compression);
  for (const char *format :
       {".mtx", ".mm", ".npz", ".smtx", ".tns", ".rb", ".hb", ".rua", ".rsa",
        ".rra", ".pua", ".psa", ".tar", ".tgz", ".txz", ".tbz2", ".zip"})
    if (name.consume_back_insensitive(format))
      return name;
  return std::nullopt;
}

std::string sparseditto::matrixName(StringRef withOptions) {
  std::string file = fileOfMatrix(withOptions.str());
  StringRef name = stripExtensions(file).value_or(path::stem(file));
  return printable(name.empty() ? path::filename(file) : name);
}

bool sparseditto::hasMatrixExtension(StringRef file) {
  return stripExtensions(file).has_value();
}

void sparseditto::noteSkipped(const std::string &file,
                              const std::string &reason,
                              const std::string &task) {
  // In one piece, since other threads may be writing too.
  llvm::errs() << printable(concat("skipped ", task,
                                   task.empty() ? "'" : " of '", file,
                                   "': ", reason)) +
                      "\n";
}

/// Null for a matrix file. One that cannot be opened fails when it is read.
static const char *whySkip(const std::string &file) {
  if (fs::is_directory(file))
    return "it is a sub-folder; name it to run its files";
  if (path::filename(file).starts_with('.'))
    return "it is hidden";
  if (fs::exists(file) && !fs::is_regular_file(file))
    return "it is not a regular file";
  if (!hasMatrixExtension(file))
    return "its extension is not a matrix's; name it to run it";
  return nullptr;
}

static Result<std::vector<std::string>> matricesIn(const std::string &folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    files.push_back(entry->path());
  llvm::sort(files);
  llvm::erase_if(files, [](const std::string &file) {
    const char *reason = whySkip(file);
    if (reason)
      noteSkipped(file, reason);
    return reason;
  });
  if (error || files.empty())
    return fail("cannot find matrix files in '", folder, "'",
                error ? ": " + error.message() : "");
  return files;
}

/// Tables and records know a matrix only by its name.
static void makeNamesDistinct(std::vector<MatrixFile> &files) {
  auto lengthen =
      [&](llvm::function_ref<std::string(const MatrixFile &)> name) {
        std::map<std::string, int> counts;
        for (const MatrixFile &file : files)
          ++counts[file.name];
        for (MatrixFile &file : files)
          if (counts[file.name] > 1)
            file.name = printable(name(file));
      };
  lengthen([](auto &file) { return path::filename(file.path).str(); });
  lengthen([](auto &file) {
    return concat(path::filename(path::parent_path(file.path)).str(), "/",
                  path::filename(file.path).str());
  });
  lengthen([](auto &file) { return file.path; });
  lengthen([&](auto &file) {
    return concat(file.name, " (", &file - files.data() + 1, ")");
  });
}

Result<std::vector<MatrixFile>>
sparseditto::findMatrixFiles(llvm::ArrayRef<std::string> paths) {
  FileUses uses;
  std::vector<MatrixFile> found;
  std::map<std::pair<std::string, fs::UniqueID>, std::string> known;
  for (const std::string &given : paths) {
    if (!fs::exists(fileOfMatrix(given)))
      return fail("cannot open '", given, "': No such file or directory");
    std::vector<std::string> files = {given};
    if (fs::is_directory(given)) {
      SD_ASSIGN(files, matricesIn(given));
    }
    for (const std::string &file : files) {
      std::string bare = fileOfMatrix(file);
      SD_TRY(uses.addInput(bare));
      MatrixFile own{file, matrixName(file)};
      if (fs::UniqueID id; !fs::getUniqueID(bare, id))
        if (auto [first, isNew] = known.try_emplace(
                {own.name + file.substr(bare.size()), id}, file);
            !isNew) {
          noteSkipped(file, concat("it is '", first->second, "' again"));
          continue;
        }
      found.push_back(std::move(own));
    }
  }
  makeNamesDistinct(found);
  return found;
}
