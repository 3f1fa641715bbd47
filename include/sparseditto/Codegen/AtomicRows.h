//===- AtomicRows.h - The launches around atomic additions ------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_ATOMICROWS_H
#define SPARSEDITTO_CODEGEN_ATOMICROWS_H

#include "sparseditto/Codegen/Part.h"

namespace sparseditto {

/// Completes `program` for a part with `combine = atomic`, whose packer was
/// added last. Adds the workspace, and the launch that sets y to beta * y where
/// atomics add to it. Returns the launch that must follow the product, which
/// stores the rows that were summed in the workspace.
Result<LaunchStep> addAtomicRows(const Part &part, Plan &plan,
                                 Program &program);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_ATOMICROWS_H
