//===- Cache.cpp - sd-run cache -------------------------------------------===//

#include "Commands.h"
#include "sparseditto/Study/Tsv.h"

#include "sparseditto/Agent/TuningCache.h"
#include "sparseditto/Support/Printable.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using llvm::formatv;

static Status listCache(TuningCache &cache) {
  std::vector<CacheEntry> entries = cache.list();
  llvm::errs() << formatv("entries in {0}: {1}\n", printable(cache.folder()),
                          entries.size());
  llvm::outs() << "key\ttask\tdevice\tbudget\tus\tconfig\n";
  for (const CacheEntry &entry : entries) {
    const Candidate &best = entry.report.best;
    // Such an entry only names the templates that have lost.
    if (best.config.empty())
      continue;
    llvm::outs() << tsvLine(
        {entry.key.substr(0, 12), entry.description, entry.report.device.name,
         entry.budget < 0 ? "default" : formatv("{0:F2}", entry.budget).str(),
         best.trial.timing ? formatv("{0:F2}", best.us()).str() : "predicted",
         best.config});
  }
  return ok();
}

Status sparseditto::runCache(llvm::ArrayRef<std::string> words) {
  SD_ASSIGN(TuningCache cache, TuningCache::open());
  if (words[0] == "list")
    return listCache(cache);
  if (words[0] == "clear") {
    SD_ASSIGN(int64_t removed, cache.clear());
    llvm::outs() << formatv("{0} removed from {1}\n", removed,
                            printable(cache.folder()));
  }
  for (const std::string &folder : words.drop_front()) {
    SD_ASSIGN(TuningCache::Merged merged, cache.merge(folder));
    for (const std::string &file : merged.skipped)
      noteSkipped(file, "it is not an entry of a tuning cache that can be "
                        "read, or it holds code");
    llvm::outs() << formatv(
        "{0}: {1} added, {2} already present, {3} unreadable\n",
        printable(folder), merged.added, merged.present, merged.unreadable);
  }
  return ok();
}
