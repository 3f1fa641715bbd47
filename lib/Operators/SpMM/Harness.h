//===- Harness.h - Checking and timing SpMV and SpMM ------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_HARNESS_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_HARNESS_H

#include "Baseline.h"

#include <list>

namespace sparseditto {

class SpMMHarness final : public Harness {
public:
  SpMMHarness(Device &device, const Patterns &patterns)
      : device(device), pattern(patterns.matrix), cusparse(device) {}

  Status prepare(const Plan &plan) override;
  Result<Finding> enter(const Plan &plan, Trial &trial, Judge judge) override;
  Result<Baseline> measureBaseline(const Vendor &vendor,
                                   const Signature &signature) override;
  void release() override;

private:
  Status select(const Signature &signature);
  /// The latest packings are kept for the trials that need them.
  Result<std::shared_ptr<const PackedPattern>>
  pack(const std::vector<PackerCall> &calls);

  Device &device;
  std::shared_ptr<const CsrPattern> pattern;
  PackingCache packingCache;
  /// The most recently used first.
  std::list<
      std::pair<std::vector<PackerCall>, std::shared_ptr<const PackedPattern>>>
      packings;
  /// It is for `selected`.
  std::unique_ptr<Gate> gate;
  Signature selected;
  VendorSpMM cusparse;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_HARNESS_H
