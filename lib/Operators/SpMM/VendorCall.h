//===- VendorCall.h - One of cuSPARSE's products ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_VENDORCALL_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_VENDORCALL_H

#include "Baseline.h"

namespace sparseditto {

/// The usual winners come first, so that the rest can be dismissed quickly.
inline constexpr struct VendorAlgorithm {
  VendorFormat::Kind kind;
  bool forVectors;
  int number;
  const char *name;
  /// Whether it is one of cusparseSpMVOp.
  bool isPlanned = false;
} kVendorAlgorithms[] = {{VendorFormat::Csr, true, 2, "alg1"},
                         {VendorFormat::Csr, true, 1, "op1", true},
                         {VendorFormat::Csr, true, 2, "op2", true},
                         {VendorFormat::Coo, true, 1, "alg1"},
                         {VendorFormat::SlicedEll, true, 5, "alg1"},
                         {VendorFormat::Csr, true, 3, "alg2"},
                         {VendorFormat::Coo, true, 4, "alg2"},
                         {VendorFormat::Bsr, true, 6, "alg1"},
                         {VendorFormat::Csr, false, 12, "alg3"},
                         {VendorFormat::Coo, false, 5, "alg4"},
                         {VendorFormat::Coo, false, 1, "alg1"},
                         {VendorFormat::Csr, false, 6, "alg2"},
                         {VendorFormat::Csr, false, 4, "alg1"},
                         {VendorFormat::Coo, false, 2, "alg2"},
                         {VendorFormat::Coo, false, 3, "alg3"},
                         {VendorFormat::Bsr, false, 14, "alg1"},
                         {VendorFormat::BlockedEll, false, 13, "alg1"}};

/// One format and algorithm on the gate's operands.
struct VendorCall {
  /// Makes the first call too. Fails if cuSPARSE does not offer this
  /// combination, or has no room for it.
  Status prepare(Device &device, const VendorFormat &format, const Gate &gate,
                 int64_t entries, DeviceAddress csrValues,
                 const Operands &operands, bool preprocess);
  Status run() const;
  Status plan(Device &device);
  int invoke(cusparse::Api::Phase phase, uintptr_t last) const;

  const cusparse::Api &api;
  cusparse::Handle handle;
  const Signature &signature;
  int algorithm;
  /// Whether its workspace comes from Device::allocatePooled.
  bool isPooled = false;
  bool isPlanned = false;
  bool isVector = signature.width == 1;
  DeviceBuffer workspace;
  cusparse::Descriptor a{api.destroySparse},
      x{isVector ? api.destroyVector : api.destroyDense},
      y{isVector ? api.destroyVector : api.destroyDense};
  cusparse::Descriptor analysis{api.destroySpmvOp},
      planned{api.destroySpmvOpPlan};
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_VENDORCALL_H
