//===- SliceFormat.h - What packers and kernels agree on --------*- C++ -*-===//
//
// A slice is what one warp reads. It is a sequence of steps, and in each step
// every slot has one record of `cells` cells. A cell is one column index with
// the values of its block. Records are interleaved in pieces of at most 16
// bytes, so that each load of the warp covers contiguous memory.
//
// A place without an entry is a hole. It holds -0.0, which no entry does since
// setting values turns -0.0 into 0.0, so the layouts need no masks. A hole's
// index is 0, which decodes to a valid column in all encodings but `Diagonal`
// and `Gap8`.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_SLICEFORMAT_H
#define SPARSEDITTO_RUNTIME_SLICEFORMAT_H

#include <cstdint>
#include <numeric>

namespace sparseditto {

/// The numbers are stored in plans.
enum class SliceIndex : uint8_t { I32, I16, Delta16, Delta8, Diagonal, Gap8 };

constexpr int bytesOf(SliceIndex index) {
  return index == SliceIndex::Delta8 || index == SliceIndex::Gap8   ? 1
         : index == SliceIndex::I16 || index == SliceIndex::Delta16 ? 2
                                                                    : 4;
}

constexpr bool isDelta(SliceIndex index) {
  return index == SliceIndex::Delta16 || bytesOf(index) == 1;
}

/// The arrangement of records with `count` elements each.
struct Interleaving {
  Interleaving(int slots, int count, int elementBytes)
      : slots(slots), count(count), piece(std::gcd(count, 16 / elementBytes)) {}

  int stepSize() const { return slots * count; }
  /// Where, within a step, a slot has its element `i`.
  int offset(int slot, int i) const {
    return (i - i % piece) * slots + slot * piece + i % piece;
  }

  int slots, count;
  /// The elements that one load takes.
  int piece;
};

/// For delta indices, one for each slice. A code below `farCount` stands for
/// the column `far[farStart + code]`, and any other for `base + code`.
/// With `Gap8`, that counts from the column before in the same slot and stream.
struct DeltaWindow {
  int32_t base, farStart, farCount, unused;
};

/// One for each slice of the "sell" packer.
struct SellSlice {
  /// With a head, this is where the first step would be if it had none.
  int32_t firstStep, steps;
  /// The first row, or where it is in `rows` if the packer lists them.
  int32_t firstRow;
  /// The fields below, a byte each.
  uint32_t shape;

  /// The block rows in the slice. Number i is stream i / teams of team
  /// i % teams.
  static constexpr int kCountShift = 0;
  /// The base 2 logarithm of the slots in a team.
  static constexpr int kTeamShift = 8;
  /// For a long row, the warps of the cluster that share it.
  static constexpr int kWarpsShift = 16;
  /// 1 if the rows have other pieces, which they meet through atomics.
  static constexpr int kAtomicShift = 24;
};

/// One for each cluster that works on long rows. If `count` is above 1, so many
/// clusters share a row, and have the partial sums from number `first` on.
struct SellJoin {
  int32_t own, first, count, unused;
};

/// One for each block that stages a panel: it takes every `stride`th slice.
struct PanelShare {
  int32_t firstColumn, firstSlice, endSlice, stride;
};

/// In the "segments" packer's word for a slot, bit i says that cell i ends a
/// row, and bit i + kSkipShift that this row is another part's.
constexpr int kSkipShift = 16;

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_SLICEFORMAT_H
