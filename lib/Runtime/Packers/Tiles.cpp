//===- Tiles.cpp - Packing for tensor cores -------------------------------===//
//
// See TileFormat.h. `columns` has `panel` numbers for each chunk, filled up
// with -1, and `rows` has as many rows as the blocks have room for.
//
//===----------------------------------------------------------------------===//

#include "BlockRows.h"
#include "TileBlock.h"

#include "sparseditto/Support/Parallel.h"

#include <atomic>
#include <queue>

using namespace sparseditto;

static Result<TileRules> readTileRules(const Packer &packer) {
  TileRules r;
  SD_ASSIGN(r.height, packer.powerOfTwo("height", 64));
  SD_ASSIGN(r.steps, packer.powerOfTwo("steps", 4));
  SD_ASSIGN(r.valueBytes, packer.powerOfTwo("value_bytes", 8));
  SD_ASSIGN(r.warps, packer.powerOfTwo("warps", 32));
  SD_ASSIGN(r.sharers, packer.powerOfTwo("sharers", r.warps));
  SD_ASSIGN(r.hasWarpgroups, packer.parameter("warpgroups", 0, 1));
  SD_ASSIGN(r.hasBitmap, packer.parameter("bitmap", 0, 1));
  SD_ASSIGN(r.panel, packer.parameter("panel", 1, 4096));
  SD_ASSIGN(r.pitch, packer.parameter("pitch", 1, 4096));
  // Units within a chunk are counted in 16 bits.
  SD_ASSIGN(r.room, packer.parameter("room", 1, (1 << 18) - 1));
  SD_ASSIGN(r.loose, packer.parameter("loose", 0, 16));
  if (r.height < 8 || r.valueBytes < 2 || r.maskBytes() > 4 ||
      r.windows() % r.abreast() || (r.hasWarpgroups && r.panel % r.depth()))
    return fail("the packer 'tiles' has no tiles of this shape");
  return r;
}

/// How many blocks share each of `loads`, so that there are about `wanted`.
static std::vector<int> shareOutBlocks(std::span<const int64_t> loads,
                                       int64_t wanted) {
  // The later launch adds them up with four slots.
  constexpr int kMostPieces = 128;
  std::vector<int> blocks(loads.size(), 1);
  std::priority_queue<std::pair<double, size_t>> heaviest;
  double total = 0;
  for (size_t i = 0; i < loads.size(); ++i) {
    heaviest.emplace(double(loads[i]), i);
    total += double(loads[i]);
  }
  // Among more blocks than are wanted, only one that would end last is cut.
  for (auto count = std::ssize(loads); wanted && !heaviest.empty(); ++count) {
    auto [load, i] = heaviest.top();
    if (load == 0 || (count >= wanted && load * double(wanted) <= 1.5 * total))
      break;
    heaviest.pop();
    if (++blocks[i] < kMostPieces)
      heaviest.emplace(double(loads[i]) / blocks[i], i);
  }
  return blocks;
}

/// Returns the numbers of `blocks` in the order in which they start.
static Result<std::vector<size_t>>
addPieces(Packer &packer, std::span<const int> blocks, bool spreads) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](size_t i) { return blocks[i] > 1; });
  std::vector<TilePiece> pieces, joins;
  int64_t partials = 0;
  for (size_t i : order) {
    TilePiece piece{int32_t(i), int32_t(pieces.size()), blocks[i]};
    pieces.insert(pieces.end(), blocks[i], piece);
    if (blocks[i] > 1) {
      joins.push_back(piece);
      partials += blocks[i];
    }
  }
  packer.addScalar("blockCount", std::ssize(pieces));
  if (!spreads)
    return order;
  packer.addScalar("joinCount", std::ssize(joins));
  packer.addScalar("partialCount", partials);
  SD_TRY(packer.addBuffer("pieces", pieces));
  SD_TRY(packer.addBuffer("joins", joins));
  return order;
}

