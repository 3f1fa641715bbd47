//===- Slice.h - What a warp holds of its slice -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SOLVE_SLICE_H
#define SPARSEDITTO_LIB_OPERATORS_SOLVE_SLICE_H

#include "sparseditto/Codegen/Sums.h"
#include "sparseditto/Dialect/SparseDitto/Settings.h"

namespace sparseditto::solve {

/// A lane's entries.
struct Cell {
  Ints positions;
  Reals values;
};

/// The row that a lane finishes, if it has one.
struct OwnRow {
  OwnRow(KernelBuilder &k, Int position, Bool exists, Int firstColumn,
         int columns);
  Reals divide(llvm::ArrayRef<Real> rests) const;

  Int position, row;
  /// A power of two, and one over its product with the diagonal.
  Real scale, inverse;
  Reals sides;
};

/// The entries that need rows of their own slice, as a dense triangle in shared
/// memory. Lane i stands for the slice's row i.
class DiagonalBlock {
public:
  static int64_t bytes(ElementType type) {
    return 8 * kWarpSize + kPlaces * sizeOf(type);
  }

  /// Takes them out of `cell`, which is of row `number`. Duplicates stay there.
  DiagonalBlock(KernelBuilder &k, Buffer<Int> room, Cell &cell,
                Int firstPosition, Int number, int columns);

  /// A lane that `isPrimed` has its right-hand sides less all other terms in
  /// `rests`. Goes on while any row can use another's result, and returns the
  /// rows that have theirs.
  Int substitute(const OwnRow &own, Bool isPrimed,
                 llvm::ArrayRef<Real> rests) const;
  Reals results(const OwnRow &own, llvm::ArrayRef<Real> rests) const;

private:
  static constexpr int64_t kPlaces = kWarpSize * (kWarpSize - 1) / 2;
  Buffer<Real> rowOf(Int number) const {
    return values + ((number * (number - 1)) >> 1);
  }

  KernelBuilder &k;
  Buffer<Real> values;
  /// The rows whose terms the lane's row lacks, and the sums of the others.
  Var<Int> needs;
  Sums sums;
};

} // namespace sparseditto::solve

#endif // SPARSEDITTO_LIB_OPERATORS_SOLVE_SLICE_H
