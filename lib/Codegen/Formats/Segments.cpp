//===- Segments.cpp - Equal shares of entries -----------------------------===//
//
// Each slot multiplies its cells and finishes the rows that lie wholly within
// them. A segmented scan over the warp carries the rest to where rows end.
//
//===----------------------------------------------------------------------===//

#include "Sell/Sell.h"
#include "SliceReader.h"
#include "sparseditto/Codegen/DenseOperandFormat.h"
#include "sparseditto/Codegen/Mappings.h"

using namespace sparseditto;
using llvm::ArrayRef;
using Shuffle = KernelBuilder::Shuffle;

/// The longest row that a part takes, which bounds its padding.
static int longestSegment(const Settings &s) {
  return std::max(1, s.slots() * s.cut / 2);
}

static void proposeShares(const Workload &w, Designs &out) {
  Settings hardware = w.width > 32 ? mapping(w, 64, 32) : mapping(w, 32);
  int filling = fillingCut(w, hardware);
  for (IndexCode index : indexCodes(w))
    for (int cut : {std::clamp(filling, 4, 16), filling == 8 ? 16 : 8}) {
      Settings s = hardware;
      s.layout = "segments";
      s.split = Split::Entries;
      s.index = index;
      s.cut = cut;
      s.run = 4;
      s.unroll = w.isVector() ? cut / 4 : 1;
      if (w.f.maxRow <= longestSegment(s)) {
        out.push_back({s});
        continue;
      }
      Settings rest = sliced(w, hardware, std::clamp(filling, 4, 32));
      rest.sort = 1 << 30;
      rest.run = 4;
      rest.unroll = w.isVector() && rest.cut > 4 ? 2 : 1;
      rest.team = std::min(4, rest.slots());
      s.block = rest.block;
      s.upto = longestSegment(s);
      out.push_back({s, rest});
    }
}

namespace {

class SegmentsKernel {
public:
  SegmentsKernel(KernelBuilder &k, const Part &part)
      : k(k), part(part), s(part.settings), tile(k, part) {}
  void emit(Int block);

  /// A vector's rows are too small to store one by one: they are collected in
  /// shared memory and stored with neighbouring lanes on neighbouring rows.
  /// Another part's row is a hole there, and a sum of i32 may look like one.
  static bool collectsRows(const Part &part) {
    return part.settings.tile() == 1 &&
           (part.takesAllRows() ||
            part.signature.dense.algebra.numbers != Numbers::I32);
  }

private:
  Int rowsBefore(Int own);
  void multiply(const Share &share, const Sums &head, const Sums &tail);
  Reals carryInto(const Sums &tail);
  void finishRow(Int number, Int cellBit, ArrayRef<Real> sums);
  void storeRow(Int number, ArrayRef<Real> sums);

  KernelBuilder &k;
  const Part &part;
  const Settings &s;
  DenseTile tile;
  /// The slot's flag word and its bits that end rows.
  Int flags, ends;
  /// The position of the slice's first row, and how many end before this slot.
  Int firstRow, earlierRows;
  Buffer<Real> collected;
};

class Segments final : public DenseOperandFormat {
public:
  Segments()
      : DenseOperandFormat(
            "segments", Split::Entries,
            {"index", "order", "run", "cut", "lookahead", "unroll"},
            "`layout = segments` fills slices with consecutive entries, and "
            "marks the end of a row with a bit. It takes no row that is longer "
            "than a slice.") {}

private:
  Status verifyPart(const Settings &s) const override {
    return Share::verify(s);
  }
  Status checkPart(const Part &part) const override {
    const Settings &s = part.settings;
    if (s.upto > s.slots() * s.cut)
      return fail("upto = ", s.upto, " exceeds the ", s.slots() * s.cut,
                  " entries of a warp's share");
    return ok();
  }
  std::vector<Strategy> strategies() const override {
    return {{"shares", proposeShares, [](const Workload &w) {
               return w.f.meanRow < 48 && (w.width <= 32 || w.f.meanRow < 8);
             }}};
  }
  std::string_view strategyOf(const Design &) const override {
    return "shares";
  }
  bool takesSomeRows() const override { return true; }
  int sumsPerElement() const override { return 2; }
  bool suitsPart(const Workload &, const Settings &s,
                 double longestRow) const override {
    return longestRow <= s.slots() * s.cut;
  }
  void repairPart(const Settings &, Settings &part) const override {
    if (part.upto)
      part.upto = longestSegment(part);
  }

  int64_t sharedBytes(const Part &part) const override {
    const Settings &s = part.settings;
    return SegmentsKernel::collectsRows(part)
               ? s.block * s.cut * part.elementBytes()
               : 0;
  }

  PartLaunch prepare(const Part &part, const DeviceInfo &,
                     Program &program) const override {
    program.packers.push_back(SliceReader::packerCall("segments", part));
    return {part.name("sliceCount"), part.settings.warps(),
            concat(sharedBytes(part))};
  }

