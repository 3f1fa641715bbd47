//===- Groups.cpp - Neighbouring rows summed together ---------------------===//
//
// In a mesh, neighbouring rows of A have nearly the same columns. A team joins
// those of a group of rows, and sorts the masks of the rows of B that they name
// by their numbers. The masks with one number are the steps of a patch, and
// their union is its pattern. No product is looked at until a warp sums it.
//
//===----------------------------------------------------------------------===//

#include "Accumulators.h"
#include "PatchSums.h"
#include "sparseditto/Codegen/Sums.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

namespace {

/// A team's arrays, in the place of its sums.
enum class GroupArray : uint8_t {
  /// For each row of B: a bit for each row of the group that multiplies it,
  /// their factors, and its first entry and the number of its masks.
  Members,
  Factors,
  Inner,
  /// For each patch, in four words: its number, its first step and its steps.
  /// Then for each of
  /// its rows, the columns and the entries before them.
  Patches,
  Patterns,
  Offsets,
  /// The place of the first row, in 64 bits.
  Place,
  /// For each step: its mask, its row of B above that row's members, and its
  /// first entry.
  StepMasks,
  StepRows,
  StepEntries,
  End
};

class RowGroup {
public:
  RowGroup(const Team &team, const Row &row, Bool wanted);

  /// Each returns false if the group does not fit. The first lists the rows of
  /// B, and the second the steps of each patch.
  Bool join();
  Bool listSteps();
  /// The first warp's lanes get the lengths of their rows.
  Int findPatterns() const;
  /// The first warp's lanes pass the places of their rows.
  void setPlaces(Int first, Bool taken) const;
  void write() const;

private:
  Buffer<Int> array(GroupArray which) const;
  /// Room for something of each row, whose number is `index`.
  template <typename T>
  Buffer<T> lineOf(Buffer<T> lines, Int index) const {
    return lines + index * int64_t(llvm::PowerOf2Ceil(s.blockRows));
  }
  template <typename T>
  llvm::SmallVector<T, 4> loadLine(Buffer<T> lines, Int index) const;
  Buffer<Real> factors() const {
    return array(GroupArray::Factors).asReals(team.bin.type);
  }

  /// Gives every entry of A to one thread, with its row in the group.
  void forEachEntry(bool withValues,
                    llvm::function_ref<void(Int, const Term &)> visit) const;
  struct Mask {
    Int number, bits, entry, row;
  };
  /// The same for the masks of the rows of B.
  void forEachMask(bool withEntries,
                   llvm::function_ref<void(const Mask &)> visit) const;
  /// Returns the least number of any mask.
  Int describeInner() const;
  /// Turns the numbers of steps into the places of the first, and returns all.
  Int listPatches(Int least);
  Reals sumSteps(Int begin, Int end, bool isCareful) const;

  const Team &team;
  KernelBuilder &k;
  const Settings &s;
  /// Of the lane's row, or none if that is left to another bin.
  Int begin, end;
  Int innerCount, patchCount;
};

} // namespace

/// The low bits of a word of `StepRows`.
static constexpr int kMemberBits = 8;

static int wordsOfArray(const Bin &bin, GroupArray which) {
  const Settings &s = bin.settings;
  int patches = s.panel / 32, values = bin.hasValues(),
      line = int(llvm::PowerOf2Ceil(s.blockRows));
  switch (which) {
  case GroupArray::Members:
    return s.cut;
  case GroupArray::Factors:
    return values * s.cut * line * int(sizeOf(bin.type)) / 4;
  case GroupArray::Inner:
    return 2 * s.cut;
  case GroupArray::Patches:
    return 4 * patches;
  case GroupArray::Patterns:
  case GroupArray::Offsets:
    return values * patches * line;
  case GroupArray::Place:
    return 4;
  case GroupArray::StepEntries:
    return values * s.table;
  default:
    return s.table;
  }
}

static int offsetOfArray(const Bin &bin, GroupArray which) {
  int offset = 0;
  for (int before = 0; before < int(which); ++before)
    offset += wordsOfArray(bin, GroupArray(before));
  return offset;
}

int spgemm::wordsOfGroup(const Bin &bin) {
  return offsetOfArray(bin, GroupArray::End);
}

Buffer<Int> RowGroup::array(GroupArray which) const {
  return team.ints(Region::Sums) + offsetOfArray(team.bin, which);
}

template <typename T>
llvm::SmallVector<T, 4> RowGroup::loadLine(Buffer<T> lines, Int index) const {
  llvm::SmallVector<T, 4> line;
  for (int row = 0; row < s.blockRows; row += 4)
    line.append(
        (lineOf(lines, index) + row).loadMany(std::min(4, s.blockRows - row)));
  return line;
}

