//===- Runs.cpp - Summing runs of sorted products -------------------------===//

#include "Runs.h"

using namespace sparseditto;
using namespace sparseditto::product;
using Shuffle = KernelBuilder::Shuffle;

Runs::Runs(KernelBuilder &k, llvm::ArrayRef<Bool> ends)
    : own(k.integer(0)), k(k), ends(ends) {
  for (Bool isLast : ends)
    own = own + select(isLast, k.integer(1), k.integer(0));
  before = scanWarp(k, own) - own;
  total = k.reduce(Reduction::Add, own);
}

/// What the lanes below have left of the entry that this lane begins within.
static Real carryInto(KernelBuilder &k, Real tail, Bool endsAny) {
  Int lane = k.lane(), enders = k.ballot(endsAny);
  Var<Real> carried(tail);
  k.when(enders != -1, [&] {
    // How far it is down to the nearest lane that ends an entry.
    Int reach = min(leadingZeros(enders << (lane ^ 31)), lane);
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      Real below = k.shuffle(Shuffle::Up, carried.get(), distance);
      carried.set(
          select(reach >= distance, carried.get() + below, carried.get()));
    }
  });
  return select(lane == 0, k.real(0), k.shuffle(Shuffle::Up, carried.get(), 1));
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
