//===- Runs.h - Summing runs of sorted products -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_RUNS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_RUNS_H

#include "Team.h"

namespace sparseditto::spgemm {

/// The sum of `value` over this lane and the `reach` lanes below it.
Real sumFromBelow(Real value, Int reach);

/// A warp's products in the order of their entries, of which each lane has some
/// consecutive ones. Those after the last end belong to no entry.
class Runs {
public:
  /// `ends` says which of the lane's products are the last of their entry.
  /// Shuffles share a pipe with loads, and can be spared for more arithmetic.
  Runs(KernelBuilder &k, llvm::ArrayRef<Bool> ends, bool sparesShuffles);
  /// For `count` ends that are the bits of `endBits`, with `before` known.
  Runs(Int endBits, int count, Int before);

  /// `add` adds the lane's product of that number to a sum. `finish` gets the
  /// number of a last product, that of its entry in the warp, and its sum.
  void sum(llvm::function_ref<Real(int, Real)> add,
           llvm::function_ref<void(int, Int, Real)> finish) const;

  /// An entry's place in shared memory. Gaps keep the lanes on different banks.
  static Int spread(Int entry) { return entry + entry / kWarpSize; }

  /// The entries that end in this lane, in those below, and in all.
  Int own, before, total;

private:
  KernelBuilder &k;
  llvm::SmallVector<Bool> ends;
};

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_RUNS_H
