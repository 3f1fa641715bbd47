//===- PackedMatrix.h - What a handle stands for ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H

#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Runtime/Compiled/StoredMatrix.h"

namespace sparseditto {

/// A memref of rank 1 or 2. Strides count elements, and may be 0 or negative.
struct DenseView {
  void *data = nullptr;
  int64_t rows = 0, cols = 1, rowStride = 1, colStride = 1;
};

/// A bound matrix that takes values and operands as MLIR programs hold them.
class PackedMatrix {
public:
  static Result<PackedMatrix> pack(Device &device, const Plan &plan,
                                   const StoredMatrix &stored, bool transposed);

  /// The values are in the order of the stored matrix.
  Status setValues(const DenseView &values, bool onDevice);

  /// Work on device operands is left on the device's stream.
  Status multiply(const DenseView &x, const DenseView &y, bool onDevice,
                  double alpha, double beta);

  const BoundMatrix &bound() const { return matrix; }

private:
  PackedMatrix(Device &device, BoundMatrix matrix, ValueMap valueMap)
      : device(&device), matrix(std::move(matrix)),
        valueMap(std::move(valueMap)) {}

  template <typename T>
  Status setHostValues(const T *values, int64_t stride);
  template <typename T>
  Status multiplyOnHost(const DenseView &x, const DenseView &y,
                        const Operands &operands);
  Status multiplyOnDevice(const DenseView &x, const DenseView &y,
                          Operands operands);

  Device *device;
  BoundMatrix matrix;
  ValueMap valueMap;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_PACKEDMATRIX_H
