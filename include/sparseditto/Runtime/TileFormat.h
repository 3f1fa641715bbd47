//===- TileFormat.h - The layout for tensor cores ---------------*- C++ -*-===//
//
// A window is the rows of one warp, in groups of eight. The columns that a
// block's windows use are cut into chunks. For each chunk the block copies its
// records, its values and those rows of x to shared memory, in this order.
//
// In a step, a window multiplies any 8 of the chunk's columns, or 16 with
// values of 16 bits. A unit is one value, or two of 16 bits. Lane 4g + t has
// two units of row g of each group, and all lanes with one t have the same
// columns. A round is some steps. Its record has each t's columns, as 16-bit
// numbers within the chunk, and then any bitmap: for each lane, a bit for each
// unit.
//
// With warpgroups, four windows go through all of a chunk's columns in order,
// so the records list none.
//
// With a bitmap, a lane's units follow each other, and those without an entry
// are left out. Otherwise they are interleaved. SliceFormat.h describes holes.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_TILEFORMAT_H
#define SPARSEDITTO_RUNTIME_TILEFORMAT_H

#include "sparseditto/Runtime/SliceFormat.h"

#include <algorithm>

namespace sparseditto {

/// Block b starts with chunk b. Sizes count pieces of 16 bytes.
struct TileChunk {
  int32_t firstPiece, firstValue;
  /// The block's next chunk, or -1.
  int32_t next;
  uint16_t recordPieces, valuePieces;
};

/// A chunk's records start with one of these for each warp. With a bitmap, 16
/// bits for each thread follow: its first unit, from its warp's on.
struct TileWork {
  int32_t recordOffset, rounds, firstUnit;
  /// Of the chunk.
  int32_t columns;
};

/// With `spread`, one for each block. So many blocks in a row share the chunks
/// of the same rows. Those that are not alone come first, and leave their sums
/// to a later launch, which has the piece of the first of each.
struct TilePiece {
  int32_t rowBlock, firstBlock, blocks, unused;
};

/// One for each window, for the entries that are left to FMAs. In a round, each
/// t has one for rows 2t and 2t + 1 of each group.
struct LooseEntries {
  int32_t firstColumn, firstValue, rounds, unused;
};

struct TileShape {
  int groups() const { return height / 8; }
  int valuesInUnit() const { return valueBytes == 2 ? 2 : 1; }
  int unitBytes() const { return valuesInUnit() * valueBytes; }
  /// Of one lane, in a round.
  int columns() const { return steps * 2 * valuesInUnit(); }
  int units() const { return steps * groups() * 2; }
  int maskBytes() const { return hasBitmap ? std::max(1, units() / 8) : 0; }
  /// Which of those units is number `j` of `group` in `step`.
  auto unitOf(auto step, auto group, auto j) const {
    return (step * groups() + group) * 2 + j;
  }
  Interleaving interleaving() const { return {32, units(), unitBytes()}; }

  /// Of the window, in a round.
  int depth() const { return 4 * columns(); }
  /// With warpgroups, which of those is number `i` of a lane's.
  auto columnOf(auto t, auto i) const {
    return (i / valuesInUnit() * 4 + t) * valuesInUnit() + i % valuesInUnit();
  }

  int masksOffset() const { return hasWarpgroups ? 0 : 2 * depth(); }
  int recordBytes() const { return masksOffset() + 32 * maskBytes(); }
  int startsOffset() const { return warps * int(sizeof(TileWork)); }
  int headerBytes() const { return startsOffset() + hasBitmap * warps * 64; }

  /// Where a chunk's rows of x start, after so many bytes.
  auto operandOffset(auto bytes) const {
    int alignment = hasWarpgroups ? 1024 : 128;
    return (bytes + (alignment - 1)) / alignment * alignment;
  }

  int windows() const { return warps / sharers; }
  int blockRows() const { return windows() * height; }
  /// The windows whose warps are neighbours.
  int abreast() const { return hasWarpgroups ? 4 : 1; }
  auto warpOf(auto window, auto sharer) const {
    return (window / abreast() * sharers + sharer) * abreast() +
           window % abreast();
  }

  int height, steps, valueBytes, warps;
  /// The warps that take turns at a window's rounds.
  int sharers;
  bool hasBitmap, hasWarpgroups;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_TILEFORMAT_H
