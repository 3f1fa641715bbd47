//===- LevelKernels.cpp - Finding and laying out the levels ---------------===//

#include "Solve.h"
#include "sparseditto/Codegen/Scans.h"
#include "sparseditto/Codegen/Sums.h"

using namespace sparseditto;

/// Whether `row` needs the result of `column`.
static Bool isNeeded(KernelBuilder &k, Int row, Int column) {
  return select(k.scalar("isUpper") != 0, column - row, row - column) > 0;
}

/// A row's place in the order of substitution, and the other way round.
static Int turnOf(KernelBuilder &k, Int row) {
  return select(k.scalar("isUpper") != 0, k.scalar("rows") - 1 - row, row);
}

static Bool areOfOneGroup(KernelBuilder &k, Int turn, Int other) {
  return (turn ^ other) < k.scalar("group");
}

/// The caller's number of the entry at `place`.
static Int numberOf(KernelBuilder &k, Int place) {
  return (k.ints("numbers") + place)
      .load({.active = k.scalar("isTransposed") != 0, .otherwise = place});
}

static void blameDiagonal(KernelBuilder &k, Int row) {
  (k.ints("words") + BadDiagonal).raise(k.scalar("rows") - row);
}

/// A team of lanes takes a row, and waits for the levels of the rows that it
/// needs. Returns the row's level and its entries beside the diagonal, or zeros
/// in all lanes but the team's first.
static std::pair<Int, Int> emitLevelOfRow(KernelBuilder &k, Int first) {
  constexpr int kInFlight = 4;
  Int rows = k.scalar("rows"), laneBits = k.scalar("laneBits"),
      lanes = k.integer(1) << laneBits, member = k.lane() & (lanes - 1),
      turn = first + (k.lane() >> laneBits), row = turnOf(k, turn),
      team = (k.integer(-1) >> (k.integer(kWarpSize) - lanes))
             << (k.lane() - member);
  Bool exists = turn < rows, leads = exists & (member == 0);
  Buffer<Int> offsets = k.ints("rowPtr") + max(row, 0);
  Int end = (offsets + 1).load({.active = exists}), zero = k.integer(0);
  Var<Int> next(offsets.load({.active = exists}) + member), highest(zero),
      length(zero), diagonals(zero), diagonalPlace(zero), level(zero),
      open(k.ballot(exists));
  auto overTeam = [&](Int own, Int (*combine)(Int, IntLike)) {
    Var<Int> all(own);
    for (int bit = 0; bit < 5; ++bit)
      k.when(laneBits > bit, [&] {
        all.set(combine(all.get(), k.shuffle(KernelBuilder::Shuffle::Xor,
                                             all.get(), 1 << bit)));
      });
    return all.get();
  };
  auto finishRows = [&] {
    Bool ends =
        ((k.ballot(next.get() < end) & team) == 0) & ((open.get() & team) != 0);
    Int ending = k.ballot(ends);
    k.when(ending != 0, [&] {
      Int own = overTeam(highest.get(), max) + 1;
      k.when(ends & leads, [&] {
        (k.ints("levels") + turn).store(own, Access::Volatile);
        level.set(own);
      });
      open.set(open.get() ^ ending);
    });
    return open.get() != 0;
  };
  auto advance = [&] {
    Ints columns;
    llvm::SmallVector<Bool> needed;
    llvm::SmallVector<Var<Int>> found;
    for (int i = 0; i < kInFlight; ++i) {
      Int place = next.get() + lanes * i,
          column = (k.ints("colIdx") + place)
                       .load({Access::Constant, place < end, k.integer(-1)});
      columns.push_back(column);
      needed.push_back((column >= 0) & isNeeded(k, row, column));
      found.emplace_back(select(needed[i], zero, k.integer(-1)));
    }
    auto advances = [&] {
      Bool all = next.get() < end;
      for (const Var<Int> &own : found)
        all = all & (own.get() != 0);
      return all;
    };
    // The loop is short, so that waiting warps leave the others their turns.
    k.loopWhile(
        [&] {
          for (auto [column, own] : llvm::zip_equal(columns, found))
            own.set((k.ints("levels") + turnOf(k, max(column, 0)))
                        .load({Access::Volatile, own.get() == 0, own.get()}));
          return k.ballot(advances()) == 0;
        },
        [&] { k.pause(); });
    k.when(advances(), [&] {
      for (int i = 0; i < kInFlight; ++i) {
        Bool isDiagonal = columns[i] == row;
        highest.set(max(highest.get(),
                        select(areOfOneGroup(k, turn, turnOf(k, columns[i])),
                               found[i].get() - 1, found[i].get())));
        length.set(select(needed[i], length.get() + 1, length.get()));
        diagonals.set(select(isDiagonal, diagonals.get() + 1, diagonals.get()));
        diagonalPlace.set(
            select(isDiagonal, next.get() + lanes * i, diagonalPlace.get()));
      }
      next.set(next.get() + lanes * kInFlight);
    });
  };
  k.loopWhile(finishRows, advance);

  Int total = overTeam(length.get(), operator+),
      count = overTeam(diagonals.get(), operator+),
      place = overTeam(diagonalPlace.get(), max);
  k.when(leads, [&] {
    (k.ints("lengths") + row).store(total);
    (k.ints("diagonalPlaces") + row)
        .store(select(count == 1, place, k.integer(-1)));
    k.when((count == 0) & (k.scalar("hasUnitDiagonal") == 0),
           [&] { blameDiagonal(k, row); });
  });
  return {level.get(), select(leads, total, zero)};
}

