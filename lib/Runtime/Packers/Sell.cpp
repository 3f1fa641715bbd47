//===- Sell.cpp - Storing sliced ELL --------------------------------------===//

#include "AtomicRows.h"
#include "SellLayout.h"

#include <bit>

using namespace sparseditto;
using namespace sparseditto::sell;

static void fill(const SellLayout &layout, const Slice &slice,
                 SliceCells &cells) {
  const SliceWriter &writer = layout.writer;
  const BlockRows &rows = layout.rows;
  cells.firstColumn =
      writer.index == SliceIndex::Gap8 && !layout.keepsNeighbours()
          ? 0
          : slice.firstColumn;
  if (layout.isDiagonal())
    cells.diagonals = layout.diagonalsOf(slice);
  int teams = writer.slots / slice.team;
  int teamShift = std::countr_zero(slice.team);
  for (int i = 0; i < slice.count; ++i) {
    const Piece &piece = layout.pieces[slice.firstPiece + i];
    int firstSlot = i % teams * slice.team, position = 0;
    auto each = int(ceilDiv(piece.length(), slice.team));
    // Neighbouring blocks go to neighbouring slots, so that gathers coalesce.
    for (int32_t j = 0; j < piece.length(); ++j) {
      int stream = i / teams, slot = j & (slice.team - 1);
      if (layout.isDiagonal()) {
        int32_t diagonal =
            rows.columns()[piece.begin + j] - rows.row(piece.blockRow, 0);
        while (cells.diagonals[position] != diagonal)
          ++position;
      } else if (layout.keepsNeighbours()) {
        slot = j / each;
        position = j % each;
      } else {
        position = j >> teamShift;
      }
      if (slice.isLong) {
        stream = position % writer.streams;
        position /= writer.streams;
      }
      cells.put(firstSlot + slot, stream, position, piece.begin + j);
    }
  }
}

/// Replaces the rows of the pieces that meet atomically with their targets.
static Status aimAtomicPieces(Packer &packer, const SellLayout &layout,
                              std::span<int32_t> listed) {
  int height = layout.rows.height;
  auto forEachRow = [&](auto visit) {
    for (const Slice &slice : layout.slices)
      if (slice.atomic)
        for (int32_t &row : listed.subspan(size_t(slice.firstPiece) * height,
                                           size_t(slice.count) * height))
          if (row >= 0)
            visit(slice, row);
  };
  std::vector<int32_t> pieces(packer.pattern.rows);
  int chain = 0;
  forEachRow([&](const Slice &slice, int32_t row) {
    ++pieces[row];
    chain = std::max(chain, slice.steps);
  });
  chain *= layout.writer.run * layout.rows.breadth;
  SD_ASSIGN(AtomicRows targets,
            AtomicRows::create(packer, layout.atomicRows, pieces, chain));
  forEachRow([&](const Slice &, int32_t &row) {
    row = targets.targetOf(row, --pieces[row]);
  });
  return ok();
}

static Status addDescriptors(Packer &packer, const SellLayout &layout,
                             std::span<const int64_t> firstSteps) {
  const BlockRows &rows = layout.rows;
  int head = layout.writer.head;
  std::vector<SellSlice> descriptors;
  descriptors.reserve(layout.slices.size());
  for (size_t i = 0; i < layout.slices.size(); ++i) {
    const Slice &slice = layout.slices[i];
    int32_t firstRow =
        !slice.count ? 0
        : layout.implicitRows
            ? rows.row(layout.pieces[slice.firstPiece].blockRow, 0)
            : slice.firstPiece * rows.height;
    descriptors.push_back(
        {int32_t(layout.writer.placeOf(firstSteps, int64_t(i), head) - head),
         slice.steps, firstRow,
         uint32_t(slice.count << SellSlice::kCountShift |
                  std::countr_zero(slice.team) << SellSlice::kTeamShift |
                  slice.warps << SellSlice::kWarpsShift |
                  slice.atomic << SellSlice::kAtomicShift)});
  }
  std::vector<int32_t> listed;
  if (!layout.implicitRows) {
    if (std::ssize(layout.pieces) * rows.height > kMaxExtent)
      return fail("the layout would need too many pieces");
    listed.reserve(layout.pieces.size() * rows.height);
    for (const Piece &piece : layout.pieces)
      for (int r = 0; r < rows.height; ++r)
        listed.push_back(rows.row(piece.blockRow, r));
  }
  if (layout.atomic)
    SD_TRY(aimAtomicPieces(packer, layout, listed));
  packer.addScalar("sliceCount", std::ssize(layout.slices));
  packer.addScalar("joinCount", std::ssize(layout.joins));
  packer.addScalar("partialCount", layout.partials);
  packer.addScalar("shareCount", std::ssize(layout.shares));
  SD_TRY(packer.addBuffer("rows", listed));
  if (layout.isUniform)
    return ok();
  SD_TRY(packer.addBuffer("slices", descriptors));
  if (!layout.atomic)
    return packer.addBuffer("joins", layout.joins);
  return packer.addBuffer("shares", layout.shares);
}

Status sparseditto::packSell(Packer &packer) {
  SD_ASSIGN(SliceWriter writer, SliceWriter::create(packer));
  SellLayout layout(packer, writer);
  SD_TRY(layout.arrange());
  std::vector<int64_t> firstSteps = {0};
  for (const Slice &slice : layout.slices)
    firstSteps.push_back(firstSteps.back() +
                         std::max(slice.steps, writer.head));
  SD_TRY(writer.write(firstSteps, [&](int64_t i, SliceCells &cells) {
    fill(layout, layout.slices[i], cells);
  }));
  return addDescriptors(packer, layout, firstSteps);
}
