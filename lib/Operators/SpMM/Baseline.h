//===- Baseline.h - The vendor's fastest right products ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_BASELINE_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_BASELINE_H

#include "Gate.h"
#include "sparseditto/Measure/Cusparse.h"
#include "sparseditto/Measure/Timer.h"

namespace sparseditto {

/// A matrix on the device, in one of the formats that cuSPARSE takes.
struct VendorFormat {
  enum Kind : uint8_t { Csr, Coo, SlicedEll, Bsr, BlockedEll } kind;
  std::string name;
  /// The height of a slice, or the side of a block.
  int64_t size;
  /// Rounded up to whole blocks.
  int64_t rows, cols;
  /// CSR has none of its own, and COO only `offsets`, with the row of each
  /// entry: the rest are the gate's. Blocked-ELL has no offsets.
  DeviceBuffer offsets, columns, values;
};

/// CSR, and then every format whose padding is sane. `values` are the CSR's.
Result<std::vector<VendorFormat>> convertForVendor(Device &device,
                                                   const CsrPattern &pattern,
                                                   DeviceAddress values,
                                                   ElementType type);

/// Tries every format and algorithm on the gate's task, with conversion and
/// preprocessing done beforehand. It fills `formats` if that is empty.
/// The vendor needs the matrix in the operand's type, which spares it bytes.
/// Its peers are any newer cuSPARSE, and cuBLAS from 2% density on.
Result<Baseline> measureSpMM(Device &device, const Vendor &vendor, Gate &gate,
                             CallContext &context, const CsrPattern &pattern,
                             const Signature &signature,
                             std::vector<VendorFormat> &formats);

/// See Harness::measureStartup. The gate is for `signature`.
Result<Startup> timeSpMMStartup(Device &device, PrecompiledKernels &kernels,
                                const Vendor *vendor, Gate &gate,
                                const CsrPattern &pattern,
                                const Signature &signature, int64_t calls);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_BASELINE_H