RowGroup::RowGroup(const Team &team, const Row &row, Bool wanted)
    : team(team), k(team.k), s(team.bin.settings), begin(row.begin),
      end(select(wanted, row.end, row.begin)) {}

void RowGroup::forEachEntry(
    bool withValues, llvm::function_ref<void(Int, const Term &)> visit) const {
  int lanes = team.size / s.blockRows,
      inFlight = std::clamp(s.cut / 2 / lanes, 1, 4);
  Int member = team.rank / lanes;
  Int from = k.shuffleFrom(begin, member), to = k.shuffleFrom(end, member);
  k.loop(team.rank % lanes, to - from, inFlight * lanes, [&](Int first) {
    Terms terms;
    for (int i = 0; i < inFlight; ++i) {
      Bool active = i ? first + i * lanes < to - from : Bool();
      Term &term = terms.emplace_back(
          Term{active, (k.ints("aColIdx") + (from + first) + i * lanes)
                           .load({.active = active})});
      if (withValues)
        term.a = (k.reals("aValues") + (from + first) + i * lanes)
                     .load({.active = active});
    }
    for (const Term &term : terms)
      k.when(term.active, [&] { visit(member, term); });
  });
  team.sync();
}

Bool RowGroup::join() {
  const Bin &bin = team.bin;
  Buffer<Int> columns = k.ints("aColIdx"), masks = team.ints(Region::Masks);
  Int low =
      (columns + begin)
          .load({.active = begin < end, .otherwise = k.integer(INT32_MAX)});
  Int last = (columns + max(end - 1, 0)).load({.active = begin < end});
  team.fill(masks, k.integer(s.window / 64), k.integer(0));
  team.fill(array(GroupArray::Members), k.integer(s.cut), k.integer(0));
  if (bin.hasValues())
    team.fill(factors(), k.integer(s.cut * llvm::PowerOf2Ceil(s.blockRows)),
              missingFactor(k));
  last = k.reduce(Reduction::Max, last);
  low = min(k.reduce(Reduction::Min, low), last);
  team.sync();
  Var<Int> count(k.integer(INT32_MAX));
  k.when(last - low < s.window / 2, [&] {
    forEachEntry(/*withValues=*/false, [&](Int, const Term &term) {
      Int offset = term.column - low;
      (masks + offset / 32).fetchOr(k.integer(1) << offset % 32);
    });
    count.set(team.countBits((last - low) / 32 + 1, Ranks::OfSet));
  });
  innerCount = count.get();
  k.when(innerCount <= s.cut, [&] {
    forEachEntry(bin.hasValues(), [&](Int member, const Term &term) {
      Int offset = term.column - low,
          rank = team.rankOf(offset / 32, offset % 32);
      (array(GroupArray::Inner) + rank * 2).store(term.column);
      (array(GroupArray::Members) + rank).fetchOr(k.integer(1) << member);
      if (bin.hasValues())
        (lineOf(factors(), rank) + member).store(asFactor(term.a));
    });
  });
  return innerCount <= s.cut;
}

Int RowGroup::describeInner() const {
  Var<Int> least(k.integer(INT32_MAX));
  team.forEach(innerCount, [&](Int i) {
    Buffer<Int> own = array(GroupArray::Inner) + i * 2;
    Int inner = own.load(), first = k.ints("bRowPtr")[inner],
        masks = k.ints("bMaskCounts")[inner];
    own.store({first, masks});
    least.set(
        min(least.get(), k.ints("bMasks").stride(first, 8).load(
                             {.active = masks > 0, .otherwise = least.get()})));
  });
  return team.reduce(Reduction::Min, least.get());
}

void RowGroup::forEachMask(bool withEntries,
                           llvm::function_ref<void(const Mask &)> visit) const {
  constexpr int kInFlight = 3;
  k.loop(team.rank / s.lanes, innerCount, team.size / s.lanes, [&](Int rank) {
    Ints inner = (array(GroupArray::Inner) + rank * 2).loadMany(2);
    Int row = rank << kMemberBits | array(GroupArray::Members)[rank];
    k.loop(team.rank % s.lanes, inner[1], kInFlight * s.lanes, [&](Int first) {
      llvm::SmallVector<Mask> masks;
      for (int64_t i = 0; i < kInFlight * s.lanes; i += s.lanes) {
        LoadOptions<Int> options{.active = first + i < inner[1]};
        Ints mask = (k.ints("bMasks").stride(inner[0] + first, 8) + 2 * i)
                        .loadMany(2, options);
        masks.push_back({mask[0], mask[1],
                         withEntries
                             ? (k.ints("bMaskEntries") + (inner[0] + first) + i)
                                   .load(options)
                             : Int(),
                         row});
      }
      for (const Mask &mask : masks)
        k.when(mask.bits != 0, [&] { visit(mask); });
    });
  });
}

