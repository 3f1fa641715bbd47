//===- Runs.cpp - Summing runs of sorted products -------------------------===//

#include "Runs.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;
using Shuffle = KernelBuilder::Shuffle;

Runs::Runs(KernelBuilder &k, llvm::ArrayRef<Bool> ends, bool sparesShuffles)
    : own(k.integer(0)), k(k), ends(ends) {
  for (Bool isLast : ends)
    own = own + select(isLast, k.integer(1), k.integer(0));
  total = k.reduce(Reduction::Add, own);
  if (!sparesShuffles) {
    before = scanWarp(k, own) - own;
    return;
  }
  before = k.integer(0);
  for (int bit = 1; bit <= int(ends.size()); bit *= 2)
    before = before +
             popCount(k.ballot((own & bit) != 0) & bitsBelow(k.lane())) * bit;
}

Runs::Runs(Int endBits, int count, Int before)
    : own(popCount(endBits)), before(before), k(*endBits.k) {
  total = k.shuffle(Shuffle::From, before + own, kWarpSize - 1);
  for (int i = 0; i < count; ++i)
    ends.push_back((endBits & 1 << i) != 0);
}

Real spgemm::sumFromBelow(Real value, Int reach) {
  KernelBuilder &k = *value.k;
  Var<Real> sum(value);
  Int most = k.reduce(Reduction::Max, reach);
  std::function<void(int)> addFrom = [&](int distance) {
    k.when(most >= distance, [&] {
      Real other = k.shuffle(Shuffle::Up, sum.get(), distance);
      sum.set(select(reach >= distance, sum.get() + other, sum.get()));
      if (2 * distance < kWarpSize)
        addFrom(2 * distance);
    });
  };
  addFrom(1);
  return sum.get();
}

/// What the lanes below have left of the entry that this lane begins within.
static Real carryInto(KernelBuilder &k, Real tail, Bool endsAny) {
  Int lane = k.lane(), enders = k.ballot(endsAny);
  // How far it is down to the nearest lane that ends an entry, if any above
  // does.
  Int reach = select((enders >> lane) == 0, k.integer(0),
                     min(leadingZeros(enders << (lane ^ 31)), lane));
  return select(lane == 0, k.real(0),
                k.shuffle(Shuffle::Up, sumFromBelow(tail, reach), 1));
}

void Runs::sum(llvm::function_ref<Real(int, Real)> add,
               llvm::function_ref<void(int, Int, Real)> finish) const {
  Real zero = k.real(0), sum = zero;
  for (int i = 0; Bool isLast : ends)
    sum = select(isLast, zero, add(i++, sum));
  sum = carryInto(k, sum, own > 0);
  Int entry = before;
  for (int i = 0; Bool isLast : ends) {
    sum = add(i, sum);
    k.when(isLast, [&] { finish(i, entry, sum); });
    sum = select(isLast, zero, sum);
    entry = select(isLast, entry + 1, entry);
    ++i;
  }
}
