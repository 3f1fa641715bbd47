//===- Sorting.cpp - Rows sorted in registers -----------------------------===//
//
// Columns are sorted without comparisons. Each sets a bit for its leading
// digits, and the bits that are set before it number its node on the next
// level, which tells five more digits apart. The last level gives its place in
// the row. No level has more nodes than the row has entries, however wide the
// matrix is.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

namespace {

/// What a thread holds of a row.
class Held {
public:
  struct Item {
    /// -1 if there is no item.
    Var<Int> column;
    Var<Real> value;
    Var<Int> place;
    Bool exists() const { return column.get() >= 0; }
  };

  /// If `count` exists, the warp holds no more items than that, in its first
  /// registers.
  Held(const Team &team, Int count);
  /// Calls `body` on groups of items, but for groups that no lane has.
  void
  forGroups(llvm::function_ref<void(int, llvm::ArrayRef<Item>)> body) const;
  void forItems(llvm::function_ref<void(const Item &)> body) const;
  /// Sets every item's place, and returns the number of distinct columns.
  Int rank() const;
  /// Adds up the items of each column and writes the row.
  void write(const RowOutput &output, Int length, Bool areDistinct) const;
  /// The same in f64, for any number of items in a column.
  void writeWide(const RowOutput &output, Int length) const;

private:
  std::pair<Int, Int> findRange() const;

  const Team &team;
  KernelBuilder &k;
  Int count;
  llvm::SmallVector<Item> items;
};

} // namespace

Held::Held(const Team &team, Int count) : team(team), k(team.k), count(count) {
  for (int i = 0; i < team.bin.settings.table / team.size; ++i)
    items.push_back({Var(k.integer(-1)), Var(k.real(0, team.bin.sumType())),
                     Var(k.integer(0))});
}

void Held::forGroups(
    llvm::function_ref<void(int, llvm::ArrayRef<Item>)> body) const {
  int size = std::min(team.bin.settings.unroll, int(items.size()));
  for (int first = 0; first < int(items.size()); first += size)
    k.when(count.exists() && first ? count > first * kWarpSize : Bool(),
           [&] { body(first, llvm::ArrayRef(items).slice(first, size)); });
}

void Held::forItems(llvm::function_ref<void(const Item &)> body) const {
  forGroups(
      [&](int, llvm::ArrayRef<Item> group) { llvm::for_each(group, body); });
}

/// A first column, and how far beyond it the last may be.
std::pair<Int, Int> Held::findRange() const {
  Var<Int> first(k.integer(0)), last(k.scalar("cols") - 1);
  // For a block, the barriers would cost more than they save.
  if (team.warps() == 1) {
    first.set(k.integer(INT32_MAX));
    last.set(k.integer(0));
    forItems([&](const Item &item) {
      first.set(min(first.get(), item.column.get() & INT32_MAX));
      last.set(max(last.get(), item.column.get()));
    });
    first.set(k.reduce(Reduction::Min, first.get()));
    last.set(k.reduce(Reduction::Max, last.get()));
  }
  return {first.get(), max(last.get() - first.get(), 0)};
}

Int Held::rank() const {
  constexpr int kDigits = 5;
  auto [first, reach] = findRange();
  Int excess =
      k.integer(32 - llvm::Log2_32(team.bin.window())) - leadingZeros(reach);
  Var<Int> shift((max(excess, 0) + (kDigits - 1)) / kDigits * kDigits);
  Var<Int> nodes((reach >> shift.get() >> kDigits) + 1);
  forItems([&](const Item &item) {
    item.place.set((item.column.get() - first) >> shift.get() >> kDigits);
  });
  Buffer<Int> masks = team.ints(Region::Masks);
  k.loopWhile(
      [&] { return shift.get() >= 0; },
      [&] {
        auto digit = [&](const Item &item) {
          return (item.column.get() - first) >> shift.get() & 31;
        };
        team.fill(masks, nodes.get(), k.integer(0));
        team.sync();
        forItems([&](const Item &item) {
          // Atomics on one word take turns, and neighbours often set one bit.
          Int own = (item.column.get() - first) >> shift.get();
          Bool isNew = (k.shuffle(KernelBuilder::Shuffle::Up, own, 1) != own) |
                       (team.lane == 0);
          k.when(item.exists() & isNew, [&] {
            (masks + item.place.get()).fetchOr(k.integer(1) << digit(item));
          });
        });
        team.sync();
        nodes.set(team.countBits(nodes.get(), Ranks::OfSet));
        k.when(team.bin.stage == Stage::Count ? shift.get() > 0 : Bool(), [&] {
          forItems([&](const Item &item) {
            item.place.set(
                team.rankOf(item.place.get(), digit(item), item.exists()));
          });
        });
        team.sync();
        shift.set(shift.get() - kDigits);
      });
  return nodes.get();
}

void Held::write(const RowOutput &output, Int length, Bool areDistinct) const {
  Entries entries = output.append(length);
  if (team.bin.stage == Stage::Count)
    return;
  Buffer<Real> sums = team.sums(Region::Bases);
  auto scatter = [&](bool adds) {
    forItems([&](const Item &item) {
      k.when(item.exists(), [&] {
        (team.ints(Region::Masks) + item.place.get()).store(item.column.get());
        if (adds)
          (sums + item.place.get()).addAtomically(item.value.get());
        else if (team.bin.hasValues())
          (sums + item.place.get()).store(item.value.get());
      });
    });
  };
  k.when(
      team.bin.hasValues() ? areDistinct : Bool(), [&] { scatter(false); },
      [&] {
        team.fill(sums, length, k.real(0, team.bin.sumType()));
        team.sync();
        scatter(true);
      });
  team.sync();
  output.copy(entries, length, Region::Masks, [&](Int i) { return sums[i]; });
}

