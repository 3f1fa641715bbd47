//===- Network.cpp - Short rows sorted by shuffles ------------------------===//
//
// A group of lanes expands a row's products into registers, sorts them in a
// bitonic network and adds up equal columns. A key is a column and the
// product's number, by which its value is found again, so the order of sums is
// fixed.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"
#include "Runs.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;
using Shuffle = KernelBuilder::Shuffle;

static void sortInLane(Reals &keys, bool isBitonic) {
  auto count = int(keys.size());
  auto order = [&](int low, int high) {
    std::tie(keys[low], keys[high]) =
        std::pair(min(keys[low], keys[high]), max(keys[low], keys[high]));
  };
  if (isBitonic && llvm::isPowerOf2_32(count)) {
    for (int distance = count / 2; distance; distance /= 2)
      for (int i = 0; i < count; ++i)
        if (!(i & distance))
          order(i, i + distance);
    return;
  }
  // Batcher's odd-even merge sort, which takes any number of keys.
  for (int run = 1; run < count; run *= 2)
    for (int distance = run; distance; distance /= 2)
      for (int first = distance % run; first + distance < count;
           first += 2 * distance)
        for (int i = first; i < first + distance && i + distance < count; ++i)
          if (i / (2 * run) == (i + distance) / (2 * run))
            order(i, i + distance);
}

/// Sorts the keys of each `team` lanes, of which a lane then has consecutive
/// ones.
///
/// Comparisons have half the rate of multiplications. Between lanes, the one
/// that gets the greater key therefore holds it negated, and both take one
/// minimum. The keys' bits are sorted as floats, whose negation is free.
static void sortKeys(KernelBuilder &k, Ints &bits, int team) {
  auto held = int(bits.size());
  Reals keys = llvm::map_to_vector<4>(bits, fromBits);
  // The keys are negated in the lanes that have this bit.
  int negated = 0;
  auto negate = [&](int laneBit) {
    if (laneBit == negated)
      return;
    Int flips =
        popCount(k.lane() & (std::exchange(negated, laneBit) ^ laneBit));
    Real sign = fromBits(flips << 31 | bitsOf(k.real(1, ElementType::F32)));
    for (Real &key : keys)
      key = key * sign;
  };
  // With the lane `flip` away. The one without `laneBit` gets the lesser keys.
  auto exchange = [&](int flip, int laneBit, bool reverses) {
    negate(laneBit);
    Reals old = keys;
    for (int i = 0; i < held; ++i)
      keys[i] = min(old[i], -k.shuffle(Shuffle::Xor,
                                       old[reverses ? held - 1 - i : i], flip));
  };
  sortInLane(keys, /*isBitonic=*/false);
  for (int lanes = 2; lanes <= team; lanes *= 2) {
    exchange(lanes - 1, lanes / 2, true);
    for (int distance = lanes / 4; distance; distance /= 2)
      exchange(distance, distance, false);
    negate(0);
    sortInLane(keys, /*isBitonic=*/true);
  }
  bits = llvm::map_to_vector<4>(keys, bitsOf);
}

