//===- SpMM.h - y = alpha A x + beta y --------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_SPMM_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_SPMM_H

#include "sparseditto/Agent/Policy.h"
#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto {

std::unique_ptr<Harness> makeSpMMHarness(Device &device,
                                         const Patterns &patterns);

/// Starts `program` with the buffer of packed values, and the steps that fill
/// it. With `narrows` it has the plan's type of values, and else that of sums.
Status addValueSteps(Plan &plan, Program &program, bool narrows = false);

/// Adds all to `program` but the steps that fill `values`, and the kernels that
/// it launches to `plan`. `widthMultiple` is that of Part.
Status addProduct(Plan &plan, Program &program, const char *kernelName,
                  const Design &design, const Signature &signature,
                  const DeviceInfo &target, int widthMultiple = 1);

/// The design for any pattern, with this tile of columns.
Design spansDesign(int lanes, int vector);

/// For the roles that prepare a matrix or multiply dense operands.
Result<Plan> generatePrecompiledSpMM(const PlanKey &key,
                                     const DeviceInfo &target);

/// It is SpMV too, where x is a vector.
class SpMMOperator final : public Operator {
public:
  explicit SpMMOperator(OperatorInfo info);

  std::string describe(const Signature &signature) const override;
  Result<OperatorOptions>
  readOptions(const Signature &signature) const override;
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
  double formulaTime(const Problem &problem,
                     const Design &design) const override;
  void emitTraits(const Problem &problem, const Design &design,
                  EmitTrait emit) const override;
  std::vector<Symptom> diagnose(const Problem &problem,
                                const Candidate &candidate) const override;
  /// No neighbour has another layout, and this one is neither padded nor
  /// uneven.
  std::string_view lastResort() const override { return "shares"; }
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_SPMM_H
