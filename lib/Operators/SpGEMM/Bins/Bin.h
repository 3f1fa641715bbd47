//===- Bin.h - One kernel for one class of rows -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_BIN_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_BIN_H

#include "Format.h"
#include "sparseditto/Codegen/KernelBuilder.h"

namespace sparseditto::spgemm {

/// What a bin's kernel makes of its rows.
enum class Stage : uint8_t {
  /// Their lengths, in the place of their row pointers.
  Count,
  /// Columns and values.
  Fill,
  /// Both at once, into the stash, if the scalar `counting` is set. Else Fill.
  Stash,
  /// Columns alone.
  Columns,
  /// Values alone, where the columns are known.
  Values
};

/// The words of the buffer `state`, which are zero between calls. Those that
/// atomics contend for have a cache line each.
namespace state {
constexpr int kLine = 32, kStashParts = 32, kMostTiles = 2048;
/// Set if a row did not fit the stash, or any bin.
constexpr int kSpilled = 0, kUnbinned = kLine;
/// The length of a bin's list. The first bin has none.
constexpr int listed(int bin) { return (1 + bin) * kLine; }
constexpr int kArrivals = listed(kMostParts);
constexpr int kCursors = kArrivals + kLine;
/// The entries in each tile of `tileRows` rows, in 64 bits. See tileSum.
constexpr int kTileSums = kCursors + kStashParts * kLine;
/// Above so many bits of entries, a sum counts the rows that have been counted
/// and not spilled. That number wraps if a tile is too large for it.
constexpr int kEntryBits = 51;
constexpr int kWords = kTileSums + 2 * kMostTiles;
} // namespace state

/// The arrays that a team has in shared memory.
enum class Region : uint8_t { Scratch, Walk, Masks, Bases, Columns, Sums, End };

struct Bin {
  Settings settings;
  ElementType type;
  Stage stage;
  /// Its number among so many.
  int index, count;

  static std::string name(int index, const char *local) {
    return concat("b", index, ".", local);
  }
  bool counts() const { return stage == Stage::Count || stage == Stage::Stash; }
  bool hasValues() const {
    return stage != Stage::Count && stage != Stage::Columns;
  }
  bool isOrdered() const { return settings.combine == Combine::Ordered; }
  ElementType sumType() const {
    return settings.wideSums ? ElementType::F64 : type;
  }
  /// The blocks that share a row. A dense window's bits are set by one alone.
  int cluster() const {
    return hasValues() || takesGiants(settings) ? settings.cluster : 1;
  }
  int rowsPerBlock() const {
    return settings.block / settings.team * settings.blockRows;
  }
  /// In a narrow bin, the lanes that stand for one row.
  int lanesOfRow() const { return takesGroups(settings) ? 1 : settings.team; }
  /// The columns that its window spans in this stage.
  int window() const;
  /// A team's sets of sums, and the distance between them. A gap keeps the
  /// streams of a warp on different banks.
  int sumCopies() const { return settings.copies * settings.streams; }
  int copyStride() const {
    return sumCount() +
           (settings.streams > 1 ? kWarpSize / settings.streams : 0);
  }
  /// The sums in a set. With `global`, those that a long row takes at a time.
  int sumCount() const;
  /// Whether it needs sumInStretches, and its threads have room for that.
  bool takesStretches() const;
  /// The threads that share out the products of some rows of B.
  int crew() const {
    return settings.split == Split::Entries ? settings.team : kWarpSize;
  }

  /// For each team, or for each warp if a team is less.
  int wordsOf(Region region) const;
  int offsetOf(Region region) const;
  int64_t sharedBytes() const;
};

/// The shared memory of a team that takes a group, but for its bitmap.
int wordsOfGroup(const Bin &bin);

/// Of a sum in the buffer `giantSums`: an f64, or for f64 also its error.
inline int giantSumBytes(ElementType type) { return 2 * int(sizeOf(type)); }

/// A row of A.
struct Row {
  Int id, begin, end;
  Int length() const { return end - begin; }
};

/// An empty row unless `exists`.
Row loadRow(KernelBuilder &k, Int id, Bool exists = {});

/// Neighbouring tiles are counted at the same time, so theirs are a line apart.
Buffer<Int> tileSum(KernelBuilder &k, Int tile);
/// The tile whose sum is at `place`.
Int tileAt(Int place);

/// Whether the launch of a kernel that `counts` is the one that does.
Bool isCounting(KernelBuilder &k, const Bin &bin);

/// The first index from `begin` to `end` whose element is at least `value`.
Int lowerBound(KernelBuilder &k, Buffer<Int> sorted, Int begin, Int end,
               Int value);

inline Int roundUp(Int value, int multiple) {
  return (value + (multiple - 1)) & -multiple;
}

/// The bits below bit `position`, which is under 32.
inline Int bitsBelow(Int position) {
  return (position.k->integer(1) << position) - 1;
}

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_BIN_H
