//===- Rows.cpp - Products with known places ------------------------------===//
//
// A slot of `lanes` threads takes a row, and one row of B at a time, so that no
// two of its products meet. The rows of a warp lie side by side in shared
// memory, as they do in the result.
//
//===----------------------------------------------------------------------===//

#include "../Bins/RowWalk.h"
#include "Kernels.h"
#include "sparseditto/Runtime/Accuracy.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

static constexpr int kTableWords = SegmentTable::kWords * kWarpSize;

static int placeBytes(const Settings &s) { return s.table <= 256 ? 1 : 2; }

static int wordsOfWarp(const Settings &s, ElementType type) {
  return kTableWords + s.slots() * s.table * int(sizeOf(type)) / 4;
}

int64_t spgemm::sharedBytesOfPlaces(const Settings &settings,
                                    ElementType type) {
  return int64_t(4) * wordsOfWarp(settings, type) * settings.warps();
}

/// Adds the products of `unroll` segments of each slot, from `first` on.
static void addSegments(KernelBuilder &k, const Settings &s,
                        const SegmentTable &table, Int first,
                        const Var<Int> &next, Buffer<Real> sums) {
  int bytes = placeBytes(s);
  llvm::SmallVector<Segment> segments;
  Ints starts;
  Int longest = k.integer(0);
  for (int i = 0; i < s.unroll; ++i) {
    const Segment &segment = segments.emplace_back(table.load(first + i));
    starts.push_back(next.get());
    next.set(next.get() + segment.length);
    longest = max(longest, segment.length);
  }
  k.loop(k.integer(0), k.reduce(Reduction::Max, longest), s.lanes,
         [&](Int base) {
           Int offset = base + k.lane() % s.lanes;
           Terms terms;
           for (auto [segment, start] : llvm::zip(segments, starts)) {
             Bool active = offset < segment.length;
             Int place = k.ints("p.places")
                             .stride(start + offset, bytes)
                             .loadBytes(bytes, {.active = active})[0];
             terms.push_back({active, place, segment.factor,
                              (k.reals("bValues") + (segment.begin + offset))
                                  .load({.active = active})});
           }
           for (const Term &term : terms) {
             Buffer<Real> sum = sums + term.column;
             k.when(term.active,
                    [&] { sum.store(fma(term.a, term.b, sum.load())); });
             k.warpBarrier();
           }
         });
}

Result<Program> spgemm::buildPlaces(Plan &plan, const Settings &s) {
  KernelBuilder k("sum_places", s.block, plan.type);
  beginKernel(k, s);
  Int warp = k.warpId(), lane = k.lane(), own = lane % s.lanes,
      rows = k.scalar("rows");
  Int id = k.blockId() * (s.block / s.lanes) + k.threadId() / s.lanes;
  auto describe = [&](const char *name, Int index) {
    return (k.ints(name) + index).load(Part::descriptorLoad(id < rows));
  };
  auto startOf = [&](Int row) {
    return k.ints("cRowPtr")
        .stride(min(row, rows), 8)
        .loadWide(Part::descriptorLoad());
  };
  Int begin = describe("aRowPtr", id),
      length = describe("aRowPtr", id + 1) - begin;
  Var<Int> next(describe("p.starts", id));
  Int firstRow = id - lane / s.lanes, firstEntry = startOf(firstRow);
  Int before = narrow(startOf(id) - firstEntry),
      entries = narrow(startOf(firstRow + s.slots()) - firstEntry);

  SegmentTable table{k.sharedInts() + warp * wordsOfWarp(s, plan.type), true,
                     s.lanes};
  Buffer<Real> sums = (table.words + kTableWords).asReals(plan.type);
  int run = 16 / sums.elementBytes();
  k.loop(lane * run, entries, kWarpSize * run,
         [&](Int i) { (sums + i).store(Reals(run, k.real(0))); });
  if (s.overlap)
    k.gridWait();
  Int longest = k.reduce(Reduction::Max, length);
  k.loop(k.integer(0), longest, s.lanes, [&](Int base) {
    table.store(lane,
                loadSegment(k, begin + base + own, base + own < length, true));
    k.loop(k.integer(0), min(longest - base, s.lanes), s.unroll, [&](Int i) {
      addSegments(k, s, table, lane - own + i, next, sums + before);
    });
  });
  k.warpBarrier();
  Buffer<Real> result = k.reals("cValues") + firstEntry;
  k.loop(lane, entries, kWarpSize,
         [&](Int i) { (result + i).store(sums[i], resultAccess(s)); });
  SD_ASSIGN(LaunchStep launch,
            finishLaunch(k, plan, ceilDivText("rows", s.block / s.lanes),
                         sharedBytesOfPlaces(s, plan.type), s.overlap));
  return Program{
      .packers = {{"places", "p", {{"bytes", placeBytes(s)}}}},
      .bindGuards = {concat("p.longestResult <= ", s.table),
                     concat("p.longestRow <= ", longestSum(plan.type))},
      .onCall = {launch}};
}
