//===- Passes.h - The passes that tune --------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_PASSES_PASSES_H
#define SPARSEDITTO_PASSES_PASSES_H

#include "sparseditto/Transforms/Passes.h"

namespace sparseditto {

#define GEN_PASS_DECL
#include "sparseditto/Passes/Passes.h.inc"

/// Makes all of SparseDitto's passes known to pipeline parsers.
void registerPasses();

} // namespace sparseditto

#endif // SPARSEDITTO_PASSES_PASSES_H
