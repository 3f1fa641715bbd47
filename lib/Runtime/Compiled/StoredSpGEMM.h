//===- StoredSpGEMM.h - SpGEMM on sparse tensors ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDSPGEMM_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDSPGEMM_H

#include "EntryList.h"
#include "sparseditto/Runtime/Compiled/StoredMatrix.h"
#include "sparseditto/Runtime/SpGEMM.h"

namespace sparseditto {

/// A matrix of any shape, in memory that follows its entries.
struct CompactMatrix {
  /// Some of its rows and columns, which have all of its entries.
  HostSpGEMM part;
  /// Which those are, in rising order.
  std::vector<int64_t> rowIds, colIds;
};

/// A matrix in device memory, as an operand of a full SpGEMM.
struct KeptMatrix {
  DeviceCsr csr;
  DeviceBuffer rowPtr, colIdx, values;
  /// Of the product that it is.
  std::string fallbackReason;
  /// A hypersparse product is here, on the host, in place of the buffers. `csr`
  /// then has only its sizes.
  std::optional<CompactMatrix> compact;
};

struct StoredFactor {
  const StoredMatrix &matrix;
  /// In the plan's type.
  const void *values;
  bool transposed;
  /// If not null, it replaces all of the above.
  const KeptMatrix *kept = nullptr;
};

/// A product on its way into a tensor of the program.
struct ListedProduct {
  EntryList entries;
  std::string fallbackReason;
};

/// Refuses factors whose product is not `rows` x `cols`.
struct StoredSpGEMM {
  /// Leaves the entries on the device.
  Result<KeptMatrix> keep() const;
  Result<ListedProduct> list() const;

  Device &device;
  const Plan &plan;
  StoredFactor left, right;
  int64_t rows, cols;
  /// See SpGEMM::load.
  PrecompiledKernels *kernels;

private:
  Status checkShapes() const;
  bool needsCompacting() const;
  Result<CompactMatrix> compactProduct() const;
  Result<HostSpGEMM> wholeProduct() const;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDSPGEMM_H
