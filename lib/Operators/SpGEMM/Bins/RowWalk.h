//===- RowWalk.h - Visiting the products of a row ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWWALK_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWWALK_H

#include "Team.h"

namespace sparseditto::spgemm {

/// One product. Its factors exist only where values were asked for.
struct Term {
  Bool active;
  Int column;
  Real a, b;
};
using Terms = llvm::SmallVector<Term, 4>;

/// The columns from `low` up to `high`.
struct Window {
  Int low, high;
  /// Whether the row has columns outside.
  Bool clips;
  /// Whether it has none beyond.
  Bool isLast;
  Int width() const { return high - low; }
};

/// The row of B that an entry of A multiplies, or the part of it in a window.
struct Segment {
  Int begin, length;
  Real factor;
};

/// The masks of the row of B that an entry of A multiplies.
Segment loadMasks(KernelBuilder &k, Int entry, Bool active);
/// A column / 32 and a mask, or zeros unless `active`.
Ints loadMask(KernelBuilder &k, Int index, Bool active);

/// Empty unless `active`.
Segment loadSegment(KernelBuilder &k, Int entry, Bool active, bool withValues,
                    std::optional<Window> window = {});

/// The product with an entry of B. It has values if `factor` exists.
Term loadTerm(KernelBuilder &k, Int entry, Bool active, Real factor);

/// The products of a row, summed by the team.
Int countProducts(const Team &team, const Row &row);

/// Calls `body` for windows of at most `width` that cover the row's columns, in
/// order.
void forEachWindow(const Team &team, const Row &row, IntLike width,
                   llvm::function_ref<void(Window)> body);

/// Gives every product to one thread, some at a time. A warp calls `visit`
/// together. In an ordered bin, the lanes' columns in one term are distinct.
void forEachTerm(const Team &team, const Row &row, std::optional<Window> window,
                 bool withValues,
                 llvm::function_ref<void(const Terms &)> visit);

/// Gives every mask of the row's rows of B to one thread, some at a time.
void forEachMask(const Team &team, const Row &row,
                 llvm::function_ref<void(llvm::ArrayRef<Ints>)> visit);

/// Adds each term to the sum in shared memory at its place. With `marks`, the
/// sum is not -0.0 afterwards, which can then stand for a column without
/// products.
void addTerms(const Team &team, const Terms &terms,
              llvm::ArrayRef<Buffer<Real>> places, bool marks = false);

/// Segments in shared memory, each of which a warp gets with one load.
struct SegmentTable {
  static constexpr int kWords = 4;
  /// The warp meets before and after its lanes store one each.
  void store(Int lane, const Segment &segment) const;
  Segment load(Int index) const;

  Buffer<Int> words;
  bool withValues;
  /// Groups of so many lanes read the same one of their own segments at once.
  int group = kWarpSize;
};

/// A warp's share of the products of one segment from each thread of a crew.
class FlatShare {
public:
  FlatShare(const Team &team, const Segment &segment);
  /// The `32 * count` products from `position` on. Calls go up from `begin`.
  Terms take(Int position, int count) const;
  struct Place {
    Int entry;
    Bool active;
    Real factor;
  };
  /// The same, without loading them.
  llvm::SmallVector<Place> locate(Int position, int count) const;

  Int begin, end;
  /// Of the whole crew.
  Int total;

private:
  Team crew;
  bool withValues;
  /// For each segment that is not empty: the position of its first product,
  /// what leads from a position to an entry of B, and its factor.
  Buffer<Int> starts, shifts;
  Buffer<Real> factors;
  /// The segment of the last product that was taken.
  Var<Int> current;
};

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWWALK_H
