//===- SliceReader.h - Loading and decoding slices --------------*- C++ -*-===//
//
// The device side of SliceFormat.h.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_KERNELS_SLICEREADER_H
#define SPARSEDITTO_LIB_TRANSFORMS_KERNELS_SLICEREADER_H

#include "Part.h"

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

  /// Where not `active` the record is all holes.
  Record load(Int step, Bool active = {}) const;
  /// The first column of a cell. Diagonals also need the cell's row.
  Int column(const Record &record, int cell, Int row = {}) const;

  /// The parameters that the packers' SliceWriter and BlockRows take.
  static PackerCall packerCall(const char *packer, const Part &part);
  /// Whether a row's place in the layout is its number, so no list is needed.
  static bool hasImplicitRows(const Part &part);

private:
  KernelBuilder &k;
  const Part &part;
  SliceIndex index;
  Interleaving indexLayout, valueLayout;
  Buffer<Int> indices, far;
  Buffer<Real> values;
  Int base, farCount;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_KERNELS_SLICEREADER_H
