//===- Patterns.h - From the caller's CSR to ours ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_CAPI_PATTERNS_H
#define SPARSEDITTO_LIB_RUNTIME_CAPI_PATTERNS_H

#include "Calls.h"

#include "sparseditto/Runtime/Ladder.h"
#include "sparseditto/Runtime/ValueGather.h"

namespace sparseditto::capi {

constexpr uint64_t kTypeFlags = SPARSEDITTO_F16_OPERANDS |
                                SPARSEDITTO_BF16_OPERANDS |
                                SPARSEDITTO_NARROW_RESULT;
constexpr uint64_t kLadderFlags =
    SPARSEDITTO_FIXED_VALUES | SPARSEDITTO_DETERMINISTIC;

inline bool isTransposed(const SparsedittoCsr &csr) {
  return csr.flags & SPARSEDITTO_TRANSPOSE;
}

/// Refuses what cannot be the caller's array of values.
inline Status checkValues(const ValueGather &gather, const void *values,
                          const char *name) {
  return checkArray(values, gather.givenCount, gather.elementBytes, name);
}

/// Checks that its fields may be read.
Status checkStructure(const SparsedittoCsr *csr);
/// Checks all but the contents of the arrays.
Status checkDescription(const SparsedittoCsr *csr, ElementType type,
                        const DenseForm &dense = {});

/// Takes a checked description, and names the first bad offset or entry. The
/// result is the transpose if `transposed`, whatever the flags say.
Result<ImportedPattern> importPattern(Device &device, const SparsedittoCsr &csr,
                                      bool transposed, Stream stream);

/// Refuses a pattern whose transpose does not fit in the host's memory.
Status checkTransposable(const CsrPattern &pattern);

/// Checks as importPattern does, but the rows stay in the caller's order, with
/// duplicates. Arrays in host memory need no device.
Result<CsrPattern> copyPattern(Device *device, const SparsedittoCsr &csr,
                               Stream stream);

constexpr const char *kMustBeOnDevice =
    "the arrays are used where they are, so they must be in device memory";

/// Checks a description for precompiled kernels, whose result has the operands'
/// type if `narrowsResult`. The arrays have no values yet.
Result<CsrArrays> borrowArrays(const SparsedittoCsr *csr, bool narrowsResult);

/// If the GPU has found a bad index, this finds out on the host which one it
/// is, and fails. It passes over any other failure.
Status nameBadIndex(Call &call, Device &device, const SparsedittoCsr &csr,
                    const Failure &failure);

} // namespace sparseditto::capi

#endif // SPARSEDITTO_LIB_RUNTIME_CAPI_PATTERNS_H
