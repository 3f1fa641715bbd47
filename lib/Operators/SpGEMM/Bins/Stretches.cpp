//===- Stretches.cpp - Long rows of A in narrow sums ----------------------===//
//
// After each stretch, the threads move the team's sums into totals of their
// own, and leave what rounding loses on the way.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"
#include "sparseditto/Codegen/Sums.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// With `isLast`, the totals go back into the sums. Those that are -0.0, and so
/// may stand for a column without products, stay so.
static void moveSums(const Team &team, Buffer<Real> sums, Int count,
                     const LocalReals &totals, Bool isFirst, Bool isLast) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  bool isGlobal = bin.settings.accumulator == Accumulator::Global;
  int run = isGlobal ? 1 : 16 / sums.elementBytes();
  Real nothing = k.real(-0.0);
  k.loop(team.rank * run, count, team.size * run, [&](Int i) {
    Int own = i / (int64_t(team.size) * run) * run;
    Reals found =
        (sums + i).loadMany(run, {isGlobal ? Access::Coherent : Access::Plain});
    for (int64_t copy = 1; copy < bin.sumCopies(); ++copy) {
      Buffer<Real> other = sums + i + copy * bin.copyStride();
      for (auto [sum, part] : llvm::zip_equal(found, other.loadMany(run)))
        sum = sum + part;
      other.store(Reals(run, nothing));
    }
    Sums moved(k, run);
    moved.set(Reals(run, nothing));
    k.when(!isFirst, [&] {
      Reals earlier;
      for (int j = 0; j < run; ++j)
        earlier.push_back(totals.get(own + j));
      moved.set(earlier);
    });
    Reals wholes = moved.get();
    for (auto [whole, sum] : llvm::zip_equal(wholes, found)) {
      ExactSum exact = addExactly(whole, sum);
      whole = exact.sum;
      sum = select(isLast, whole,
                   select(exact.error != k.real(0), exact.error, nothing));
    }
    k.when(!isLast, [&] {
      for (int j = 0; j < run; ++j)
        totals.set(own + j, wholes[j]);
    });
    (sums + i).store(found);
  });
  team.sync();
}

void spgemm::sumInStretches(const Team &team, const Row &row, Buffer<Real> sums,
                            Int count,
                            llvm::function_ref<void(const Row &)> add) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  if (!bin.hasValues() || !bin.takesStretches())
    return add(row);
  int stretch = stretchOf(bin.settings, bin.type);
  LocalReals totals(k,
                    4 * int(llvm::divideCeil(bin.sumCount(), 4 * team.size)));
  Var<Int> next(row.begin);
  k.loopWhile([&] { return next.get() < row.end; },
              [&] {
                Int first = next.get(), end = min(first + stretch, row.end);
                next.set(end);
                add({row.id, first, end});
                k.when(row.length() > stretch, [&] {
                  moveSums(team, sums, count, totals, first == row.begin,
                           end == row.end);
                });
              });
}
