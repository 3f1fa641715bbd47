//===- Accuracy.h - How long a sum may be -----------------------*- C++ -*-===//
//
// A result is off by at most half a unit in the last place, of the sum of its
// terms' sizes, for each rounding that one of its terms passes through. Equal
// terms come close to that. The tolerance allows 167 roundings in f32 and 900
// in f64, so a longer sum must be a tree, or carry its errors along.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_ACCURACY_H
#define SPARSEDITTO_RUNTIME_ACCURACY_H

#include "sparseditto/Runtime/DenseForm.h"

namespace sparseditto {

/// How far a sum in `type` may be off, as a share of its terms' sizes.
constexpr double toleranceOf(ElementType type) {
  return type == ElementType::F64 ? 1e-13 : 1e-5;
}

/// The most terms that may be added in any order, as atomics do. The rest of
/// the tolerance is for shuffles, alpha, beta and a bias.
constexpr int longestSum(ElementType type) {
  return type == ElementType::F64 ? 880 : 156;
}

/// The most terms that a thread adds in turn, if its sum is one of many pieces.
constexpr int longestChain(ElementType type) {
  return type == ElementType::F64 ? 768 : 128;
}

/// The roundings that one sparseditto.mma in f32 is worth at most. It adds two
/// groups of products, and cuts off each term and each group's sum.
constexpr int mmaRoundings(bool hasPairs) { return hasPairs ? 22 : 14; }

/// Values for checking sums of equal terms. The rounding errors of the first
/// lean one way. The second is subnormal in f32, where atomics may flush it.
constexpr double kInexactTerm = 0.1, kSubnormalTerm = 0x1p-140;

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_ACCURACY_H
