//===- CoordinateKernels.cpp - Kernels on a list of entries ---------------===//
//
// A team of lanes takes a few neighbouring entries, and strides over the
// columns. Neighbours with one target are joined before they go there, so a
// sorted list needs fewer atomics.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/CoordinateKernels.h"
#include "sparseditto/Codegen/Scans.h"
#include "sparseditto/Codegen/Sums.h"

#include <cmath>

using namespace sparseditto;

static constexpr int kTeamBlock = 256;

namespace {

class EntryTeam {
public:
  struct Entry {
    Int number, row, column;
    /// Spare places repeat the last entry, so that their loads are harmless.
    Bool exists;
  };

  EntryTeam(KernelBuilder &k, CoordinateDesign design)
      : k(k), design(design), vector(design.vector(k.elementType())) {
    Int bits = k.scalar("laneBits"), count = k.scalar("entries");
    lanes = k.integer(1) << bits;
    lane = k.threadId() & (lanes - 1);
    Int thread = widen(k.blockId()) * kTeamBlock;
    Int first = narrow((thread + k.threadId()) >> bits) * kTeamEntries;
    Bool areValid;
    for (int e = 0; e < kTeamEntries; ++e) {
      Int number = min(first + e, count - 1);
      auto indexIn = [&](const char *name, const char *extent) {
        Int bytes = k.scalar("indexBytes");
        Buffer<Int> place = k.ints(name).stride(number, bytes);
        Int low = place.load(), high = (place + 1).load({.active = bytes == 8});
        areValid = areValid & (high == 0) & (low >= 0);
        areValid = areValid & (low < k.scalar(extent));
        return low;
      };
      entries.push_back({number, indexIn("rowIdx", "rows"),
                         indexIn("colIdx", "cols"), first + e < count});
    }
    k.check(areValid, "sparseditto: the index of an entry is out of range");
  }

  void forColumns(Int begin, Int end, llvm::function_ref<void(Int)> body) {
    k.loop(begin + lane * vector, end, lanes * vector, body);
  }
  Buffer<Real> at(const char *array, Int row, Int column) const {
    Int bytes = k.scalar("width") * sizeOf(k.elementType());
    return k.reals(array).stride(row, bytes) + column;
  }
  Reals load(const char *array, Int row, Int column) const {
    return at(array, row, column).loadMany(vector);
  }
  Int headWidth() const {
    Int width = k.scalar("width");
    return width / k.scalar("heads");
  }
  Buffer<Real> ofHead(const char *array, const Entry &entry, Int head) const {
    Int first = widen(entry.number) * k.scalar("heads");
    return k.reals(array) + (first + head);
  }
  Real valueOf(const Entry &entry, Int column) const {
    return ofHead("values", entry, column / headWidth())
        .load({.active = k.scalar("hasValues") != 0, .otherwise = k.real(1)});
  }
  /// What the entry's term counts for in a sum or a mean.
  Real shareOf(const Entry &entry) const {
    Int count = (k.ints("counts") + entry.row)
                    .load({.active = k.scalar("isMean") != 0,
                           .otherwise = k.integer(1)});
    return k.real(1) / convert(count, k.elementType());
  }
  static Reals scaled(Reals terms, Real factor) {
    for (Real &term : terms)
      term = term * factor;
    return terms;
  }
  Reals termsOf(const Entry &entry, Int column) const {
    Real value = valueOf(entry, column);
    return scaled(load("b", entry.column, column), value);
  }
  /// 1 where the entry's term is the extreme, and else 0.
  Reals winsOf(const Entry &entry, Int column) const {
    Reals wins = termsOf(entry, column), best = load("c", entry.row, column);
    for (auto [own, extreme] : llvm::zip_equal(wins, best)) {
      Real one = k.real(1);
      own = select(own == extreme, one, k.real(0));
    }
    return wins;
  }
  /// Of the entry's terms. If the extreme is NaN no term ties, and all get NaN.
  Reals gradientOf(const Entry &entry, Int column) const {
    Reals gradient = load("cGradient", entry.row, column);
    if (!design.isExtreme)
      return scaled(gradient, shareOf(entry));
    Reals wins = winsOf(entry, column),
          ties = load("counts", entry.row, column);
    for (auto [own, win, count] : llvm::zip_equal(gradient, wins, ties))
      own = win * (own / count);
    return gradient;
  }

