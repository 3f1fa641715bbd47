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

static void sortInLane(llvm::MutableArrayRef<Real> keys, bool isBitonic) {
  auto count = int(keys.size());
  auto order = [&](int low, int high) {
    std::tie(keys[low], keys[high]) =
        std::pair(min(keys[low], keys[high]), max(keys[low], keys[high]));
  };
  if (isBitonic && count % 2 == 0) {
    int half = count / 2;
    for (int i = 0; i < half; ++i)
      order(i, i + half);
    sortInLane(keys.take_front(half), isBitonic);
    sortInLane(keys.drop_front(half), isBitonic);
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
  auto exchange = [&](int flip, int laneBit) {
    negate(laneBit);
    for (Real &key : keys)
      key = min(key, -k.shuffle(Shuffle::Xor, key, flip));
  };
  // A lane sorts its keys with the signs of the next exchange, which needs one
  // of two lanes in reverse.
  negate(1);
  sortInLane(keys, /*isBitonic=*/false);
  for (int lanes = 2; lanes <= team; lanes *= 2) {
    exchange(lanes - 1, lanes / 2);
    for (int distance = lanes / 4; distance; distance /= 2)
      exchange(distance, distance);
    negate(lanes % team);
    sortInLane(keys, /*isBitonic=*/true);
  }
  bits = llvm::map_to_vector<4>(keys, bitsOf);
}

/// Returns the lane's keys, and leaves the values in shared memory.
static Ints expand(const Team &warp, Segment segment, Int start, Int products,
                   int table) {
  KernelBuilder &k = warp.k;
  const Bin &bin = warp.bin;
  int team = bin.settings.team;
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

/// Sorts and writes the rows that are `taken`, in `table` places each.
static void sortInTable(const Team &warp, Int row, Bool taken,
                        const Segment &segment, Int start, Int products,
                        int table) {
  KernelBuilder &k = warp.k;
  const Bin &bin = warp.bin;
  int team = bin.settings.team, base = sortKeyBase(bin.settings);
  Int own = warp.lane % team, firstLane = warp.lane - own;
  Ints keys = expand(warp, segment, start, products, table);
  sortKeys(k, keys, team);
  Int none = k.integer(kLastSortKey);
  Int following =
      select(own == team - 1, none, k.shuffleFrom(keys[0], warp.lane + 1));
  llvm::SmallVector<Bool> ends;
  for (size_t i = 0; i < keys.size(); ++i)
    ends.push_back(
        (keys[i] ^ (i + 1 < keys.size() ? keys[i + 1] : following)) >= base);
  Runs runs(k, ends, /*sparesShuffles=*/false);
  Int before = k.integer(0), length = runs.total;
  if (team < kWarpSize) {
    before = k.shuffleFrom(runs.before, firstLane);
    length =
        k.shuffleFrom(runs.before + runs.own, warp.lane | (team - 1)) - before;
  }
  k.warpBarrier();
  if (bin.stage == Stage::Count)
    return recordNarrowRows(warp, row, taken & (own == 0), length);

  NarrowPlaces places(warp, row, taken, runs.total);
  Buffer<Int> columns = warp.ints(Region::Columns);
  Buffer<Real> sums = warp.sums(Region::Sums);
  Reals values;
  // Padding gets the last number, which belongs to no product if there is any.
  for (Int key : keys)
    values.push_back(
        (sums + firstLane / team * (table + team))[min(key % base, table - 1)]);
  k.warpBarrier();
  runs.sum([&](int i, Real sum) { return sum + values[i]; },
           [&](int i, Int entry, Real sum) {
             (columns + Runs::spread(entry)).store(keys[i] / base);
             (sums + Runs::spread(entry)).store(sum);
           });
  Int first = places.first(before);
  recordNarrowRows(warp, row, taken & (own == 0), length, first);
  k.warpBarrier();
  Entries entries(bin, first);
  k.loop(own, select(first < 0, k.integer(0), length), team, [&](Int i) {
    Int place = Runs::spread(before + i), column = columns[place];
    entries.store(i, column, sums[place]);
  });
  k.warpBarrier();
}

Bool spgemm::sortRowsInNetwork(const Team &warp, const Row &row, Bool exists) {
  KernelBuilder &k = warp.k;
  const Bin &bin = warp.bin;
  // The size decides the order of a sum, and listed rows meet others by chance.
  int team = bin.settings.team,
      sizes = bin.index && team < kWarpSize ? 1 : bin.settings.unroll;
  Int own = warp.lane % team;
  Bool taken = exists & (row.length() <= team);
  Segment segment = loadSegment(k, row.begin + own,
                                taken & (own < row.length()), bin.hasValues());
  Int upToHere = scanWarp(k, segment.length, team),
      products = k.shuffleFrom(upToHere, warp.lane | (team - 1));
  if (bin.index == 0)
    taken = taken & (products <= k.scalar(Bin::name(0, "upto")));
  products = select(taken, products, k.integer(0));
  Int most = k.reduce(Reduction::Max, select(taken, products, k.integer(-1)));
  for (int size = 1, tried = -1; size <= sizes; ++size) {
    int table =
        team * int(llvm::divideCeil(bin.settings.table / team * size, sizes));
    if (table == tried)
      continue;
    k.when((most > tried) & (size < sizes ? most <= table : Bool()), [&] {
      sortInTable(warp, row.id, taken, segment, upToHere - segment.length,
                  products, table);
    });
    tried = table;
  }
  return taken;
}
