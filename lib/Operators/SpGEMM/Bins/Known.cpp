//===- Known.cpp - New values for known columns ---------------------------===//
//
// A row is taken in pieces that fit the accumulator. Nothing is counted or
// sorted: the result's own columns say where each sum belongs.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

namespace {

struct KnownPiece {
  const Team &team;
  const Row &row;
  Window window;
  Buffer<Int> columns;
  Int count;
  Entries entries;

  /// Calls `body` with each entry's number and column.
  void forEach(llvm::function_ref<void(Int, Int)> body) const;
  /// Calls `add` with all terms, which it adds to the first `used` of `sums`.
  void sum(Buffer<Real> sums, Int used,
           llvm::function_ref<void(const Terms &)> add) const {
    sumInStretches(team, row, sums, used, [&](const Row &part) {
      forEachTerm(team, part, window, true, add);
    });
  }
};

} // namespace

void KnownPiece::forEach(llvm::function_ref<void(Int, Int)> body) const {
  constexpr int kInFlight = 4;
  team.k.loop(team.rank, count, team.size * kInFlight, [&](Int first) {
    Ints loaded;
    for (int i = 0; i < kInFlight; ++i) {
      Int own = first + i * team.size;
      loaded.push_back((columns + own).load({.active = own < count}));
    }
    for (int i = 0; i < kInFlight; ++i) {
      Int own = first + i * team.size;
      team.k.when(own < count, [&] { body(own, loaded[i]); });
    }
  });
}

static void refillDense(const KnownPiece &piece) {
  const Team &team = piece.team;
  sumWindow(team, piece.row, piece.window, /*marks=*/false);
  int copies = team.bin.settings.cluster > 1 ? 1 : team.bin.sumCopies();
  team.k.when(team.leads, [&] {
    piece.forEach([&](Int i, Int column) {
      piece.entries.store(i, {},
                          team.totalAt(column - piece.window.low, copies));
    });
  });
}

static void refillByRank(const KnownPiece &piece) {
  const Team &team = piece.team;
  KernelBuilder &k = team.k;
  // A mask lies beside its base, so that one load gets both.
  Buffer<Int> nodes = team.ints(Region::Masks);
  Buffer<Real> sums = team.ownSums();
  Int low = piece.window.low;
  team.fill(nodes, (piece.window.width() + 31) / 32 * 2, k.integer(0));
  team.clearSums(piece.count);
  piece.forEach([&](Int i, Int column) {
    Int offset = column - low, word = offset / 32;
    Int before = (piece.columns + max(i - 1, 0)).load() - low;
    (nodes + word * 2).fetchOr(k.integer(1) << offset % 32);
    k.when(before / 32 != word, [&] { (nodes + word * 2 + 1).store(i); });
  });
  team.sync();
  piece.sum(team.sums(Region::Sums), piece.count, [&](const Terms &terms) {
    llvm::SmallVector<Buffer<Real>> places;
    for (const Term &term : terms) {
      Int offset = term.column - low;
      Ints node =
          (nodes + offset / 32 * 2).loadMany(2, {.active = term.active});
      places.push_back(sums +
                       (node[1] + popCount(node[0] & bitsBelow(offset % 32))));
    }
    addTerms(team, terms, places);
  });
  team.forEach(piece.count,
               [&](Int i) { piece.entries.store(i, {}, team.totalAt(i)); });
}

static void refillHashed(const KnownPiece &piece) {
  const Team &team = piece.team;
  KernelBuilder &k = team.k;
  ColumnTable table(team);
  Buffer<Real> sums = team.sums(Region::Bases);
  team.fill(sums, k.integer(team.bin.settings.table),
            k.real(0, team.bin.sumType()));
  team.sync();
  piece.forEach(
      [&](Int, Int column) { table.insert(column, table.begin(column)); });
  team.sync();
  piece.sum(sums, k.integer(team.bin.settings.table), [&](const Terms &terms) {
    llvm::SmallVector<ColumnTable::Probe> probes;
    for (const Term &term : terms)
      probes.push_back(table.begin(term.column, term.active));
    llvm::SmallVector<Buffer<Real>> places;
    for (auto [term, probe] : llvm::zip(terms, probes))
      places.push_back(sums + table.find(term.column, probe));
    addTerms(team, terms, places);
  });
  piece.forEach([&](Int i, Int column) {
    piece.entries.store(i, {}, sums[table.find(column, table.begin(column))]);
  });
}

void spgemm::refillRow(const Team &team, const Row &row) {
  KernelBuilder &k = team.k;
  const Settings &s = team.bin.settings;
  bool isHash = s.accumulator == Accumulator::Hash,
       isDense = s.accumulator == Accumulator::Dense;
  Int start = rowStart(k, row.id);
  Int length = narrow(rowStart(k, row.id + 1) - start);
  Buffer<Int> columns = k.ints("cColIdx") + start;
  int capacity = isDense ? s.window : isHash ? s.table / 4 * 3 : s.table;
  Var<Int> done(k.integer(0));
  k.loopWhile(
      [&] { return done.get() < length; },
      [&] {
        Int first = done.get();
        done.set(min(first + capacity, length));
        Int low = columns[first];
        Var<Int> high(columns[done.get() - 1] + 1);
        if (!isHash)
          k.when(high.get() - low > s.window, [&] {
            high.set(low + s.window);
            done.set(lowerBound(k, columns, first, done.get(), high.get()));
          });
        Int count = done.get() - first;
        KnownPiece piece{team,
                         row,
                         {low, high.get(), count < length},
                         columns + first,
                         count,
                         {team.bin, start + first}};
        (isDense ? refillDense : isHash ? refillHashed : refillByRank)(piece);
        team.sync();
      });
}
