//===- BoundMatrix.h - A matrix ready for products --------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_BOUNDMATRIX_H
#define SPARSEDITTO_RUNTIME_BOUNDMATRIX_H

#include "sparseditto/Runtime/Instance.h"

namespace sparseditto {

/// A pattern packed for a plan. It is right for any pattern and any operands:
/// where the tuned program refuses them, the plan's generic one runs.
///
/// It has one workspace, so its calls must be ordered: on one stream, or by the
/// caller. Bind twice to have two calls in flight.
class BoundMatrix {
public:
  /// Neither `plan` nor `pattern` is needed afterwards. `valueOrder` is that of
  /// packPattern.
  static Result<BoundMatrix> bind(Device &device, const Plan &plan,
                                  const CsrPattern &pattern,
                                  std::span<const int32_t> valueOrder = {});

  /// Binds the transpose of `pattern`, which is also how to bind a CSC matrix.
  /// Values still come in the order of `pattern`.
  static Result<BoundMatrix> bindTransposed(Device &device, const Plan &plan,
                                            const CsrPattern &pattern);

  /// `values` is device memory with one element for each entry, in CSR order.
  Status setValues(DeviceAddress values, Stream stream);
  /// The same from host memory, finished on return.
  Status setHostValues(const void *values);

  /// Allocates nothing and does not synchronise.
  Status multiply(const Operands &operands, Stream stream);
  /// The same for operands in host memory, finished on return. `x` and `y`
  /// replace the addresses in `operands`.
  Status multiplyOnHost(const void *x, void *y, Operands operands);

  /// Why the last call ran the generic program. Empty if it ran the tuned one.
  const std::string &fallbackReason() const { return reason; }

  int64_t rows() const { return rowCount; }
  int64_t cols() const { return colCount; }
  int64_t entries() const { return entryCount; }
  /// Of the matrix's values.
  ElementType elementType() const { return type; }
  ElementType operandType() const { return dense.operandType(type); }
  ElementType resultType() const { return dense.resultType(type); }

private:
  BoundMatrix() = default;
  /// For a program that takes any width.
  Status callInStrips(Instance &program, const Operands &operands,
                      Stream stream) const;

  Device *device = nullptr;
  ElementType type = ElementType::F32;
  DenseForm dense;
  int64_t rowCount = 0, colCount = 0, entryCount = 0;
  std::unique_ptr<Instance> tuned, generic;
  bool hasValues = false, isTunedForAnyWidth = false;
  std::string reason;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_BOUNDMATRIX_H
