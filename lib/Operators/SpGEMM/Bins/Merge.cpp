//===- Merge.cpp - A thread merges the rows of B --------------------------===//
//
// Every thread that is not done finds one entry in each step. A warp collects
// some steps in shared memory, so that it can store each row's entries
// together.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

namespace {

/// A row of B, and the column of its next entry.
struct Way {
  Var<Int> next, head;
  Int end;
  Real factor;
};

class Merger {
public:
  Merger(const Team &warp, const Row &row, Bool exists);
  void count() const;
  void write() const;

  Bool taken;

private:
  Int leastHead() const;
  Bool anyLeft() const { return k.ballot(least.get() != INT32_MAX) != 0; }
  /// Moves past the least column, and returns its sum.
  Real advance() const;
  void flush(Int first, Int count) const;

  KernelBuilder &k;
  const Team &warp;
  const Bin &bin;
  const Row &row;
  llvm::SmallVector<Way> ways;
  Int products;
  Var<Int> least;
};

} // namespace

Merger::Merger(const Team &warp, const Row &row, Bool exists)
    : k(warp.k), warp(warp), bin(warp.bin), row(row), products(k.integer(0)),
      least(k.integer(0)) {
  Bool isShort = exists & (row.length() <= bin.settings.cut);
  Int length = select(isShort, row.length(), k.integer(0));
  llvm::SmallVector<Segment> segments;
  for (int i = 0; i < bin.settings.cut; ++i)
    segments.push_back(
        loadSegment(k, row.begin + i, length > i, bin.hasValues()));
  for (const Segment &segment : segments)
    products = products + segment.length;
  taken = isShort;
  if (bin.index == 0)
    taken = taken & (products <= k.scalar(Bin::name(0, "upto")));
  for (const Segment &segment : segments) {
    Int head = (k.ints("bColIdx") + segment.begin)
                   .load({.active = taken & (segment.length > 0),
                          .otherwise = k.integer(INT32_MAX)});
    ways.push_back({Var(segment.begin), Var(head),
                    segment.begin + segment.length, segment.factor});
  }
  least.set(leastHead());
}

Int Merger::leastHead() const {
  Ints heads;
  for (const Way &way : ways)
    heads.push_back(way.head.get());
  // As a tree, since each step waits for it.
  for (size_t i = 0; i + 1 < heads.size(); i += 2)
    heads.push_back(min(heads[i], heads[i + 1]));
  return heads.back();
}

Real Merger::advance() const {
  Int none = k.integer(INT32_MAX);
  Int column = select(least.get() == none, k.integer(-1), least.get());
  Terms terms;
  for (const Way &way : ways) {
    Bool hits = way.head.get() == column;
    Int entry = way.next.get();
    if (bin.hasValues())
      terms.push_back({hits, column, way.factor,
                       (k.reals("bValues") + entry).load({.active = hits})});
    way.next.set(select(hits, entry + 1, entry));
    way.head.set((k.ints("bColIdx") + entry + 1)
                     .load({.active = hits & (way.next.get() < way.end),
                            .otherwise = select(hits, none, way.head.get())}));
  }
  least.set(leastHead());
  Real sum = k.real(0);
  for (const Term &term : terms)
    sum = select(term.active, fma(term.a, term.b, sum), sum);
  return sum;
}

void Merger::count() const {
  Var<Int> length(k.integer(0));
  k.loopWhile([&] { return least.get() != INT32_MAX; },
              [&] {
                advance();
                length.set(length.get() + 1);
              });
  recordNarrowRows(warp, row.id, taken, length.get());
}

void Merger::flush(Int first, Int count) const {
  int steps = bin.settings.table, unroll = std::min(steps, 4);
  Buffer<Int> targets = warp.ints(Region::Scratch);
  Int zero = k.integer(0);
  (targets + warp.lane * 4)
      .store({narrow(first), narrow(first >> 32),
              select(first < 0, zero, count), zero});
  k.warpBarrier();
  Int step = warp.lane % steps;
  int rowsAtOnce = kWarpSize / steps;
  k.loop(zero, k.integer(kWarpSize), rowsAtOnce * unroll, [&](Int base) {
    for (int i = 0; i < unroll; ++i) {
      Int owner = base + warp.lane / steps + i * rowsAtOnce;
      Ints target = (targets + owner * 4).loadMany(4);
      Int place = owner * (steps + 1) + step;
      k.when(step < target[2], [&] {
        Int column = bin.stage == Stage::Values
                         ? Int()
                         : warp.ints(Region::Columns)[place];
        Real sum = bin.hasValues() ? warp.sums(Region::Sums)[place] : Real();
        Entries{bin, widen(target[1]) << 32 | target[0]}.store(step, column,
                                                               sum);
      });
    }
  });
  k.warpBarrier();
}

void Merger::write() const {
  int steps = bin.settings.table;
  // The row's length is not known yet, but its products bound it.
  Team::Sums room;
  if (bin.counts())
    room = warp.scan(select(taken, products, k.integer(0)));
  Int first = NarrowPlaces(warp, row.id, taken, room.total).first(room.before),
      own = warp.lane * (steps + 1);
  Var<Int> length(k.integer(0));
  k.loopWhile(
      [&] { return anyLeft(); },
      [&] {
        Var<Int> found(k.integer(0));
        k.loopWhile(
            [&] { return (least.get() != INT32_MAX) & (found.get() < steps); },
            [&] {
              Int place = own + found.get();
              if (bin.stage != Stage::Values)
                (warp.ints(Region::Columns) + place).store(least.get());
              Real sum = advance();
              if (bin.hasValues())
                (warp.sums(Region::Sums) + place).store(sum);
              found.set(found.get() + 1);
            });
        flush(first + length.get(), found.get());
        length.set(length.get() + found.get());
      });
  recordNarrowRows(warp, row.id, taken, length.get(), first);
}

Bool spgemm::mergeRows(const Team &warp, const Row &row, Bool exists) {
  Merger merger(warp, row, exists);
  if (warp.bin.stage == Stage::Count)
    merger.count();
  else
    merger.write();
  return merger.taken;
}
