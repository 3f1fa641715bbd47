//===- StoredValues.h - A tensor's values in another type -------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDVALUES_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDVALUES_H

#include "sparseditto/Runtime/Compiled/TensorFormat.h"

#include <vector>

namespace sparseditto {

/// `count` copies of the low `bytes` bytes of `bits`.
std::vector<char> repeatValue(int64_t bits, int64_t bytes, int64_t count);

/// From a real type, I1 or I32 to F32, F64, I32, or I1 in words of 32 bits. A
/// real that no I32 holds becomes 0 there.
std::vector<char> convertStored(const void *values, int64_t count,
                                ScalarType from, ScalarType to);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDVALUES_H
