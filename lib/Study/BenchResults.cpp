//===- BenchResults.cpp - The files of a running benchmark ----------------===//

#include "BenchResults.h"
#include "Ratios.h"
#include "sparseditto/Agent/Operator.h"

#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Json.h"
#include "sparseditto/Support/Printable.h"
#include "sparseditto/Support/PrivateFiles.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

#include <set>

using namespace sparseditto;
using llvm::formatv;
namespace fs = llvm::sys::fs;
namespace json = llvm::json;

static constexpr const char *kTrialsHeader =
    "matrix\top\tstatus\tus\tpredicted_us\tpack_s\tpacked_bytes\tconfig\t"
    "message\tchoice\tseed\tsm_mhz\tmemory_mhz\tthrottle\n";

/// Empty for a pipe, which can be read only once.
static std::string hashOfFile(const std::string &path) {
  if (!fs::is_regular_file(path))
    return "";
  auto bytes = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                           /*RequiresNullTerminator=*/false);
  return concat(bytes ? llvm::xxh3_64bits((*bytes)->getBuffer()) : 0);
}

static bool hasContents(const std::string &output) {
  uint64_t bytes = 0;
  return !isStream(output) && !fs::file_size(output, bytes) && bytes > 0;
}

/// It holds no path, so that a run can go on elsewhere.
static std::string describeOptions(const BenchRequest &request) {
  const TuneOptions &options = request.options;
  const SearchOptions &search = options.search;
  std::string text =
      formatv("{0} {1} {2} {3} {4:e6} {5} {6} {7} {8} {9}", request.set.seed,
              request.sample, request.seeds, request.skipsHuge, search.budget,
              search.everyDesign, search.isCold, options.deterministic,
              request.trialFile.empty(), llvm::join(options.configs, " "));
  for (const Signature &task : request.set.tasks)
    text +=
        concat(" ", taskName(task), " ", task.form(), " ", task.maxWorkspace);
  for (Choice choice : request.choices)
    text += concat(" ", nameOf(choice));
  return text;
}

Status BenchResults::start(const DeviceInfo &device) {
  SD_ASSIGN(Weights weights, Weights::read(request.options.weights));
  std::vector<std::string> names;
  for (const MatrixFile &file : files) {
    names.push_back(file.name);
    std::string bare = fileOfMatrix(file.path), hash = hashOfFile(bare);
    // Other options give another matrix.
    hashes.push_back(hash.empty()
                         ? ""
                         : hash + json::fixUTF8(file.path.substr(bare.size())));
  }
  settings = {{"another version of SparseDitto", SPARSEDITTO_VERSION},
              {"another device", json::fixUTF8(device.name)},
              {"other options", json::fixUTF8(describeOptions(request))},
              {"other weights", concat(llvm::xxh3_64bits(weights.print()))},
              {"another table for --from", hashOfFile(request.earlierFile)},
              {"other matrices", llvm::join(names, "/")}};
  if (llvm::is_contained(hashes, "") || isStream(request.resultFile))
    hashes.clear();
  // Whoever deletes the results wants new ones.
  if (hasContents(request.resultFile) && fs::exists(resumeFile())) {
    if (Status status = resume(); !status)
      return fail("cannot go on from '", resumeFile(), "': ", status.message(),
                  "; delete it to start afresh");
  } else {
    table.isHeld = hasContents(request.resultFile);
    trialTable.isHeld = hasContents(request.trialFile);
  }
  if (table.isHeld)
    llvm::errs() << "'" << printable(request.resultFile)
                 << "' stays as it is until this run is finished\n";
  return ok();
}

static Result<json::Value> readProgress(const std::string &file) {
  SD_ASSIGN(std::string text, readFile(file));
  Result<json::Value> value = parseJson(text);
  return value ? std::move(*value) : json::Value(nullptr);
}

bool BenchResults::isUnfinished(const std::string &file) {
  Result<json::Value> state = readProgress(resumeFileOf(file));
  const json::Object *fields = state ? state->getAsObject() : nullptr;
  return fs::exists(resumeFileOf(file)) &&
         !(fields && fields->getBoolean("holds_table").value_or(false));
}

Status BenchResults::resume() {
  SD_ASSIGN(json::Value state, readProgress(resumeFile()));
  json::Path::Root root;
  json::ObjectMapper fields(state, root);
  std::map<std::string, std::string> oldSettings;
  std::vector<std::string> oldHashes, oldKeys, oldTrials;
  std::vector<uint64_t> oldSources;
  std::string oldTable;
  Failure damage = fail("it is damaged, or of another version");
  if (!fields || !fields.map("settings", oldSettings) ||
      !fields.map("hashes", oldHashes) || !fields.map("table", oldTable) ||
      !fields.map("sources", oldSources) || !fields.map("keys", oldKeys) ||
      !fields.map("trials", oldTrials) ||
      !fields.mapOptional("holds_table", table.isHeld) ||
      !fields.mapOptional("holds_trials", trialTable.isHeld))
    return damage;
  for (const auto &[difference, value] : settings)
    if (oldSettings[difference] != value)
      return fail("that run had ", difference);
  SD_ASSIGN(std::vector<BenchRow> oldRows, benchRowsOf(Tsv(oldTable, "")));
  if (oldHashes.size() != hashes.size() ||
      !llvm::all_equal({oldRows.size(), oldSources.size(), oldKeys.size(),
                        oldTrials.size()}))
    return damage;

  std::set<uint64_t> changed;
  for (auto [row, source, key, lines] :
       llvm::zip_equal(oldRows, oldSources, oldKeys, oldTrials)) {
    if (source >= hashes.size())
      return damage;
    if (oldHashes[source] != hashes[source]) {
      changed.insert(source);
      continue;
    }
    rows.push_back(row);
    sources.push_back(source);
    keys.push_back(key);
    trials.push_back(lines);
  }
  for (uint64_t source : changed)
    llvm::errs() << "'" << printable(files[source].path)
                 << "' has changed, so its tasks are done again\n";
  llvm::errs() << "resuming after " << rows.size() << " tasks\n";
  return ok();
}