Int RowGroup::listPatches(Int least) {
  // One scan counts both the patches and their steps.
  constexpr int kPatchBits = 11;
  int own = 4 * int(llvm::divideCeil(s.window / 32, 4 * team.size));
  Buffer<Int> counts = team.ints(Region::Masks) + team.rank * own;
  auto sizeOf = [&](Int steps) {
    return roundUp(steps, s.unroll) << kPatchBits | min(steps, 1);
  };
  Ints found;
  Int size = k.integer(0);
  for (int i = 0; i < own; i += 4)
    found.append(
        (counts + i)
            .loadMany(4, {.active = team.rank * own + i < s.window / 32}));
  for (Int steps : found)
    size = size + sizeOf(steps);
  Team::Sums sums = team.scan(size);
  patchCount = sums.total % (1 << kPatchBits);
  Int before = sums.before;
  k.when((size != 0) & (patchCount <= s.panel / 32), [&] {
    for (int i = 0; i < own; ++i) {
      Int first = before >> kPatchBits;
      k.when(found[i] != 0, [&] {
        (counts + i).store(first);
        (array(GroupArray::Patches) + before % (1 << kPatchBits) * 4)
            .store(
                {least + team.rank * own + i, first, found[i], k.integer(0)});
      });
      before = before + sizeOf(found[i]);
    }
  });
  team.sync();
  return sums.total >> kPatchBits;
}

Bool RowGroup::listSteps() {
  // The steps of each number, in the place of the masks and bases of A.
  Buffer<Int> counts = team.ints(Region::Masks);
  int numbers = s.window / 32;
  team.fill(counts, k.integer(numbers), k.integer(0));
  Int least = describeInner();
  k.warpBarrier();
  // The last number stands for all beyond, and must not occur.
  forEachMask(/*withEntries=*/false, [&](const Mask &mask) {
    (counts + min(mask.number - least, numbers - 1))
        .addAtomically(k.integer(1));
  });
  team.sync();
  Bool isNarrow = counts[numbers - 1] == 0;
  k.warpBarrier();
  Int steps = listPatches(least);
  Bool fits = isNarrow & (steps <= s.table) & (patchCount <= s.panel / 32);
  k.when(fits, [&] {
    forEachMask(team.bin.hasValues(), [&](const Mask &mask) {
      Int place = (counts + (mask.number - least)).fetchAdd(k.integer(1));
      (array(GroupArray::StepMasks) + place).store(mask.bits);
      (array(GroupArray::StepRows) + place).store(mask.row);
      if (team.bin.hasValues())
        (array(GroupArray::StepEntries) + place).store(mask.entry);
    });
    team.sync();
  });
  return fits;
}

Int RowGroup::findPatterns() const {
  // Eight lanes take a patch.
  constexpr int kLanes = 8;
  Int zero = k.integer(0), own = team.lane % kLanes;
  Var<Int> length(zero);
  k.loop(
      team.warp * (kWarpSize / kLanes), patchCount, team.size / kLanes,
      [&](Int first) {
        Int patch = first + team.lane / kLanes;
        Ints words = (array(GroupArray::Patches) + patch * 4)
                         .loadMany(4, {.active = patch < patchCount});
        Int stop = words[1] + words[2];
        llvm::SmallVector<Var<Int>> masks;
        for (int row = 0; row < s.blockRows; ++row)
          masks.emplace_back(zero);
        k.loop(words[1] + own, stop, kLanes, [&](Int step) {
          Int bits = array(GroupArray::StepMasks)[step],
              members = array(GroupArray::StepRows)[step];
          for (int row = 0; row < s.blockRows; ++row)
            masks[row].set(select((members & 1 << row) != 0,
                                  masks[row].get() | bits, masks[row].get()));
        });
        // Each exchange halves the rows that a lane has.
        Ints held(kLanes, zero);
        for (int row = 0; row < s.blockRows; ++row)
          held[row] = masks[row].get();
        for (int half = kLanes / 2; half; half /= 2)
          for (int i = 0; i < half; ++i) {
            Bool isUpper = (own & half) != 0;
            held[i] = select(isUpper, held[i + half], held[i]) |
                      k.shuffle(KernelBuilder::Shuffle::Xor,
                                select(isUpper, held[i], held[i + half]), half);
          }
        length.set(length.get() + popCount(held[0]));
        if (!team.bin.hasValues())
          return;
        k.when((patch < patchCount) & (own < s.blockRows), [&] {
          (lineOf(array(GroupArray::Patterns), patch) + own).store(held[0]);
        });
        k.when(stop + own < roundUp(stop, s.unroll), [&] {
          for (GroupArray which : {GroupArray::StepMasks, GroupArray::StepRows})
            (array(which) + (stop + own)).store(zero);
        });
      });
  // Nothing needs the members any more.
  k.when(team.rank < kLanes,
         [&] { (array(GroupArray::Members) + team.rank).store(zero); });
  team.sync();
  (array(GroupArray::Members) + own).addAtomically(length.get());
  team.sync();
  return array(GroupArray::Members)[own];
}

