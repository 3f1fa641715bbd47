//===- GatePieces.h - What all gates share ----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_GATEPIECES_H
#define SPARSEDITTO_MEASURE_GATEPIECES_H

#include "sparseditto/Codegen/KernelBuilder.h"

namespace sparseditto {

/// SplitMix64, on the host's uint64_t or on a kernel's Int of 64 bits.
template <typename Word>
Word scramble(Word index, Word seed) {
  Word h = (index + 1) * int64_t(0x9e3779b97f4a7c15) + seed;
  h = (h ^ h >> 30) * int64_t(0xbf58476d1ce4e5b9);
  h = (h ^ h >> 27) * int64_t(0x94d049bb133111eb);
  return h ^ h >> 31;
}

/// A finding if an input no longer has the bytes that it was given.
Result<std::string> findChange(Device &device, const DeviceBuffer &input,
                               std::string_view given);

namespace gate {

/// The type of references.
constexpr ElementType kWide = ElementType::F64;

/// `scramble` of a 64-bit `index` and the parameter (seed).
Int hashOf(KernelBuilder &k, Int index);
/// Between -1 and 1, with a full mantissa. An algebra of integers gets any of
/// those, and the small and the extreme ones often.
Real finiteAt(KernelBuilder &k, Int index);
/// The same, but if (poison) is not 0, then element (origin) and about one in
/// so many others are Inf or NaN. If (equal) is not 0, the rest are that.
/// Integers are then mostly neutral, so that a long row's result still varies.
Real randomAt(KernelBuilder &k, Int index);

/// Adds one to (faults)[counter] unless `isRight`.
void countFault(KernelBuilder &k, Bool isRight, int counter = 0);

inline Bool isNan(Real a) { return a != Real(a); }
inline Bool isOddity(Real a) { return isNan(a - Real(a)); }
/// The element type's tolerance, times `size`.
Real slackOf(KernelBuilder &k, Real size);
/// Whether `got` is within that.
Bool isClose(KernelBuilder &k, Real got, Real want, Real size);
/// Whether both are the same infinity, or NaN.
Bool isSameOddity(Real got, Real want);

struct Recipe {
  LaunchStep *launch;
  std::string name;
  std::function<void(KernelBuilder &)> emit;
};

/// Adds kernels to `plan`, in the form that `target` loads.
Status buildKernels(llvm::ArrayRef<Recipe> recipes, int block, ElementType type,
                    const DeviceInfo &target, Plan &plan,
                    const Algebra &algebra = {});

} // namespace gate
} // namespace sparseditto

/// SD_TRY for a Result<Finding>. It also returns a finding that is not empty.
#define SD_PASS(...)                                                           \
  do {                                                                         \
    if (auto passedStep = (__VA_ARGS__); !passedStep || !passedStep->empty())  \
      return passedStep;                                                       \
  } while (false)

#endif // SPARSEDITTO_MEASURE_GATEPIECES_H