void Held::writeWide(const RowOutput &output, Int length) const {
  Entries entries = output.append(length);
  // The sums take the place of the columns too.
  Buffer<Real> sums = team.ints(Region::Masks).asReals(ElementType::F64);
  team.fill(sums, length, k.real(0, ElementType::F64));
  team.sync();
  k.when(entries.isOpen, [&] {
    forItems([&](const Item &item) {
      k.when(item.exists(), [&] {
        (entries.columns + item.place.get()).store(item.column.get());
        (sums + item.place.get())
            .addAtomically(convert(item.value.get(), ElementType::F64));
      });
    });
    team.sync();
    team.forEach(length, [&](Int i) {
      (entries.values + i).store(convert(sums[i], team.bin.type));
    });
  });
  team.sync();
}

void spgemm::sortRow(const Team &team, const Row &row,
                     const RowOutput &output) {
  KernelBuilder &k = team.k;
  ElementType type = team.bin.sumType();
  Int entry = row.begin + team.rank;
  FlatShare share(team,
                  loadSegment(k, entry, entry < row.end, team.bin.hasValues()));
  Held held(team, share.end - share.begin);
  held.forGroups([&](int first, llvm::ArrayRef<Held::Item> group) {
    Terms terms =
        share.take(share.begin + first * kWarpSize, int(group.size()));
    for (auto [item, term] : llvm::zip(group, terms)) {
      item.column.set(select(term.active, term.column, k.integer(-1)));
      if (team.bin.hasValues())
        item.value.set(convert(term.a, type) * convert(term.b, type));
    }
  });
  Int length = held.rank();
  auto write = [&] { held.write(output, length, length == share.total); };
  int stretch = stretchOf(team.bin.settings, team.bin.type);
  if (!team.bin.hasValues() ||
      longestRowOf(team.bin.settings, team.bin.type) <= stretch)
    return write();
  // No column has more terms than the row has entries of A, or repeats.
  k.when(min(row.length(), share.total - length + 1) <= stretch, write,
         [&] { held.writeWide(output, length); });
}

Bool spgemm::hashRow(const Team &team, const Row &row,
                     const RowOutput &output) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  ColumnTable table(team);
  Buffer<Real> sums = team.sums(Region::Bases);
  if (bin.hasValues())
    team.fill(sums, k.integer(bin.settings.table), k.real(0, bin.sumType()));
  team.sync();
  auto add = [&](const Terms &terms) {
    llvm::SmallVector<ColumnTable::Probe> probes;
    for (const Term &term : terms)
      probes.push_back(table.begin(term.column, term.active));
    llvm::SmallVector<Buffer<Real>> places;
    Terms placed = terms;
    for (auto [term, probe] : llvm::zip(placed, probes)) {
      places.push_back(sums + table.insert(term.column, probe));
      term.active = term.active & !table.isFull();
    }
    if (bin.hasValues())
      addTerms(team, placed, places);
  };
  sumInStretches(team, row, sums, k.integer(bin.settings.table),
                 [&](const Row &part) {
                   forEachTerm(team, part, std::nullopt, bin.hasValues(), add);
                 });
  Int length = team.reduce(
      Reduction::Add,
      select(table.isFull(), k.integer(bin.settings.table + 1), table.added()));
  Bool fits = length <= bin.settings.table;
  k.when(fits, [&] {
    if (bin.stage == Stage::Count) {
      output.append(length);
      return;
    }
    // The entries move to the front, so that fewer registers take part.
    Int share =
        roundUp((length + (team.warps() - 1)) / team.warps(), kWarpSize);
    Held all(team, {}), held(team, share);
    Var<Int> own(k.integer(0));
    all.forGroups([&](int first, llvm::ArrayRef<Held::Item> group) {
      for (const Held::Item &item : group) {
        Int slot = team.rank + first++ * team.size;
        item.column.set(team.ints(Region::Masks)[slot]);
        if (bin.hasValues())
          item.value.set(sums[slot]);
        own.set(select(item.exists(), own.get() + 1, own.get()));
      }
    });
    own.set(team.scan(own.get()).before);
    k.warpBarrier();
    all.forItems([&](const Held::Item &item) {
      k.when(item.exists(), [&] {
        (team.ints(Region::Masks) + own.get()).store(item.column.get());
        if (bin.hasValues())
          (sums + own.get()).store(item.value.get());
        own.set(own.get() + 1);
      });
    });
    team.sync();
    held.forGroups([&](int first, llvm::ArrayRef<Held::Item> group) {
      for (const Held::Item &item : group) {
        Int offset = team.lane + first++ * kWarpSize,
            slot = team.warp * share + offset;
        Bool exists = (offset < share) & (slot < length);
        item.column.set(
            (team.ints(Region::Masks) + slot)
                .load({.active = exists, .otherwise = k.integer(-1)}));
        if (bin.hasValues())
          item.value.set((sums + slot).load({.active = exists}));
      }
    });
    team.sync();
    held.rank();
    held.write(output, length, {});
  });
  return fits;
}
