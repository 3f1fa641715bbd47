//===- Apply.cpp - The commands that run a plan in this process -----------===//

#include "Commands.h"
#include "Flags.h"
#include "sparseditto/Emulator/Emulator.h"

#include "llvm/Support/WithColor.h"

using namespace sparseditto;

Status sparseditto::runApply(const Flags &flags, int64_t maxWorkspace) {
  const std::string &planFile = flags.files[0];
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
  SD_ASSIGN(auto device, openDevice(flags.device));
  noteMissingGpu(flags.device, device->info());
  SD_ASSIGN(std::string fallback,
            (*op)->apply(*device, plan,
                         {flags.files[1], flags.output, flags.operand}));
  if (device->info().emulated)
    llvm::WithColor::note(llvm::errs(), "sd-run") << "ran on the emulator\n";
  if (!fallback.empty())
    llvm::WithColor::note(llvm::errs(), "sd-run")
        << "the plan's generic kernel ran: " << fallback << "\n";
  return ok();
}

Status sparseditto::writeGenericPlan(const Flags &flags,
                                     const Signature &signature) {
  SD_ASSIGN(auto device, openDevice(flags.device));
  noteMissingGpu(flags.device, device->info());
  SD_ASSIGN(Plan plan, buildCheckedPlan(signature, *device));
  plan.origin = {{"device", device->info().name},
                 {"version", SPARSEDITTO_VERSION}};
  return writePlan(flags.output, plan);
}
