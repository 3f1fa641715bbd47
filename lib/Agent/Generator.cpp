//===- Generator.cpp - From a design to a plan ----------------------------===//

#include "sparseditto/Agent/Generator.h"
#include "sparseditto/Measure/Workbench.h"

using namespace sparseditto;

Status sparseditto::checkDesign(const Design &design,
                                const Signature &signature,
                                const DeviceInfo &target, bool deterministic) {
  SD_ASSIGN(const Operator *op, findOperator(signature.op));
  SD_TRY(op->checkSignature(signature));
  SD_TRY(verifyDesign(design));
  for (const Settings &s : design)
    if ((s.overlap || s.cluster > 1) && target.sm < 90)
      return fail(s.overlap ? "overlap" : "cluster",
                  " needs sm_90, and the target is sm_", target.sm);
  if (!op->takes(*formatOf(design.front())))
    return fail("it is a design for another operator than ", op->name);
  SD_TRY(op->checkDesign(design, signature, target));
  return require(!deterministic || isDeterministic(design),
                 "it adds atomically, so it is not deterministic");
}

Result<Plan> sparseditto::generatePlan(const Design &design,
                                       const Signature &signature,
                                       const DeviceInfo &target) {
  SD_TRY(checkDesign(design, signature, target));
  Plan plan = emptyPlan(signature);
  plan.config = printDesign(design);
  plan.deterministic = isDeterministic(design);
  SD_ASSIGN(plan.tuned, operatorOf(signature).generate(plan, design, target));
  return plan;
}

Status sparseditto::addGenericProgram(Plan &plan, const DeviceInfo &target) {
  SD_ASSIGN(plan.generic,
            operatorOf(signatureOf(plan)).generateGeneric(plan, target));
  return ok();
}

Result<Plan> sparseditto::buildPlan(const Design &design,
                                    const Signature &signature,
                                    const DeviceInfo &target) {
  SD_ASSIGN(Plan plan, generatePlan(design, signature, target));
  SD_TRY(addGenericProgram(plan, target));
  SD_TRY(compilePlan(plan, target.sm));
  return plan;
}

Result<Plan> sparseditto::buildCheckedPlan(const Signature &signature,
                                           Device &device) {
  SD_ASSIGN(Plan plan,
            buildPlan(genericDesign(signature), signature, device.info()));
  Workbench workbench(device, findHarness);
  workbench.setPatterns({std::make_shared<CsrPattern>()});
  if (Trial trial = workbench.runTrial(plan, kUntimed);
      trial.verdict != Verdict::Ok)
    return fail("the plan fails its check: ", trial.message);
  return plan;
}

Result<const Contract *> sparseditto::contractOf(const Signature &signature) {
  const Contract *contract = operatorOf(signature).contract();
  if (!contract)
    return fail(signature.op, " takes no written kernels");
  if (!signature.width)
    return fail("written kernels need an operand of a fixed width");
  if (!signature.dense.algebra.isPlain())
    return fail("written kernels are for sums of products, not for ",
                signature.form());
  return contract;
}

Result<std::string> sparseditto::sourceOf(const Plan &plan, int sm) {
  SD_TRY(findOperator(plan.op));
  Result<const Contract *> contract = contractOf(signatureOf(plan));
  return printSource(plan, contract ? *contract : nullptr, sm);
}

Result<std::string> sparseditto::sourceOf(const Design &design,
                                          const Signature &signature,
                                          const DeviceInfo &target) {
  SD_ASSIGN(Plan plan, generatePlan(design, signature, target));
  SD_TRY(addGenericProgram(plan, target));
  return sourceOf(plan, target.sm);
}

Result<Plan> sparseditto::buildWrittenPlan(const std::string &source,
                                           const std::string &stamp,
                                           const Signature &signature,
                                           const DeviceInfo &target,
                                           const CudaCompiler &compile) {
  SD_ASSIGN(const Contract *contract, contractOf(signature));
  SD_ASSIGN(Plan plan,
            generatePlan(genericDesign(signature), signature, target));
  SD_TRY(addGenericProgram(plan, target));
  return replaceWithSource(std::move(plan), source, stamp, *contract, target,
                           compile);
}
