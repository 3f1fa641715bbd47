//===- PatchSums.h - Summing a patch in registers ---------------*- C++ -*-===//
//
// A patch is some columns of a group of rows of the result. A lane has a sum
// for each row in one or two of the columns. A step adds one row of B, times a
// factor for each row of the group, so all rows share what is loaded of B.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_PATCHSUMS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_PATCHSUMS_H

#include "Bin.h"

namespace sparseditto::spgemm {

/// The factor of a row that lacks the step's entry of A.
inline Real missingFactor(KernelBuilder &k) { return k.real(-0.0); }
/// An entry of A, in other bits than those.
inline Real asFactor(Real entry) { return entry + entry.k->real(0); }

/// Whether `mask` has the lane's bit, and how many it has below.
std::pair<Bool, Int> findLaneIn(Int mask);

/// The lane's entry among those of B from `first` on, whose columns are the
/// bits of `mask`.
struct PatchTerm {
  PatchTerm(Int mask, Int first);
  Bool active;
  /// Zero unless `active`.
  Real value;
};

/// Adds a step to `sums`, one for each of `factors`. Unless it `isCareful`, it
/// also multiplies what is missing, which matters only beside an Inf or a NaN.
void addStep(llvm::MutableArrayRef<Real> sums, llvm::ArrayRef<Real> factors,
             const PatchTerm &term, bool isCareful);

/// The sums that `sum` gives without care if the whole warp's are finite, and
/// else those that it gives with.
Reals sumPatch(KernelBuilder &k, llvm::function_ref<Reals(bool)> sum);

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_PATCHSUMS_H
