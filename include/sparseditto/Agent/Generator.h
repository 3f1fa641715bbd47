//===- Generator.h - From a design to a plan --------------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_GENERATOR_H
#define SPARSEDITTO_AGENT_GENERATOR_H

#include "sparseditto/Agent/Operator.h"
#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Dialect/SparseDitto/Attributes.h"

namespace sparseditto {

/// Refuses a design that is illegal, or illegal for this signature or device.
Status checkDesign(const Design &design, const Signature &signature,
                   const DeviceInfo &target, bool deterministic = false);

inline Design genericDesign(const Signature &signature) {
  return operatorOf(signature).genericDesign(signature);
}

/// Generates a design's program and its kernels, as IR. The plan has no generic
/// program. It may be called from several threads.
Result<Plan> generatePlan(const Design &design, const Signature &signature,
                          const DeviceInfo &target);

/// Adds the program of the generic design to a plan from generatePlan.
Status addGenericProgram(Plan &plan, const DeviceInfo &target);

/// Both, and compilePlan: a plan that can be stored, and run on GPU and
/// emulator.
Result<Plan> buildPlan(const Design &design, const Signature &signature,
                       const DeviceInfo &target);

/// The generic design's plan, which serves any matrix. Both of its programs
/// have passed the gate on `device`.
Result<Plan> buildCheckedPlan(const Signature &signature, Device &device);

/// Fails, and says why, if written kernels cannot have this signature.
Result<const Contract *> contractOf(const Signature &signature);

/// The tuned program as CUDA C++ for chip `sm`. Where the signature has a
/// contract, that is a source that keeps it.
Result<std::string> sourceOf(const Plan &plan, int sm);
Result<std::string> sourceOf(const Design &design, const Signature &signature,
                             const DeviceInfo &target);

/// A plan that runs `source` on the patterns with that stamp, and the generic
/// program on all others. It has not been checked.
Result<Plan> buildWrittenPlan(const std::string &source,
                              const std::string &stamp,
                              const Signature &signature,
                              const DeviceInfo &target,
                              const CudaCompiler &compile = compileCuda);

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_GENERATOR_H
