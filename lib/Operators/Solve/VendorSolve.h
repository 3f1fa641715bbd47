//===- VendorSolve.h - cuSPARSE's triangular solves -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SOLVE_VENDORSOLVE_H
#define SPARSEDITTO_LIB_OPERATORS_SOLVE_VENDORSOLVE_H

#include "Solve.h"
#include "sparseditto/Measure/Cusparse.h"

namespace sparseditto {

/// SpSV for one right-hand side, and else SpSM. Each has one algorithm.
class VendorSolve {
public:
  VendorSolve(Device &device, const Vendor &vendor)
      : device(device), vendor(vendor) {}
  Status analyze(const CsrArrays &arrays, const Triangle &triangle,
                 const Operands &operands);
  Status solve();

private:
  /// `last` is the workspace, or where to put its size.
  template <typename... Last>
  Status call(const auto &forVector, const auto &forMatrix, Last... last);

  Device &device;
  const Vendor &vendor;
  bool isWide = false;
  int operation = 0, type = 0;
  int64_t one = 0;
  DeviceBuffer workspace;
  const cusparse::Api &api = vendor.api;
  cusparse::Descriptor matrix{api.destroySparse},
      vectors[2] = {cusparse::Descriptor(api.destroyVector),
                    cusparse::Descriptor(api.destroyVector)},
      matrices[2] = {cusparse::Descriptor(api.destroyDense),
                     cusparse::Descriptor(api.destroyDense)},
      ofVector{api.destroySpsv}, ofMatrix{api.destroySpsm};
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SOLVE_VENDORSOLVE_H
