//===- Bitmap.cpp - Sums that a bitmap of columns finds -------------------===//

#include "Accumulators.h"
#include "sparseditto/Codegen/Sums.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

namespace {

struct Mark {
  Bool active;
  Int word, bits;
};

} // namespace

static void setBits(Buffer<Int> masks, llvm::ArrayRef<Mark> marks) {
  KernelBuilder &k = *marks[0].word.k;
  // Atomics on one word take turns, and most bits are set already.
  Ints seen;
  for (const Mark &mark : marks)
    seen.push_back(
        (masks + mark.word)
            .load({.active = mark.active, .otherwise = k.integer(-1)}));
  for (size_t i = 0; const Mark &mark : marks)
    k.when((mark.bits & (seen[i++] ^ -1)) != 0,
           [&] { (masks + mark.word).fetchOr(mark.bits); });
}

Int spgemm::markColumns(const Team &team, const Row &row, Window window) {
  KernelBuilder &k = team.k;
  Buffer<Int> masks = team.ints(Region::Masks);
  Int words = (window.width() + 31) / 32;
  team.fill(masks, words, k.integer(0));
  team.sync();
  llvm::SmallVector<Mark> marks;
  if (team.bin.settings.readsMasks())
    forEachMask(team, row, [&](llvm::ArrayRef<Ints> some) {
      for (const Ints &mask : some) {
        Int word = mask[0] - window.low / 32;
        marks.push_back({(word >= 0) & (word < words), word, mask[1]});
      }
      setBits(masks, marks);
    });
  else
    forEachTerm(team, row, window, false, [&](const Terms &terms) {
      for (const Term &term : terms) {
        Int offset = term.column - window.low;
        marks.push_back(
            {term.active, offset / 32, k.integer(1) << offset % 32});
      }
      setBits(masks, marks);
    });
  return words;
}

static Int rankOf(const Team &team, Window window, const Term &term) {
  Int offset = term.column - window.low;
  return team.rankOf(offset / 32, offset % 32, term.active);
}

namespace {

/// Entries of a row that follow one another, from its entry `first` on.
struct Piece {
  Window window;
  Int first, count;
};

} // namespace

/// As many whole masks at a time as have at most `capacity` entries.
static void forEachPiece(const Team &team, Window window, Int length,
                         Int capacity,
                         llvm::function_ref<void(const Piece &)> body) {
  KernelBuilder &k = team.k;
  Buffer<Int> bases = team.ints(Region::Bases);
  Int words = (window.width() + 31) / 32;
  // A search needs the bases of the empty masks too.
  k.when(length > capacity, [&] { team.countBits(words, Ranks::OfAll); });
  Var<Int> done(k.integer(0)), low(window.low);
  k.loopWhile([&] { return done.get() < length; },
              [&] {
                Int first = done.get(), from = low.get();
                done.set(length);
                low.set(window.high);
                k.when(length - first > capacity, [&] {
                  Int word = lowerBound(k, bases, k.integer(0), words,
                                        first + (capacity + 1)) -
                             1;
                  done.set(bases[word]);
                  low.set(window.low + word * 32);
                });
                Int count = done.get() - first;
                body({{from, low.get(), window.clips | (count < length)},
                      first,
                      count});
              });
}

static void sumInResult(const Team &team, const Row &row, Window window,
                        const Entries &entries, Int length) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  if (bin.hasValues()) {
    team.forEach(length, [&](Int i) { (entries.values + i).store(k.real(0)); });
    team.sync();
  }
  auto add = [&](const Terms &terms) {
    for (const Term &term : terms) {
      Int rank = rankOf(team, window, term);
      k.when(term.active, [&] {
        (entries.columns + rank).store(term.column);
        if (bin.hasValues())
          addToGlobal(entries.values + rank, term.a * term.b);
      });
    }
  };
  if (!bin.hasValues())
    return forEachTerm(team, row, window, false, add);
  Int capacity = select(row.length() > stretchOf(bin.settings, bin.type),
                        k.integer(bin.sumCount()), length);
  forEachPiece(team, window, length, capacity, [&](const Piece &piece) {
    sumInStretches(team, row, entries.values + piece.first, piece.count,
                   [&](const Row &part) {
                     forEachTerm(team, part, piece.window, true, add);
                   });
  });
}

static void sumInTable(const Team &team, const Row &row, Window window,
                       const RowOutput &output, const Entries &entries,
                       Int length) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  Buffer<Real> sums = team.ownSums();
  Int capacity = k.integer(bin.settings.table);
  forEachPiece(team, window, length, capacity, [&](const Piece &piece) {
    if (bin.hasValues())
      team.clearSums(piece.count);
    auto add = [&](const Terms &terms) {
      Ints places;
      for (const Term &term : terms)
        places.push_back(rankOf(team, window, term) - piece.first);
      llvm::SmallVector<Buffer<Real>> targets;
      for (auto [term, place] : llvm::zip(terms, places)) {
        k.when(term.active, [&] {
          (team.ints(Region::Columns) + place).store(term.column);
        });
        targets.push_back(sums + place);
      }
      if (bin.hasValues())
        addTerms(team, terms, targets);
    };
    sumInStretches(
        team, row, team.sums(Region::Sums), piece.count, [&](const Row &part) {
          forEachTerm(team, part, piece.window, bin.hasValues(), add);
        });
    output.copy(entries + piece.first, piece.count, Region::Columns,
                [&](Int i) { return team.totalAt(i); });
  });
}

void spgemm::sumByRank(const Team &team, const Row &row,
                       const RowOutput &output) {
  bool onlyCounts = team.bin.stage == Stage::Count;
  forEachWindow(team, row, team.bin.window(), [&](Window window) {
    Int length = team.countBits(markColumns(team, row, window),
                                onlyCounts ? Ranks::None : Ranks::OfSet);
    Entries entries = output.append(length, window);
    if (!onlyCounts)
      team.k.when(entries.isOpen, [&] {
        if (team.bin.settings.table)
          sumInTable(team, row, window, output, entries, length);
        else
          sumInResult(team, row, window, entries, length);
      });
    team.sync();
  });
}
