//===- TuningCache.cpp - Results of earlier searches, on disk -------------===//

#include "sparseditto/Agent/TuningCache.h"
#include "sparseditto/Support/ByteSize.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Stopwatch.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <filesystem>
#include <set>

using namespace sparseditto;
namespace fs = std::filesystem;

static constexpr int64_t kDefaultMaxBytes = 100'000'000;
static constexpr size_t kKeyLength = 64;
static constexpr const char *kSubfolder = "tuning", *kExtension = ".tuning";

static std::string shapeOf(const CsrPattern &pattern) {
  return concat(pattern.rows, " x ", pattern.cols, " (", pattern.entries(),
                " entries)");
}

CacheKey::CacheKey(const Problem &problem, const Patterns &patterns,
                   std::span<const Design> candidates)
    : CacheKey(problem, patterns, SPARSEDITTO_VERSION "\n" LLVM_VERSION_STRING,
               candidates) {}

CacheKey CacheKey::ofContest(const Problem &problem, const Patterns &patterns) {
  CacheKey self(problem, patterns, "contest", {});
  self.description += ", model-written";
  return self;
}

CacheKey::CacheKey(const Problem &problem, const Patterns &patterns,
                   const std::string &versions,
                   std::span<const Design> candidates)
    : signature(problem.signature), target(problem.target) {
  const CsrPattern &pattern = *patterns.matrix, *rhs = patterns.rhs.get();
  description = concat(signature.op, " ", signature.form(), " ",
                       shapeOf(pattern), rhs ? " by " + shapeOf(*rhs) : "");
  if (problem.op().operand == Operand::Dense)
    description +=
        signature.width ? concat(", width ", signature.width) : ", any width";
  if (problem.deterministic)
    description += ", deterministic";
  if (signature.maxWorkspace)
    description += concat(", workspace ", signature.maxWorkspace);

  // The description holds the arrays' lengths, so their bytes can just follow.
  llvm::BLAKE3 hash;
  hash.update(concat(kCacheFormatVersion, "\n", versions, "\n", description,
                     "\n", signature.width, "\n", target.name, "\n",
                     target.emulated, " ", target.sm, " ",
                     target.multiprocessors, " ", target.sharedBytesPerBlock,
                     " ", target.l2Bytes, "\n"));
  for (const CsrPattern *operand : {&pattern, rhs})
    if (operand)
      for (const std::vector<int32_t> *array :
           {&operand->rowPtr, &operand->colIdx})
        hash.update(llvm::StringRef(
            reinterpret_cast<const char *>(array->data()), 4 * array->size()));
  // A program may list candidates of its own, and planners change.
  for (const Design &design : candidates)
    hash.update(printDesign(design));
  key = llvm::toHex(hash.final(), /*LowerCase=*/true);
}

namespace {
/// An entry, or what a writer of one has not finished.
struct CacheFile {
  fs::path path;
  fs::file_time_type used;
  int64_t bytes;
  bool isFinished;
};
} // namespace

/// The most recently used first. The folder may hold other people's files too,
/// and other processes may remove files meanwhile.
static std::vector<CacheFile> filesIn(const fs::path &folder,
                                      llvm::StringRef prefix = "") {
  std::vector<CacheFile> files;
  std::error_code error, gone;
  for (fs::directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    std::string text = at->path().filename();
    llvm::StringRef name = text;
    bool isFinished = name.ends_with(kExtension);
    if (!name.starts_with(prefix) ||
        name.find_if_not(llvm::isHexDigit) != kKeyLength ||
        !(isFinished || name.contains(concat(kExtension, ".tmp"))))
      continue;
    fs::file_time_type used = at->last_write_time(gone);
    if (auto bytes = int64_t(at->file_size(gone)); !gone)
      files.push_back({at->path(), used, bytes, isFinished});
  }
  std::ranges::sort(files, std::greater(), &CacheFile::used);
  return files;
}

static std::string fileNameOf(const CacheEntry &entry) {
  return concat(entry.key, "-",
                entry.budget < 0 ? "default"
                                 : llvm::formatv("{0:e6}", entry.budget).str(),
                kExtension);
}

static Result<CacheEntry> readEntry(const fs::path &path) {
  SD_ASSIGN(std::string bytes, readFile(path));
  SD_ASSIGN(CacheEntry entry, parseEntry(bytes));
  if (path.filename() != fileNameOf(entry))
    return fail("the entry is for another task than its name says");
  return entry;
}

static Result<std::string> fingerprintOf(const CacheKey &task,
                                         const Design &design) {
  SD_ASSIGN(Plan plan, generatePlan(design, task.signature, task.target));
  return hashOf(serializePlan(plan));
}

/// The seconds that a search with this budget was given, at least.
static double leastSeconds(double budget) {
  return budget < 0 ? kShortestDefaultBudget : budget;
}

static bool covers(double stored, double wanted) {
  return wanted < 0 ? stored < 0 || stored >= kLongestDefaultBudget
                    : leastSeconds(stored) >= wanted;
}

static Result<TuneReport> restore(CacheEntry entry, const CacheKey &task) {
  TuneReport &report = entry.report;
  SD_ASSIGN(report.best.design, parseDesign(report.best.config));
  for (Candidate &candidate : report.candidates) {
    SD_ASSIGN(candidate.design, parseDesign(candidate.config));
  }
  // Two builds of one version may generate different code.
  SD_ASSIGN(std::string fingerprint, fingerprintOf(task, report.best.design));
  if (fingerprint != entry.fingerprint)
    return fail("the winner's kernels are not those that passed the gate");
  report.device = task.target;
  report.cached = true;
  return std::move(report);
}

