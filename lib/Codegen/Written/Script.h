//===- Script.h - The steps of a written plan -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_CODEGEN_WRITTEN_SCRIPT_H
#define SPARSEDITTO_LIB_CODEGEN_WRITTEN_SCRIPT_H

#include "sparseditto/Codegen/Written.h"

namespace sparseditto {

/// Reads the comment of `source` that starts with `/* plan`. Its steps get only
/// names that are valid when they run. Names that start with `sd.` are ours.
Result<Program> parseScript(llvm::StringRef source, const Signature &signature,
                            const Contract &contract);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_CODEGEN_WRITTEN_SCRIPT_H
