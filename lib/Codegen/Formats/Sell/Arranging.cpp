//===- Arranging.cpp - Which rows go into which slice, on the GPU ---------===//
//
// The kernel runs twice: first it counts, and once the host has made room it
// does the same again and `writes`. A thread has one row. The rules are those
// of Runtime/Packers/SellLayout.h.
//
// Here a row may be a window of `height` given rows, all of which the list of
// rows then has. A long one leaves -1 there. After all of those, the list has
// the rows of each slice of a long one, and where in it the slice starts.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/DevicePacking.h"
#include "sparseditto/Codegen/Scans.h"
#include "sparseditto/Runtime/DevicePacking.h"
#include "sparseditto/Runtime/SliceFormat.h"

using namespace sparseditto;

static constexpr int64_t kGroup = kRowsArrangedTogether;

namespace {

class Arranger {
public:
  explicit Arranger(KernelBuilder &k) : k(k) {}
  void emit();

private:
  /// A key orders rows by falling length and then by thread. Its lowest bit
  /// says that the row is long.
  static constexpr int kLengthShift = 11, kLongestKeyed = 1 << 19;

  Buffer<Int> tally(size_t offset) const {
    return k.ints("tallies") + int64_t(offset / 4);
  }
  /// Takes `count` places, and returns the first.
  Int claim(Buffer<Int> total, Int count) const {
    return total.unless(writes, total + sizeof(SliceTallies) / 4)
        .fetchAdd(count);
  }
  /// The slices of long rows in the classes before `end`.
  Int longSlicesBefore(Int end) const;
  void storeSlice(Int slice, Int firstStep, Int steps, Int firstRow,
                  Int shape) const {
    k.ints("p0.slices")
        .stride(slice, sizeof(SellSlice))
        .store({firstStep, steps, firstRow, shape});
  }
  /// `row` may be -1.
  void list(Int place, Int row) const;
  void placeLongRow(Int length);
  void padLongRows();
  Int sorted(Int key);
  Int sliceFromHere(Int count);
  void chainSlices(Int count);

  KernelBuilder &k;
  Int thread = k.threadId(), base = k.blockId() * kGroup,
      rows = k.scalar("rows"), cut = k.scalar("cut"),
      slotShift = k.scalar("slotShift"), streamShift = k.scalar("streamShift"),
      runShift = k.scalar("runShift");
  Int height = k.scalar("height");
  Bool writes = k.scalar("writes") != 0;
  /// A word for each thread in each.
  Buffer<Int> lengths = k.sharedInts(), shapes = lengths + kGroup,
              numbers = shapes + kGroup, firstSteps = numbers + kGroup;
};

} // namespace

/// `count` / 2^`shift`, rounded up.
static Int shiftUp(Int count, Int shift) {
  return (count + ((count.k->integer(1) << shift) - 1)) >> shift;
}

Int Arranger::longSlicesBefore(Int end) const {
  Int sum = k.integer(0);
  for (int i = 0; i < kLongRowClasses; ++i)
    sum = sum + (tally(offsetof(SliceTallies, longSlices)) + i)
                    .load({.active = end > i});
  return sum;
}

void Arranger::list(Int place, Int row) const {
  k.loop(k.integer(0), height, 1, [&](Int r) {
    Int given = row * height + r;
    (k.ints("p0.rows") + (place + r))
        .store(select((row >= 0) & (given < k.scalar("givenRows")), given,
                      k.integer(-1)));
  });
}

void Arranger::placeLongRow(Int length) {
  Int zero = k.integer(0), one = k.integer(1),
      stepShift = slotShift + streamShift + runShift;
  Int needed = (shiftUp(length, slotShift + streamShift) + cut - 1) / cut;
  Int blocks = select(needed > k.scalar("patience") * kSliceWarps,
                      (needed + (kSliceWarps - 1)) / kSliceWarps, one);
  Int warpShift =
      min(k.integer(32) - leadingZeros(needed - 1), kLongRowClasses - 1);
  // Larger groups of warps come first, which aligns each within its block.
  Int kind = k.integer(kLongRowClasses - 1) - warpShift;
  Int parts = blocks << warpShift, steps = shiftUp(length, stepShift);
  Int firstSlice =
      claim(tally(offsetof(SliceTallies, longSlices)) + kind, parts);
  Int firstStep = claim(tally(offsetof(SliceTallies, longSteps)), steps);
  Var<Int> partial(zero);
  k.when(blocks > 1, [&] {
    partial.set(claim(tally(offsetof(SliceTallies, partials)), blocks));
  });
  k.when(writes, [&] {
    Int first = firstSlice + longSlicesBefore(kind),
        each = (steps + parts - 1) / parts;
    Int shape = one << SellSlice::kCountShift |
                slotShift << SellSlice::kTeamShift |
                one << warpShift << SellSlice::kWarpsShift;
    k.loop(zero, parts, 1, [&](Int part) {
      Int slice = first + part, done = min(part * each, steps),
          listed = rows * height + slice * (height + 1);
      storeSlice(slice, firstStep + done, min(each, steps - done), listed,
                 shape);
      list(listed, base + thread);
      (k.ints("p0.rows") + (listed + height)).store(done << stepShift);
      k.when(slice % kSliceWarps == 0, [&] {
        k.ints("p0.joins")
            .stride(slice / kSliceWarps, sizeof(SellJoin))
            .store({partial.get() + part / kSliceWarps, partial.get(), blocks,
                    zero});
      });
    });
  });
}

