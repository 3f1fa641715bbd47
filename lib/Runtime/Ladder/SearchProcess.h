//===- SearchProcess.h - Running sd-worker --search -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCHPROCESS_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCHPROCESS_H

#include "Rung.h"

#include "sparseditto/Runtime/SearchFiles.h"

namespace sparseditto::ladder {

struct SearchTask {
  /// It has no programs, and says what the winner is to compute.
  Plan wanted;
  /// The bytes of the dense arrays that a check of it needs.
  int64_t operandBytes = 0;
  bool wantsOnlyPlan = false;
};

/// It has one of the two.
struct Winner {
  /// Without values.
  std::unique_ptr<Rung> rung;
  Plan plan;
};

/// Waits for at most so many seconds, and returns whether to give up.
using IsCancelled = std::function<bool(double)>;

/// Returns after the process has ended. The kernel ends it if this thread ends
/// first.
Result<Winner> runSearch(Device &device, const CsrArrays &arrays,
                         const SearchTask &task, const SearchRequest &request,
                         const IsCancelled &isCancelled);

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCHPROCESS_H
