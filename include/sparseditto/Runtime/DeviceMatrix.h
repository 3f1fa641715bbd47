//===- DeviceMatrix.h - A matrix that multiplies operands -------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_DEVICEMATRIX_H
#define SPARSEDITTO_RUNTIME_DEVICEMATRIX_H

#include "sparseditto/Runtime/Instance.h"

namespace sparseditto {

/// It has one workspace, so its calls must be ordered: on one stream, or by the
/// caller.
class DeviceMatrix {
public:
  virtual ~DeviceMatrix() = default;

  /// It can be captured in a graph.
  virtual Status multiply(const Operands &operands, Stream stream) = 0;
  /// The same for operands in host memory, finished on return. `x` and `y`
  /// replace the addresses in `operands`.
  Status multiplyOnHost(const void *x, void *y, Operands operands);

  int64_t rows() const { return rowCount; }
  int64_t cols() const { return colCount; }
  int64_t entries() const { return entryCount; }
  /// Of the matrix's values.
  ElementType elementType() const { return type; }
  ElementType operandType() const { return dense.operandType(type); }
  ElementType resultType() const { return dense.resultType(type); }
  const Algebra &algebra() const { return dense.algebra; }

protected:
  Status checkOperands(const Operands &operands) const;
  bool hasResult(const Operands &operands) const {
    return rowCount && operands.width;
  }

  Device *device = nullptr;
  ElementType type = ElementType::F32;
  DenseForm dense;
  int64_t rowCount = 0, colCount = 0, entryCount = 0;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_DEVICEMATRIX_H
