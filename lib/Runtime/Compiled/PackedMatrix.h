//===- PackedMatrix.h - What a handle stands for ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H

#include "WorkQueue.h"
#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Runtime/Compiled/StoredMatrix.h"
#include "sparseditto/Runtime/Ladder.h"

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
struct PackedMatrix {
  /// The result has no values yet. With `kernels` it climbs the ladder, and
  /// only the plan's types count.
  static Result<PackedMatrix> pack(Device &device, WorkQueue &queue,
                                   const Plan &plan, const StoredMatrix &stored,
                                   bool transposed,
                                   PrecompiledKernels *kernels);

  /// The values are in the order of the stored matrix.
  Status setValues(const DenseView &values, bool onDevice);

  /// The same for contiguous values on the host, unless it has those already.
  /// Returns whether they were new.
  Result<bool> updateValues(const DenseView &values);

  /// Checks views of device memory, and puts them into `operands`. The bias
  /// may be null.
  Status setOperands(Operands &operands, const DenseView &x, const DenseView &y,
                     const DenseView *bias) const;
  /// What a product would read and write in CSR, with perfect caches.
  int64_t bytesMoved(int64_t width) const;

  DeviceMatrix &matrix() const {
    return bound ? static_cast<DeviceMatrix &>(*bound) : *ladder;
  }

  Device &device;
  WorkQueue &queue;
  /// It has either this,
  std::unique_ptr<BoundMatrix> bound;
  /// or these. The last array has the values.
  std::vector<DeviceBuffer> arrays;
  std::unique_ptr<Ladder> ladder;
  ValueMap valueMap;
  /// If set, values come in that type and not in the plan's.
  std::optional<ElementType> half;

  /// What it was made from, if it goes to the Shelf when it is released.
  struct Origin {
    int64_t site;
    size_t hash;
    std::vector<std::string> pattern;
    /// Absent if they are not known.
    std::optional<std::string> values;
  };
  std::optional<Origin> origin;

private:
  Status setDeviceValues(DeviceAddress values);
  template <typename T>
  Status setHostValues(const T *values, int64_t stride);
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H
