//===- Segments.cpp - Equal shares of entries -----------------------------===//
//
// Every slot gets `cut` consecutive cells, wherever rows end, and a bit for
// each cell that ends one. An empty row, or another part's, takes one hole. A
// slice holds whole rows, so warps never have to meet.
//
//===----------------------------------------------------------------------===//

#include "SliceWriter.h"

#include <algorithm>

using namespace sparseditto;

Status sparseditto::packSegments(Packer &packer) {
  const CsrPattern &pattern = packer.pattern;
  SD_ASSIGN(SliceWriter writer, SliceWriter::create(packer));
  const BlockRows &own = writer.rows;
  SD_ASSIGN(int cut, writer.readShare());
  SD_ASSIGN(int implicit, packer.parameter("implicit_rows", 0, 1));

  // Positions are all rows if they are implicit, else the listed ones.
  std::vector<int32_t> listed;
  std::vector<bool> foreign(implicit ? pattern.rows : own.count(), implicit);
  for (int32_t i = 0; i < own.count(); ++i)
    if (implicit)
      foreign[own.row(i, 0)] = false;
    else
      listed.push_back(own.row(i, 0));
  auto rowAt = [&](int32_t i) { return implicit ? i : listed[i]; };
  auto lengthAt = [&](int32_t i) {
    return foreign[i] ? 0 : pattern.rowLength(rowAt(i));
  };

  int capacity = writer.slots * cut, room = 0;
  std::vector<int32_t> firstRows;
  for (int32_t i = 0; i < int32_t(foreign.size()); ++i) {
    int cells = std::max(1, lengthAt(i));
    if (cells > capacity)
      return fail("a row of ", cells, " entries does not fit in a share of ",
                  capacity);
    if (cells > room) {
      firstRows.push_back(i);
      room = capacity;
    }
    room -= cells;
  }
  int64_t slices = std::ssize(firstRows);
  firstRows.push_back(int32_t(foreign.size()));

  std::vector<uint32_t> flags(slices * writer.slots);
  SD_TRY(writer.writeShares(slices, cut, [&](int64_t at, SliceCells &slice) {
    int slot = 0, position = -1;
    for (int32_t i = firstRows[at]; i < firstRows[at + 1]; ++i) {
      int32_t first = pattern.rowPtr[rowAt(i)], length = lengthAt(i);
      for (int32_t j = 0; j < std::max(1, length); ++j) {
        if (++position == cut) {
          position = 0;
          ++slot;
        }
        slice.put(slot, 0, position, length ? first + j : -1);
      }
      uint32_t ends = foreign[i] ? 1U | 1U << kSkipShift : 1U;
      flags[at * writer.slots + slot] |= ends << position;
    }
  }));
  SD_TRY(packer.addBuffer("firstRows", firstRows));
  SD_TRY(packer.addBuffer("rows", listed));
  return packer.addBuffer("flags", flags);
}
