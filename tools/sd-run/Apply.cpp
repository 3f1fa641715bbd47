//===- Apply.cpp - The commands that run a plan in this process -----------===//

#include "Commands.h"
#include "sparseditto/Emulator/Emulator.h"

#include "llvm/Support/WithColor.h"

using namespace sparseditto;

Status sparseditto::runApply(const std::string &planFile,
                             const ApplyFiles &files,
                             const std::string &deviceName,
                             int64_t maxWorkspace) {
  SD_ASSIGN(Plan plan, readPlan(planFile));
  Result<const Operator *> op = findOperator(plan.op);
  if (!op)
    return fail("'", planFile, "' is a plan for the unknown operator '",
                plan.op, "'");
  if (maxWorkspace && (*op)->operand != Operand::Sparse)
    return fail("--max-workspace is for SpGEMM, but '", planFile,
                "' is a plan for ", plan.op);
  if (maxWorkspace)
    plan.maxWorkspace = maxWorkspace;
  SD_ASSIGN(auto device, openDevice(deviceName));
  noteMissingGpu(deviceName, device->info());
  SD_ASSIGN(std::string fallback, (*op)->apply(*device, plan, files));
  if (device->info().emulated)
    llvm::WithColor::note(llvm::errs(), "sd-run") << "ran on the emulator\n";
  if (!fallback.empty())
    llvm::WithColor::note(llvm::errs(), "sd-run")
        << "the plan's generic kernel ran: " << fallback << "\n";
  return ok();
}

Status sparseditto::writeGenericPlan(const Signature &signature,
                                     const std::string &deviceName,
                                     const std::string &planFile) {
  SD_ASSIGN(auto device, openDevice(deviceName));
  noteMissingGpu(deviceName, device->info());
  SD_ASSIGN(Plan plan, buildCheckedPlan(signature, *device));
  plan.origin = {{"device", device->info().name},
                 {"version", SPARSEDITTO_VERSION}};
  return writePlan(planFile, plan);
}
