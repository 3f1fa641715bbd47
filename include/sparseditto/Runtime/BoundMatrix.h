//===- BoundMatrix.h - A matrix ready for products --------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_BOUNDMATRIX_H
#define SPARSEDITTO_RUNTIME_BOUNDMATRIX_H

#include "sparseditto/Runtime/DeviceMatrix.h"

namespace sparseditto {

/// A pattern packed for a plan. It is right for any pattern and any operands:
/// where the tuned program refuses them, the plan's generic one runs.
class BoundMatrix final : public DeviceMatrix {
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

  /// It allocates no device memory.
  Status multiply(const Operands &operands, Stream stream) override;

  /// Why the last call ran the generic program. Empty if it ran the tuned one.
  const std::string &fallbackReason() const { return reason; }

private:
  BoundMatrix() = default;

  std::unique_ptr<Instance> tuned, generic;
  bool hasValues = false, isTunedForAnyWidth = false;
  std::string reason;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_BOUNDMATRIX_H
