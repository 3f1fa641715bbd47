//===- Dense.cpp - A sum for every column of a window ---------------------===//

#include "Accumulators.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// The columns that a warp sweeps at a time.
static constexpr int kRun = 128;

static Real nothing(const Team &team) {
  return team.k.real(-0.0, team.bin.sumType());
}

static Bool isEntry(const Team &team, Real sum) {
  return bitsOf(sum) != bitsOf(nothing(team));
}

/// In A Aᵀ and in the square of a symmetric matrix, every row of B has the
/// column of the diagonal, and a long row's atomics would queue up there. Each
/// thread therefore sums that column on its own.
static void addSparingDiagonal(const Team &team, const Row &row, Window window,
                               Buffer<Real> sums) {
  KernelBuilder &k = team.k;
  ElementType type = team.bin.sumType();
  Var<Real> diagonal(nothing(team));
  forEachTerm(team, row, window, true, [&](Terms terms) {
    llvm::SmallVector<Buffer<Real>> places;
    for (Term &term : terms) {
      Bool isDiagonal = term.active & (term.column == row.id);
      Real sum =
          fma(convert(term.a, type), convert(term.b, type), diagonal.get());
      diagonal.set(select(isDiagonal, sum + k.real(0, type), diagonal.get()));
      term.active = term.active & !isDiagonal;
      places.push_back(sums + (term.column - window.low));
    }
    addTerms(team, terms, places, /*marks=*/true);
  });
  Real sum = sumOverWarp(diagonal.get());
  k.when(isEntry(team, sum) & (team.lane == 0),
         [&] { (sums + (row.id - window.low)).addAtomically(sum); });
  team.sync();
}

static void gatherCluster(const Team &team, Int width) {
  KernelBuilder &k = team.k;
  Buffer<Real> sums = team.sums(Region::Sums);
  if (team.bin.sumCopies() > 1)
    team.forEach(width, [&](Int i) { (sums + i).store(team.totalAt(i)); });
  k.clusterBarrier();
  k.when(team.leads, [&] {
    team.forEach(width, [&](Int i) {
      Real sum = sums[i];
      for (int other = 1; other < team.bin.settings.cluster; ++other)
        sum = sum + (sums + i).loadRemote(k.integer(other));
      (sums + i).store(sum);
    });
  });
  k.clusterBarrier();
}

void spgemm::sumWindow(const Team &team, const Row &row, Window window,
                       bool marks) {
  const Settings &s = team.bin.settings;
  Buffer<Real> sums = team.ownSums();
  Int width = roundUp(window.width(), kRun);
  team.clearSums(width);
  sumInStretches(
      team, row, team.sums(Region::Sums), width, [&](const Row &part) {
        if (s.split == Split::Rows && !team.bin.isOrdered())
          return addSparingDiagonal(team, part, window, sums);
        forEachTerm(team, part, window, true, [&](const Terms &terms) {
          llvm::SmallVector<Buffer<Real>> places;
          for (const Term &term : terms)
            places.push_back(sums + (term.column - window.low));
          addTerms(team, terms, places, marks);
        });
      });
  if (s.cluster > 1)
    gatherCluster(team, width);
}

/// Each warp counts the entries in its share of the window, and then writes
/// them.
static void writeWindow(const Team &team, Window window,
                        const RowOutput &output) {
  KernelBuilder &k = team.k;
  constexpr int kOwn = kRun / kWarpSize;
  const Bin &bin = team.bin;
  Buffer<Real> sums = team.sums(Region::Sums);
  Int width = roundUp(window.width(), kRun);
  Int share = roundUp((width + (team.warps() - 1)) / team.warps(), kRun);
  Int begin = team.warp * share, end = min(begin + share, width);
  int copies = bin.settings.cluster > 1 ? 1 : bin.sumCopies();
  // A bit for each run of the share that has entries. Runs 32 apart share one.
  Var<Int> place(k.integer(0)), usedRuns(k.integer(0));
  auto bitOf = [&](Int first) { return k.integer(1) << first / kRun % 32; };
  k.loop(begin, end, kRun, [&](Int first) {
    Buffer<Real> own = sums + (first + team.lane * kOwn);
    Reals found = own.loadMany(kOwn);
    for (int64_t copy = 1; copy < copies; ++copy)
      for (int i = 0;
           Real sum : (own + copy * bin.copyStride()).loadMany(kOwn)) {
        found[i] = found[i] + sum;
        ++i;
      }
    if (copies > 1)
      own.store(found);
    Int before = place.get();
    for (Real sum : found)
      place.set(select(isEntry(team, sum), place.get() + 1, place.get()));
    usedRuns.set(select(place.get() != before, usedRuns.get() | bitOf(first),
                        usedRuns.get()));
  });
  k.warpBarrier();
  Int used = k.reduce(Reduction::Or, usedRuns.get());
  Team::Sums counts = team.scanWarps(k.reduce(Reduction::Add, place.get()))[0];
  Entries entries = output.append(counts.total, window);
  place.set(counts.before);
  k.when(entries.isOpen, [&] {
    k.loop(begin, end, kRun, [&](Int first) {
      k.when((used & bitOf(first)) != 0, [&] {
        Reals found;
        for (int i = 0; i < kRun; i += kWarpSize)
          found.push_back(sums[first + team.lane + i]);
        for (int i = 0; Real sum : found) {
          Int votes = k.ballot(isEntry(team, sum));
          entries.store(place.get() + popCount(votes & bitsBelow(team.lane)),
                        window.low + first + team.lane + i++ * kWarpSize, sum,
                        isEntry(team, sum));
          place.set(place.get() + popCount(votes));
        }
      });
    });
  });
}

void spgemm::sumInDenseWindows(const Team &team, const Row &row,
                               const RowOutput &output) {
  if (!team.bin.hasValues())
    return sumByRank(team, row, output);
  forEachWindow(team, row, team.bin.window(), [&](Window window) {
    sumWindow(team, row, window, /*marks=*/true);
    team.k.when(team.leads, [&] { writeWindow(team, window, output); });
    team.sync();
  });
}