  /// Joins the items of neighbours with one target, and delivers each run.
  template <typename Items>
  void scatter(Int Entry::*target,
               llvm::function_ref<Items(const Entry &)> make, auto join,
               auto deliver) {
    auto items = llvm::map_to_vector(entries, make);
    for (int e = 0; e < kTeamEntries; ++e) {
      Bool ends = entries[e].exists;
      if (e + 1 < kTeamEntries) {
        Bool goesOn = entries[e + 1].exists &
                      (entries[e].*target == entries[e + 1].*target);
        for (auto [next, own] : llvm::zip_equal(items[e + 1], items[e]))
          next = select(goesOn, join(next, own), next);
        ends = ends & !goesOn;
      }
      k.when(ends, [&] { deliver(entries[e].*target, items[e]); });
    }
  }
  void addRows(const char *array, Int Entry::*target,
               llvm::function_ref<Reals(const Entry &, Int)> make) {
    forColumns(k.integer(0), k.scalar("width"), [&](Int column) {
      scatter<Reals>(
          target, [&](const Entry &entry) { return make(entry, column); },
          std::plus(),
          [&](Int row, const Reals &terms) {
            Bool counts;
            // Most terms are not the extreme.
            if (design.isExtreme)
              for (Real term : terms) {
                Bool own = term != k.real(0);
                counts = counts.exists() ? counts | own : own;
              }
            k.when(counts,
                   [&] { at(array, row, column).addAtomically(terms); });
          });
    });
  }

  KernelBuilder &k;
  const CoordinateDesign design;
  const int vector;
  Int lanes, lane;
  llvm::SmallVector<Entry, kTeamEntries> entries;
};

} // namespace

using Listed = EntryTeam::Entry;

static void emitCountEntries(EntryTeam &team) {
  KernelBuilder &k = team.k;
  team.scatter<Ints>(
      &Listed::row, [&](const Listed &) { return Ints{k.integer(1)}; },
      std::plus(),
      [&](Int row, const Ints &count) {
        (k.ints("counts") + row).addAtomically(count);
      });
}

static void emitAddTerms(EntryTeam &team) {
  team.addRows("c", &Listed::row, [&](const Listed &entry, Int column) {
    Real share = team.shareOf(entry);
    return EntryTeam::scaled(team.termsOf(entry, column), share);
  });
}

static void emitCountTies(EntryTeam &team) {
  team.addRows("counts", &Listed::row, [&](const Listed &entry, Int column) {
    return team.winsOf(entry, column);
  });
}

static void emitDeriveOperand(EntryTeam &team) {
  team.addRows(
      "bGradient", &Listed::column, [&](const Listed &entry, Int column) {
        Real value = team.valueOf(entry, column);
        return EntryTeam::scaled(team.gradientOf(entry, column), value);
      });
}

static void emitDeriveValues(EntryTeam &team) {
  KernelBuilder &k = team.k;
  Int heads = k.scalar("heads"), width = team.headWidth();
  k.loop(k.integer(0), heads, 1, [&](Int head) {
    Sums dots(k, kTeamEntries);
    Int begin = head * width;
    team.forColumns(begin, begin + width, [&](Int column) {
      Reals sums = dots.get();
      for (auto [sum, entry] : llvm::zip_equal(sums, team.entries)) {
        Reals gradient = team.gradientOf(entry, column);
        Reals operand = team.load("b", entry.column, column);
        for (auto [left, right] : llvm::zip_equal(gradient, operand))
          sum = fma(left, right, sum);
      }
      dots.set(sums);
    });
    for (int distance = 1; distance < kWarpSize; distance *= 2)
      k.when(team.lanes > distance, [&] { dots.exchange(distance); });
    Reals sums = dots.get();
    for (int e = 0; e < kTeamEntries; ++e)
      k.when(team.entries[e].exists & (team.lane == 0), [&] {
        team.ofHead("valuesGradient", team.entries[e], head).store(sums[e]);
      });
  });
}

/// The largest signed integer that is as wide as the kernel's numbers.
static Int largestKey(KernelBuilder &k) {
  unsigned bits = 8 * sizeOf(k.elementType());
  return k.integer(INT64_MAX >> (64 - bits), bits);
}

