//===- Giants.cpp - A cluster of blocks for a wide row --------------------===//
//
// Each block marks the columns of its share of the row of A, and the blocks
// join their bitmaps. The ranks then find sums in a workspace, which take any
// number of terms from all blocks at once.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"
#include "sparseditto/Codegen/Sums.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// Each block unites a slice of the masks, and then fetches the other slices.
static void joinMasks(const Team &team, Int words) {
  KernelBuilder &k = team.k;
  int blocks = team.bin.cluster();
  Buffer<Int> masks = team.ints(Region::Masks);
  k.clusterBarrier();
  k.loop(team.member * team.size + team.rank, words, blocks * team.size,
         [&](Int word) {
           Int mask = k.integer(0);
           for (int block = 0; block < blocks; ++block)
             mask = mask | (masks + word).loadRemote(k.integer(block));
           (masks + word).store(mask);
         });
  k.clusterBarrier();
  team.forEach(words, [&](Int word) {
    Int owner = word / team.size % blocks;
    k.when(owner != team.member,
           [&] { (masks + word).store((masks + word).loadRemote(owner)); });
  });
  k.clusterBarrier();
}

/// Takes the sum out, adds to it and puts it back, as often as another thread
/// has put something there meanwhile. What rounding loses goes beside it.
static void addWithError(Buffer<Real> place, Real term) {
  KernelBuilder &k = *term.k;
  Real zero = k.real(0);
  Var<Real> held(term);
  k.loopWhile([&] { return held.get() != zero; },
              [&] {
                ExactSum exact = addExactly(place.exchange(zero), held.get());
                k.when(exact.error != zero,
                       [&] { (place + 1).addAtomically(exact.error); });
                held.set(place.exchange(exact.sum));
              });
}

static void addToGiant(const Team &team, const Row &row, Window window,
                       Buffer<Real> sums) {
  KernelBuilder &k = team.k;
  auto rankOf = [&](Int column, Bool active) {
    Int offset = column - window.low;
    return team.rankOf(offset / 32, offset % 32, active);
  };
  if (team.bin.type == ElementType::F64)
    return forEachTerm(team, row, window, true, [&](const Terms &terms) {
      for (const Term &term : terms)
        k.when(term.active, [&] {
          addWithError(sums + rankOf(term.column, {}) * 2, term.a * term.b);
        });
    });
  // As in a dense window, the atomics would queue up at the diagonal.
  Real zero = k.real(0, ElementType::F64);
  Var<Real> diagonal(zero);
  forEachTerm(team, row, window, true, [&](const Terms &terms) {
    for (const Term &term : terms) {
      Real product =
          convert(term.a, ElementType::F64) * convert(term.b, ElementType::F64);
      Bool isDiagonal = term.active & (term.column == row.id);
      diagonal.set(diagonal.get() + select(isDiagonal, product, zero));
      Int rank = rankOf(term.column, term.active);
      k.when(term.active & !isDiagonal,
             [&] { (sums + rank).addAtomically(product); });
    }
  });
  Real sum = sumOverWarp(diagonal.get());
  k.when((sum != zero) & (team.lane == 0),
         [&] { (sums + rankOf(row.id, {})).addAtomically(sum); });
}

/// A warp writes the entries of some masks at a time.
static void writeGiant(const Team &team, Window window, Int words,
                       Buffer<Real> sums, const Entries &entries) {
  constexpr int kInFlight = 4;
  KernelBuilder &k = team.k;
  int parts = giantSumBytes(team.bin.type) / 8;
  k.loop((team.member * team.warps() + team.warp) * kInFlight, words,
         team.bin.cluster() * team.warps() * kInFlight, [&](Int first) {
           Terms found;
           Ints ranks;
           for (int i = 0;
                Int mask :
                (team.ints(Region::Masks) + first).loadMany(kInFlight)) {
             Int word = first + i++;
             Bool active = (mask >> team.lane & 1) != 0;
             ranks.push_back(team.rankOf(word, team.lane, active));
             Reals sum = (sums + ranks.back() * parts)
                             .loadMany(parts, {Access::Coherent, active});
             found.push_back({active, window.low + word * 32 + team.lane,
                              parts > 1 ? sum[0] + sum[1] : sum[0]});
           }
           for (auto [entry, rank] : llvm::zip(found, ranks))
             entries.store(rank, entry.column, entry.a, entry.active);
         });
}

void spgemm::sumGiantRow(const Team &team, const Row &row,
                         const RowOutput &output) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  Int room = k.scalar("giantRoom");
  forEachWindow(team, row, room, [&](Window window) {
    Int words = markColumns(team, row, window);
    joinMasks(team, words);
    Int length =
        team.countBits(words, bin.hasValues() ? Ranks::OfSet : Ranks::None);
    Entries entries = output.append(length, window);
    if (bin.hasValues())
      k.when(entries.isOpen, [&] {
        int bytes = giantSumBytes(bin.type);
        Buffer<Real> sums =
            k.ints("giantSums")
                .stride(k.blockId() / bin.cluster() * room, bytes)
                .asReals(ElementType::F64);
        k.loop(team.member * team.size + team.rank, length * (bytes / 8),
               bin.cluster() * team.size,
               [&](Int i) { (sums + i).store(k.real(0, ElementType::F64)); });
        k.clusterBarrier();
        addToGiant(team, row, window, sums);
        k.clusterBarrier();
        writeGiant(team, window, words, sums, entries);
      });
    team.sync();
  });
}
