//===- Winners.h - What earlier contests have found -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LLM_WINNERS_H
#define SPARSEDITTO_LIB_AGENT_LLM_WINNERS_H

#include "sparseditto/Agent/Llm/Templates.h"
#include "sparseditto/Agent/TuningCache.h"

namespace sparseditto::llm {

/// A task's entry in the tuning cache, and the library of templates. Neither is
/// trusted: all that comes from them meets the gate and the race again.
class Winners {
public:
  explicit Winners(const Task &task);

  /// The task's last winner, and the templates that it has not met. Only their
  /// origin, and their design or source, are set.
  std::vector<Attempt> recall() const;
  /// `recalled` is what that has returned. A failure is only reported.
  void remember(const ContestReport &contest,
                std::span<const Attempt> recalled);

private:
  Status store(const ContestReport &contest, std::span<const Attempt> recalled);

  const Task &task;
  std::optional<TuningCache> cache;
  std::optional<TemplateLibrary> library;
  /// Its `best` may be empty, and its candidates name the templates that were
  /// met.
  CacheEntry entry;
};

} // namespace sparseditto::llm

#endif // SPARSEDITTO_LIB_AGENT_LLM_WINNERS_H
