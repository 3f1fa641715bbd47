//===- Compile.h - From kernels as IR to machine code -----------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_COMPILE_H
#define SPARSEDITTO_CODEGEN_COMPILE_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// Gives PTX for chip `sm` to every kernel that has none, and machine code too
/// where ptxas is installed. Results are cached on disk. It may be called from
/// several threads.
Status compilePlan(Plan &plan, int sm);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_COMPILE_H
