//===- Masks.cpp - Sums that hashed masks of columns find -----------------===//
//
// In a mesh, the columns of a row cluster in a few masks of 32. Finding them
// takes a step for each mask of B, not for each product, and sorting them is
// cheap. A group of lanes takes a row, and then one row of B at a time, so the
// order of sums is fixed.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"
#include "sparseditto/Codegen/Part.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// A key is a mask's number. Its slot later has the entries before it on top.
static constexpr int kKeyBits = 21, kKeyMask = (1 << kKeyBits) - 1,
                     kCountBits = 31 - kKeyBits;
static_assert(kWidestMasked / 32 == kKeyMask);

namespace {

/// The rows of a warp, as one of their lanes sees them.
class MaskedRow {
public:
  MaskedRow(const Team &warp, const Row &row);

  /// Returns the row's entries, or -1 if it does not fit.
  Int mark(Bool wanted) const;
  /// Ranks the masks, and writes the columns.
  void rank(Bool taken, Int length, const Entries &entries) const;
  void sum(Bool taken, Int length, const Entries &entries) const;

private:
  using Visit = llvm::function_ref<void(llvm::ArrayRef<Segment>, Int)>;
  /// Calls `visit` with some rows of B, and the lane's offset in all of them.
  void walk(Bool wanted, bool ofMasks, Visit visit) const;
  struct Slot {
    Int number, head, mask;
  };
  /// The slots of keys that are in the table.
  llvm::SmallVector<Slot> find(const Ints &keys,
                               llvm::ArrayRef<Bool> active) const;
  Int longestOf(Int value) const { return k.reduce(Reduction::Max, value); }

  const Team &warp;
  KernelBuilder &k;
  const Settings &s;
  const Row &row;
  int slots;
  /// The lane's number in its group, the group's number, and its lanes' bits.
  Int own, group, lanes;
  Buffer<Int> nodes;
  ColumnTable table;
};

} // namespace

MaskedRow::MaskedRow(const Team &warp, const Row &row)
    : warp(warp), k(warp.k), s(warp.bin.settings), row(row),
      slots(s.window / 32), own(warp.lane % s.team), group(warp.lane / s.team),
      lanes(k.integer(int32_t((int64_t(1) << s.team) - 1))
            << (warp.lane - own)),
      nodes(warp.ints(Region::Masks) + group * (2 * slots + s.team)),
      table(k, nodes, slots, 2) {}

void MaskedRow::walk(Bool wanted, bool ofMasks, Visit visit) const {
  int streams = ofMasks ? s.streams : 1, crew = s.team / streams;
  int unroll = std::min(s.unroll, crew);
  SegmentTable segments{warp.ints(Region::Walk), !ofMasks, s.team};
  Int zero = k.integer(0), length = select(wanted, row.length(), zero),
      longest = longestOf(length);
  k.loop(zero, longest, s.team, [&](Int base) {
    Int entry = row.begin + base + own;
    Bool active = base + own < length;
    segments.store(warp.lane, ofMasks ? loadMasks(k, entry, active)
                                      : loadSegment(k, entry, active, true));
    k.loop(zero, min(longest - base, s.team), streams * unroll, [&](Int first) {
      llvm::SmallVector<Segment> some;
      Int most = zero;
      for (int64_t i = 0; i < unroll; ++i) {
        some.push_back(
            segments.load(warp.lane - own + own / crew + first + i * streams));
        most = max(most, some.back().length);
      }
      k.loop(zero, longestOf(most), crew,
             [&](Int offset) { visit(some, offset + own % crew); });
    });
  });
  k.warpBarrier();
}

Int MaskedRow::mark(Bool wanted) const {
  Int zero = k.integer(0), empty = k.integer(ColumnTable::kEmpty);
  for (int64_t i = 0; i < 2 * int64_t(slots); i += 4 * int64_t(s.team))
    (nodes + (own * 4 + i)).store({empty, zero, empty, zero});
  walk(wanted, /*ofMasks=*/true, [&](llvm::ArrayRef<Segment> some, Int offset) {
    llvm::SmallVector<Ints> masks;
    for (const Segment &segment : some)
      masks.push_back(
          loadMask(k, segment.begin + offset, offset < segment.length));
    // Atomics on one word take turns, and most bits are set already.
    for (auto [segment, mask] : llvm::zip(some, masks)) {
      Int key = mask[0], bits = mask[1], slot = table.firstSlot(key);
      Ints node =
          (nodes + slot * 2).loadMany(2, {.active = offset < segment.length});
      k.when((bits != 0) & ((node[0] != key) | ((node[1] & bits) != bits)),
             [&] {
               (nodes + (table.insert(key, {slot, node[0]}) * 2 + 1))
                   .fetchOr(bits);
             });
    }
  });
  Int length = zero;
  for (int64_t i = 0; i < 2 * int64_t(slots); i += 4 * int64_t(s.team)) {
    Ints two = (nodes + (own * 4 + i)).loadMany(4);
    length = length + popCount(two[1]) + popCount(two[3]);
  }
  length = s.team == kWarpSize ? k.reduce(Reduction::Add, length)
                               : sumOverWarp(length, s.team);
  Bool fits = ((k.ballot(table.isFull()) & lanes) == 0) & (length <= s.table);
  return select(wanted & fits, length, k.integer(-1));
}

