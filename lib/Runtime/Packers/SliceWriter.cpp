//===- SliceWriter.cpp - Storing slices -----------------------------------===//

#include "SliceWriter.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <bit>

using namespace sparseditto;

Result<SliceWriter> SliceWriter::create(Packer &packer) {
  SliceWriter self(packer);
  SD_ASSIGN(self.slots, packer.powerOfTwo("slots", 32));
  SD_ASSIGN(self.streams, packer.powerOfTwo("streams", 4));
  SD_ASSIGN(self.run, packer.powerOfTwo("run", 8));
  SD_ASSIGN(self.valueBytes, packer.powerOfTwo("value_bytes", 8));
  SD_ASSIGN(self.head, packer.optionalParameter("head", 0, 16, 0));
  SD_ASSIGN(int index, packer.parameter("index", 0, int(SliceIndex::Gap8)));
  self.index = SliceIndex(index);
  SD_ASSIGN(self.rows, BlockRows::create(packer));
  if (self.index == SliceIndex::Gap8 && !self.rows.isUnit())
    return fail("gaps between columns take no blocks");
  return self;
}

namespace {

/// Turns the columns of a slice into codes below `limit`.
class ColumnCoder {
public:
  explicit ColumnCoder(int64_t limit) : limit(limit) {}

  /// Chooses the window that holds most of `used`, and appends the columns
  /// outside it to `far`. False if there are more of those than codes.
  bool fitWindow(std::vector<int32_t> &used) {
    window = {0, int32_t(far.size()), 0, 0};
    if (used.empty())
      return true;
    auto [least, most] = std::ranges::minmax(used);
    first = window.base = least;
    last = most;
    if (most - least < limit)
      return true;
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    for (int64_t reserved = limit / 16; reserved < limit;
         reserved += limit / 16) {
      auto bestBegin = used.begin(), bestEnd = bestBegin;
      for (auto begin = used.begin(), end = begin; end != used.end(); ++begin) {
        while (end != used.end() && *end - *begin < limit - reserved)
          ++end;
        if (end - begin > bestEnd - bestBegin)
          std::tie(bestBegin, bestEnd) = std::pair(begin, end);
      }
      window.farCount = int32_t(std::ssize(used) - (bestEnd - bestBegin));
      if (window.farCount > reserved)
        continue;
      first = *bestBegin;
      last = bestEnd[-1];
      window.base = first - window.farCount;
      far.insert(far.end(), used.begin(), bestBegin);
      far.insert(far.end(), bestEnd, used.end());
      return true;
    }
    return false;
  }

  /// Makes codes plain distances from `column`.
  void countFrom(int32_t column) {
    first = window.base = column;
    last = INT32_MAX;
  }

  int32_t encode(int32_t column) const {
    if (column >= first && column <= last)
      return column - window.base;
    auto own = far.begin() + window.farStart;
    return int32_t(std::lower_bound(own, far.end(), column) - own);
  }

  DeltaWindow window = {};
  std::vector<int32_t> far;

private:
  int64_t limit;
  int32_t first = 0, last = 0;
};

} // namespace

/// Interleaving::offset for every cell of a step, to keep its divisions out of
/// the loops over all entries.
static std::vector<int> offsetTable(const Interleaving &layout) {
  std::vector<int> table;
  for (int slot = 0; slot < layout.slots; ++slot)
    for (int i = 0; i < layout.count; ++i)
      table.push_back(layout.offset(slot, i));
  return table;
}

template <typename Code>
static void storeCodes(void *storage, const int32_t *blocks,
                       const int32_t *columns, const ColumnCoder &coder,
                       std::span<const int> offsets) {
  auto *out = static_cast<Code *>(storage);
  for (size_t i = 0; i < offsets.size(); ++i)
    out[offsets[i]] =
        blocks[i] < 0 ? 0 : Code(coder.encode(columns[blocks[i]]));
}

/// Sets `gaps` to those of the slice's cells, whose blocks become their
/// numbers.
static void numberByGaps(SliceCells &slice, const int32_t *columns,
                         std::vector<int32_t> &gaps) {
  std::vector<int32_t> before(slice.slots * slice.cells / slice.run,
                              slice.firstColumn);
  gaps.clear();
  for (size_t cell = 0; cell < slice.blocks.size(); ++cell)
    if (int32_t &block = slice.blocks[cell]; block >= 0) {
      int32_t &last = before[(cell >> slice.runShift) % before.size()];
      gaps.push_back(columns[block] - std::exchange(last, columns[block]));
      block = int32_t(gaps.size() - 1);
    }
}

