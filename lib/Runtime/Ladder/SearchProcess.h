//===- SearchProcess.h - Running sd-worker --search -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCHPROCESS_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCHPROCESS_H

#include "Rung.h"

#include "sparseditto/Runtime/SearchFiles.h"

namespace sparseditto::ladder {

/// Waits for at most so many seconds, and returns whether to give up.
using IsCancelled = std::function<bool(double)>;

/// Returns after the process has ended. The kernel ends it if this thread ends
/// first.
Result<std::unique_ptr<Rung>> runSearch(Device &device, const CsrArrays &arrays,
                                        const SearchRequest &request,
                                        const IsCancelled &isCancelled);

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCHPROCESS_H