  void emit(KernelBuilder &k, const Part &part, Int block) const override {
    SegmentsKernel(k, part).emit(block);
  }
};

} // namespace

/// The sum of `own` over the slots before this one.
Int SegmentsKernel::rowsBefore(Int own) {
  Int total = own;
  for (int distance = 1; distance < s.slots(); distance *= 2) {
    Int before = k.shuffle(Shuffle::Up, total, distance * s.lanes);
    total = select(tile.slot >= distance, total + before, total);
  }
  return total - own;
}

void SegmentsKernel::storeRow(Int number, ArrayRef<Real> sums) {
  Int row = firstRow + number;
  if (!SliceReader::hasImplicitRows(part))
    row = (k.ints(part.name("rows")) + row).load(Part::descriptorLoad());
  tile.store(row, sums);
}

/// Finishes the slice's row `number`, which ends at the cell with `cellBit`.
void SegmentsKernel::finishRow(Int number, Int cellBit, ArrayRef<Real> sums) {
  Bool isOwn =
      part.takesAllRows() ? Bool() : (flags >> kSkipShift & cellBit) == 0;
  if (!collectsRows(part))
    return k.when(isOwn, [&] { storeRow(number, sums); });
  // Adding zero makes sure that a plain sum is no hole.
  Real sum = !isOwn.exists() ? sums[0]
             : k.isPlain()   ? sums[0] + k.real(0)
                             : k.withoutHole(sums[0]);
  (collected + number).store(select(isOwn, sum, k.hole()));
}

/// Leaves what precedes the slot's first row end in `head`, and what follows
/// its last in `tail`.
void SegmentsKernel::multiply(const Share &share, const Sums &head,
                              const Sums &tail) {
  earlierRows = rowsBefore(popCount(ends));
  part.awaitOperands(k);
  share.multiply(tile, tail, [&](int cell) {
    k.when((ends & 1 << cell) != 0, [&] {
      Int endsBefore = popCount(ends & ((1 << cell) - 1));
      k.when(
          endsBefore == 0, [&] { head.set(tail.get()); },
          [&] {
            finishRow(earlierRows + endsBefore, k.integer(1 << cell),
                      tail.get());
          });
      tail.clear();
    });
  });
}

/// What earlier slots have of the row that this slot starts in.
Reals SegmentsKernel::carryInto(const Sums &tail) {
  Reals sums = tail.get(), carried;
  // The slots back to the nearest one with a row end, this one included.
  Int enders = k.ballot(ends != 0);
  enders = enders << (k.integer(kWarpSize - 1) - k.lane());
  Int reach =
      (leadingZeros(enders) + (s.lanes - 1) - tile.laneInSlot) / s.lanes;
  reach = min(reach, tile.slot);
  for (Real sum : sums) {
    for (int distance = 1; distance < s.slots(); distance *= 2) {
      Real before = k.shuffle(Shuffle::Up, sum, distance * s.lanes);
      sum = select(reach >= distance, k.combine(sum, before), sum);
    }
    Real before = s.slots() > 1 ? k.shuffle(Shuffle::Up, sum, s.lanes) : sum;
    carried.push_back(select(tile.slot > 0, before, k.neutral()));
  }
  return carried;
}

void SegmentsKernel::emit(Int block) {
  Int warp = k.warpId(), slice = block * s.warps() + warp;
  k.when(
      slice < k.scalar(part.name("sliceCount")),
      [&] {
        Buffer<Int> bounds = k.ints(part.name("firstRows")) + slice;
        firstRow = bounds.load(Part::descriptorLoad());
        Int rowCount = (bounds + 1).load(Part::descriptorLoad()) - firstRow;
        flags = (k.ints(part.name("flags")) + (slice * s.slots() + tile.slot))
                    .load(part.matrixLoad<Int>());
        ends = flags & ((1 << kSkipShift) - 1);
        if (collectsRows(part))
          collected = k.sharedReals() + warp * (kWarpSize * s.cut);

        if (Int later = slice + SliceReader::kLookahead; s.lookahead)
          k.when(later < k.scalar(part.name("sliceCount")), [&] {
            SliceReader::prefetch(k, part, later * (s.cut / s.run),
                                  k.integer(s.cut / s.run));
          });

        Sums head(k, s.vector), tail(k, s.vector);
        multiply({k, part, slice, tile.slot}, head, tail);
        head.add(carryInto(tail));
        k.when(ends != 0, [&] {
          finishRow(earlierRows, ends & (k.integer(0) - ends), head.get());
        });
        if (!collectsRows(part))
          return;
        k.warpBarrier();
        k.loop(k.lane(), rowCount, kWarpSize, [&](Int number) {
          Real sum = collected[number];
          k.when(part.takesAllRows() ? Bool() : k.isEntry(sum),
                 [&] { storeRow(number, sum); });
        });
      },
      [&] { part.awaitOperands(k); });
}

SD_DEFINE_FORMAT(segments, Segments)
