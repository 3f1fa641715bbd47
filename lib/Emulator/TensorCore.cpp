//===- TensorCore.cpp - The arithmetic of sparseditto.mma -----------------===//
//
// It follows Fasi, Higham, Mikaitis and Pranesh, "Numerical behavior of NVIDIA
// tensor cores" (2021).
//
//===----------------------------------------------------------------------===//

#include "TensorCore.h"

#include "sparseditto/Matrix/Half.h"

#include <bit>
#include <cmath>
#include <numeric>

using namespace sparseditto;
using namespace sparseditto::emulator;

Fragment::Fragment(MmaType factors, const MmaUnits &units) {
  ElementType half =
      factors == MmaType::F16 ? ElementType::F16 : ElementType::BF16;
  for (size_t i = 0; i < std::size(numbers); ++i)
    for (int j : {0, 1})
      numbers[i][j] = factors >= MmaType::F16
                          ? widenHalf(uint16_t(units[i] >> 16 * j), half)
                      : j ? 0
                      : factors == MmaType::F64
                          ? std::bit_cast<double>(units[i])
                          : std::bit_cast<float>(uint32_t(units[i]) & ~0x1fffU);
}

/// The terms keep 25 bits of `largest`, and their sum is cut off too.
static double addCuttingOff(std::span<const double> terms, double largest) {
  double sum = std::accumulate(terms.begin(), terms.end(), 0.0);
  if (!std::isfinite(sum) || largest == 0)
    return sum;
  double unit = std::ldexp(1, std::ilogb(largest) - 24);
  sum = 0;
  for (double term : terms)
    sum += std::trunc(term / unit) * unit;
  auto rounded = float(sum);
  return std::isfinite(rounded) && std::abs(rounded) > std::abs(sum)
             ? std::nextafter(rounded, 0.0F)
             : rounded;
}

void emulator::multiplyFragments(MmaType factors,
                                 std::span<const Fragment, 32> warp, int lane,
                                 MmaUnits &own) {
  bool isDouble = factors == MmaType::F64;
  // A subnormal factor is aligned as the least normal one would be.
  auto nominal = [least = factors == MmaType::F16 ? 0x1p-14
                                                  : 0x1p-126](double factor) {
    return factor == 0 ? 0 : std::max(std::abs(factor), least);
  };
  for (int i = 0; i < 4; ++i) {
    uint64_t &bits = own[6 + i];
    double sum = isDouble ? std::bit_cast<double>(bits)
                          : std::bit_cast<float>(uint32_t(bits));
    for (int depth : {0, 1}) {
      double terms[9] = {sum}, largest = std::abs(sum);
      for (int t = 0; t < 4; ++t) {
        const double *a = warp[lane / 4 * 4 + t].numbers[i / 2 + 2 * depth],
                     *b = warp[(lane % 4 * 2 + i % 2) * 4 + t]
                              .numbers[4 + depth];
        sum = std::fma(a[0], b[0], sum);
        for (int j : {0, 1}) {
          terms[1 + 2 * t + j] = a[j] * b[j];
          largest = std::max(largest, nominal(a[j]) * nominal(b[j]));
        }
      }
      if (!isDouble)
        sum = addCuttingOff(terms, largest);
    }
    bits = isDouble ? std::bit_cast<uint64_t>(sum)
                    : std::bit_cast<uint32_t>(float(sum));
  }
}
