//===- TileBlock.cpp - The tiles of the rows of one block -----------------===//

#include "TileBlock.h"

#include <array>
#include <bit>
#include <cstring>

using namespace sparseditto;

/// Staging pays only for a column that several of the block's rows use.
void TileBlock::takeLoose(std::vector<Entry> &entries) {
  std::vector<std::vector<Entry>> byRow(rules->blockRows());
  std::vector<Entry> rest;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Entry &entry = entries[i];
    bool isShared =
        (i && entries[i - 1].column == entry.column) ||
        (i + 1 < entries.size() && entries[i + 1].column == entry.column);
    std::vector<Entry> &own = byRow[entry.row];
    (isShared || std::ssize(own) == rules->loose ? rest : own).push_back(entry);
  }
  entries = std::move(rest);

  int height = rules->height;
  for (int window = 0; window < rules->windows(); ++window) {
    auto first = int32_t(looseColumns.size());
    int rounds = 0;
    for (int row = 0; row < height; ++row)
      for (int round = 0; const Entry &entry : byRow[window * height + row]) {
        int place = first + round * height + row % 8 / 2 * (height / 4) +
                    row / 8 * 2 + row % 2;
        rounds = std::max(rounds, ++round);
        looseColumns.resize(first + rounds * height);
        looseColumns[place] = entry.column;
        destination[entry.number] = place;
      }
    loose.push_back({first, first, rounds});
  }
  values = std::ssize(looseColumns);
}

/// For each t, its cells in order. Null stands for none.
template <typename Cell>
static std::array<std::vector<const Cell *>, 4>
dealOut(const TileRules &r, std::span<const Cell> cells, int rounds) {
  std::array<std::vector<const Cell *>, 4> queues;
  size_t length = size_t(rounds) * r.columns();
  std::vector<const Cell *> spare;
  for (const Cell &cell : cells) {
    int unit = cell.local / r.valuesInUnit();
    if (r.hasWarpgroups) {
      queues[unit % 4].resize(length);
      queues[unit % 4][unit / 4 * r.valuesInUnit() +
                       cell.local % r.valuesInUnit()] = &cell;
      continue;
    }
    // Four rows of x with different remainders lie in different banks.
    std::vector<const Cell *> &own = queues[cell.local % 4];
    (own.size() < length ? own : spare).push_back(&cell);
  }
  for (const Cell *cell : spare)
    std::ranges::min_element(queues, {}, [](auto &own) {
      return own.size();
    })->push_back(cell);
  for (std::vector<const Cell *> &own : queues)
    own.resize(length);
  return queues;
}

void TileBlock::addWindow(Chunk &chunk, int window,
                          std::span<const Cell> cells) {
  const TileRules &r = *rules;
  int columns = r.columns();
  auto rounds = int(
      ceilDiv(r.hasWarpgroups ? std::ssize(chunk.columns) : std::ssize(cells),
              r.depth()));
  auto queues = dealOut(r, cells, rounds);
  auto write = [&](int64_t offset, auto value, int bytes = 0) {
    std::memcpy(&chunk.records[offset], &value, bytes ? bytes : sizeof(value));
  };
  for (int sharer = 0; sharer < r.sharers; ++sharer) {
    int warp = r.warpOf(window, sharer);
    TileWork work{int32_t(chunk.records.size()),
                  int32_t(ceilDiv(rounds - sharer, r.sharers)),
                  int32_t(chunk.valueBytes / r.unitBytes()),
                  int32_t(chunk.columns.size())};
    chunk.rounds.push_back(work.rounds);
    chunk.records.resize(work.recordOffset + work.rounds * r.recordBytes());
    write(warp * int64_t(sizeof(TileWork)), work);
    auto recordAt = [&](int round) {
      return work.recordOffset + round * r.recordBytes();
    };
    // Calls `visit(round, lane, unit, value within that unit, entry)`.
    auto forEachEntry = [&](auto visit) {
      for (int round = 0; round < work.rounds; ++round)
        for (int t = 0; t < 4; ++t)
          for (int i = 0; i < columns; ++i) {
            int position = (round * r.sharers + sharer) * columns + i,
                unit = i / r.valuesInUnit();
            const Cell *cell = queues[t][position];
            if (!r.hasWarpgroups)
              write(recordAt(round) + (t * columns + i) * 2,
                    uint16_t(cell ? cell->local : t % chunk.columns.size()));
            if (cell)
              for (const Entry &entry : cell->entries)
                visit(round, entry.row % 8 * 4 + t,
                      r.unitOf(unit / 2, entry.row % r.height / 8, unit % 2),
                      i % r.valuesInUnit(), entry);
          }
    };

    // By round and lane: its bits, and then its first unit.
    std::vector<std::array<uint32_t, 32>> masks(work.rounds),
        firsts(work.rounds);
    Interleaving layout = r.interleaving();
    int units = r.hasBitmap ? 0 : work.rounds * layout.stepSize();
    if (r.hasBitmap) {
      forEachEntry([&](int round, int lane, int unit, int, const Entry &) {
        masks[round][lane] |= 1U << unit;
      });
      for (int lane = 0; lane < 32; ++lane) {
        write(r.startsOffset() + (warp * 32 + lane) * 2, uint16_t(units));
        for (int round = 0; round < work.rounds; ++round) {
          write(recordAt(round) + r.masksOffset() + lane * r.maskBytes(),
                masks[round][lane], r.maskBytes());
          firsts[round][lane] = units;
          units += std::popcount(masks[round][lane]);
        }
      }
    }
    forEachEntry([&](int round, int lane, int unit, int half,
                     const Entry &entry) {
      int64_t place =
          r.hasBitmap ? firsts[round][lane] + std::popcount(masks[round][lane] &
                                                            ((1U << unit) - 1))
                      : round * layout.stepSize() + layout.offset(lane, unit);
      destination[entry.number] =
          int32_t(chunk.firstValue +
                  (work.firstUnit + place) * r.valuesInUnit() + half);
    });
    chunk.valueBytes += int64_t(units) * r.unitBytes();
  }
}

