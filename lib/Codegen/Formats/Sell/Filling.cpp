//===- Filling.cpp - Filling slices on the GPU ----------------------------===//
//
// A warp takes a slice, and works out each cell's entry from the descriptor. So
// new values need no map.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/DevicePacking.h"
#include "sparseditto/Codegen/Scans.h"
#include "sparseditto/Runtime/DevicePacking.h"
#include "sparseditto/Runtime/SliceFormat.h"

using namespace sparseditto;

static constexpr int kFillBlock = 128;
/// The columns that a window of delta indices spans.
static constexpr int kNearColumns = (1 << 16) - kMostFarCells;

namespace {

struct SliceCell {
  Bool exists, hasEntry;
  /// With windows, the row is the first given one.
  Int entry, row;
  /// Its step, counted over all slices, its slot, and its number in the record.
  Int step, slot, number;
};

class SliceCells {
public:
  SliceCells(KernelBuilder &k, Int slice);

  /// All lanes call `load` for several cells each, and then `use` for each with
  /// what that gave.
  template <typename Load, typename Use>
  void forEach(Load load, Use use) const {
    constexpr int64_t kInFlight = 4;
    k.loop(k.integer(0), count, kWarpSize * kInFlight, [&](Int first) {
      llvm::SmallVector<SliceCell> cells;
      llvm::SmallVector<decltype(load(SliceCell()))> loaded;
      for (int64_t i = 0; i < kInFlight; ++i)
        cells.push_back(cellAt(first + k.lane() + i * kWarpSize));
      for (const SliceCell &cell : cells)
        loaded.push_back(load(cell));
      for (auto [cell, value] : llvm::zip_equal(cells, loaded))
        use(cell, value);
    });
  }
  template <typename Use>
  void forEachColumn(Use use) const {
    forEach(
        [&](const SliceCell &cell) {
          return (k.ints("colIdx") + cell.entry)
              .load({.active = cell.hasEntry});
        },
        use);
  }
  /// Interleaving::offset from the first slice on, of element `i` of a cell
  /// that has `size`.
  Int placeOf(const SliceCell &cell, int elementBytes, Int size, Int i) const {
    Int record = size << cellShift, number = cell.number * size + i;
    Int piece = min(record & (k.integer(0) - record), 16 / elementBytes),
        within = number & (piece - 1);
    return ((cell.step * record + number - within) << slotShift) +
           cell.slot * piece + within;
  }
  Int placeOf(const SliceCell &cell, int elementBytes) const {
    return placeOf(cell, elementBytes, k.integer(1), k.integer(0));
  }
  /// A column in the middle of the slice.
  Int middleColumn() const;

private:
  /// Of row `i` of the slice: its number, where its entries in the slice start,
  /// and its end.
  std::array<Int, 3> boundsOf(Int i, Bool exists) const;
  SliceCell cellAt(Int number) const;

  KernelBuilder &k;
  Int slotShift = k.scalar("slotShift"), streamShift = k.scalar("streamShift"),
      runShift = k.scalar("runShift"), cellShift = streamShift + runShift;
  Int height = k.scalar("height");
  Int firstStep, firstRow, rows, teamShift, count, skipped;
  Bool isLong;
};

} // namespace

SliceCells::SliceCells(KernelBuilder &k, Int slice) : k(k) {
  Ints descriptor =
      k.ints("p0.slices").stride(slice, sizeof(SellSlice)).loadMany(4);
  firstStep = descriptor[0];
  count = descriptor[1] << (slotShift + cellShift);
  firstRow = descriptor[2];
  rows = descriptor[3] >> SellSlice::kCountShift & 0xff;
  teamShift = descriptor[3] >> SellSlice::kTeamShift & 0xff;
  isLong = firstRow >= k.scalar("rows") * height;
  skipped = (k.ints("p0.rows") + (firstRow + height)).load({.active = isLong});
}

std::array<Int, 3> SliceCells::boundsOf(Int i, Bool exists) const {
  exists = exists & (i < rows);
  Int place = firstRow + i * height;
  Int given = (k.ints("p0.rows") + place)
                  .load({.active = exists & (k.scalar("listsRows") != 0),
                         .otherwise = place});
  Var<Int> row(given);
  k.when(height > 1, [&] { row.set(given / height); });
  LoadOptions<Int> options{.active = exists & (given >= 0)};
  Int begin = (k.ints("rowPtr") + row.get()).load(options);
  return {given, begin + skipped,
          (k.ints("rowPtr") + row.get() + 1).load(options)};
}

SliceCell SliceCells::cellAt(Int number) const {
  auto lowBits = [&](Int value, Int bits) {
    return value & ((k.integer(1) << bits) - 1);
  };
  Int step = number >> (slotShift + cellShift),
      slot = lowBits(number >> cellShift, slotShift);
  Int own = lowBits(number, cellShift), stream = own >> runShift;
  Int position = (step << runShift) + lowBits(own, runShift);
  // The streams of a long row take turns, and the others have a row each.
  position = select(isLong, (position << streamShift) + stream, position);
  Int i = select(isLong, k.integer(0),
                 (stream << (slotShift - teamShift)) + (slot >> teamShift));
  Bool exists = number < count;
  auto [row, begin, end] = boundsOf(i, exists);
  Int entry = begin + (position << teamShift) + lowBits(slot, teamShift);
  return {exists, exists & (entry < end), entry, row, firstStep + step, slot,
          own};
}

