//===- PatchSums.cpp - Summing a patch in registers -----------------------===//

#include "PatchSums.h"
#include "sparseditto/Codegen/Sums.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

std::pair<Bool, Int> spgemm::findLaneIn(Int mask) {
  KernelBuilder &k = *mask.k;
  Int lane = k.lane();
  return {(mask & k.integer(1) << lane) != 0, popCount(mask & bitsBelow(lane))};
}

PatchTerm::PatchTerm(Int mask, Int first) {
  auto [isSet, below] = findLaneIn(mask);
  active = isSet;
  value = (mask.k->reals("bValues") + (first + below)).load({.active = active});
}

void spgemm::addStep(llvm::MutableArrayRef<Real> sums,
                     llvm::ArrayRef<Real> factors, const PatchTerm &term,
                     bool isCareful) {
  for (auto [sum, factor] : llvm::zip_equal(sums, factors)) {
    Bool exists;
    if (isCareful)
      exists =
          term.active & (bitsOf(factor) != bitsOf(missingFactor(*factor.k)));
    sum = select(exists, fma(factor, term.value, sum), sum);
  }
}

Reals spgemm::sumPatch(KernelBuilder &k, llvm::function_ref<Reals(bool)> sum) {
  Reals quick = sum(false);
  Sums sums(k, int(quick.size()));
  sums.set(quick);
  Real zero = k.real(0), probe = zero;
  for (Real own : quick)
    probe = fma(own, zero, probe);
  k.when(k.ballot(probe != zero) != 0, [&] { sums.set(sum(true)); });
  return sums.get();
}
