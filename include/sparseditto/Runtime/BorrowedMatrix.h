//===- BorrowedMatrix.h - A caller's CSR arrays, as they are ----*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_BORROWEDMATRIX_H
#define SPARSEDITTO_RUNTIME_BORROWEDMATRIX_H

#include "sparseditto/Runtime/DeviceMatrix.h"
#include "sparseditto/Runtime/Overlap.h"
#include "sparseditto/Runtime/Precompiled.h"

#include <array>

namespace sparseditto {

/// A matrix in device memory. Its rows may be unsorted and repeat columns.
struct CsrArrays {
  int64_t rows = 0, cols = 0;
  /// The length of `colIdx`, of which the rows may leave the end unused.
  int64_t entries = 0;
  DeviceAddress rowPtr = 0, colIdx = 0, values = 0;
  ElementType type = ElementType::F32;
  /// Whether they have 64 bits, not 32.
  bool hasWideRowPtr = false, hasWideColIdx = false;
  /// Whether the caller vouches for the columns.
  bool hasValidColumns = false;
};

/// Multiplies with precompiled kernels, so that nothing is packed or compiled
/// first. Every product reads the arrays, and only the values may change.
class BorrowedMatrix final : public DeviceMatrix {
public:
  static constexpr const char *kBadIndex = "an index is out of range";

  /// Checks the indices after the work on `stream`, and is finished on return.
  /// `kernels` must outlive it.
  static Result<BorrowedMatrix> create(PrecompiledKernels &kernels,
                                       const CsrArrays &arrays, Stream stream);

  Status multiply(const Operands &operands, Stream stream) override;

private:
  BorrowedMatrix() = default;
  Status prepare(Instance &preparer, const CsrArrays &arrays, Stream stream);

  std::array<StridedArray, 3> borrowed = {};
  PrecompiledKernels::Set *plans = nullptr;
  /// The values of the names that the first plan has left.
  std::vector<int64_t> prepared;
  DeviceBuffer workspace;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_BORROWEDMATRIX_H
