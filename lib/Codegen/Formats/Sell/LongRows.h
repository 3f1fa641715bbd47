//===- LongRows.h - Finishing rows that several warps share -----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_CODEGEN_FORMATS_SELL_LONGROWS_H
#define SPARSEDITTO_LIB_CODEGEN_FORMATS_SELL_LONGROWS_H

#include "sparseditto/Codegen/DenseTile.h"

namespace sparseditto {

/// Adds up, in a fixed order and within the launch, what the warps that share a
/// block row have summed. The warps of a cluster, which may be a single block,
/// meet in shared memory. Clusters leave their totals in a workspace, and the
/// last to arrive adds them.
class LongRows {
public:
  /// Loads what it needs of the matrix, so it belongs before the wait.
  LongRows(KernelBuilder &k, const Part &part, const DenseTile &tile,
           Int block);

  /// Whether this block works on long rows.
  Bool isLongBlock;

  /// The whole block calls this. Every slot of a warp has its total in `sums`,
  /// and groups of `warps` warps share a row. One slot of each row ends up
  /// calling `store` with the sums of all its `block_rows` rows.
  void finish(llvm::ArrayRef<Real> sums, Int warps,
              llvm::function_ref<void(llvm::ArrayRef<Real>)> store) const;

  static int64_t sharedBytes(const Part &part);
  /// Adds the steps that size and clear the workspace.
  static void addWorkspace(const Part &part, Program &program);

private:
  Buffer<Real> place(Buffer<Real> area, Int item, int row) const;
  /// With a `rank`, into that block's shared memory.
  void put(Buffer<Real> area, Int item, llvm::ArrayRef<Real> sums,
           Int rank = {}) const;
  /// Of `count` items, which are at most `most`.
  Reals total(Buffer<Real> area, Int first, Int count, int most,
              Access access) const;

  KernelBuilder &k;
  const Part &part;
  const DenseTile &tile;
  /// The fields of the block's SellJoin.
  Int own, first, blocks;
  /// The warp's number in its cluster.
  Int warp;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_CODEGEN_FORMATS_SELL_LONGROWS_H
