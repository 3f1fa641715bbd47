//===- Kernel.cpp - Substitution in one launch ----------------------------===//
//
// A block, or a cluster of them, takes a chunk of neighbouring slices by a
// ticket, and each of its warps takes one at a time. A lane holds its entries
// in registers, and polls for the results that they need: in shared memory if
// they are the chunk's own. With `shuffles`, those of the slice's own rows go
// straight from lane to lane.
//
// It cannot hang. A row needs only earlier positions, whose chunks have earlier
// tickets and so have started. Warps take their slices in order, and a warp's
// lanes poll together, so the first unfinished row is always being worked on.
// Whether a result is there does not depend on its value.
//
//===----------------------------------------------------------------------===//

#include "Slice.h"
#include "Solve.h"
#include "sparseditto/Codegen/Part.h"

using namespace sparseditto;
using namespace sparseditto::solve;

/// Of a chunk's results, which follow its ticket in shared memory.
static int64_t chunkBytes(const SolveKernel &own, ElementType type) {
  return own.chunk() * kWarpSize * own.vector * sizeOf(type);
}

namespace {

/// How a slice's rows lie in its lanes.
struct RowLanes {
  /// A bit for the last lane of each row.
  Int ends;
  /// For each lane: the number of its row, the lanes of that row up to this
  /// one, and how many come before this one.
  Int number, members, reach;
  /// The largest reach.
  Int farthest;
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
  /// The last lane of each row gets the sums of all its lanes.
  Reals addAcross(const RowLanes &lanes, llvm::ArrayRef<Real> terms) const;
  void finishByPolls(const RowLanes &lanes, const Cell &cell,
                     const Reals &early, const OwnRow &row) const;
  void finishByShuffles(const RowLanes &lanes, const Cell &cell,
                        const Reals &early, const OwnRow &row,
                        const DiagonalBlock &block) const;
  void solveSlice(Int slice, Bool isFirst) const;
  void publish(const OwnRow &row, llvm::ArrayRef<Real> results) const;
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
  Int rank = k.blockId() % own.cluster;
  /// The results of all chunks and of this one, by position, with their bits
  /// inverted. They start as 0, which no result becomes.
  Buffer<Int> known, local;
};

} // namespace

