//===- Coo.cpp - Entries with their row numbers ---------------------------===//
//
// Every slot gets `cut` consecutive entries, and `cellRows` has the target
// of each (see AtomicRows.h), interleaved like 32-bit indices. Only the last
// slice has holes.
//
//===----------------------------------------------------------------------===//

#include "AtomicRows.h"
#include "SliceWriter.h"

#include <algorithm>

using namespace sparseditto;

Status sparseditto::packCoo(Packer &packer) {
  SD_ASSIGN(SliceWriter writer, SliceWriter::create(packer));
  const BlockRows &own = writer.rows;
  SD_ASSIGN(int cut, writer.readShare());

  std::vector<int32_t> rows(own.count()), starts(size_t(own.count()) + 1);
  for (int32_t i = 0; i < own.count(); ++i) {
    rows[i] = own.row(i, 0);
    starts[i + 1] = starts[i] + own.end(i) - own.begin(i);
  }
  int capacity = writer.slots * cut;
  int64_t slices = ceilDiv(starts.back(), capacity);
  // A slice adds a row once if it has no other, and else once for each slot.
  std::vector<int32_t> pieces(packer.pattern.rows);
  for (int32_t i = 0; i < own.count(); ++i)
    pieces[rows[i]] =
        int32_t(ceilDiv(starts[i + 1], capacity)) - starts[i] / capacity;
  SD_ASSIGN(AtomicRows targets,
            AtomicRows::create(packer, rows, pieces, cut + 2 * writer.slots));
  RawArray<int32_t> cellRows(slices * capacity);
  Interleaving layout(writer.slots, writer.run, sizeof(int32_t));
  SD_TRY(writer.writeShares(slices, cut, [&](int64_t at, SliceCells &slice) {
    auto entry = int32_t(at * capacity);
    auto i =
        int32_t(std::ranges::upper_bound(starts, entry) - starts.begin() - 1);
    for (int slot = 0; slot < writer.slots; ++slot)
      for (int position = 0; position < cut; ++position, ++entry) {
        // A hole adds nothing to the last row with entries.
        if (entry < starts.back()) {
          while (entry >= starts[i + 1])
            ++i;
          slice.put(slot, 0, position, own.begin(i) + entry - starts[i]);
        }
        int place = position / writer.run * layout.stepSize() +
                    layout.offset(slot, position % writer.run);
        cellRows[at * capacity + place] =
            targets.targetOf(rows[i], int32_t(at));
      }
  }));
  return packer.addBuffer("cellRows", cellRows);
}
