//===- SliceReader.h - Loading and decoding slices --------------*- C++ -*-===//
//
// The device side of SliceFormat.h.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_CODEGEN_FORMATS_SLICEREADER_H
#define SPARSEDITTO_LIB_CODEGEN_FORMATS_SLICEREADER_H

#include "sparseditto/Codegen/DenseTile.h"

#include "sparseditto/Runtime/SliceFormat.h"

namespace sparseditto {

/// What one slot has in one step, as it is stored.
struct Record {
  Ints indexWords;
  /// By cell, row and column of the block.
  Reals values;
};

class SliceReader {
public:
  /// `slice` must exist. Its records start at `firstStep`.
  SliceReader(KernelBuilder &k, const Part &part, Int slice, Int firstStep,
              Int slot);

  /// A reader of the same slice, for records that start elsewhere.
  SliceReader at(Int firstStep) const;
  /// Where not `active` the record is all holes.
  Record load(Int step, Bool active = {}) const;
  /// The first column of a cell. Diagonals also need the cell's row. Gaps need
  /// all cells to be asked for once, in order.
  Int column(const Record &record, int cell, Int row = {}) const;

  /// A warp waits for its descriptor, then its records, then its gathers. With
  /// `lookahead` the first two hit L2, because the warp this many slices before
  /// has asked for them. It is about as many warps as a GPU runs at once.
  static constexpr int kLookahead = 8192;
  /// The warp brings the start of some records into L2.
  static void prefetch(KernelBuilder &k, const Part &part, Int firstStep,
                       Int steps);

  /// The parameters that the packers' SliceWriter and BlockRows take.
  static PackerCall packerCall(const char *packer, const Part &part);
  /// Whether a row's place in the layout is its number, so no list is needed.
  static bool hasImplicitRows(const Part &part);

private:
  void moveTo(Int firstStep);

  KernelBuilder &k;
  const Part &part;
  SliceIndex index;
  Interleaving indexLayout, valueLayout;
  Buffer<Int> indices, far;
  Buffer<Real> values;
  Int slot, base, farCount;
  llvm::SmallVector<Var<Int>, 4> lastColumns;
};

/// The `cut` cells that a slot has where all slices have one size.
class Share {
public:
  /// The rules for the settings that it reads.
  static Status verify(const Settings &s);

  /// Loads them all.
  Share(KernelBuilder &k, const Part &part, Int slice, Int slot);
  /// Adds each cell's product to `sums`, and then calls `after` with its
  /// number.
  void multiply(const DenseTile &tile, const Sums &sums,
                llvm::function_ref<void(int)> after) const;

private:
  KernelBuilder &k;
  const Settings &s;
  Ints columns;
  Reals factors;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_CODEGEN_FORMATS_SLICEREADER_H
