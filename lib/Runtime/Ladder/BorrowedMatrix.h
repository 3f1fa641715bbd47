//===- BorrowedMatrix.h - A caller's CSR arrays, as they are ----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_BORROWEDMATRIX_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_BORROWEDMATRIX_H

#include "IndexCheck.h"

#include "sparseditto/Runtime/Portfolio.h"
#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto::ladder {

/// The first step: nothing is packed or compiled, and every product reads the
/// arrays.
class BorrowedMatrix {
public:
  /// Enqueues the check of the indices.
  static Result<BorrowedMatrix> create(PrecompiledKernels &kernels,
                                       const CsrArrays &given, Stream stream);

  /// Nothing but `multiply` may use the indices until this has succeeded.
  Status awaitCheck() { return check->await(); }

  /// The operands have been checked. With a bad index it fails, and leaves the
  /// result as it was.
  Status multiply(const Operands &operands, Stream stream);
  int64_t deviceBytes() const;

  /// Its indices have 32 bits. The values may be replaced.
  CsrArrays arrays;

private:
  BorrowedMatrix() = default;
  Status prepare(std::shared_ptr<Instance> preparer, Stream stream);
  Status enqueue(const Operands &operands, Stream stream);
  Status reservePieces(const SpanDesign &design, int64_t width);

  PrecompiledKernels *kernels = nullptr;
  /// The values of the names that the preparer has left.
  std::vector<int64_t> prepared;
  int64_t spans = 0, strip = 0;
  std::unique_ptr<IndexCheck> check;
  /// For the sums of long rows. The last is the largest, and work or graphs may
  /// still have the others.
  std::vector<DeviceBuffer> pieces;
};

/// The largest power of two that divides the width, the strides and the
/// addresses, in elements of `type`.
inline int64_t multipleOf(const Operands &operands, ElementType type) {
  int64_t sizes = operands.width | operands.ldx | operands.ldy |
                  int64_t(operands.x | operands.y) / sizeOf(type);
  return sizes & -sizes;
}

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_BORROWEDMATRIX_H