/// Warps take rows in the order of substitution, by tickets. So the first row
/// that is unfinished always belongs to a warp that runs.
static void emitFindLevels(KernelBuilder &k) {
  Buffer<Int> words = k.ints("words");
  Var<Int> first(k.integer(0)), depth(k.integer(0)), entries(k.integer(0));
  k.loopWhile(
      [&] {
        k.when(k.lane() == 0, [&] {
          first.set(
              (words + NextTicket)
                  .fetchAdd(k.integer(kWarpSize) >> k.scalar("laneBits")));
        });
        first.set(k.shuffle(KernelBuilder::Shuffle::From, first.get(), 0));
        return first.get() < k.scalar("rows");
      },
      [&] {
        auto [level, length] = emitLevelOfRow(k, first.get());
        depth.set(max(depth.get(), level));
        entries.set(entries.get() + length);
      });
  Int deepest = k.reduce(Reduction::Max, depth.get()),
      all = k.reduce(Reduction::Add, entries.get());
  k.when((k.lane() == 0) & (deepest != 0), [&] {
    (words + Depth).raise(deepest);
    (words + OffDiagonalEntries).fetchAdd(all);
    (words + ListEnd).store(k.scalar("rows"));
  });
}

static void emitRankRows(KernelBuilder &k) {
  k.gridLoop(k.scalar("rows"), [&](Int position) {
    Int row = turnOf(k, k.ints("order")[position]);
    (k.ints("order") + position).store(row);
    (k.ints("positions") + row).store(narrow(position));
    (k.ints("lengthsInOrder") + position).store(k.ints("lengths")[row]);
  });
}

static Int cellsOf(KernelBuilder &k, Int position) {
  Int length = k.ints("lengthsInOrder")[position], run = k.scalar("run"),
      cells = max((length + run - 1) / run, 1);
  return select(cells > kWarpSize, (cells + 31) & -kWarpSize, cells);
}

/// The cells that should be in one slice, from the row at `position` on, which
/// has `alone`. The first of a group's rows in a level keeps them together, if
/// they can be.
static Int cellsTogether(KernelBuilder &k, Int position, Int alone, Int end) {
  auto isJoined = [&](Int other) {
    Int own = turnOf(k, k.ints("order")[position]),
        turn = turnOf(k, k.ints("order")[other]);
    return areOfOneGroup(k, own, turn) &
           (k.ints("levels")[own] == k.ints("levels")[turn]);
  };
  Var<Int> cells(alone), next(position + 1);
  k.when(k.scalar("group") > 1, [&] {
    k.when((position == 0) | !isJoined(max(position - 1, 0)), [&] {
      k.loopWhile(
          [&] {
            return (next.get() < end) & (cells.get() <= kWarpSize) &
                   isJoined(min(next.get(), end - 1));
          },
          [&] {
            cells.set(cells.get() + cellsOf(k, next.get()));
            next.set(next.get() + 1);
          });
    });
  });
  return select(cells.get() > kWarpSize, alone, cells.get());
}

