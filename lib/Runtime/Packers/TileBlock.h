//===- TileBlock.h - The tiles of the rows of one block ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_PACKERS_TILEBLOCK_H
#define SPARSEDITTO_LIB_RUNTIME_PACKERS_TILEBLOCK_H

#include "Packer.h"
#include "sparseditto/Runtime/TileFormat.h"

namespace sparseditto {

struct TileRules : TileShape {
  /// The most columns of a chunk, the bytes that each takes in shared memory,
  /// and the most bytes of the whole chunk there.
  int panel, pitch, room;
  /// The most entries of a row that are left to FMAs.
  int loose;
};

/// Its places of values, and the `destination` of its entries, count from 0.
class TileBlock {
public:
  struct Chunk {
    std::vector<int32_t> columns;
    std::string records;
    int64_t firstValue = 0, valueBytes = 0;
    std::vector<int> rounds;
  };

  /// Returns false if one column exceeds the room. `rows` may end with -1s.
  bool layOut(const TileRules &rules, const Packer &packer,
              std::span<const int32_t> rows, int blocks);

  /// For each of the blocks that share the rows, at least one.
  std::vector<std::vector<Chunk>> chunks;
  std::vector<LooseEntries> loose;
  std::vector<int32_t> looseColumns;
  int64_t values = 0;
  /// The most of a chunk in shared memory, and of a warp over all its chunks.
  int64_t stageBytes = 0, rounds = 0;

private:
  struct Entry {
    int32_t column, row, number;
  };
  /// The entries of one window in column number `local` of a chunk.
  struct Cell {
    int local;
    std::span<const Entry> entries;
  };
  using Columns = std::span<const std::span<const Entry>>;

  void takeLoose(std::vector<Entry> &entries);
  /// Halves `columns` until they fit.
  bool addChunks(Columns columns, std::vector<Chunk> &list);
  void addWindow(Chunk &chunk, int window, std::span<const Cell> cells);

  const TileRules *rules = nullptr;
  int32_t *destination = nullptr;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_PACKERS_TILEBLOCK_H