bool TileBlock::addChunks(Columns columns, std::vector<Chunk> &list) {
  const TileRules &r = *rules;
  Chunk chunk{.records = std::string(r.headerBytes(), '\0'),
              .firstValue = values};
  std::vector<std::vector<Cell>> cells(r.windows());
  for (std::span<const Entry> rest : columns) {
    int local = int(chunk.columns.size());
    chunk.columns.push_back(rest[0].column);
    while (!rest.empty()) {
      int window = rest[0].row / r.height;
      size_t count =
          std::ranges::find_if(rest,
                               [&](const Entry &entry) {
                                 return entry.row / r.height != window;
                               }) -
          rest.begin();
      cells[window].push_back({local, rest.first(count)});
      rest = rest.subspan(count);
    }
  }
  while (r.hasWarpgroups && chunk.columns.size() % r.depth())
    chunk.columns.push_back(columns[0][0].column);
  for (int window = 0; window < r.windows(); ++window)
    addWindow(chunk, window, cells[window]);
  chunk.valueBytes = ceilDiv(chunk.valueBytes, 32) * 32;

  int64_t bytes =
      r.operandOffset(std::ssize(chunk.records) + chunk.valueBytes) +
      r.operandOffset(std::ssize(chunk.columns) * r.pitch);
  if (bytes > r.room)
    return columns.size() > 1 &&
           addChunks(columns.first(columns.size() / 2), list) &&
           addChunks(columns.subspan(columns.size() / 2), list);
  stageBytes = std::max(stageBytes, bytes);
  values += chunk.valueBytes / r.valueBytes;
  list.push_back(std::move(chunk));
  return true;
}

bool TileBlock::layOut(const TileRules &given, const Packer &packer,
                       std::span<const int32_t> rows, int blocks) {
  rules = &given;
  destination = packer.destination;
  const CsrPattern &pattern = packer.pattern;
  std::vector<Entry> entries;
  for (int32_t i = 0; i < std::ssize(rows) && rows[i] >= 0; ++i)
    for (int32_t p = pattern.rowPtr[rows[i]]; p < pattern.rowPtr[rows[i] + 1];
         ++p)
      entries.push_back({pattern.colIdx[p], i, p});
  std::ranges::stable_sort(entries, {}, &Entry::column);
  if (given.loose)
    takeLoose(entries);

  std::vector<std::span<const Entry>> columns;
  for (auto first = entries.begin(), last = first; first != entries.end();
       first = last) {
    while (last != entries.end() && last->column == first->column)
      ++last;
    columns.emplace_back(first, last);
  }
  // Equal shares of whole rounds, since dense rows then have no padding.
  int64_t grain = std::min(given.panel, given.depth() * given.sharers);
  int64_t grains = ceilDiv(std::ssize(columns), grain);
  int64_t each =
      std::max<int64_t>(1, ceilDiv(grains, given.panel / grain * blocks));
  auto startOf = [&](int64_t chunk) {
    return std::min(std::ssize(columns),
                    ceilDiv(chunk * grains, each * blocks) * grain);
  };
  chunks.resize(blocks);
  for (int64_t i = 0; i < each * blocks; ++i)
    if (!addChunks(
            Columns(columns).subspan(startOf(i), startOf(i + 1) - startOf(i)),
            chunks[i / each]))
      return false;
  for (const std::vector<Chunk> &list : chunks)
    for (int warp = 0; warp < given.warps; ++warp) {
      int64_t own = 0;
      for (const Chunk &chunk : list)
        own += chunk.rounds[warp];
      rounds = std::max(rounds, own);
    }
  return true;
}
