//===- FileUses.cpp - What a piece of work reads and writes ---------------===//

#include "sparseditto/Support/FileUses.h"
#include "Destination.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fnmatch.h>
#include <map>
#include <mutex>
#include <unistd.h>

using namespace sparseditto;
namespace fs = std::filesystem;

namespace {
enum class Kind : uint8_t { Input, Output, Folder, Printed };

struct Use {
  Kind kind;
  /// As the user wrote it.
  std::string path;
  std::string role;
  Destination place;
  /// The pattern of a folder's files.
  std::string names;
};

struct Ledger {
  std::mutex mutex;
  int holders = 0;
  /// By role and path. Inputs are many, and need no check against each other.
  std::map<std::pair<std::string, std::string>, Use> inputs, outputs;
};
} // namespace

static Ledger &ledger() {
  static Ledger one;
  return one;
}

static bool isWithin(const fs::path &path, const fs::path &folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Any number of users can share a terminal, a socket or /dev/null.
static bool isSameFile(const Destination &a, const Destination &b) {
  std::optional<struct stat> left = a.status(), right = b.status();
  if (!left || !right)
    return a.path == b.path;
  return left->st_dev == right->st_dev && left->st_ino == right->st_ino &&
         !S_ISCHR(left->st_mode) && !S_ISSOCK(left->st_mode);
}

static bool clash(const Use &a, const Use &b) {
  if (a.kind < b.kind)
    return clash(b, a);
  if (a.role == b.role)
    return false;
  const fs::path &other = b.place.path;
  if (a.kind == Kind::Folder)
    return b.kind != Kind::Folder &&
           (isWithin(a.place.path, other) ||
            (isWithin(other, a.place.path) &&
             fnmatch(a.names.c_str(), other.filename().c_str(), FNM_EXTMATCH) ==
                 0));
  if (a.kind == Kind::Printed && b.kind != Kind::Input && b.place.isStream)
    return false;
  return isSameFile(a.place, b.place);
}

/// It speaks of the one that is an output with a name.
static Failure refuse(const Use &later, const Use &earlier) {
  bool blamesLater =
      later.kind != Kind::Input &&
      (later.kind != Kind::Printed || earlier.kind == Kind::Input);
  const Use &output = blamesLater ? later : earlier,
            &other = blamesLater ? earlier : later;
  return fail("cannot write '", output.path, "': it is also ", other.role,
              other.path == output.path || other.kind == Kind::Printed
                  ? ""
                  : concat(", '", other.path, "'"),
              other.kind == Kind::Input ? ""
                                        : "; outputs must be different files");
}

static Status add(const Use &use) {
  Ledger &all = ledger();
  std::lock_guard lock(all.mutex);
  bool isInput = use.kind == Kind::Input;
  for (const auto *uses : {&all.outputs, &all.inputs})
    if (!isInput || uses == &all.outputs)
      for (const auto &[key, earlier] : *uses)
        if (clash(use, earlier))
          return refuse(use, earlier);
  (isInput ? all.inputs : all.outputs).insert({{use.role, use.path}, use});
  return ok();
}

FileUses::FileUses() {
  std::lock_guard lock(ledger().mutex);
  ++ledger().holders;
}

FileUses::~FileUses() {
  std::lock_guard lock(ledger().mutex);
  if (--ledger().holders)
    return;
  ledger().inputs.clear();
  ledger().outputs.clear();
}

Status FileUses::addInput(const std::string &path) {
  // Whoever reads it will say what is wrong with it. A program may name
  // standard output among its files, and only write to it.
  Result<Destination> place = Destination::of(path == "-" ? "./-" : path);
  if (!place || place->descriptor == STDOUT_FILENO ||
      place->descriptor == STDERR_FILENO)
    return ok();
  return add({Kind::Input, path, "an input", *place});
}

Status FileUses::addOutput(const std::string &path, const std::string &role) {
  if (path.empty())
    return ok();
  SD_ASSIGN(Destination place, Destination::of(path));
  SD_TRY(add({Kind::Output, path, role, place}));
  return checkWritable(path);
}

Status FileUses::addOutputFolder(const std::string &path,
                                 const std::string &names,
                                 const std::string &role) {
  if (path.empty())
    return ok();
  std::error_code error;
  fs::path folder = fs::weakly_canonical(fs::absolute(path, error), error);
  if (!folder.has_filename())
    folder = folder.parent_path();
  fs::path nearest = folder;
  while (!error && !fs::exists(nearest, error))
    nearest = nearest.parent_path();
  // The dot tells a folder from a file.
  if (error || access((nearest / ".").c_str(), W_OK) != 0)
    return fail("cannot create '", path,
                "': ", error ? error.message() : std::strerror(errno));
  SD_TRY(add({Kind::Folder, path, "among " + role, {folder}, names}));
  // Those that exist may be links to anywhere.
  for (fs::recursive_directory_iterator at(path, error), end;
       !error && at != end; at.increment(error))
    if (fnmatch(names.c_str(), at->path().filename().c_str(), FNM_EXTMATCH))
      at.disable_recursion_pending();
    else if (std::error_code ignored; !at->is_directory(ignored))
      SD_TRY(addOutput(at->path(), "among " + role));
  return ok();
}

Status FileUses::addStandardStreams() {
  Destination output = {"/dev/stdout", true, STDOUT_FILENO},
              error = {"/dev/stderr", true, STDERR_FILENO};
  SD_TRY(add({Kind::Printed, output.path, "standard output", output}));
  return add({Kind::Printed, error.path, "standard error", error});
}

bool FileUses::takesStandardOutput() const {
  std::lock_guard lock(ledger().mutex);
  return std::ranges::any_of(ledger().outputs, [](const auto &entry) {
    const Use &use = entry.second;
    return use.kind == Kind::Output &&
           (use.place.descriptor == STDOUT_FILENO ||
            isSameFile(use.place, {"/dev/stdout", true, STDOUT_FILENO}));
  });
}
