//===- Kernel.cpp - Substitution in one launch ----------------------------===//
//
// A block takes a chunk of neighbouring slices by a ticket, and each of its
// warps takes one at a time. A lane holds its entries in registers, and polls
// for the results that they need: in shared memory if they are the chunk's own.
//
// It cannot hang. A row needs only earlier positions, whose chunks have earlier
// tickets and so have started. Warps take their slices in order, and a warp's
// lanes poll together, so the first unfinished row is always being worked on.
// Whether a result is there does not depend on its value.
//
//===----------------------------------------------------------------------===//

#include "Solve.h"
#include "sparseditto/Codegen/Part.h"
#include "sparseditto/Codegen/Sums.h"

using namespace sparseditto;

namespace {

/// A lane's entries of one slice.
struct Cell {
  Ints positions;
  Reals values;
};

class Substitution {
public:
  Substitution(KernelBuilder &k, const SolveKernel &own);

private:
  using Inputs = llvm::SmallVector<Var<Int>>;

  Cell loadCell(Int slice, Bool exists) const;
  /// A word for each of the cell's entries and columns.
  Inputs startInputs(const Cell &cell) const;
  /// Looks once more for those that are missing. Returns whether all are there.
  Bool poll(const Cell &cell, const Inputs &inputs) const;
  Reals addTerms(const Cell &cell, const Inputs &inputs, Reals sums) const;
  void awaitFront(Int level) const;
  /// Adds up all but the last slice of a long row, and returns that one's cell.
  Cell addEarlySlices(Cell first, Int slice, Int count,
                      const LongSums &sums) const;
  void solveSlice(Int slice, Bool isFirst) const;
  void publish(Int position, Int row, llvm::ArrayRef<Real> results) const;
  Ints recordOf(Int slice, Bool exists = {}) const {
    return k.ints("records").stride(slice, 16).loadMany(
        4, {Access::Constant, exists});
  }
  Int zeroWord() const { return k.integer(0, bits); }

  KernelBuilder &k;
  const SolveKernel &own;
  int64_t bytes = sizeOf(k.elementType());
  unsigned bits = 8 * bytes;
  /// Of the chunk: its first slice, and the first position that it solves.
  Int firstSlice, base, firstColumn;
  /// The results of all chunks and of this one, by position, with their bits
  /// inverted. They start as 0, which no result becomes.
  Buffer<Int> known, local;
};

} // namespace

Substitution::Substitution(KernelBuilder &k, const SolveKernel &own)
    : k(k), own(own) {
  int64_t warps = own.block / kWarpSize;
  local = (k.sharedInts() + kTicketBytes / 4).asInts(bits);
  k.when(k.threadId() == 0, [&] {
    k.sharedInts().store(k.ints("workspace").fetchAdd(k.integer(1)));
  });
  for (int i = 0; i < own.rounds * own.vector; ++i)
    (local + (k.threadId() + int64_t(i) * own.block)).store(zeroWord());
  k.barrier();
  Int ticket =
          k.shuffle(KernelBuilder::Shuffle::From, k.sharedInts().load(), 0),
      tiles = k.scalar("tiles"), tile = ticket % tiles;
  firstSlice = ticket / tiles * (warps * own.rounds);
  firstColumn = tile * own.vector;
  base = recordOf(firstSlice)[FirstPosition];
  known = (k.ints("workspace") + kTicketBytes / 4).asInts(bits) +
          widen(k.scalar("rows")) * firstColumn;
  Int slice = firstSlice + k.warpId();
  k.loop(k.integer(0), k.integer(own.rounds), 1,
         [&](Int round) { solveSlice(slice + round * warps, round == 0); });
}

Cell Substitution::loadCell(Int slice, Bool exists) const {
  Int place = (slice * kWarpSize + k.lane()) * own.run;
  return {(k.ints("indices") + place)
              .loadMany(own.run, {Access::Constant, exists, k.integer(-1)}),
          (k.reals("values") + place)
              .loadMany(own.run, {Access::Constant, exists})};
}

Substitution::Inputs Substitution::startInputs(const Cell &cell) const {
  Inputs inputs;
  for (Int position : cell.positions)
    for (int column = 0; column < own.vector; ++column)
      inputs.emplace_back(
          select(position < 0, k.integer(-1, bits), zeroWord()));
  return inputs;
}

