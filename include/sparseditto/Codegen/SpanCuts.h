//===- SpanCuts.h - All that `layout = spans` prepares ----------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_SPANCUTS_H
#define SPARSEDITTO_CODEGEN_SPANCUTS_H

#include "sparseditto/Codegen/Part.h"

namespace sparseditto::spans {

/// Writes the start of the part's workspace, with one of the grid's first
/// threads for each span and one more. It stays within its arrays whatever the
/// row pointers are.
void emitCuts(KernelBuilder &k, const Part &part);
/// Each warp that runs it makes all spans empty. A product then touches
/// neither the matrix nor the operands.
void emitEmptyCuts(KernelBuilder &k, const Part &part);

} // namespace sparseditto::spans

#endif // SPARSEDITTO_CODEGEN_SPANCUTS_H
