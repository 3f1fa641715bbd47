//===- Winners.cpp - What earlier contests have found ---------------------===//

#include "Winners.h"
#include "sparseditto/Support/Interrupt.h"

using namespace sparseditto;
using namespace sparseditto::llm;

Winners::Winners(const Task &task) : task(task) {
  if (!task.cache)
    return;
  library = TemplateLibrary::open();
  Result<TuningCache> opened = TuningCache::open();
  if (!opened || !task.search.isUsual())
    return;
  cache = std::move(*opened);
  CacheKey key = CacheKey::ofContest(task.problem, task.patterns);
  std::vector<CacheEntry> entries = cache->list(key.key);
  entry = entries.empty() ? CacheEntry{key.key, key.description}
                          : std::move(entries[0]);
  entry.report.device = task.problem.target;
}

std::vector<Attempt> Winners::recall() const {
  std::vector<Attempt> earlier;
  if (!task.search.isUsual())
    return earlier;
  bool takesSources =
      !task.problem.deterministic && contractOf(task.problem.signature);
  const Candidate &last = entry.report.best;
  if (Result<Design> design = parseDesign(last.config))
    earlier.push_back({{.design = *design}, {}, kCached});
  else if (!last.source.empty())
    earlier.push_back({{.source = last.source}, {}, kCached});
  if (library && takesSources)
    for (std::string &source :
         library->find(task.problem, task.search.progress))
      if (!std::ranges::count(entry.report.candidates, nameSource(source),
                              &Candidate::config))
        earlier.push_back({{.source = std::move(source)}, {}, kTemplate});
  // To look for NVRTC takes time, which a task without sources need not spend.
  std::erase_if(earlier, [](const Attempt &own) {
    return !own.source.empty() && !findCudaCompiler();
  });
  return earlier;
}

Status Winners::store(const ContestReport &contest,
                      std::span<const Attempt> recalled) {
  std::vector<Candidate> &met = entry.report.candidates;
  Candidate &last = entry.report.best;
  for (const Attempt &own : recalled)
    if (own.origin == kTemplate && !isInterrupted())
      met.push_back({.config = nameSource(own.source)});
  const std::optional<Attempt> &winner = contest.winner;
  // One that was not in the race stays, unless it was slower.
  bool hasRaced = std::ranges::count(recalled, kCached, &Attempt::origin);
  if (winner && (hasRaced || last.config.empty() || winner->us() < last.us()))
    last = *winner;
  bool isNew = winner && !winner->source.empty() && winner->origin != kCached &&
               winner->origin != kTemplate;
  if (isNew)
    met.push_back({.config = winner->config});
  Status cached = cache && (!last.config.empty() || !met.empty())
                      ? cache->add(entry)
                      : ok();
  if (isNew && library)
    SD_TRY(library->add(winner->source, task.problem));
  return cached;
}

void Winners::remember(const ContestReport &contest,
                       std::span<const Attempt> recalled) {
  if (Status stored = store(contest, recalled); !stored)
    task.search.progress("the contest's result was not kept: " +
                         stored.message());
}
