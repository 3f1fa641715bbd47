//===- Transpose.h - Transposing on the GPU ---------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_TRANSPOSE_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_TRANSPOSE_H

#include "sparseditto/Runtime/Ladder.h"
#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto::ladder {

/// A copy whose rows have their entries in the order of the original's. Its
/// memory is pooled, so it must outlive its work.
class Transpose {
public:
  /// The indices of `of` have 32 bits and have been checked. It is finished on
  /// return, and has no values yet.
  static Result<Transpose> create(PrecompiledKernels &kernels,
                                  const CsrArrays &of, Stream stream,
                                  bool hasValues = true);

  /// `given` is in the order of the original.
  Status setValues(DeviceAddress given, Stream stream);
  /// The number that each entry has in the original.
  DeviceAddress sourceOfEach() const { return sources.address(); }
  int64_t deviceBytes() const {
    return rowPtr.size() + colIdx.size() + sources.size() + values.size();
  }

  CsrArrays arrays;

private:
  Transpose() = default;
  Status sort(KernelCalls &calls, const CsrArrays &of,
              std::span<DeviceBuffer, 3> scratch);

  const LoadedPlan *loaded = nullptr;
  DeviceBuffer rowPtr, colIdx, sources, values;
};

/// Writes the row of each entry. `calls` are those of the plan for transposing.
Status listRows(KernelCalls &calls, const CsrArrays &of, DeviceAddress to);

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_TRANSPOSE_H
