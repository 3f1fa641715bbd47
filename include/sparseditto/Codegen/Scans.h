//===- Scans.h - Running totals of integers ---------------------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_SCANS_H
#define SPARSEDITTO_CODEGEN_SCANS_H

#include "sparseditto/Codegen/Part.h"

namespace sparseditto {

/// The sum of `value` over this lane and those below it in its group of
/// `width`.
Int scanWarp(KernelBuilder &k, Int value, int width = kWarpSize);

struct BlockScan {
  /// Over the threads below this one, and over all.
  Int before, total;
};
/// `scratch` is shared memory with a word for each of the block's `warps`. It
/// is free again on return.
BlockScan scanBlock(Int value, int warps, Buffer<Int> scratch);

/// Adds a kernel that the runtime launches through KernelCalls.
Status addCalledKernel(Plan &plan, const char *name, int block,
                       int64_t sharedBytes,
                       llvm::function_ref<void(KernelBuilder &)> emit);

/// Adds `scan_table`. Block i replaces each of the `tableWidth` words in row i
/// of `table` with the sum of those before it, and stores their sum in
/// `totals`.
Status addTableScan(Plan &plan);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_SCANS_H
