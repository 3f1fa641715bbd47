//===- RowSampling.cpp - A glance at a pattern's rows ---------------------===//
//
// A warp takes the row of one entry, and its lanes up to 32 entries of that
// row. So a row counts as much as it holds of the matrix.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/DevicePacking.h"
#include "sparseditto/Codegen/Part.h"
#include "sparseditto/Runtime/DevicePacking.h"

using namespace sparseditto;

static_assert(kTraitUnit == 16 &&
              kSampledEntries == kSamplingBlocks * kWarpSize);

/// Of `count + 1`: the exponent and the first bits of a float.
static Int logarithmOf(Int count) {
  return (bitsOf(convert(count + 1, ElementType::F32)) >> 19) - (127 << 4);
}

static Int rowOfEntry(Buffer<Int> rowPtr, Int rows, Int entry) {
  KernelBuilder &k = *entry.k;
  Var<Int> low(k.integer(0)), high(rows - 1);
  k.loopWhile(
      [&] { return low.get() < high.get(); },
      [&] {
        Int first = low.get(), last = high.get();
        Int stride = (last - first) / kWarpSize + 1;
        Int row = first + stride * k.lane();
        Bool exists = row <= last;
        Int begin = (rowPtr + row).load({.active = exists});
        low.set(first +
                stride * (popCount(k.ballot(exists & (begin <= entry))) - 1));
        high.set(min(low.get() + stride - 1, last));
      });
  return low.get();
}

static std::array<Int, kRowTraits> describeRow(Int row) {
  KernelBuilder &k = *row.k;
  Int begin = k.ints("aRowPtr")[row], end = k.ints("aRowPtr")[row + 1];
  Int length = end - begin, taken = min(length, kWarpSize),
      divisor = max(taken, 1);
  auto shareOf = [&](Bool vote) {
    return popCount(k.ballot(vote)) * kTraitUnit / divisor;
  };
  auto spanOf = [&](Bool exists, Int first, Int last) {
    Int most = k.reduce(Reduction::Max, select(exists, last, k.integer(0)));
    return logarithmOf(k.reduce(
        Reduction::Max, select(exists, max(most - first, 0), k.integer(0))));
  };
  auto closenessAt = [&](Buffer<Int> place, Int column, Bool hasNext) {
    Int gap = (place + 1).load({.active = hasNext}) - column;
    return shareOf(hasNext & (gap >= 0) & (gap < 8));
  };

  std::array<Int, kRowTraits> traits;
  Bool exists = k.lane() < taken;
  Int entry = begin + narrow(widen(length) * k.lane() / divisor);
  Buffer<Int> own = k.ints("aColIdx") + entry;
  Int inner = own.load({.active = exists});
  traits[kLongest] = traits[kLength] = logarithmOf(length);
  traits[kSpan] = spanOf(exists, inner, inner);
  traits[kCloseness] = closenessAt(own, inner, exists & (entry + 1 < end));

  exists = exists & (k.scalar("hasRight") != 0);
  Buffer<Int> bounds = k.ints("givenRowPtr") + inner;
  Int from = bounds.load({.active = exists}),
      segment = (bounds + 1).load({.active = exists}) - from;
  traits[kSegment] =
      logarithmOf(k.reduce(Reduction::Add, min(segment, 1 << 24)) / divisor);
  traits[kHeaviest] = traits[kProducts] = traits[kLength] + traits[kSegment];
  Bool isFilled = segment > 0;
  Buffer<Int> columns = k.ints("givenColIdx") + from;
  Int first = columns.load({.active = isFilled}),
      last = (columns + max(segment - 1, 0)).load({.active = isFilled});
  Int place = narrow(widen(segment) * (k.lane() * 13 % kWarpSize) / kWarpSize);
  Int column = (columns + place).load({.active = isFilled});
  traits[kResultSpan] = spanOf(isFilled, first, last);
  traits[kResultCloseness] =
      closenessAt(columns + place, column, place + 1 < segment);
  Int other = k.shuffleFrom(inner, (k.lane() + (taken + 2) / 3) % divisor);
  traits[kMeetings] =
      shareOf(findGivenEntry(other, column, isFilled & (taken > 1)) >= 0);
  return traits;
}

/// The warp adds up the block's traits for one word of the mailbox.
static void postTraits(KernelBuilder &k, Int word) {
  Int packed = k.integer(0, 64);
  for (int field = 0; field < kTraitsInWord; ++field) {
    Int trait = min(word * kTraitsInWord + field, kRowTraits - 1);
    Int own = k.sharedInts()[trait * kWarpSize + k.lane()];
    Int total = select(trait < kLongest, k.reduce(Reduction::Add, own),
                       k.reduce(Reduction::Max, own));
    packed = packed | widen(total) << int64_t(field) * kTraitBits;
  }
  k.when(k.lane() == 0, [&] {
    (k.ints("mailbox") + (k.blockId() * kTraitWords + word) * 2)
        .storeWide(packed, Access::Volatile);
  });
}

Status sparseditto::addRowSampling(Plan &plan) {
  KernelBuilder k("sample_rows", kWarpSize * kWarpSize, plan.type);
  Int warp = k.warpId(), number = k.blockId() * kWarpSize + warp;
  // Even steps would fall in with the period of a grid.
  Int step = number * 64 + number * 37 % 64;
  Int entry = narrow(widen(k.scalar("entries")) * step /
                     (int64_t(64) * kSampledEntries));
  auto traits =
      describeRow(rowOfEntry(k.ints("aRowPtr"), k.scalar("rows"), entry));
  k.when(k.lane() == 0, [&] {
    for (int64_t trait = 0; trait < kRowTraits; ++trait)
      (k.sharedInts() + (warp + trait * kWarpSize)).store(traits[trait]);
  });
  k.barrier();
  k.when(warp < kTraitWords, [&] { postTraits(k, warp); });
  SD_ASSIGN(plan.tuned.onCall.emplace_back(),
            finishLaunch(k, plan, concat(kSamplingBlocks),
                         int64_t(4) * kRowTraits * kWarpSize));
  return ok();
}