Bool Substitution::poll(const Cell &cell, const Inputs &inputs) const {
  auto isThere = [&](size_t entry) {
    Bool all;
    for (int column = 0; column < own.vector; ++column)
      all = all & (inputs[entry * own.vector + column].get() != 0);
    return all;
  };
  // All loads are in flight before any is used.
  Ints near, far;
  for (auto [entry, position] : llvm::enumerate(cell.positions)) {
    Bool isMissing = !isThere(entry), isNear = position >= base;
    far.append(
        known.stride(max(position, 0), own.vector * bytes)
            .loadMany(own.vector, {Access::Volatile, isMissing & !isNear}));
    near.append(
        (local + max(position - base, 0) * own.vector)
            .loadMany(own.vector, {Access::Volatile, isMissing & isNear}));
  }
  for (auto [input, first, second] : llvm::zip_equal(inputs, near, far))
    input.set(input.get() | first | second);
  Bool all;
  for (size_t entry = 0; entry < cell.positions.size(); ++entry)
    all = all & isThere(entry);
  return all;
}

Reals Substitution::addTerms(const Cell &cell, const Inputs &inputs,
                             Reals sums) const {
  for (auto [i, input] : llvm::enumerate(inputs)) {
    Real &sum = sums[i % own.vector];
    sum = fma(cell.values[i / own.vector], fromBits(input.get() ^ -1), sum);
  }
  return sums;
}

/// Blocks that are far from their turn watch one result, so that they leave the
/// L2 cache to those that are not. It is from before the last chunk, or else
/// its own way here would hold this one up.
void Substitution::awaitFront(Int level) const {
  k.when(k.warpId() == 0, [&] {
    Int before =
        max(firstSlice - int64_t(own.block / kWarpSize) * own.rounds, 0);
    Int finished = min(k.ints("levelStarts")[max(level + 1 - own.lag, 0)],
                       recordOf(before)[FirstPosition]);
    Buffer<Int> watched =
        known.stride(max(finished - 1, 0), own.vector * bytes);
    k.loopWhile(
        [&] {
          return watched.load(
                     {Access::Volatile, finished > 0, k.integer(1, bits)}) == 0;
        },
        [&] { k.pause(); });
  });
  k.barrier();
}

Cell Substitution::addEarlySlices(Cell first, Int slice, Int count,
                                  const LongSums &sums) const {
  llvm::SmallVector<Var<Int>> positions(first.positions.begin(),
                                        first.positions.end());
  llvm::SmallVector<Var<Real>> values(first.values.begin(), first.values.end());
  auto current = [&] {
    return Cell{llvm::map_to_vector<4>(positions, std::mem_fn(&Var<Int>::get)),
                llvm::map_to_vector<4>(values, std::mem_fn(&Var<Real>::get))};
  };
  k.loop(slice + 1, slice + count, 1, [&](Int later) {
    Cell cell = current(), next = loadCell(later, Bool());
    Inputs inputs = startInputs(cell);
    k.loopWhile([&] { return k.ballot(poll(cell, inputs)) != -1; },
                [&] { k.pause(); });
    sums.stretch.set(addTerms(cell, inputs, sums.stretch.get()));
    sums.fold();
    for (int i = 0; i < own.run; ++i) {
      positions[i].set(next.positions[i]);
      values[i].set(next.values[i]);
    }
  });
  return current();
}

void Substitution::publish(Int position, Int row,
                           llvm::ArrayRef<Real> results) const {
  // A NaN with all bits set becomes another NaN.
  auto words = llvm::map_to_vector(results, [&](Real result) {
    Int word = bitsOf(result) ^ -1;
    return select(word == 0, k.integer(1, bits), word);
  });
  (local + (position - base) * own.vector).store(words, Access::Volatile);
  known.stride(position, own.vector * bytes).store(words, Access::Volatile);
  Buffer<Real> solution =
      (k.reals("y") + firstColumn).stride(row, k.scalar("ldy") * bytes);
  for (int column = 0; column < own.vector; ++column)
    k.when(column ? firstColumn + column < k.scalar("width") : Bool(),
           [&] { (solution + column).store(results[column]); });
}

