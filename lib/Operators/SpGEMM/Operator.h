//===- Operator.h - Both modes of SpGEMM as operators -----------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_OPERATOR_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_OPERATOR_H

#include "SpGEMM.h"
#include "sparseditto/Agent/Policy.h"
#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto {

/// It serves both modes.
std::unique_ptr<Harness> makeSpGEMMHarness(Device &device,
                                           const Patterns &patterns);

class SpGEMMOperator final : public Operator {
public:
  explicit SpGEMMOperator(bool isFull);

  std::string describe(const Signature &signature) const override;
  bool takes(const Format &format) const override;
  Status checkDesign(const Design &design, const Signature &signature,
                     const DeviceInfo &target) const override;
  Design genericDesign(const Signature &signature) const override;
  Result<Program> generate(Plan &plan, const Design &design,
                           const DeviceInfo &target) const override;
  Result<Program> generateGeneric(Plan &plan,
                                  const DeviceInfo &target) const override;
  const Contract *contract() const override;
  Result<std::string> apply(Device &device, const Plan &plan,
                            const ApplyFiles &files) const override;

  double fitFeatures(Features &f, const Signature &signature) const override;
  double floorBytes(const Problem &problem,
                    const Measured &measured) const override;
  double formulaTime(const Problem &problem,
                     const Design &design) const override;
  /// The formula is close enough.
  double baseTime(const Problem &problem, const Design &design) const override {
    return formulaTime(problem, design);
  }
  void emitTraits(const Problem &problem, const Design &design,
                  EmitTrait emit) const override;
  Effort effort(const Problem &problem) const override;
  /// Its workspace has a limit of its own.
  bool isOversized(const Problem &, const Trial &) const override {
    return false;
  }
  std::vector<Symptom> diagnose(const Problem &problem,
                                const Candidate &candidate) const override;

private:
  bool isFull;
};

Result<Plan> generatePrecompiledSpGEMM(const PlanKey &key,
                                       const DeviceInfo &target);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_OPERATOR_H
