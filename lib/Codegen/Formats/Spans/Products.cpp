//===- Products.cpp - A span times one column -----------------------------===//
//
// All threads multiply entries, whatever their rows, and leave the products in
// shared memory. Teams then add up the rows: the fewer rows, the larger a team.
//
//===----------------------------------------------------------------------===//

#include "Spans.h"

using namespace sparseditto;
using namespace sparseditto::spans;

/// The whole warp takes a row that has more products for each of its team.
static constexpr int kMostForMember = 24;

static void multiplyEntries(const Span &span, Buffer<Real> products) {
  KernelBuilder &k = span.k;
  const Settings &s = span.s;
  int64_t block = s.block;
  k.loop(k.threadId(), span.entries, block * s.unroll, [&](Int first) {
    llvm::SmallVector<Bool> active;
    Ints columns;
    Reals factors, gathered;
    for (int u = 0; u < s.unroll; ++u) {
      Bool exists = u ? first + u * block < span.entries : Bool();
      active.push_back(exists);
      columns.push_back((span.columns + first + u * block)
                            .load(span.part.matrixLoad<Int>(exists)));
      factors.push_back((span.values + first + u * block)
                            .load(span.part.matrixLoad<Real>(exists)));
    }
    for (int u = 0; u < s.unroll; ++u)
      gathered.append(span.tile.gather(columns[u], active[u]));
    for (int u = 0; u < s.unroll; ++u) {
      Real product = k.product(factors[u], gathered[u]);
      k.when(active[u], [&] { (products + first + u * block).store(product); });
    }
  });
}

static Sums addProducts(Buffer<Real> products, Int begin, Int end,
                        IntLike step) {
  KernelBuilder &k = *begin.k;
  Sums sum(k, 1);
  k.loop(begin, end, step, [&](Int p) { sum.add(products[p]); });
  return sum;
}

/// The sum of each team's row, in its first member.
static Real addRows(Buffer<Real> products, Int begin, Int end, Int team) {
  KernelBuilder &k = *begin.k;
  Int member = k.threadId() & (team - 1);
  Bool isLong = end - begin > team * kMostForMember;
  Sums sum =
      addProducts(products, begin + member, select(isLong, begin, end), team);
  for (int distance = 1; distance < kWarpSize; distance *= 2)
    k.when(team > distance, [&] { sum.exchange(distance); });

  Var<Int> waiting(k.ballot(isLong & (member == 0)));
  k.loopWhile(
      [&] { return waiting.get() != 0; },
      [&] {
        Int owner = k.integer(kWarpSize - 1) - leadingZeros(waiting.get());
        waiting.set(waiting.get() ^ k.integer(1) << owner);
        Int first = k.shuffleFrom(begin, owner);
        Int last = k.shuffleFrom(end, owner);
        Sums ofWarp = addProducts(products, first + k.lane(), last, kWarpSize);
        ofWarp.reduce(kWarpSize, 1);
        sum.set(select(k.lane() == owner, ofWarp.get()[0], sum.get()[0]));
      });
  return sum.get()[0];
}

void spans::emitProducts(const Span &span) {
  KernelBuilder &k = span.k;
  int block = span.s.block;
  Int rows = select(span.hasPiece, span.wholeRows + 1, span.wholeRows);
  // The logarithm of the largest team with which one round takes all rows.
  Int shift = leadingZeros(max(rows, 1) - 1) - (32 - llvm::Log2_32(block));
  shift = min(max(shift, 0), llvm::Log2_32(kWarpSize));
  Int team = k.integer(1) << shift, teams = k.integer(block) >> shift;
  Int own = k.threadId() >> shift;

  // Each round's row pointers are loaded during the round before.
  Var<Int> begin(k.integer(0)), end(k.integer(0));
  auto loadBounds = [&](Int row) {
    LoadOptions<Int> options = Part::descriptorLoad(row < rows);
    begin.set((span.rowPtr + row).load(options));
    end.set((span.rowPtr + row + 1).load(options));
  };
  auto withinSpan = [&](Int entry) {
    return min(max(entry - span.firstEntry, 0), span.entries);
  };
  loadBounds(own);
  span.part.awaitOperands(k);
  Buffer<Real> products =
      span.sharedAt(span.shared.values).asReals(k.elementType());
  multiplyEntries(span, products);
  k.barrier();

  k.loop(k.integer(0), rows, teams, [&](Int first) {
    Int row = first + own;
    Int from = withinSpan(begin.get()), to = withinSpan(end.get());
    loadBounds(row + teams);
    Real sum = addRows(products, from, to, team);
    k.when(((k.threadId() & (team - 1)) == 0) & (row < rows), [&] {
      k.when(
          row < span.wholeRows,
          [&] { span.tile.store(span.firstRow + row, sum); },
          [&] { span.storePiece(sum); });
    });
  });
  k.when(span.hasPiece, [&] { span.finishPiece(); });
}