void Substitution::solveSlice(Int slice, Bool isFirst) const {
  Bool exists = slice < k.scalar("sliceCount");
  Ints record = recordOf(slice, exists);
  Cell cell = loadCell(slice, exists);
  // The lane of a row's last cell finishes it.
  Int lane = k.lane(), below = (k.integer(1) << lane) - 1,
      endsBelow = record[RowEnds] & below,
      start = k.integer(kWarpSize) - leadingZeros(endsBelow),
      reach = lane - start, ofRow = (below * 2 + 1) & (k.integer(-1) << start),
      position = record[FirstPosition] + popCount(endsBelow);
  Bool isLast = ((record[RowEnds] >> lane) & 1) != 0;
  Int row = (k.ints("order") + position).load({Access::Constant, isLast}),
      farthest = k.reduce(Reduction::Max, select(isLast, reach, k.integer(0)));
  Real diagonal = (k.reals("diagonal") + position)
                      .load({Access::Constant, isLast, k.real(1)}),
       inverse = k.real(1) / diagonal;
  // Beyond these the inverse loses digits or overflows.
  Real limit = k.real(bytes == 8 ? 0x1p1000 : 0x1p120);
  Bool mustDivide = !((abs(diagonal) <= limit) & (abs(inverse) <= limit));
  Buffer<Real> given =
      (k.reals("x") + firstColumn).stride(row, k.scalar("ldx") * bytes);
  Reals sides;
  for (int column = 0; column < own.vector; ++column)
    sides.push_back((given + column)
                        .load({.active = isLast & (firstColumn + column <
                                                   k.scalar("width"))}));
  if (own.lag)
    k.when(isFirst, [&] { awaitFront(record[FirstLevel]); });

  LongSums early(k, own.vector);
  cell = addEarlySlices(cell, slice, record[SliceCount], early);
  Reals earlySums = early.finish().get();
  Inputs inputs = startInputs(cell);
  Var<Int> open(record[RowEnds]);
  auto finishRows = [&](Bool finishes) {
    Sums sums(k, own.vector);
    sums.set(addTerms(cell, inputs, earlySums));
    for (int distance = 1; distance < kWarpSize; distance *= 2)
      k.when(farthest >= distance, [&] {
        sums.set(llvm::map_to_vector(sums.get(), [&](Real sum) {
          Real other = k.shuffle(KernelBuilder::Shuffle::Up, sum, distance);
          return select(reach >= distance, sum + other, sum);
        }));
      });
    k.when(finishes, [&] {
      Reals rests = sums.get();
      for (auto [rest, side] : llvm::zip_equal(rests, sides))
        rest = side - rest;
      sums.set(rests);
      k.when(
          mustDivide,
          [&] {
            sums.set(llvm::map_to_vector(
                rests, [&](Real rest) { return rest / diagonal; }));
          },
          [&] { sums.scale(inverse); });
      publish(position, row, sums.get());
    });
  };
  k.loopWhile([&] { return open.get() != 0; },
              [&] {
                Int ready = k.ballot(poll(cell, inputs));
                Bool finishes = ((ready & ofRow) == ofRow) &
                                (((open.get() >> lane) & 1) != 0);
                Int finishing = k.ballot(finishes);
                open.set(open.get() ^ finishing);
                k.when(
                    finishing != 0, [&] { finishRows(finishes); },
                    [&] { k.pause(); });
              });
}

Result<Program> SolveKernel::generate(Plan &plan) const {
  KernelBuilder k("substitute", block, plan.type);
  if (occupancy)
    k.setOccupancy(occupancy);
  Substitution body(k, *this);
  SD_ASSIGN(LaunchStep launch,
            finishLaunch(
                k, plan,
                ceilDivText("sliceCount", int64_t(block / kWarpSize) * rounds) +
                    " * tiles",
                sharedBytes(plan.type)));
  return Program{
      .packers = {{kLevelPacker, "", {{"run", run}, {"vector", vector}}}},
      .onCall = {AssignStep{"tiles", ceilDivText("width", vector)}, launch}};
}
