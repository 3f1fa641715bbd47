//===- AddTerms.cpp - Adding products to sums in shared memory ------------===//

#include "RowWalk.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// The hardware's own addition is a loop that takes a turn for each bank
/// conflict. This takes the sum out, adds to it and puts it back, and goes on
/// only if another thread has put something there meanwhile.
static void addByExchange(llvm::ArrayRef<Bool> active, Reals values,
                          llvm::ArrayRef<Buffer<Real>> places) {
  KernelBuilder &k = *values[0].k;
  Real nothing = k.real(-0.0, places[0].elementBytes() == 4 ? ElementType::F32
                                                            : ElementType::F64);
  llvm::SmallVector<Var<Real>> held;
  for (auto [isActive, place] : llvm::zip(active, places)) {
    Var<Real> own = held.emplace_back(nothing);
    k.when(isActive, [&] { own.set(place.exchange(nothing)); });
  }
  for (auto [isActive, place, value, own] :
       llvm::zip(active, places, values, held))
    k.when(isActive, [&] { own.set(place.exchange(own.get() + value)); });
  for (auto [place, own] : llvm::zip(places, held))
    k.loopWhile(
        [&] { return own.get() != nothing; },
        [&] { own.set(place.exchange(place.exchange(nothing) + own.get())); });
}

void spgemm::addTerms(const Team &team, const Terms &terms,
                      llvm::ArrayRef<Buffer<Real>> places, bool marks) {
  KernelBuilder &k = team.k;
  ElementType type = team.bin.sumType();
  auto marked = [&](Real value) {
    return marks ? value + k.real(0, type) : value;
  };
  llvm::SmallVector<Bool> active;
  Reals products;
  for (auto [term, place] : llvm::zip(terms, places)) {
    Real a = convert(term.a, type), b = convert(term.b, type);
    if (team.bin.settings.exchange) {
      active.push_back(term.active);
      products.push_back(marked(a * b));
      continue;
    }
    if (!team.bin.isOrdered()) {
      k.when(term.active, [&] { place.addAtomically(marked(a * b)); });
      continue;
    }
    k.when(term.active, [&] { place.store(marked(fma(a, b, place.load()))); });
    team.bin.crew() > kWarpSize ? k.barrier() : k.warpBarrier();
  }
  if (!products.empty())
    addByExchange(active, products, places);
}
