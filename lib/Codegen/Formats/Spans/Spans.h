//===- Spans.h - CSR in spans of equal work ---------------------*- C++ -*-===//
//
// A path visits each row's entries and then its end. It is cut every `span`
// steps, and a block takes what lies between two cuts. A cut within a row moves
// to the row's end, unless a whole span of the row is left. So a block has
// fewer than two spans of work: whole rows, and then at most one piece of a
// long row.
//
// `workspace` has a record for each cut, and `pieces` the sums of each span.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_CODEGEN_FORMATS_SPANS_SPANS_H
#define SPARSEDITTO_LIB_CODEGEN_FORMATS_SPANS_SPANS_H

#include "sparseditto/Codegen/DenseTile.h"
#include "sparseditto/Codegen/SpanCuts.h"

namespace sparseditto::spans {

/// A record has the row and the entry at its cut, in its first two words. From
/// here on it counts the finished pieces of that row, for each column tile.
constexpr int kFirstCounter = 4;
/// Is added to the row of a cut that lies within it.
constexpr int64_t kWithinRow = INT32_MIN;

/// The most column tiles in one launch.
inline int mostTiles(const Part &part) {
  return std::max<int>(
      8, llvm::divideCeil(part.signature.width, part.settings.tile()));
}
inline int recordBytes(const Part &part) {
  return 4 * int(kFirstCounter + llvm::alignTo(mostTiles(part), 4));
}

/// Where things are in shared memory, in bytes. It starts with a tile of sums
/// for each warp.
struct SharedLayout {
  SharedLayout(const Part &part, int longestSpan);
  /// The entries that a block has room for.
  int capacity;
  /// A word for each warp, and one more.
  int64_t flags;
  /// One for each entry. A kernel for one column has only `values`.
  int64_t values, columns, marks;
  int64_t bytes;
};

/// A block's work, and what both kernels do with it.
class Span {
public:
  Span(KernelBuilder &k, const Part &part, int longestSpan, Int block);

  Buffer<Int> sharedAt(int64_t byte) const { return k.sharedInts() + byte / 4; }
  /// The thread's place in a tile of sums of `area`.
  Buffer<Real> sumsAt(Buffer<Real> area, Int number) const;
  /// One slot stores the sums of the block's piece. The whole block then calls
  /// `finishPiece`, and the last one of the row stores the result.
  void storePiece(llvm::ArrayRef<Real> sums) const;
  void finishPiece() const;

  KernelBuilder &k;
  const Part &part;
  const Settings &s;
  const SharedLayout shared;
  const DenseTile tile;
  const Int block;
  Int firstRow, wholeRows, firstEntry, entries;
  Bool hasPiece;
  /// From the block's first row and first entry on.
  Buffer<Int> rowPtr, columns;
  Buffer<Real> values;

private:
  Buffer<Int> recordOf(Int cut) const;
  Buffer<Real> pieceOf(Int span) const;
  void addPieces(Int row, Int first, Int count) const;
};

/// For a tile of one column, and for any wider one.
void emitProducts(const Span &span);
void emitWalk(const Span &span);

} // namespace sparseditto::spans

#endif // SPARSEDITTO_LIB_CODEGEN_FORMATS_SPANS_SPANS_H
