//===- Walk.cpp - A span times a tile of columns --------------------------===//
//
// The entries go to shared memory, with a mark on the last of each row. Each
// slot walks an equal number of them, and stores the rows that lie wholly
// within those. A segmented scan over the block carries the rest to where rows
// end.
//
//===----------------------------------------------------------------------===//

#include "Spans.h"

using namespace sparseditto;
using namespace sparseditto::spans;
using Shuffle = KernelBuilder::Shuffle;

namespace {

class SpanWalk {
public:
  explicit SpanWalk(const Span &span)
      : span(span), k(span.k), s(span.s), tile(span.tile),
        columns(span.sharedAt(span.shared.columns)),
        marks(span.sharedAt(span.shared.marks)),
        warpEnds(span.sharedAt(span.shared.flags)),
        values(span.sharedAt(span.shared.values).asReals(k.elementType())),
        warp(k.warpId()), head(k, s.vector), tail(k, s.vector),
        headMark(k.integer(0)) {}
  void emit();

private:
  void stageEntries();
  void markRows();
  void walk();
  void finishHeads();
  /// What the warps before `next` have of the row that goes on after them.
  Reals carryOfWarps(Int next);
  void storeRow(Int mark, llvm::ArrayRef<Real> sums) const {
    tile.store(span.firstRow + (mark - 1), sums);
  }

  const Span &span;
  KernelBuilder &k;
  const Settings &s;
  const DenseTile &tile;
  /// A mark is 0, or the row that ends there, counted from 1 within the span.
  Buffer<Int> columns, marks, warpEnds;
  Buffer<Real> values;
  Int warp;
  /// What precedes the slot's first mark, and what follows its last.
  Sums head, tail;
  Var<Int> headMark;
};

} // namespace

void SpanWalk::stageEntries() {
  k.loop(k.threadId() * 4, k.integer(span.shared.capacity),
         int64_t(s.block) * 4,
         [&](Int i) { (marks + i).store(Ints(4, k.integer(0))); });
  k.barrier();
  span.part.awaitOperands(k);
  k.loop(k.threadId(), span.entries, s.block, [&](Int i) {
    (columns + i).copyAsync(span.columns + i, 1);
    (values + i).copyAsync(span.values + i, 1);
  });
}

/// Also stores the rows that have no entry to mark.
void SpanWalk::markRows() {
  k.loop(warp * kWarpSize, span.wholeRows, s.block, [&](Int first) {
    Int row = first + k.lane();
    Bool exists = row < span.wholeRows;
    Int begin = (span.rowPtr + row).load(span.part.matrixLoad<Int>(exists));
    Int end = (span.rowPtr + row + 1).load(span.part.matrixLoad<Int>(exists));
    k.when(begin < end,
           [&] { (marks + (end - 1 - span.firstEntry)).store(row + 1); });
    Int empty = k.ballot(exists & (begin == end));
    k.when(empty != 0, [&] {
      k.loop(tile.slot, k.integer(kWarpSize), s.slots(), [&](Int bit) {
        k.when((empty >> bit & 1) != 0, [&] {
          storeRow(first + bit + 1, Reals(s.vector, k.neutral()));
        });
      });
    });
  });
}

void SpanWalk::walk() {
  int64_t round = int64_t(s.block / s.lanes) * s.unroll;
  Int own = (span.entries + (round - 1)) / round * s.unroll;
  Int begin = k.threadId() / s.lanes * own,
      end = min(begin + own, span.entries);
  k.loop(begin, end, s.unroll, [&](Int first) {
    Ints rowsOfX = (columns + first).loadMany(s.unroll);
    llvm::SmallVector<Bool> active;
    llvm::SmallVector<Reals> gathered;
    for (int u = 0; u < s.unroll; ++u) {
      active.push_back(u ? first + u < end : Bool());
      gathered.push_back(tile.gather(rowsOfX[u], active[u]));
    }
    Reals factors = (values + first).loadMany(s.unroll);
    Ints ends = (marks + first).loadMany(s.unroll);
    for (int u = 0; u < s.unroll; ++u) {
      tail.addPadded(select(active[u], factors[u], k.real(0)), gathered[u],
                     [&] { return active[u]; });
      k.when(ends[u] != 0, [&] {
        k.when(
            headMark.get() == 0,
            [&] {
              head.set(tail.get());
              headMark.set(ends[u]);
            },
            [&] { storeRow(ends[u], tail.get()); });
        tail.clear();
      });
    }
  });
}

Reals SpanWalk::carryOfWarps(Int next) {
  Sums carry(k, s.vector);
  Var<Int> left(next);
  k.loopWhile([&] { return left.get() > 0; },
              [&] {
                Int earlier = left.get() - 1;
                carry.add(
                    span.sumsAt(k.sharedReals(), earlier).loadMany(s.vector));
                left.set(select(warpEnds[earlier] != 0, k.integer(0), earlier));
              });
  return carry.get();
}

void SpanWalk::finishHeads() {
  Bool hasHead = headMark.get() != 0;
  Int enders = k.ballot(hasHead), slotStart = k.lane() - tile.laneInSlot;
  // How many slots back the nearest one with a mark is, from this one on.
  Int reach =
      leadingZeros(enders << (k.integer(kWarpSize - s.lanes) - slotStart));
  reach = min(reach / s.lanes, tile.slot);
  Reals scanned = tail.get();
  for (int distance = 1; distance < s.slots(); distance *= 2)
    for (Real &sum : scanned) {
      Real before = k.shuffle(Shuffle::Up, sum, distance * s.lanes);
      sum = select(reach >= distance, k.combine(sum, before), sum);
    }
  k.when(tile.slot == s.slots() - 1,
         [&] { span.sumsAt(k.sharedReals(), warp).store(scanned); });
  k.when(k.lane() == 0, [&] { (warpEnds + warp).store(enders); });
  if (s.slots() > 1) {
    for (Real &sum : scanned)
      sum = select(tile.slot > 0, k.shuffle(Shuffle::Up, sum, s.lanes),
                   k.neutral());
    head.add(scanned);
  }
  k.barrier();
  k.when(hasHead, [&] {
    Bool isFirst = (enders & ((k.integer(1) << slotStart) - 1)) == 0;
    head.add(carryOfWarps(select(isFirst, warp, k.integer(0))));
    storeRow(headMark.get(), head.get());
  });
}

void SpanWalk::emit() {
  stageEntries();
  markRows();
  k.copyWait();
  k.barrier();
  walk();
  finishHeads();
  k.when(span.hasPiece, [&] {
    k.when(k.threadId() < s.lanes,
           [&] { span.storePiece(carryOfWarps(k.integer(s.warps()))); });
    span.finishPiece();
  });
}

void spans::emitWalk(const Span &span) { SpanWalk(span).emit(); }
