//===- Baseline.h - The fastest right cuSPARSE configuration ----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_BASELINE_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_BASELINE_H

#include "Gate.h"
#include "sparseditto/Measure/Vendor.h"

namespace sparseditto {

class VendorSpMM {
public:
  explicit VendorSpMM(Device &device) : device(device) {}

  /// Tries every format and algorithm on the gate's task, with conversion and
  /// preprocessing done beforehand. Formats are kept until `forgetFormats`.
  /// cuSPARSE needs the matrix in the operand's type, which spares it bytes.
  Result<Baseline> measure(const Vendor &vendor, Gate &gate,
                           const CsrPattern &pattern, ElementType type,
                           int64_t width, const DenseForm &dense);
  void forgetFormats() { formats.clear(); }

private:
  struct Format;
  struct Algorithm;
  class Call;

  /// Rounds the gate's f32 `values` to `half`, and returns a copy in that type.
  Result<DeviceBuffer> narrowValues(DeviceAddress values, int64_t count,
                                    ElementType half);
  Status uploadFormats(const CsrPattern &pattern, ElementType type,
                       DeviceAddress values);

  Device &device;
  std::vector<std::shared_ptr<Format>> formats;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_BASELINE_H