llvm::SmallVector<MaskedRow::Slot>
MaskedRow::find(const Ints &keys, llvm::ArrayRef<Bool> active) const {
  llvm::SmallVector<std::array<Var<Int>, 3>> probes;
  Int misses = k.integer(0);
  for (auto [key, isActive] : llvm::zip(keys, active)) {
    Int number = table.firstSlot(key);
    Ints node = (nodes + number * 2).loadMany(2);
    Int head = select(isActive, node[0], key);
    misses = misses | (head ^ key);
    probes.push_back({Var(number), Var(head), Var(node[1])});
  }
  k.when((misses & kKeyMask) != 0, [&] {
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto &[number, head, mask] = probes[i];
      Var<Int> step(k.integer(0));
      k.loopWhile([&] { return (head.get() & kKeyMask) != keys[i]; },
                  [&] {
                    step.set(step.get() + 1);
                    number.set(table.nextSlot(number.get(), step.get()));
                    Ints node = (nodes + number.get() * 2).loadMany(2);
                    head.set(node[0]);
                    mask.set(node[1]);
                  });
    }
  });
  llvm::SmallVector<Slot> found;
  for (const auto &[number, head, mask] : probes)
    found.push_back({number.get(), head.get(), mask.get()});
  return found;
}

void MaskedRow::rank(Bool taken, Int length, const Entries &entries) const {
  Int zero = k.integer(0), never = k.integer(INT32_MAX);
  // The keys in use, with their masks' bits counted in the low bits.
  Buffer<Int> list = warp.ints(Region::Bases) + group * (slots + s.team);
  for (int64_t i = 0; i < slots; i += 2 * int64_t(s.team))
    (list + (own * 2 + i)).store({never, never});
  k.warpBarrier();
  Int count = zero;
  for (int64_t i = 0; i < slots; i += s.team) {
    Ints node = (nodes + (own + i) * 2).loadMany(2);
    Bool isUsed = taken & (node[1] != 0);
    Int used = k.ballot(isUsed) & lanes;
    k.when(isUsed, [&] {
      (list + (count + popCount(used & bitsBelow(warp.lane))))
          .store(node[0] << kCountBits | popCount(node[1]));
    });
    count = count + popCount(used);
  }
  k.warpBarrier();
  Buffer<Int> columns = warp.ints(Region::Sums) + group * (s.table + s.team);
  Int most = longestOf(count);
  k.loop(zero, most, s.team, [&](Int first) {
    Int listed = list[first + own], key = listed >> kCountBits;
    Bool active = first + own < count;
    Var<Int> before(zero);
    k.loop(zero, most, 4, [&](Int i) {
      for (Int other : (list + i).loadMany(4))
        before.set(select(other < listed, before.get() + other, before.get()));
    });
    Slot slot = find({key}, active)[0];
    Var<Int> place(before.get() % (1 << kCountBits)),
        bits(select(active, slot.mask, zero));
    k.warpBarrier();
    k.when(active, [&] {
      (nodes + slot.number * 2).store(place.get() << kKeyBits | key);
    });
    place.set(place.get() + popCount(bits.get()));
    k.loopWhile([&] { return bits.get() != 0; },
                [&] {
                  Int bit = leadingZeros(bits.get()) ^ 31;
                  place.set(place.get() - 1);
                  (columns + place.get()).store(key * 32 + bit);
                  bits.set(bits.get() ^ k.integer(1) << bit);
                });
    k.warpBarrier();
  });
  k.loop(own, length, s.team, [&](Int i) {
    (entries.columns + i).store(columns[i], resultAccess(s));
  });
  k.warpBarrier();
}

void MaskedRow::sum(Bool taken, Int length, const Entries &entries) const {
  Buffer<Real> sums = warp.sums(Region::Sums) + group * (s.table + s.team);
  int run = 16 / sums.elementBytes();
  k.loop(own * run, length, s.team * run,
         [&](Int i) { (sums + i).store(Reals(run, k.real(0))); });
  walk(taken, /*ofMasks=*/false, [&](llvm::ArrayRef<Segment> some, Int offset) {
    Terms terms;
    Ints keys;
    llvm::SmallVector<Bool> active;
    for (const Segment &segment : some) {
      active.push_back(offset < segment.length);
      terms.push_back(
          loadTerm(k, segment.begin + offset, active.back(), segment.factor));
      keys.push_back(terms.back().column / 32);
    }
    llvm::SmallVector<Buffer<Real>> places;
    for (auto [term, slot] : llvm::zip(terms, find(keys, active)))
      places.push_back(sums +
                       ((slot.head >> kKeyBits) +
                        popCount(slot.mask & bitsBelow(term.column % 32))));
    addTerms(warp, terms, places);
  });
  k.loop(own, length, s.team,
         [&](Int i) { (entries.values + i).store(sums[i], resultAccess(s)); });
}

Bool spgemm::sumRowsByMasks(const Team &warp, const Row &row, Bool exists) {
  KernelBuilder &k = warp.k;
  const Bin &bin = warp.bin;
  MaskedRow masked(warp, row);
  Int length = masked.mark(
      exists & (row.length() <= longestRowOf(bin.settings, bin.type)));
  Bool taken = length >= 0, leads = warp.lane % bin.settings.team == 0;
  length = max(length, 0);
  if (bin.stage == Stage::Count) {
    recordNarrowRows(warp, row.id, taken & leads, length);
    return taken;
  }

  Int counted = select(leads, length, k.integer(0));
  Int first =
      NarrowPlaces(warp, row.id, taken, k.reduce(Reduction::Add, counted))
          .first(scanWarp(k, counted) - length);
  recordNarrowRows(warp, row.id, taken & leads, length, first);
  Bool writes = taken & (first >= 0);
  length = select(writes, length, k.integer(0));
  Entries entries(bin, first);
  masked.rank(writes, length, entries);
  masked.sum(writes, length, entries);
  return taken;
}