/// Turns the bits of a number into an integer of the same order, and back.
static Int reorder(Int bits) {
  Int flipped = bits ^ largestKey(*bits.k);
  return select(bits < 0, flipped, bits);
}

/// The least term is the largest of the negated ones.
static Real negateForMin(Real term) {
  Bool isMin = term.k->scalar("isMin") != 0;
  return select(isMin, -term, term);
}

static void emitRaiseKeys(EntryTeam &team) {
  KernelBuilder &k = team.k;
  team.forColumns(k.integer(0), k.scalar("width"), [&](Int column) {
    team.scatter<Ints>(
        &Listed::row,
        [&](const Listed &entry) {
          Ints keys;
          for (Real term : team.termsOf(entry, column)) {
            Int key = reorder(bitsOf(negateForMin(term))),
                ofNan = largestKey(k);
            keys.push_back(select(term == term, key, ofNan));
          }
          return keys;
        },
        [](Int a, Int b) { return max(a, b); },
        [&](Int row, const Ints &keys) {
          Buffer<Int> place =
              team.at("c", row, column).asInts(8 * sizeOf(k.elementType()));
          // Keys only rise, so even a stale one saves most atomics.
          Ints known = place.loadMany(team.vector, {Access::Coherent});
          for (int i = 0; i < team.vector; ++i)
            k.when(keys[i] > known[i], [&] { (place + i).raise(keys[i]); });
        });
  });
}

static void emitFindPositions(EntryTeam &team) {
  KernelBuilder &k = team.k;
  Int width = k.scalar("width");
  Bool adds = k.scalar("adds") != 0;
  team.forColumns(k.integer(0), width, [&](Int column) {
    team.scatter<Ints>(
        &Listed::row,
        [&](const Listed &entry) {
          Real value = team.valueOf(entry, column);
          Reals operand = team.load("b", entry.column, column);
          Reals best = team.load("c", entry.row, column);
          Ints positions;
          for (auto [own, extreme] : llvm::zip_equal(operand, best)) {
            Real sum = value + own, term = select(adds, sum, value * own);
            Bool isNan = term != Real(term);
            positions.push_back(
                select(isNan | (term == extreme), entry.number, k.integer(-1)));
          }
          return positions;
        },
        [](Int a, Int b) { return max(a, b); },
        [&](Int row, const Ints &positions) {
          Buffer<Int> place = k.ints("counts").stride(row, width * 4) + column;
          for (int i = 0; i < team.vector; ++i)
            k.when(positions[i] >= 0, [&] { (place + i).raise(positions[i]); });
        });
  });
}

static void emitDecodeKeys(KernelBuilder &k, int vector) {
  Int count = widen(k.scalar("rows"));
  k.gridLoop(count * (k.scalar("width") / vector), [&](Int i) {
    Buffer<Real> place = k.reals("c") + i * vector;
    Reals results = place.loadMany(vector);
    Int least = reorder(bitsOf(k.real(-HUGE_VAL)));
    for (Real &own : results) {
      Int key = bitsOf(own);
      Real term = negateForMin(fromBits(reorder(key))), zero = k.real(0);
      own = select(key < least, zero, term);
    }
    place.store(results);
  });
}

Status sparseditto::addCoordinateKernels(Plan &plan, CoordinateDesign design) {
  auto add = [&](const char *name, void (*emit)(EntryTeam &)) {
    return addCalledKernel(plan, name, kTeamBlock, 0, [&](KernelBuilder &k) {
      EntryTeam team(k, design);
      emit(team);
    });
  };
  if (design.isExtreme) {
    SD_TRY(add("raise_keys", emitRaiseKeys));
    SD_TRY(add("find_positions", emitFindPositions));
    SD_TRY(add("count_ties", emitCountTies));
    SD_TRY(addCalledKernel(plan, "decode_keys", kTeamBlock, 0,
                           [&](KernelBuilder &k) {
                             emitDecodeKeys(k, design.vector(plan.type));
                           }));
  } else {
    SD_TRY(add("count_entries", emitCountEntries));
    SD_TRY(add("add_terms", emitAddTerms));
  }
  SD_TRY(add("derive_operand", emitDeriveOperand));
  return add("derive_values", emitDeriveValues);
}
