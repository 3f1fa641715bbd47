//===- Walk.h - A warp's way through a row ----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_ATTENTION_WALK_H
#define SPARSEDITTO_LIB_OPERATORS_ATTENTION_WALK_H

#include "Attention.h"
#include "sparseditto/Codegen/Sums.h"

namespace sparseditto::attention {

/// Whether columns are those of queries and keys, or those of values.
enum class Side : uint8_t { Keys, Values };

/// A head's row of a dense array, and this lane's columns of it in f32.
struct HeadRow {
  Buffer<Real> start;
  Side side;
  /// Where this does not hold, all columns are zeros.
  Bool exists;
  Reals own;
};

/// An entry of the row, which a slot works on.
struct Visit {
  Bool exists;
  /// The other index, and the entry's number in the caller's order.
  Int other, entry;
  /// What to add to its score, and 0 or the factor of a weight that stays.
  Real bias, kept;
};

/// The bits of the lanes in a head's team, and of those in a slot.
struct WarpShape {
  int laneBits, slotBits;
  static WarpShape of(const AttentionKernels &kernels);
};

/// A warp takes a row, or a piece of a long one, for some heads. It is divided
/// into slots, which take turns with the entries. A slot has a team of lanes
/// for each head, and the team shares the columns out.
class Walk {
public:
  Walk(KernelBuilder &k, const AttentionKernels &kernels, AttentionPass pass);

  /// Runs `body` if the warp has work.
  void enter(llvm::function_ref<void()> body);
  /// Gives `body` the slot's next entries, round after round.
  void forEachRound(llvm::ArrayRef<const LongSums *> sums,
                    llvm::function_ref<void(llvm::ArrayRef<Visit>)> body);

  /// The place of a head's `count` numbers, in an array with some for each.
  Buffer<Real> placeIn(Buffer<Real> array, Int index, IntLike count) const;
  HeadRow read(const char *array, Side side, Int index, Bool exists = {}) const;
  int countOf(Side side) const;
  /// The sum of `term` over all columns, for the whole team. Where `term` of
  /// zeros is not 0, it `needsMask`.
  Real sumOverColumns(const Formula &term, llvm::ArrayRef<const HeadRow *> rows,
                      bool needsMask) const;
  /// `formula` for each of the lane's columns.
  Reals evaluate(const Formula &formula,
                 llvm::ArrayRef<const HeadRow *> rows) const;
  /// Calls `step` with the distance to each other slot in a tree of them.
  void acrossSlots(llvm::function_ref<void(int)> step) const;
  /// Stores the row's or the piece's part of a result. `pieces` takes the
  /// latter.
  void write(const char *array, const char *pieces, Side side,
             llvm::ArrayRef<Real> numbers) const;

  Int row, head, heads, piece;
  /// Whether this warp has a piece, and whether it starts its row.
  Bool isPiece, isFirst;
  /// Whether this lane stores what a team, or the whole warp, has for its head.
  Bool leadsTeam, leadsHead;

private:
  bool isScalar(Side side) const {
    return side == Side::Keys && kernels.hasScalarKeys;
  }
  Int widthOf(Side side) const { return side == Side::Keys ? keyWidth : width; }
  /// Where each of the lane's accesses starts, in the tile from `first` on.
  Ints columnsFrom(Int first) const;
  Reals load(const HeadRow &row, Int first) const;
  Real evaluateAt(const Formula &formula, llvm::ArrayRef<Reals> rows,
                  size_t column) const;
  void drawDropout(llvm::MutableArrayRef<Visit> visits) const;

  KernelBuilder &k;
  const AttentionKernels &kernels;
  AttentionPass pass;
  Int keyWidth, width, laneBits, slotBits, lane, slot, tile, begin, end;
  Bool hasHead;
};

} // namespace sparseditto::attention

#endif // SPARSEDITTO_LIB_OPERATORS_ATTENTION_WALK_H
