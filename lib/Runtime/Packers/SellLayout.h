//===- SellLayout.h - Which rows go into which slice ------------*- C++ -*-===//
//
// Each slice takes the next rows and gives each the smallest team of slots with
// which no slot has more than `cut` blocks. Rows that are too long for a whole
// warp come first and get several warps or blocks, or with `atomic` are cut
// into pieces that count as rows. Panels cut all rows, at fixed columns. With
// no `cut`, all slices get the same shape, which is ELL.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_RUNTIME_PACKERS_SELLLAYOUT_H
#define SPARSEDITTO_LIB_RUNTIME_PACKERS_SELLLAYOUT_H

#include "SliceWriter.h"

namespace sparseditto::sell {

/// The blocks from `begin` to `end` of one block row.
struct Piece {
  int32_t blockRow, begin, end;
  int32_t length() const { return end - begin; }
};
using Pieces = std::vector<Piece>;

struct Slice {
  /// Its pieces start here in SellLayout::pieces.
  int32_t firstPiece = 0;
  int32_t steps = 0, firstColumn = 0;
  uint8_t count = 0, team = 1, warps = 1;
  bool atomic = false, isLong = false;
};

class SellLayout {
public:
  SellLayout(Packer &packer, const SliceWriter &writer)
      : writer(writer), rows(writer.rows), packer(packer) {}
  /// Reads the parameters, and sets all that is public.
  Status arrange();

  bool isDiagonal() const { return writer.index == SliceIndex::Diagonal; }
  /// Whether each slot of a team has neighbouring entries. That keeps gaps
  /// small, and gathers from shared memory need not coalesce.
  bool keepsNeighbours() const {
    return writer.index == SliceIndex::Gap8 && stagingBlocks;
  }
  std::vector<int32_t> diagonalsOf(const Slice &slice) const;

  const SliceWriter &writer;
  const BlockRows &rows;
  int atomic, implicitRows;
  bool isUniform;

  Pieces pieces;
  std::vector<Slice> slices;
  std::vector<SellJoin> joins;
  std::vector<PanelShare> shares;
  std::vector<int32_t> atomicRows;
  int32_t partials = 0;

private:
  Status readParameters();
  void layOutWholeRows();
  Status layOutPanels();
  void sortInWindows(Pieces &list) const;
  void cutLongPieces(Pieces &list) const;
  void addLongRows(Pieces list);
  void addSlices(Pieces list, bool meetAtomically, int32_t firstColumn);
  void interleaveAtomicSlices(size_t count);
  int32_t middleOf(const Piece &piece) const {
    return rows.columns()[piece.begin + piece.length() / 2];
  }
  void shareOutPanels(std::span<const int32_t> firstSlices);
  Status makeUniform();
  void listAtomicRow(int32_t blockRow);
  /// The most blocks of one row that a single slice takes.
  int32_t warpLimit() const { return isDiagonal() ? cut : writer.slots * cut; }

  Packer &packer;
  int cut, team, sort, panel, warps, patience, stagingBlocks;
};

} // namespace sparseditto::sell

#endif // SPARSEDITTO_LIB_RUNTIME_PACKERS_SELLLAYOUT_H
