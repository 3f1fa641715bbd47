//===- SliceWriter.h - Storing slices ---------------------------*- C++ -*-===//
//
// Layouts decide which block goes into which cell. This turns their decision
// into encoded indices and into the destinations of the values.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_RUNTIME_PACKERS_SLICEWRITER_H
#define SPARSEDITTO_LIB_RUNTIME_PACKERS_SLICEWRITER_H

#include "BlockRows.h"

#include "sparseditto/Runtime/SliceFormat.h"

namespace sparseditto {

/// The cells of one slice, for a layout to fill.
struct SliceCells {
  /// Puts `block` at `position` among the entries of one stream of one slot.
  void put(int slot, int stream, int position, int32_t block) {
    int step = position >> runShift, within = position & (run - 1);
    blocks[(size_t(step) * slots + slot) * cells + stream * run + within] =
        block;
  }

  int slots, cells, run, runShift;
  /// By step, slot and cell. Holes have -1.
  std::vector<int32_t> blocks;
  /// What `I16` indices and the first gaps count from.
  int32_t firstColumn = 0;
  /// For `Diagonal` indices, column minus row at each position.
  std::vector<int32_t> diagonals;
};

class SliceWriter {
public:
  using Fill = std::function<void(int64_t, SliceCells &)>;

  /// Reads the parameters slots, streams, run, index and value_bytes, and those
  /// of its rows.
  static Result<SliceWriter> create(Packer &packer);

  /// Slice i has the steps from firstSteps[i] to firstSteps[i + 1], and `fill`
  /// is called for it once, from any thread. Adds the buffer `indices`, and for
  /// delta indices also `windows` and `far`.
  Status write(std::span<const int64_t> firstSteps, const Fill &fill) const;

  /// Where a step of one of those slices lies. The first `head` steps of all
  /// slices come first, so that a warp finds its own without a descriptor.
  int64_t placeOf(std::span<const int64_t> firstSteps, int64_t slice,
                  int64_t step) const {
    int64_t later = std::ssize(firstSteps) - 2 - slice;
    return step < head ? slice * head + step
                       : firstSteps[slice] + step + later * head;
  }

  /// For layouts whose slots all have `cut` cells: reads that parameter.
  Result<int> readShare() const;
  /// `write` for such layouts. Adds the scalar `sliceCount`.
  Status writeShares(int64_t slices, int cut, const Fill &fill) const;

  BlockRows rows;
  int slots = 1, streams = 1, run = 1;
  /// No slice has fewer steps.
  int head = 0;
  SliceIndex index = SliceIndex::I32;

private:
  explicit SliceWriter(Packer &packer) : packer(packer) {}
  int cells() const { return streams * run; }
  void setDestinations(const int32_t *cellOfBlock, int64_t valueBase) const;

  Packer &packer;
  int valueBytes = 4;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_PACKERS_SLICEWRITER_H
