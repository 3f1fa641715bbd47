//===- StoredSpGEMM.h - SpGEMM on sparse tensors ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDSPGEMM_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDSPGEMM_H

#include "CompactMatrix.h"
#include "EntryList.h"
#include "sparseditto/Runtime/Compiled/StoredMatrix.h"

namespace sparseditto {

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

/// Leaves the entries of a product on the device. Refuses factors whose product
/// is not `rows` x `cols`.
Result<KeptMatrix> keepProduct(Device &device, const Plan &plan,
                               const StoredFactor &left,
                               const StoredFactor &right, int64_t rows,
                               int64_t cols);

/// A product on its way into a tensor of the program.
struct ListedProduct {
  EntryList entries;
  std::string fallbackReason;
};

/// Refuses factors whose product is not `rows` x `cols`.
Result<ListedProduct> listProduct(Device &device, const Plan &plan,
                                  const StoredFactor &left,
                                  const StoredFactor &right, int64_t rows,
                                  int64_t cols);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_STOREDSPGEMM_H
