//===- Slice.cpp - What a warp holds of its slice -------------------------===//

#include "Slice.h"

using namespace sparseditto;
using namespace sparseditto::solve;
using llvm::ArrayRef;

OwnRow::OwnRow(KernelBuilder &k, Int position, Bool exists, Int firstColumn,
               int columns)
    : position(position) {
  int64_t bytes = sizeOf(k.elementType());
  row = (k.ints("order") + position).load({Access::Constant, exists});
  Real one = k.real(1), diagonal = (k.reals("diagonal") + position)
                                       .load({Access::Constant, exists, one});
  // Beyond these the inverse would lose digits or overflow.
  double limit = bytes == 8 ? 0x1p1000 : 0x1p120, step = 0x1p60;
  scale = select(abs(diagonal) <= k.real(1 / limit), k.real(step),
                 select(abs(diagonal) <= k.real(limit), one, k.real(1 / step)));
  inverse = one / (diagonal * scale);
  Buffer<Real> given =
      (k.reals("x") + firstColumn).stride(row, k.scalar("ldx") * bytes);
  for (int column = 0; column < columns; ++column)
    sides.push_back((given + column)
                        .load({.active = exists & (firstColumn + column <
                                                   k.scalar("width"))}));
}

Reals OwnRow::divide(ArrayRef<Real> rests) const {
  return llvm::map_to_vector<4>(
      rests, [&](Real rest) { return rest * scale * inverse; });
}

DiagonalBlock::DiagonalBlock(KernelBuilder &k, Buffer<Int> room, Cell &cell,
                             Int firstPosition, Int number, int columns)
    : k(k), values((room + 2 * kWarpSize).asReals(k.elementType())),
      needs(k.integer(0)), sums(k, columns) {
  Int zero = k.integer(0), all = zero;
  Ints bits;
  for (Int position : cell.positions)
    all = all | bits.emplace_back(select(
                    position >= firstPosition,
                    k.integer(1) << ((position - firstPosition) & 31), zero));
  // For each row, the columns that it has, and those that it has twice.
  Buffer<Int> once = room, twice = room + kWarpSize;
  Var<Int> staying(zero);
  k.when(k.ballot(all != 0) != 0, [&] {
    k.warpBarrier();
    for (Buffer<Int> masks : {once, twice})
      (masks + k.lane()).store(zero);
    k.warpBarrier();
    for (Int bit : bits)
      k.when(bit != 0, [&] {
        k.when(((once + number).fetchOr(bit) & bit) != 0,
               [&] { (twice + number).fetchOr(bit); });
      });
    k.warpBarrier();
    staying.set((twice + number).load({.active = all != 0}));
    for (size_t i = 0; i < bits.size(); ++i)
      k.when((bits[i] & (staying.get() ^ -1)) != 0, [&] {
        (rowOf(number) + (cell.positions[i] - firstPosition))
            .store(cell.values[i]);
      });
    needs.set(once[k.lane()] ^ twice[k.lane()]);
    k.warpBarrier();
  });
  for (auto [bit, position, value] :
       llvm::zip_equal(bits, cell.positions, cell.values)) {
    Bool isTaken = (bit & (staying.get() ^ -1)) != 0;
    position = select(isTaken, k.integer(-1), position);
    value = select(isTaken, k.real(0), value);
  }
}

Reals DiagonalBlock::results(const OwnRow &own, ArrayRef<Real> rests) const {
  Reals left = sums.get();
  for (auto [sum, rest] : llvm::zip_equal(left, rests))
    sum = rest - sum;
  return own.divide(left);
}

Int DiagonalBlock::substitute(const OwnRow &own, Bool isPrimed,
                              ArrayRef<Real> rests) const {
  // A row takes its terms in order, so its bits do not depend on the timing.
  auto next = [&] { return needs.get() & (k.integer(0) - needs.get()); };
  Var<Int> solved(k.integer(0));
  auto advances = [&] { return (solved.get() & next()) != 0; };
  k.loopWhile(
      [&] {
        solved.set(k.ballot(isPrimed & (needs.get() == 0)));
        return k.ballot(advances()) != 0;
      },
      [&] {
        Int source = k.integer(31) - leadingZeros(next() | 1);
        Real factor = (rowOf(k.lane()) + source).load({.active = advances()});
        sums.addProduct(factor,
                        llvm::map_to_vector(results(own, rests),
                                            [&](Real result) {
                                              return k.shuffleFrom(result,
                                                                   source);
                                            }),
                        advances());
        needs.set(needs.get() ^ (solved.get() & next()));
      });
  return solved.get();
}