void RowGroup::setPlaces(Int first, Bool taken) const {
  constexpr int kInFlight = 4;
  // The rows lie in order, and less than 2^31 entries apart.
  Int takers = k.ballot(taken);
  Int least = k.shuffleFrom(first, popCount((takers - 1) & (takers ^ -1)) % 32);
  k.when(team.lane == 0, [&] { array(GroupArray::Place).storeWide(least); });
  k.when(team.lane < s.blockRows, [&] {
    Var<Int> offset(narrow(first - least));
    k.loop(k.integer(0), patchCount, kInFlight, [&](Int patch) {
      Ints masks;
      for (int i = 0; i < kInFlight; ++i)
        masks.push_back(
            lineOf(array(GroupArray::Patterns), patch + i)[team.lane]);
      for (int i = 0; i < kInFlight; ++i) {
        (lineOf(array(GroupArray::Offsets), patch + i) + team.lane)
            .store(offset.get());
        offset.set(offset.get() + popCount(masks[i]));
      }
    });
  });
}

Reals RowGroup::sumSteps(Int begin, Int end, bool isCareful) const {
  int unroll = isCareful ? 1 : s.unroll;
  Sums sums(k, s.blockRows);
  k.loop(begin, end, unroll, [&](Int first) {
    Ints masks = (array(GroupArray::StepMasks) + first).loadMany(unroll);
    Ints entries = (array(GroupArray::StepEntries) + first).loadMany(unroll);
    llvm::SmallVector<PatchTerm> terms;
    for (auto [mask, entry] : llvm::zip(masks, entries))
      terms.emplace_back(mask, entry);
    Ints rows = (array(GroupArray::StepRows) + first).loadMany(unroll);
    Reals held = sums.get();
    for (auto [row, term] : llvm::zip(rows, terms))
      addStep(held, loadLine(factors(), row >> kMemberBits), term, isCareful);
    sums.set(held);
  });
  return sums.get();
}

void RowGroup::write() const {
  team.sync();
  Int place = array(GroupArray::Place).loadWide();
  k.loop(team.warp, select(place < 0, k.integer(0), patchCount), team.warps(),
         [&](Int patch) {
           Ints words = (array(GroupArray::Patches) + patch * 4).loadMany(4);
           Reals sums = sumPatch(k, [&](bool isCareful) {
             return sumSteps(words[1], words[1] + words[2], isCareful);
           });
           Entries entries(team.bin, place);
           Ints masks = loadLine(array(GroupArray::Patterns), patch);
           Ints offsets = loadLine(array(GroupArray::Offsets), patch);
           for (int row = 0; row < s.blockRows; ++row) {
             auto [isSet, below] = findLaneIn(masks[row]);
             entries.store(offsets[row] + below, words[0] * 32 + team.lane,
                           sums[row], isSet);
           }
         });
}

Bool spgemm::sumRowsInGroup(const Team &team, const Row &row, Bool exists) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  Bool wanted = exists & (row.length() <= longestRowOf(bin.settings, bin.type));
  Var<Int> fits(k.integer(0));
  RowGroup group(team, row, wanted);
  k.when(group.join(), [&] {
    k.when(group.listSteps(), [&] {
      fits.set(k.integer(1));
      Int length = select(wanted, group.findPatterns(), k.integer(0));
      k.when(team.warp == 0, [&] {
        Team warp = team.ownWarp();
        if (bin.stage == Stage::Count)
          return recordNarrowRows(warp, row.id, wanted, length);
        Int first =
            NarrowPlaces(warp, row.id, wanted, k.reduce(Reduction::Add, length))
                .first(scanWarp(k, length) - length);
        recordNarrowRows(warp, row.id, wanted, length, first);
        group.setPlaces(first, wanted);
      });
      if (bin.hasValues())
        group.write();
    });
  });
  // The first warp passes the others on.
  return (wanted & (fits.get() != 0)) | (team.warp != 0);
}