Result<std::string> sparseditto::findCacheFolder(const char *variable,
                                                 const char *subfolder) {
  using llvm::sys::Process;
  llvm::SmallString<128> path;
  if (auto own = Process::GetEnv(variable)) {
    if ((path = *own).empty())
      return fail("the ", subfolder, " cache is off: ", variable, " is empty");
  } else if (auto shared = Process::GetEnv("SPARSEDITTO_CACHE")) {
    if (shared->empty())
      return fail("the ", subfolder,
                  " cache is off: SPARSEDITTO_CACHE is empty");
    llvm::sys::path::append(path, *shared, subfolder);
  } else if (llvm::sys::path::cache_directory(path)) {
    llvm::sys::path::append(path, "sparseditto", subfolder);
  } else {
    return fail("there is no cache folder; set SPARSEDITTO_CACHE");
  }
  return std::string(path);
}

Result<TuningCache> TuningCache::open() {
  SD_ASSIGN(std::string path,
            findCacheFolder("SPARSEDITTO_TUNING_CACHE", kSubfolder));
  auto size = llvm::sys::Process::GetEnv("SPARSEDITTO_TUNING_CACHE_SIZE");
  Result<int64_t> bytes = size ? parseByteSize(*size) : kDefaultMaxBytes;
  if (!bytes)
    return fail("SPARSEDITTO_TUNING_CACHE_SIZE: ", bytes.message());
  return TuningCache(path, *bytes);
}

std::optional<TuneReport> TuningCache::find(const CacheKey &task,
                                            double budget) const {
  Stopwatch stopwatch;
  std::vector<CacheEntry> entries = list(task.key);
  std::erase_if(entries,
                [&](const CacheEntry &e) { return !covers(e.budget, budget); });
  std::ranges::stable_sort(entries, std::greater(), [](const CacheEntry &e) {
    return leastSeconds(e.budget);
  });
  for (const CacheEntry &entry : entries)
    if (Result<TuneReport> report = restore(entry, task)) {
      // A cache that cannot be written still answers.
      std::error_code ignored;
      fs::last_write_time(fs::path(root) / fileNameOf(entry),
                          fs::file_time_type::clock::now(), ignored);
      report->seconds = stopwatch.seconds();
      return std::move(*report);
    }
  return std::nullopt;
}

Status TuningCache::write(const CacheEntry &entry) const {
  // Unlike the standard library's, its folders are closed to other users.
  if (std::error_code error = llvm::sys::fs::create_directories(root))
    return fail("cannot create '", root, "': ", error.message());
  return writeFile(fs::path(root) / fileNameOf(entry), {serializeEntry(entry)});
}

Status TuningCache::store(const CacheKey &task, double budget,
                          const TuneReport &report) const {
  SD_ASSIGN(std::string fingerprint, fingerprintOf(task, report.best.design));
  return add({task.key, task.description, budget, fingerprint, report});
}

Status TuningCache::add(const CacheEntry &entry) const {
  SD_TRY(write(entry));
  prune();
  return ok();
}

void TuningCache::prune() const {
  // No living writer takes this long.
  auto abandoned = fs::file_time_type::clock::now() - std::chrono::hours(1);
  int64_t total = 0;
  std::error_code ignored;
  for (const CacheFile &file : filesIn(root))
    if (file.isFinished ? (total += file.bytes) > maxBytes
                        : file.used < abandoned)
      fs::remove(file.path, ignored);
}

std::vector<CacheEntry> TuningCache::list(llvm::StringRef key) const {
  std::vector<CacheEntry> entries;
  for (const CacheFile &file : filesIn(root, key))
    if (Result<CacheEntry> entry = readEntry(file.path))
      entries.push_back(std::move(*entry));
  return entries;
}

Result<int64_t> TuningCache::clear() const {
  int64_t removed = 0;
  for (const CacheFile &file : filesIn(root)) {
    std::error_code error;
    removed += fs::remove(file.path, error);
    if (error)
      return fail("cannot remove '", file.path.string(),
                  "': ", error.message());
  }
  return removed;
}

Result<TuningCache::Merged>
TuningCache::merge(const std::string &folder) const {
  std::error_code error;
  if (fs::directory_iterator probe(folder, error); error)
    return fail("cannot read the folder '", folder, "': ", error.message());
  Merged merged;
  std::set<std::string> skipped;
  fs::path subfolder = fs::path(folder) / kSubfolder;
  for (const fs::path &from : {fs::path(folder), subfolder}) {
    for (fs::directory_iterator at(from, error), end; !error && at != end;
         at.increment(error))
      skipped.insert(at->path());
    if (!error)
      skipped.erase(from);
    // The most recently used are written last, and so are pruned last.
    for (auto files = filesIn(from); CacheFile &file : llvm::reverse(files)) {
      if (!file.isFinished)
        continue;
      Result<CacheEntry> entry = readEntry(file.path);
      if (!entry) {
        ++merged.unreadable;
        continue;
      }
      if (!entry->report.best.source.empty())
        continue;
      skipped.erase(file.path);
      if (readEntry(root / file.path.filename())) {
        ++merged.present;
      } else {
        SD_TRY(write(*entry));
        ++merged.added;
      }
    }
  }
  // A whole cache folder also has these, which are not meant.
  skipped.erase(fs::path(folder) / "kernels");
  merged.skipped.assign(skipped.begin(), skipped.end());
  prune();
  return merged;
}