Int SliceCells::middleColumn() const {
  // The median of the first, the middle and the last row's middle columns.
  Ints columns;
  for (Int i : {k.integer(0), rows / 2, max(rows - 1, 0)}) {
    auto [row, begin, end] = boundsOf(i, Bool());
    columns.push_back((k.ints("colIdx") + (begin + min(end - begin, count) / 2))
                          .load({.active = begin < end}));
  }
  return max(min(columns[0], columns[1]),
             min(max(columns[0], columns[1]), columns[2]));
}

static Bool isFarFrom(Int firstNear, const SliceCell &cell, Int column) {
  return cell.hasEntry &
         ((column < firstNear) | (column - firstNear >= kNearColumns));
}

static Buffer<Int> windowOf(Int slice) {
  return slice.k->ints("p0.windows").stride(slice, sizeof(DeltaWindow));
}

static void emitFindBase(KernelBuilder &k, Int slice) {
  SliceCells cells(k, slice);
  Int zero = k.integer(0),
      firstNear = max(cells.middleColumn() - kNearColumns / 2, 0);
  Var<Int> far(zero), start(zero);
  cells.forEachColumn([&](const SliceCell &cell, Int column) {
    far.set(far.get() + popCount(k.ballot(isFarFrom(firstNear, cell, column))));
  });
  k.when(k.lane() == 0, [&] {
    k.when(far.get() > 0, [&] {
      start.set((k.ints("tallies") + offsetof(SliceTallies, farCells) / 4)
                    .fetchAdd(far.get()));
    });
    windowOf(slice).store(
        {firstNear - far.get(), start.get(), far.get(), zero});
  });
}

static void emitWriteIndices(KernelBuilder &k, Int slice) {
  SliceCells cells(k, slice);
  Int index = k.scalar("index");
  Bool hasWindow = index == int(SliceIndex::Delta16);
  Ints window = windowOf(slice).loadMany(4, {.active = hasWindow});
  Buffer<Int> indices = k.ints("p0.indices");
  Var<Int> far(k.integer(0));
  cells.forEachColumn([&](const SliceCell &cell, Int column) {
    Bool isFar = hasWindow & isFarFrom(window[0] + window[2], cell, column);
    Int others = k.ballot(isFar);
    Int rank = far.get() + popCount(others & ((k.integer(1) << k.lane()) - 1));
    far.set(far.get() + popCount(others));
    k.when(isFar,
           [&] { (k.ints("p0.far") + (window[1] + rank)).store(column); });
    Int code = select(cell.hasEntry, select(isFar, rank, column - window[0]),
                      k.integer(0));
    k.when(cell.exists, [&] {
      k.when(
          index == int(SliceIndex::I32),
          [&] { (indices + cells.placeOf(cell, 4)).store(code); },
          [&] { indices.stride(cells.placeOf(cell, 2), 2).storeShort(code); });
    });
  });
}

/// See SliceFormat.h.
static Real packedValue(Int entry, Bool exists) {
  KernelBuilder &k = *entry.k;
  Real value = (k.reals("input") + entry).load({.active = exists});
  return select(exists, select(k.isEntry(value), value, k.real(0)), k.hole());
}

static void emitWriteValues(KernelBuilder &k, Int slice) {
  SliceCells cells(k, slice);
  Buffer<Real> values = k.reals("values");
  cells.forEach(
      [&](const SliceCell &cell) {
        return packedValue(cell.entry, cell.hasEntry);
      },
      [&](const SliceCell &cell, Real value) {
        k.when(cell.exists, [&] {
          (values + cells.placeOf(cell, values.elementBytes())).store(value);
        });
      });
}

/// The indices have 32 bits.
static void emitWriteWindowValues(KernelBuilder &k, Int slice) {
  SliceCells cells(k, slice);
  Buffer<Real> values = k.reals("values");
  Int height = k.scalar("height");
  cells.forEach(
      [&](const SliceCell &cell) {
        return (k.ints("p0.indices") + cells.placeOf(cell, 4))
            .load({.active = cell.hasEntry});
      },
      [&](const SliceCell &cell, Int column) {
        k.loop(
            k.integer(0), select(cell.exists, height, k.integer(0)), 1,
            [&](Int r) {
              Int row = cell.row + r;
              Int entry = findGivenEntry(
                  row, column, cell.hasEntry & (row < k.scalar("givenRows")));
              Real value = packedValue(entry, entry >= 0);
              (values + cells.placeOf(cell, values.elementBytes(), height, r))
                  .store(value);
            });
      });
}

Status sparseditto::addSliceFilling(Plan &plan) {
  for (auto [name, emit] : {std::pair("find_bases", &emitFindBase),
                            {"write_indices", emitWriteIndices},
                            {"write_values", emitWriteValues},
                            {"write_window_values", emitWriteWindowValues}})
    SD_TRY(addCalledKernel(plan, name, kFillBlock, 0, [&](KernelBuilder &k) {
      Int slice = k.blockId() * (kFillBlock / kWarpSize);
      slice = slice + k.warpId();
      k.when(slice < k.scalar("p0.sliceCount"), [&] { emit(k, slice); });
    }));
  return ok();
}
