//===- PairFormat.h - The list of an SpGEMM's products ----------*- C++ -*-===//
//
// Products are sorted by the entry of C that they add to, and cut into chunks
// of `32 * cut`, one for each warp. An entry that does not fit in the rest of a
// chunk starts the next. One that is longer than a chunk has whole chunks, its
// pieces, to itself.
//
// A product's record has, from its lowest bit: whether it is the last of its
// entry or piece, `Shift` bits of its entry of A, and its entry of B. Both
// count from the chunk's bases. Where 31 bits are too few, `Shift` is 0 and the
// entries of A are in a chunk of the buffer `wide`.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_PAIRFORMAT_H
#define SPARSEDITTO_RUNTIME_PAIRFORMAT_H

#include <algorithm>

namespace sparseditto::pairs {

/// The words that describe a chunk.
enum Descriptor : unsigned char {
  FirstEntry,
  BaseOfA,
  BaseOfB,
  Shift,
  /// Its number in `wide`, or -1.
  WideChunk,
  /// The pieces of its entry, or 0 if it holds whole entries.
  Pieces,
  /// The numbers of that entry's first piece and of this one, among all pieces.
  FirstPiece,
  Piece,
  DescriptorWords
};

/// The records that a lane loads at once.
constexpr int runOf(int cut) { return std::min(cut, 4); }

/// Where a chunk holds a lane's record number `own`. The warp's loads coalesce.
constexpr int placeOf(int lane, int own, int cut) {
  int run = runOf(cut);
  return (own / run * 32 + lane) * run + own % run;
}

} // namespace sparseditto::pairs

#endif // SPARSEDITTO_RUNTIME_PAIRFORMAT_H