/// Each batch of rows starts a slice. `cells` gets each row's first within its
/// batch, and `table` each batch's slices.
static void emitPlaceRows(KernelBuilder &k) {
  k.gridLoop(k.scalar("tableWidth"), [&](Int batch) {
    Int first = narrow(batch) * kRowsPerBatch,
        end = min(first + kRowsPerBatch, k.scalar("rows"));
    Var<Int> next(k.integer(0));
    k.loop(first, end, 1, [&](Int position) {
      Int cells = cellsOf(k, position), start = next.get();
      start =
          select(start % kWarpSize + cellsTogether(k, position, cells, end) >
                     kWarpSize,
                 (start + 31) & -kWarpSize, start);
      (k.ints("cells") + position).store(start);
      next.set(start + cells);
    });
    (k.ints("table") + batch).store((next.get() + 31) / kWarpSize);
  });
}

/// A warp copies a row. Entries near the diagonal come last, as their results
/// usually do.
static void emitFillSlices(KernelBuilder &k) {
  k.gridLoop(widen(k.scalar("rows")) * kWarpSize, [&](Int thread) {
    Int position = narrow(thread / kWarpSize), row = k.ints("order")[position],
        cells = cellsOf(k, position),
        cell = k.ints("table")[position / kRowsPerBatch] * kWarpSize +
               k.ints("cells")[position],
        slices = (cells + 31) / kWarpSize;
    k.loop(k.lane(), slices, kWarpSize, [&](Int later) {
      Buffer<Int> record =
          k.ints("records").stride(cell / kWarpSize + later, 16);
      k.when(later == 0, [&] {
        (record + RowEnds)
            .fetchOr(k.integer(1) << ((cell + cells - 1) % kWarpSize));
      });
      k.when(cell % kWarpSize == 0, [&] {
        (record + FirstPosition).store(position + min(later, 1));
        (record + SliceCount).store(select(later == 0, slices, k.integer(0)));
        (record + FirstLevel).store(k.ints("levels")[turnOf(k, row)]);
      });
    });
    Int begin = k.ints("rowPtr")[row],
        length = k.ints("rowPtr")[row + 1] - begin;
    Var<Int> filled(cell * k.scalar("run"));
    k.loop(k.integer(0), length, kWarpSize, [&](Int done) {
      Int turn = done + k.lane(),
          place = begin + select(k.scalar("isUpper") != 0,
                                 max(length - 1 - turn, 0), turn),
          column = (k.ints("colIdx") + place)
                       .load({.active = turn < length, .otherwise = row});
      Bool isTaken = isNeeded(k, row, column);
      Int taken = k.ballot(isTaken),
          to =
              filled.get() + popCount(taken & ((k.integer(1) << k.lane()) - 1));
      k.when(isTaken, [&] {
        (k.ints("indices") + to).store(k.ints("positions")[column]);
        (k.ints("sources") + to).store(numberOf(k, place));
      });
      filled.set(filled.get() + popCount(taken));
    });
  });
}

static void emitSetDiagonal(KernelBuilder &k) {
  k.gridLoop(k.scalar("rows"), [&](Int index) {
    Int row = narrow(index), only = k.ints("diagonalPlaces")[row];
    Var<Real> diagonal(k.real(1));
    k.when(k.scalar("hasUnitDiagonal") == 0, [&] {
      LongSums sum(k, 1);
      k.loop(select(only < 0, k.ints("rowPtr")[row], only),
             select(only < 0, k.ints("rowPtr")[row + 1], only + 1), 1,
             [&](Int place) {
               k.when(k.ints("colIdx")[place] == row, [&] {
                 sum.stretch.add(k.reals("given")[numberOf(k, place)]);
                 sum.fold();
               });
             });
      diagonal.set(sum.finish().get()[0]);
    });
    k.when(diagonal.get() == k.real(0), [&] { blameDiagonal(k, row); });
    (k.reals("diagonal") + k.ints("positions")[row]).store(diagonal.get());
  });
}

static void emitSetLevelValues(KernelBuilder &k) {
  k.gridLoop(k.scalar("count"), [&](Int place) {
    Int source = k.ints("sources")[place];
    (k.reals("values") + place)
        .store(
            (k.reals("given") + max(source, 0)).load({.active = source >= 0}));
  });
}

Status sparseditto::addLevelKernels(Plan &plan) {
  for (auto [name, emit] : {std::pair("find_levels", &emitFindLevels),
                            {"rank_rows", emitRankRows},
                            {"place_rows", emitPlaceRows},
                            {"fill_slices", emitFillSlices},
                            {"set_diagonal", emitSetDiagonal},
                            {"set_values", emitSetLevelValues}})
    SD_TRY(
        addCalledKernel(plan, name, emit == emitPlaceRows ? 32 : 256, 0, emit));
  return addTableScan(plan);
}