/// Gives the spare warps of the last block of long rows nothing to do.
void Arranger::padLongRows() {
  Int slice = longSlicesBefore(k.integer(kLongRowClasses)) + thread,
      zero = k.integer(0);
  k.when(slice < k.scalar("p0.joinCount") * kSliceWarps, [&] {
    storeSlice(slice, zero, zero, zero, k.integer(1 << SellSlice::kWarpsShift));
  });
}

/// A bitonic network, in windows of `sort` threads.
Int Arranger::sorted(Int unsorted) {
  Var<Int> key(unsorted);
  auto exchange = [&](int mask, int highestBit) {
    Int own = key.get(), other;
    if (mask < kWarpSize) {
      other = k.shuffle(KernelBuilder::Shuffle::Xor, own, mask);
    } else {
      (lengths + thread).store(own);
      k.barrier();
      other = lengths[thread ^ mask];
      k.barrier();
    }
    key.set(
        select((thread & highestBit) == 0, min(own, other), max(own, other)));
  };
  for (int size = 2; size <= kGroup; size *= 2)
    k.when(k.scalar("sort") >= size, [&] {
      exchange(size - 1, size / 2);
      for (int distance = size / 4; distance; distance /= 2)
        exchange(distance, distance);
    });
  return key.get();
}

/// The shape of a slice that starts with this thread's row, with its steps in
/// place of its warps.
Int Arranger::sliceFromHere(Int count) {
  Int zero = k.integer(0);
  Var<Int> teamShift(k.integer(-1)), taken(zero), longest(k.integer(INT32_MAX));
  k.loopWhile([&] { return longest.get() > cut << max(teamShift.get(), 0); },
              [&] {
                teamShift.set(teamShift.get() + 1);
                taken.set(min(
                    k.integer(1) << (slotShift + streamShift - teamShift.get()),
                    count - thread));
                longest.set(zero);
                // Within a sorted window, the first row is the longest.
                Int end = thread + taken.get(), sort = k.scalar("sort");
                Var<Int> i(thread);
                k.loopWhile([&] { return i.get() < end; },
                            [&] {
                              longest.set(max(longest.get(), lengths[i.get()]));
                              i.set((i.get() | (sort - 1)) + 1);
                            });
              });
  return taken.get() << SellSlice::kCountShift |
         teamShift.get() << SellSlice::kTeamShift |
         shiftUp(longest.get(), teamShift.get() + runShift)
             << SellSlice::kWarpsShift;
}

/// One thread follows the slices from the first row on, and numbers them.
void Arranger::chainSlices(Int count) {
  Buffer<Int> ofSlices = k.ints("table") + k.blockId(),
              ofSteps = ofSlices + k.blockCount();
  Int longSteps =
      tally(offsetof(SliceTallies, longSteps)).load({.active = writes});
  Var<Int> at(k.integer(0)), step(longSteps + ofSteps.load({.active = writes})),
      slice(k.scalar("p0.joinCount") * kSliceWarps +
            ofSlices.load({.active = writes}));
  k.loopWhile([&] { return at.get() < count; },
              [&] {
                Int shape = shapes[at.get()];
                (numbers + at.get()).store(slice.get());
                (firstSteps + at.get()).store(step.get());
                slice.set(slice.get() + 1);
                step.set(step.get() + (shape >> SellSlice::kWarpsShift));
                at.set(at.get() + (shape >> SellSlice::kCountShift & 0xff));
              });
  k.when(!writes, [&] {
    ofSlices.store(slice.get());
    ofSteps.store(step.get());
  });
}

void Arranger::emit() {
  Int zero = k.integer(0), count = min(rows - base, kGroup);
  Bool exists = thread < count;
  Buffer<Int> bounds = k.ints("rowPtr") + (base + thread);
  Int begin = bounds.load({.active = exists});
  Int length = (bounds + 1).load({.active = exists}) - begin;
  Bool isLong = length > cut << slotShift;
  k.when(isLong, [&] { placeLongRow(length); });
  k.when(writes & (base == 0), [&] { padLongRows(); });

  Int key = sorted((k.integer(kLongestKeyed) - select(isLong, zero, length))
                       << kLengthShift |
                   thread << 1 | select(isLong, k.integer(1), zero));
  (lengths + thread).store(k.integer(kLongestKeyed) - (key >> kLengthShift));
  (numbers + thread).store(k.integer(-1));
  k.barrier();
  k.when(exists, [&] { (shapes + thread).store(sliceFromHere(count)); });
  k.barrier();
  k.when(thread == 0, [&] { chainSlices(count); });
  k.barrier();
  k.when(writes & exists, [&] {
    k.when(k.scalar("listsRows") != 0, [&] {
      list((base + thread) * height,
           select((key & 1) != 0, k.integer(-1), base + (key >> 1) % kGroup));
    });
    Int slice = numbers[thread], shape = shapes[thread];
    k.when(slice >= 0, [&] {
      storeSlice(slice, firstSteps[thread], shape >> SellSlice::kWarpsShift,
                 (base + thread) * height,
                 (shape & ((1 << SellSlice::kWarpsShift) - 1)) |
                     1 << SellSlice::kWarpsShift);
    });
  });
}

Status sparseditto::addSliceArranging(Plan &plan) {
  SD_TRY(addCalledKernel(plan, "arrange_slices", kGroup, 16 * kGroup,
                         [](KernelBuilder &k) { Arranger(k).emit(); }));
  return addTableScan(plan);
}