Status SliceWriter::write(std::span<const int64_t> firstSteps,
                          const Fill &fill) const {
  int64_t slices = std::ssize(firstSteps) - 1,
          stepCells = int64_t(slots) * cells();
  int64_t totalCells = firstSteps.back() * stepCells;
  SD_ASSIGN(int64_t valueBase,
            packer.claimValues(totalCells * rows.height * rows.breadth));

  int codeBytes = bytesOf(index);
  int64_t stepBytes =
      codeBytes * (index == SliceIndex::Diagonal ? run : stepCells);
  RawArray<char> indices(firstSteps.back() * stepBytes);
  RawArray<int32_t> ownCells(rows.isUnit() ? 0 : rows.blockLimit());
  int32_t *cellOfBlock = rows.isUnit() ? packer.destination : ownCells.data();
  std::vector<int> offsets = offsetTable({slots, cells(), codeBytes});
  std::vector<DeltaWindow> windows(isDelta(index) ? slices : 0);
  int64_t grain = 1 + (slices << 16) / (totalCells + 1);
  std::vector<std::vector<int32_t>> farByChunk(ceilDiv(slices, grain));
  std::atomic<bool> fits = true;

  parallelFor(slices, grain, [&](int64_t begin, int64_t end) {
    SliceCells slice{slots, cells(), run, std::countr_zero(unsigned(run))};
    ColumnCoder coder(int64_t(1) << 8 * codeBytes);
    std::vector<int32_t> used, gaps;
    for (int64_t i = begin; i < end && fits; ++i) {
      int64_t steps = firstSteps[i + 1] - firstSteps[i];
      slice.blocks.assign(steps * stepCells, -1);
      fill(i, slice);
      const int32_t *columns = rows.columns();
      used.clear();
      for (int64_t step = 0; step < steps; ++step) {
        auto cell = int32_t(placeOf(firstSteps, i, step) * stepCells);
        for (int32_t block :
             std::span(slice.blocks).subspan(step * stepCells, stepCells)) {
          if (block >= 0) {
            cellOfBlock[block] = cell;
            if (isDelta(index))
              used.push_back(columns[block]);
          }
          ++cell;
        }
      }

      if (index == SliceIndex::Gap8) {
        numberByGaps(slice, columns, used);
        gaps = used;
        columns = gaps.data();
      }

      auto out = [&](int64_t step) {
        return indices.data() + placeOf(firstSteps, i, step) * stepBytes;
      };
      if (index == SliceIndex::Diagonal) {
        slice.diagonals.resize(steps * run);
        for (int64_t step = 0; step < steps; ++step)
          std::copy_n(&slice.diagonals[step * run], run,
                      reinterpret_cast<int32_t *>(out(step)));
        continue;
      }
      if (!isDelta(index)) {
        coder.countFrom(index == SliceIndex::I16 ? slice.firstColumn : 0);
      } else if (coder.fitWindow(used)) {
        windows[i] = coder.window;
      } else {
        fits = false;
        break;
      }
      auto store = codeBytes == 4   ? storeCodes<int32_t>
                   : codeBytes == 2 ? storeCodes<uint16_t>
                                    : storeCodes<uint8_t>;
      for (int64_t step = 0; step < steps; ++step)
        store(out(step), &slice.blocks[step * stepCells], columns, coder,
              offsets);
    }
    farByChunk[begin / grain] = std::move(coder.far);
  });
  if (!fits)
    return fail("a slice has too many scattered columns for ", 8 * codeBytes,
                "-bit indices");
  setDestinations(cellOfBlock, valueBase);

  if (isDelta(index)) {
    std::vector<int32_t> far;
    for (int64_t begin = 0; begin < slices; begin += grain) {
      for (int64_t i = begin; i < std::min(slices, begin + grain); ++i)
        windows[i].farStart += int32_t(far.size());
      const std::vector<int32_t> &chunk = farByChunk[begin / grain];
      far.insert(far.end(), chunk.begin(), chunk.end());
    }
    SD_TRY(packer.addBuffer("windows", windows));
    SD_TRY(packer.addBuffer("far", far));
  }
  return packer.addBuffer("indices", indices);
}

Result<int> SliceWriter::readShare() const {
  SD_ASSIGN(int cut, packer.parameter("cut", run, kSkipShift));
  if (!rows.isUnit() || streams != 1 || cut % run ||
      index >= SliceIndex::Diagonal)
    return fail("equal shares got parameters that they do not support");
  if (index == SliceIndex::I16 && packer.pattern.cols > 1 << 16)
    return fail("16-bit indices cannot reach ", packer.pattern.cols,
                " columns");
  return cut;
}

Status SliceWriter::writeShares(int64_t slices, int cut,
                                const Fill &fill) const {
  std::vector<int64_t> firstSteps(slices + 1);
  for (int64_t i = 0; i <= slices; ++i)
    firstSteps[i] = i * (cut / run);
  packer.addScalar("sliceCount", slices);
  return write(firstSteps, fill);
}

void SliceWriter::setDestinations(const int32_t *cellOfBlock,
                                  int64_t valueBase) const {
  int blockSize = rows.height * rows.breadth, stepMask = slots * cells() - 1;
  std::vector<int> offsets =
      offsetTable({slots, cells() * blockSize, valueBytes});
  auto place = [&](int32_t entry, int32_t block, int within) {
    int32_t cell = cellOfBlock[block];
    packer.destination[entry] = int32_t(valueBase) +
                                (cell & ~stepMask) * blockSize +
                                offsets[(cell & stepMask) * blockSize + within];
  };
  int64_t grain =
      1 + (int64_t(rows.count()) << 17) / (packer.pattern.entries() + 1);
  parallelFor(rows.count(), grain, [&](int64_t begin, int64_t end) {
    for (auto i = int32_t(begin); i < end; ++i)
      rows.forEachEntry(i, place);
  });
}