Substitution::Substitution(KernelBuilder &k, const SolveKernel &own)
    : k(k), own(own) {
  int64_t warps = own.block / kWarpSize;
  local = (k.sharedInts() + kTicketBytes / 4).asInts(bits);
  k.when((k.threadId() == 0) & (rank == 0), [&] {
    k.sharedInts().store(k.ints("workspace").fetchAdd(k.integer(1)));
  });
  for (int i = 0; i < own.cluster * own.rounds * own.vector; ++i)
    (local + (k.threadId() + int64_t(i) * own.block)).store(zeroWord());
  bool isAlone = own.cluster == 1;
  isAlone ? k.barrier() : k.clusterBarrier();
  Int ticket = k.shuffle(KernelBuilder::Shuffle::From,
                         isAlone ? k.sharedInts().load()
                                 : k.sharedInts().loadRemote(k.integer(0)),
                         0),
      tiles = k.scalar("tiles"), tile = ticket % tiles;
  firstSlice = ticket / tiles * own.chunk();
  firstColumn = tile * own.vector;
  base = recordOf(firstSlice)[FirstPosition];
  known = (k.ints("workspace") + kTicketBytes / 4).asInts(bits) +
          widen(k.scalar("rows")) * firstColumn;
  Int slice = firstSlice + rank * warps + k.warpId();
  k.loop(k.integer(0), k.integer(own.rounds), 1, [&](Int round) {
    solveSlice(slice + round * (warps * own.cluster), round == 0);
  });
  if (!isAlone)
    k.clusterBarrier();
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
  // All loads are in flight before any is used. A lone word is loaded in place.
  bool isLone = own.vector == 1;
  Ints near, far;
  llvm::SmallVector<Bool> isFar;
  for (auto [entry, position] : llvm::enumerate(cell.positions)) {
    Bool isMissing = !isThere(entry), isNear = position >= base;
    isFar.push_back(isMissing & !isNear);
    near.append(
        (local + max(position - base, 0) * own.vector)
            .loadMany(own.vector, {Access::Volatile, isMissing & isNear,
                                   isLone ? inputs[entry].get() : Int()}));
  }
  for (auto [entry, position] : llvm::enumerate(cell.positions))
    far.append(known.stride(max(position, 0), own.vector * bytes)
                   .loadMany(own.vector, {Access::Volatile, isFar[entry],
                                          isLone ? near[entry] : Int()}));
  for (auto [input, first, second] : llvm::zip_equal(inputs, near, far))
    input.set(isLone ? second : input.get() | first | second);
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
    Int before = max(firstSlice - own.chunk(), 0);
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

void Substitution::publish(const OwnRow &row,
                           llvm::ArrayRef<Real> results) const {
  // A NaN with all bits set becomes another NaN.
  auto words = llvm::map_to_vector(results, [&](Real result) {
    Int word = bitsOf(result) ^ -1;
    return select(word == 0, k.integer(1, bits), word);
  });
  Buffer<Int> place = local + (row.position - base) * own.vector;
  place.store(words, Access::Volatile);
  // The next blocks need it soonest. Earlier ones only do in a later round.
  for (int step = 1; step < own.cluster; ++step)
    k.when(own.rounds > 1 ? Bool() : rank + step < own.cluster, [&] {
      place.storeRemote((rank + step) % own.cluster, words, /*isPolled=*/true);
    });
  known.stride(row.position, own.vector * bytes).store(words, Access::Volatile);
  Buffer<Real> solution =
      (k.reals("y") + firstColumn).stride(row.row, k.scalar("ldy") * bytes);
  for (int column = 0; column < own.vector; ++column)
    k.when(column ? firstColumn + column < k.scalar("width") : Bool(),
           [&] { (solution + column).store(results[column]); });
}

Reals Substitution::addAcross(const RowLanes &lanes,
                              llvm::ArrayRef<Real> terms) const {
  Sums sums(k, own.vector);
  sums.set(terms);
  // Nested, so that short rows pass only one branch.
  std::function<void(int)> addFrom = [&](int distance) {
    k.when(lanes.farthest >= distance, [&] {
      sums.set(llvm::map_to_vector(sums.get(), [&](Real sum) {
        Real other = k.shuffle(KernelBuilder::Shuffle::Up, sum, distance);
        return select(lanes.reach >= distance, sum + other, sum);
      }));
      if (2 * distance < kWarpSize)
        addFrom(2 * distance);
    });
  };
  addFrom(1);
  return sums.get();
}

void Substitution::finishByPolls(const RowLanes &lanes, const Cell &cell,
                                 const Reals &early, const OwnRow &row) const {
  Inputs inputs = startInputs(cell);
  Var<Int> open(lanes.ends);
  auto finishRows = [&](Bool finishes, const Reals &terms) {
    Reals rests = addAcross(lanes, terms);
    for (auto [rest, side] : llvm::zip_equal(rests, row.sides))
      rest = side - rest;
    k.when(finishes, [&] { publish(row, row.divide(rests)); });
  };
  k.loopWhile(
      [&] { return open.get() != 0; },
      [&] {
        Int ready = k.ballot(poll(cell, inputs));
        Bool finishes = ((ready & lanes.members) == lanes.members) &
                        (((open.get() >> k.lane()) & 1) != 0);
        Int finishing = k.ballot(finishes);
        open.set(open.get() ^ finishing);
        k.when(
            finishing != 0,
            [&] { finishRows(finishes, addTerms(cell, inputs, early)); },
            [&] { k.pause(); });
      });
}

/// The lane of the set bit that has `number` others below it.
static Int findBit(Int bits, Int number) {
  KernelBuilder &k = *bits.k;
  Int lane = k.integer(0);
  for (int step = kWarpSize / 2; step; step /= 2) {
    Int below = (k.integer(1) << (lane + step)) - 1;
    lane = select(popCount(bits & below) <= number, lane + step, lane);
  }
  return lane;
}

void Substitution::finishByShuffles(const RowLanes &lanes, const Cell &cell,
                                    const Reals &early, const OwnRow &row,
                                    const DiagonalBlock &block) const {
  Int last = findBit(lanes.ends, k.lane()),
      members = k.shuffleFrom(lanes.members, last),
      all = k.ballot(k.lane() < popCount(lanes.ends));
  Inputs inputs = startInputs(cell);
  Var<Int> primed(k.integer(0)), solved(k.integer(0));
  auto advance = [&](Bool isPrimed) {
    Reals rests = addAcross(lanes, addTerms(cell, inputs, early));
    for (auto [rest, side] : llvm::zip_equal(rests, row.sides))
      rest = side - k.shuffleFrom(rest, last);
    Int fresh = block.substitute(row, isPrimed, rests) ^ solved.get();
    k.when(((fresh >> k.lane()) & 1) != 0,
           [&] { publish(row, block.results(row, rests)); });
    solved.set(solved.get() | fresh);
  };
  k.loopWhile([&] { return solved.get() != all; },
              [&] {
                Int ready = k.ballot(poll(cell, inputs));
                Bool isPrimed = ((ready & members) == members) &
                                (((all >> k.lane()) & 1) != 0);
                Int before = primed.get();
                primed.set(k.ballot(isPrimed));
                k.when(
                    primed.get() != before, [&] { advance(isPrimed); },
                    [&] { k.pause(); });
              });
}

void Substitution::solveSlice(Int slice, Bool isFirst) const {
  Bool exists = slice < k.scalar("sliceCount");
  Ints record = recordOf(slice, exists);
  Cell cell = loadCell(slice, exists);
  Int lane = k.lane(), below = (k.integer(1) << lane) - 1,
      ends = record[RowEnds],
      start = k.integer(kWarpSize) - leadingZeros(ends & below);
  Bool isLast = ((ends >> lane) & 1) != 0;
  RowLanes lanes{
      ends, popCount(ends & below), (below * 2 + 1) & (k.integer(-1) << start),
      lane - start,
      k.reduce(Reduction::Max, select(isLast, lane - start, k.integer(0)))};
  // Without shuffles, the lane of a row's last cell finishes it.
  OwnRow row(k, record[FirstPosition] + (own.shuffles ? lane : lanes.number),
             own.shuffles ? lane < popCount(ends) : isLast, firstColumn,
             own.vector);
  std::optional<DiagonalBlock> block;
  if (own.shuffles)
    block.emplace(k,
                  k.sharedInts() +
                      (kTicketBytes + chunkBytes(own, k.elementType())) / 4 +
                      k.warpId() * (DiagonalBlock::bytes(k.elementType()) / 4),
                  cell, record[FirstPosition], lanes.number, own.vector);
  if (own.lag)
    k.when(isFirst, [&] { awaitFront(record[FirstLevel]); });

  LongSums early(k, own.vector);
  cell = addEarlySlices(cell, slice, record[SliceCount], early);
  if (block)
    finishByShuffles(lanes, cell, early.finish().get(), row, *block);
  else
    finishByPolls(lanes, cell, early.finish().get(), row);
}

int64_t SolveKernel::sharedBytes(ElementType type) const {
  return kTicketBytes + chunkBytes(*this, type) +
         (shuffles ? block / kWarpSize * DiagonalBlock::bytes(type) : 0);
}

Result<Program> SolveKernel::generate(Plan &plan) const {
  KernelBuilder k("substitute", block, plan.type);
  if (occupancy)
    k.setOccupancy(occupancy);
  Substitution body(k, *this);
  SD_ASSIGN(LaunchStep launch,
            finishLaunch(k, plan,
                         concat(ceilDivText("sliceCount", chunk()),
                                " * tiles * ", cluster),
                         sharedBytes(plan.type)));
  launch.cluster = cluster;
  return Program{
      .packers = {{kLevelPacker,
                   "",
                   {{"run", run}, {"vector", vector}, {"group", group}}}},
      .onCall = {AssignStep{"tiles", ceilDivText("width", vector)}, launch}};
}
