//===- PackedMatrix.h - What a handle stands for ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H

#include "WorkQueue.h"
#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Runtime/Compiled/StoredMatrix.h"

namespace sparseditto {

/// A memref of rank 1 or 2. Strides count elements, and may be 0 or negative.
struct DenseView {
  void *data = nullptr;
  int64_t rows = 0, cols = 1, rowStride = 1, colStride = 1;

  bool hasContiguousRows() const { return cols <= 1 || colStride == 1; }
  /// The stride of a dimension of one element means nothing.
  int64_t leadingDimension() const { return rows <= 1 ? cols : rowStride; }
  bool isContiguous() const {
    return hasContiguousRows() && leadingDimension() == cols;
  }
};

/// A vector of f16 or bf16 as one of f32.
std::vector<float> widenVector(const DenseView &vector, ElementType type);

/// A bound matrix that takes values and operands as MLIR programs hold them.
class PackedMatrix {
public:
  /// With `half`, values will come in that type and not in the plan's.
  static Result<PackedMatrix> pack(Device &device, WorkQueue &queue,
                                   const Plan &plan, const StoredMatrix &stored,
                                   bool transposed,
                                   std::optional<ElementType> half);

  /// The values are in the order of the stored matrix.
  Status setValues(const DenseView &values, bool onDevice);

  /// Checks views of device memory, and puts them into `operands`. The bias
  /// may be null.
  Status setOperands(Operands &operands, const DenseView &x, const DenseView &y,
                     const DenseView *bias) const;
  /// Leaves its work on the device's stream.
  Status multiply(const Operands &operands) {
    return matrix.multiply(operands, device->stream());
  }
  /// What a product would read and write in CSR, with perfect caches.
  int64_t bytesMoved(int64_t width) const;

  const BoundMatrix &bound() const { return matrix; }

private:
  PackedMatrix(Device &device, WorkQueue &queue, BoundMatrix matrix,
               ValueMap valueMap, std::optional<ElementType> half)
      : device(&device), queue(&queue), matrix(std::move(matrix)),
        valueMap(std::move(valueMap)), half(half) {}

  /// `values` has one element for each entry.
  Status upload(const void *values);
  template <typename T>
  Status setHostValues(const T *values, int64_t stride);

  Device *device;
  WorkQueue *queue;
  BoundMatrix matrix;
  ValueMap valueMap;
  std::optional<ElementType> half;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H
