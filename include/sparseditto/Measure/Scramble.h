//===- Scramble.h - One hash function for host and kernels ------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_SCRAMBLE_H
#define SPARSEDITTO_MEASURE_SCRAMBLE_H

#include <cstdint>

namespace sparseditto {

/// SplitMix64, on a uint64_t or on a kernel's Int of 64 bits.
template <typename Word>
Word scramble(Word index, Word seed) {
  Word h = (index + 1) * int64_t(0x9e3779b97f4a7c15) + seed;
  h = (h ^ h >> 30) * int64_t(0xbf58476d1ce4e5b9);
  h = (h ^ h >> 27) * int64_t(0x94d049bb133111eb);
  return h ^ h >> 31;
}

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_SCRAMBLE_H
