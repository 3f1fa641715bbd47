//===- Span.cpp - Cutting spans, and joining their pieces -----------------===//

#include "Spans.h"

using namespace sparseditto;
using namespace sparseditto::spans;

/// The last row that starts within so many steps of the path. The search waits
/// for memory in each round, so it probes several rows at a time.
static Int rowAfter(Int steps, Buffer<Int> rowPtr, Int rows) {
  constexpr int kWays = 8;
  KernelBuilder &k = *steps.k;
  Var<Int> low(k.integer(0)), high(rows);
  k.loopWhile(
      [&] { return low.get() < high.get(); },
      [&] {
        Int first = low.get(), last = high.get();
        Int stride = (last - first) / kWays + 1;
        for (int way = 1; way < kWays; ++way) {
          Int row = min(first + stride * way, last);
          low.set(select(widen(rowPtr[row]) + row <= steps, row, low.get()));
        }
        high.set(low.get() + min(stride - 1, last - low.get()));
      });
  return low.get();
}

void spans::emitCuts(KernelBuilder &k, const Part &part) {
  Int rows = k.scalar("rows"), span = k.scalar(part.name("span"));
  Buffer<Int> rowPtr = k.ints(part.name("rowPtr"));
  k.gridLoop(k.scalar(part.name("spans")) + 1, [&](Int cut) {
    Int steps = cut * span, row = rowAfter(steps, rowPtr, rows);
    Int begin = rowPtr[row], end = rowPtr[min(row + 1, rows)];
    Int entry = select(row < rows, narrow(steps - row), begin);
    Bool isInside = entry > begin, moves = isInside & (end - entry < span);
    row = select(moves, row + 1, select(isInside, row | kWithinRow, row));
    Buffer<Int> record =
        k.ints(part.name("workspace")).stride(cut, recordBytes(part));
    record.store({row, select(moves, end, entry)});
    k.loop(k.integer(kFirstCounter), k.integer(recordBytes(part) / 4), 4,
           [&](Int word) { (record + word).store(Ints(4, k.integer(0))); });
  });
}

void spans::emitEmptyCuts(KernelBuilder &k, const Part &part) {
  k.loop(k.lane(), k.scalar(part.name("spans")) + 1, kWarpSize, [&](Int cut) {
    k.ints(part.name("workspace"))
        .stride(cut, recordBytes(part))
        .store(Ints(2, k.integer(0)));
  });
}

SharedLayout::SharedLayout(const Part &part, int longestSpan)
    : capacity(2 * longestSpan) {
  const Settings &s = part.settings;
  int64_t element = part.elementBytes(), words = s.tile() > 1 ? capacity : 0;
  flags = element * s.warps() * s.tile();
  values = int64_t(llvm::alignTo(flags + 4 * int64_t(s.warps() + 1), 16));
  columns = values + capacity * element;
  marks = columns + 4 * words;
  bytes = marks + 4 * words;
}

Span::Span(KernelBuilder &k, const Part &part, int longestSpan, Int block)
    : k(k), part(part), s(part.settings), shared(part, longestSpan),
      tile(k, part), block(block) {
  Ints from = recordOf(block).loadMany(2, Part::descriptorLoad());
  Ints to = recordOf(block + 1).loadMany(2, Part::descriptorLoad());
  firstRow = from[0] & INT32_MAX;
  wholeRows = select(from[0] < 0, k.integer(0), (to[0] & INT32_MAX) - firstRow);
  firstEntry = from[1];
  entries = to[1] - firstEntry;
  hasPiece = (from[0] | to[0]) < 0;
  rowPtr = k.ints(part.name("rowPtr")) + firstRow;
  columns = k.ints(part.name("colIdx")) + firstEntry;
  values = k.reals("values") + (k.scalar(part.name("valueBase")) + firstEntry);
}

Buffer<Int> Span::recordOf(Int cut) const {
  return k.ints(part.name("workspace")).stride(cut, recordBytes(part));
}

Buffer<Real> Span::sumsAt(Buffer<Real> area, Int number) const {
  return area.stride(number, int64_t(s.tile()) * part.elementBytes()) +
         tile.laneInSlot * s.vector;
}

Buffer<Real> Span::pieceOf(Int span) const {
  Int spans = k.scalar(part.name("spans"));
  return sumsAt(k.reals(part.name("pieces")),
                widen(k.blockIdY()) * spans + span);
}

void Span::storePiece(llvm::ArrayRef<Real> sums) const {
  pieceOf(block).store(sums);
}

void Span::finishPiece() const {
  Ints ends;
  for (int i : {0, 1})
    ends.push_back((rowPtr + (wholeRows + i)).load(Part::descriptorLoad()));
  Int row = firstRow + wholeRows, span = k.scalar(part.name("span"));
  Int first = (ends[0] + row) / span, count = (ends[1] + row) / span - first;
  Buffer<Int> ticket = sharedAt(shared.flags) + s.warps();
  k.barrier();
  k.when(k.threadId() == 0, [&] {
    ticket.store(
        (recordOf(first) + (k.blockIdY() + kFirstCounter)).ticket(count - 1));
  });
  k.barrier();
  k.when(ticket.load() == count - 1, [&] { addPieces(row, first, count); });
}

void Span::addPieces(Int row, Int first, Int count) const {
  int slots = s.block / s.lanes, inFlight = s.vector > 2 ? 2 : 4;
  LongSums ofSlot(k, s.vector);
  k.loop(k.threadId() / s.lanes, count, int64_t(slots) * inFlight, [&](Int i) {
    llvm::SmallVector<Reals> pieces;
    for (int64_t own = 0; own < inFlight; ++own) {
      Int piece = i + own * slots;
      pieces.push_back(pieceOf(first + piece)
                           .loadMany(s.vector, {Access::Coherent, piece < count,
                                                k.neutral()}));
    }
    for (const Reals &piece : pieces)
      ofSlot.stretch.add(piece);
    ofSlot.fold();
  });
  const Sums &sums = ofSlot.finish();
  sums.reduce(s.slots(), s.lanes);
  k.when(tile.slot == 0, [&] {
    sumsAt(k.sharedReals(), k.threadId() / kWarpSize).store(sums.get());
  });
  k.barrier();
  k.when(k.threadId() < s.lanes, [&] {
    k.loop(k.integer(1), k.integer(s.warps()), 1, [&](Int warp) {
      sums.add(sumsAt(k.sharedReals(), warp).loadMany(s.vector));
    });
    tile.store(row, sums.get());
  });
}