/// Returns the lane's keys, and leaves the values in shared memory.
static Ints expand(const Team &warp, Segment segment, Int start, Int products) {
  KernelBuilder &k = warp.k;
  const Bin &bin = warp.bin;
  int team = bin.settings.team, table = bin.settings.table;
  Int own = warp.lane % team, firstLane = warp.lane - own, zero = k.integer(0);
  Bool isUsed = (segment.length > 0) & (products > 0);
  Int used = k.ballot(isUsed);
  // The used segments, from 1 on, with what leads from a position to B's entry.
  Buffer<Int> shifts = warp.ints(Region::Walk);
  Buffer<Real> factors = (shifts + (kWarpSize + 2)).asReals(bin.type);
  k.when(isUsed, [&] {
    Int place = popCount(used & bitsBelow(warp.lane)) + 1;
    (shifts + place).store(segment.begin - start);
    if (bin.hasValues())
      (factors + place).store(segment.factor);
  });
  k.warpBarrier();

  // In each step, the segments that start there mark the lane of their start.
  Int mark = select(isUsed, k.integer(1) << (firstLane + start % team), zero);
  Int group = k.integer(int32_t((int64_t(1) << team) - 1)) << firstLane;
  Int upToOwn = group & (k.integer(-1) >> (warp.lane ^ 31));
  Int current = popCount(used & bitsBelow(firstLane));
  Terms terms;
  for (int step = 0; step < table / team; ++step) {
    Int marks =
        k.reduce(Reduction::Or, select(start / team == step, mark, zero));
    Int position = own + step * team;
    Bool active = position < products;
    Int source = current + popCount(marks & upToOwn), shift = shifts[source];
    current = current + popCount(marks & group);
    terms.push_back(loadTerm(k, shift + position, active,
                             bin.hasValues() ? factors[source] : Real()));
  }
  Ints keys;
  for (int step = 0; const Term &term : terms) {
    keys.push_back(
        select(term.active,
               term.column * sortKeyBase(bin.settings) + (own + step * team),
               k.integer(kLastSortKey)));
    if (bin.hasValues())
      (warp.sums(Region::Sums) +
       (firstLane / team * (table + team) + own + step * team))
          .store(select(term.active, term.a * term.b, k.real(0)));
    ++step;
  }
  return keys;
}

Bool spgemm::sortRowsInNetwork(const Team &warp, const Row &row, Bool exists) {
  KernelBuilder &k = warp.k;
  const Bin &bin = warp.bin;
  int team = bin.settings.team, table = bin.settings.table;
  int base = sortKeyBase(bin.settings);
  Int own = warp.lane % team, firstLane = warp.lane - own,
      lastLane = warp.lane | (team - 1);
  Bool taken = exists & (row.length() <= team);
  Segment segment = loadSegment(k, row.begin + own,
                                taken & (own < row.length()), bin.hasValues());
  Int upToHere = scanWarp(k, segment.length, team),
      products = k.shuffleFrom(upToHere, lastLane);
  if (bin.index == 0)
    taken = taken & (products <= k.scalar(Bin::name(0, "upto")));
  k.when(k.ballot(taken) != 0, [&] {
    Ints keys = expand(warp, segment, upToHere - segment.length,
                       select(taken, products, k.integer(0)));
    sortKeys(k, keys, team);
    Int none = k.integer(kLastSortKey);
    Int following =
        select(own == team - 1, none, k.shuffleFrom(keys[0], warp.lane + 1));
    llvm::SmallVector<Bool> ends;
    for (size_t i = 0; i < keys.size(); ++i)
      ends.push_back(
          (keys[i] ^ (i + 1 < keys.size() ? keys[i + 1] : following)) >= base);
    Runs runs(k, ends, /*sparesShuffles=*/false);
    Int before = k.shuffleFrom(runs.before, firstLane);
    Int length = k.shuffleFrom(runs.before + runs.own, lastLane) - before;
    k.warpBarrier();
    if (bin.stage == Stage::Count)
      return recordNarrowRows(warp, row.id, taken & (own == 0), length);

    Int first = placeNarrowRows(warp, row.id, taken, before, runs.total);
    recordNarrowRows(warp, row.id, taken & (own == 0), length, first);
    Buffer<Int> columns = warp.ints(Region::Columns);
    Buffer<Real> sums = warp.sums(Region::Sums);
    Reals values;
    // Padding gets the last number, which belongs to no product if there is
    // any.
    for (Int key : keys)
      values.push_back((sums + firstLane / team *
                                   (table + team))[min(key % base, table - 1)]);
    k.warpBarrier();
    runs.sum([&](int i, Real sum) { return sum + values[i]; },
             [&](int i, Int entry, Real sum) {
               (columns + Runs::spread(entry)).store(keys[i] / base);
               (sums + Runs::spread(entry)).store(sum);
             });
    k.warpBarrier();
    Entries entries(bin, first);
    k.loop(own, select(first < 0, k.integer(0), length), team, [&](Int i) {
      Int place = Runs::spread(before + i), column = columns[place];
      entries.store(i, column, sums[place]);
    });
    k.warpBarrier();
  });
  return taken;
}
