//===- Harness.h - Checking and timing SpGEMM -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_HARNESS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_HARNESS_H

#include "Gate.h"

namespace sparseditto {

/// It serves both modes.
class SpGEMMHarness final : public Harness {
public:
  /// See SpGEMMGate for `mostInFull`.
  SpGEMMHarness(Device &device, Patterns operands,
                std::optional<int64_t> mostInFull = {})
      : device(device), operands(std::move(operands)), mostInFull(mostInFull) {}

  Status prepare(const Plan &plan) override;
  Result<Finding> enter(const Plan &plan, Trial &trial, Judge judge) override;
  Result<Baseline> measureBaseline(const Vendor &vendor,
                                   const Signature &signature) override;
  void release() override;

private:
  Result<Finding> enterFull(const Plan &plan, Trial &trial, Judge judge);
  Result<Finding> enterValues(const Plan &plan, Trial &trial, Judge judge);
  Entrant entrantOf(const Plan &plan, Trial &trial,
                    const SpGEMMGate::Call &call,
                    const std::function<int64_t()> &workspaceBytes,
                    const Work &scrub);
  int64_t workspaceLimit(const Plan &plan) const;
  Status trimPackings(const Plan &plan);
  void forgetPattern();

  Device &device;
  Patterns operands;
  const CsrPattern &a = *operands.matrix, &b = *operands.rhs;
  std::optional<int64_t> mostInFull;
  std::optional<SpGEMMSummary> summary;
  std::unique_ptr<SpGEMMGate> gate;
  std::shared_ptr<const SpGEMMPattern> pattern;
  SpGEMMPackings packings;
  std::map<std::pair<ElementType, TimingMode>, Result<Baseline>> fullBaselines;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_HARNESS_H