static Status addChunkBuffers(Packer &packer, const TileRules &r,
                              std::span<const size_t> order,
                              std::span<const TileBlock> blocks,
                              std::span<const int64_t> firstValues) {
  int64_t count = 0, bytes = 0, later = 0;
  for (const TileBlock &block : blocks)
    for (const auto &list : block.chunks) {
      ++later;
      count += std::ssize(list);
      for (const TileBlock::Chunk &chunk : list)
        bytes += std::ssize(chunk.records);
    }
  int64_t most =
      16 * (packer.pattern.entries() + packer.pattern.rows) + (1 << 18);
  if (count * r.panel + bytes / 4 > std::min(most, kMaxExtent))
    return fail("the layout would need ", count, " chunks with ", bytes,
                " bytes of records for ", packer.pattern.entries(), " entries");
  SD_TRY(checkMemory(2 * (4 * count * r.panel + bytes), "a layout of tiles"));
  std::vector<TileChunk> chunks(count);
  std::vector<int32_t> columns(count * r.panel, -1);
  std::string records;
  records.reserve(bytes);
  int64_t first = 0;
  for (size_t i : order)
    for (const auto &list : blocks[i].chunks) {
      int64_t number = first++;
      for (const TileBlock::Chunk &chunk : list) {
        int64_t next = &chunk == &list.back() ? -1 : later++;
        chunks[number] = {int32_t(records.size() / 16),
                          int32_t(firstValues[i] + chunk.firstValue),
                          int32_t(next), uint16_t(chunk.records.size() / 16),
                          uint16_t(chunk.valueBytes / 16)};
        records += chunk.records;
        std::ranges::copy(chunk.columns, &columns[number * r.panel]);
        number = next;
      }
    }
  SD_TRY(packer.addBuffer("chunks", chunks));
  SD_TRY(packer.addBuffer("columns", columns));
  return packer.addBuffer("records", records);
}

static Status addLooseBuffers(Packer &packer, std::span<const TileBlock> blocks,
                              std::span<const int64_t> firstValues) {
  std::vector<LooseEntries> windows;
  std::vector<int32_t> columns;
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (LooseEntries own : blocks[i].loose) {
      own.firstColumn += int32_t(columns.size());
      own.firstValue += int32_t(firstValues[i]);
      windows.push_back(own);
    }
    columns.insert(columns.end(), blocks[i].looseColumns.begin(),
                   blocks[i].looseColumns.end());
  }
  SD_TRY(packer.addBuffer("loose", windows));
  return packer.addBuffer("looseColumns", columns);
}

Status sparseditto::packTiles(Packer &packer) {
  const CsrPattern &pattern = packer.pattern;
  SD_ASSIGN(TileRules r, readTileRules(packer));
  SD_ASSIGN(int isImplicit, packer.parameter("implicit_rows", 0, 1));
  SD_ASSIGN(int wanted, packer.parameter("blocks", 0, 1 << 16));
  SD_ASSIGN(BlockRows own, BlockRows::create(packer));
  int64_t count = ceilDiv(own.count(), r.blockRows()), longestRow = 0;
  // Each window's header and lists, and each entry in a sort.
  SD_TRY(checkMemory((count + wanted) * (r.headerBytes() + 256) +
                         48 * pattern.entries(),
                     "a layout of tiles"));
  std::vector<int32_t> rows(count * r.blockRows(), -1);
  std::vector<int64_t> loads(count);
  for (int32_t i = 0; i < own.count(); ++i) {
    rows[i] = own.row(i, 0);
    longestRow = std::max<int64_t>(longestRow, pattern.rowLength(rows[i]));
    loads[i / r.blockRows()] += pattern.rowLength(rows[i]);
  }
  // A piece is worth at least a round of each warp.
  wanted = int(
      std::min<int64_t>(wanted, 1 + pattern.entries() / r.depth() / r.warps));
  std::vector<int> pieces = shareOutBlocks(loads, wanted);
  auto rowsOf = [&](int64_t block) {
    return std::span(rows).subspan(block * r.blockRows(), r.blockRows());
  };

  std::vector<TileBlock> blocks(count);
  std::atomic<bool> fits = true;
  int64_t grain = 1 + (count << 14) / (pattern.entries() + 1);
  parallelFor(count, grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      if (!blocks[i].layOut(r, packer, rowsOf(i), pieces[i]))
        fits = false;
  });
  if (!fits)
    return fail("a round of tiles needs more than ", r.room,
                " bytes of shared memory");

  std::vector<int64_t> firstValues = {0};
  int64_t stageBytes = 0, rounds = 0;
  for (const TileBlock &block : blocks) {
    firstValues.push_back(firstValues.back() + block.values);
    stageBytes = std::max(stageBytes, block.stageBytes);
    rounds = std::max(rounds, block.rounds);
  }
  SD_ASSIGN(int64_t base, packer.claimValues(firstValues.back()));
  for (int64_t &first : firstValues)
    first += base;
  parallelFor(count, grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      for (int32_t row : rowsOf(i))
        if (row >= 0)
          for (int32_t p = pattern.rowPtr[row]; p < pattern.rowPtr[row + 1];
               ++p)
            packer.destination[p] += int32_t(firstValues[i]);
  });

  SD_ASSIGN(std::vector<size_t> order, addPieces(packer, pieces, wanted));
  packer.addScalar("stageBytes", stageBytes);
  packer.addScalar("mostRounds", rounds);
  packer.addScalar("longestRow", longestRow);
  SD_TRY(addChunkBuffers(packer, r, order, blocks, firstValues));
  if (r.loose)
    SD_TRY(addLooseBuffers(packer, blocks, firstValues));
  return isImplicit ? ok() : packer.addBuffer("rows", rows);
}