std::vector<std::string> BenchResults::failures() const {
  std::vector<std::string> lines;
  for (auto [row, source] : llvm::zip_equal(rows, sources))
    if (row.outcome == "failed")
      lines.push_back(
          concat("'", files[source].path, "', ", row.op, " ", row.config));
  return lines;
}

size_t BenchResults::numberOf(const Key &key) const {
  return std::ranges::find(files, key.file, &MatrixFile::path) - files.begin();
}

const BenchRow *BenchResults::find(const Key &key) const {
  size_t number = numberOf(key);
  for (auto [row, source, name] : llvm::zip_equal(rows, sources, keys))
    if (source == number && name == key.row)
      return &row;
  return nullptr;
}

Status BenchResults::saveProgress() const {
  if (hashes.empty())
    return ok();
  json::Object named;
  for (const auto &[difference, value] : settings)
    named[difference] = value;
  json::Value state = json::Object{{"settings", std::move(named)},
                                   {"hashes", hashes},
                                   {"table", printBenchTable(rows)},
                                   {"sources", sources},
                                   {"keys", keys},
                                   {"trials", trials},
                                   {"holds_table", table.isHeld},
                                   {"holds_trials", trialTable.isHeld}};
  return writePrivateFile(resumeFile(), formatv("{0}\n", state).str());
}

Status BenchResults::saveTables() {
  // The results matter more, so they go first.
  if (!table.isHeld)
    SD_TRY(table.file.save(printBenchTable(rows)));
  if (request.trialFile.empty() || trialTable.isHeld)
    return ok();
  return trialTable.file.save(kTrialsHeader + llvm::join(trials, ""));
}

static std::string printTrials(const BenchRow &row,
                               std::span<const Candidate> candidates) {
  std::string lines;
  for (const Candidate &candidate : candidates) {
    const Trial &trial = candidate.trial;
    Timing timing = trial.timing.value_or(Timing{NAN, NAN});
    const std::optional<Clocks> &clocks = timing.clocks;
    lines += tsvLine(
        {row.matrix, row.op, nameOf(trial.verdict), printNumber(timing.us),
         printNumber(candidate.predictedUs), printNumber(trial.packSeconds, 4),
         concat(trial.layoutBytes), candidate.config, trial.message, row.choice,
         printNumber(row.seed, 0), clocks ? concat(clocks->smMhz) : "nan",
         clocks ? concat(clocks->memoryMhz) : "nan",
         clocks && !clocks->throttle.empty() ? clocks->throttle : "-"});
  }
  return lines;
}

Status BenchResults::add(const Key &key, const BenchRow &row,
                         std::span<const Candidate> candidates) {
  rows.push_back(row);
  sources.push_back(numberOf(key));
  keys.push_back(key.row);
  trials.push_back(request.trialFile.empty() ? ""
                                             : printTrials(row, candidates));
  // First, so that an unfinished table never looks like a finished one.
  SD_TRY(saveProgress());
  return saveTables();
}

Status BenchResults::finish(bool hasFailures) {
  // A shard without matrices must not leave an earlier run's rows behind.
  if (!hasFailures || failures().size() < rows.size())
    table.isHeld = trialTable.isHeld = false;
  SD_TRY(saveTables());
  if (!hashes.empty())
    std::remove(resumeFile().c_str());
  return ok();
}

void BenchResults::printSummary() const {
  llvm::MapVector<std::string, Rows, std::map<std::string, unsigned>> groups;
  for (bool isOverall : {false, true})
    for (const BenchRow &row : rows)
      if (!isOverall || row.operation().isOverall)
        groups[(isOverall ? "all" : row.op) +
               (row.is(Choice::Search) ? "" : ", " + row.choice)]
            .push_back(&row);
  for (const auto &[name, own] : groups) {
    double seconds = 0;
    for (const BenchRow *row : own)
      seconds += row->tuneSeconds;
    summaryStream() << formatv("{0,-13} {1,4} tasks, {2:F2} s each", name,
                               own.size(), seconds / double(own.size()));
    if (Ratios speedUps(own, &BenchRow::speedUp); speedUps.size())
      summaryStream() << formatv("; {0:F2} x the fastest baseline (geometric "
                                 "mean), faster on {1} of {2}, worst {3:F2}\n",
                                 speedUps.mean(), speedUps.countAbove(1),
                                 speedUps.size(), speedUps.least());
    else
      summaryStream() << "; not compared with cuSPARSE\n";
  }
}
