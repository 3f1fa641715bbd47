//===- BorrowedMatrix.cpp - A caller's CSR arrays, as they are ------------===//

#include "BorrowedMatrix.h"

#include "sparseditto/Runtime/Portfolio.h"

#include <algorithm>

using namespace sparseditto;
using namespace sparseditto::ladder;

Status BorrowedMatrix::prepare(Instance &preparer, Stream stream) {
  Device &device = kernels->device;
  preparer.set("rows", arrays.rows);
  preparer.set("cols", arrays.cols);
  preparer.set("entries", arrays.entries);
  preparer.set("givenRowPtr", int64_t(arrays.rowPtr));
  preparer.set("givenColIdx", int64_t(arrays.colIdx));
  preparer.set("hasWideRowPtr", std::exchange(arrays.hasWideRowPtr, false));
  preparer.set("hasWideColIdx", std::exchange(arrays.hasWideColIdx, false));
  preparer.set("checksColumns", !arrays.hasValidColumns);
  SD_TRY(preparer.count(stream));
  SD_ASSIGN(int64_t bytes, preparer.lookUp("workspaceBytes"));
  SD_ASSIGN(workspace, device.allocatePooled(bytes));
  preparer.set("workspace", int64_t(workspace.address()));
  if (Status status = preparer.call(stream); !status) {
    // The steps before the failure may still be using the workspace.
    (void)device.synchronize(stream);
    return status;
  }
  prepared = preparer.save();
  SD_ASSIGN(arrays.rowPtr, preparer.lookUp("p0.rowPtr"));
  SD_ASSIGN(arrays.colIdx, preparer.lookUp("p0.colIdx"));
  return ok();
}

Result<BorrowedMatrix> BorrowedMatrix::create(PrecompiledKernels &kernels,
                                              const CsrArrays &given,
                                              Stream stream) {
  BorrowedMatrix self;
  self.kernels = &kernels;
  self.arrays = given;
  SD_ASSIGN(LoadedPlan *const plan,
            kernels.find({Role::Prepare, sumTypeOf(given.type)}));
  int64_t isBad = 0;
  SD_TRY(plan->use([&](Instance &preparer) -> Status {
    SD_TRY(self.prepare(preparer, stream));
    SD_ASSIGN(isBad, preparer.lookUp("isBad"));
    return ok();
  }));
  if (isBad)
    return fail(Ladder::kBadIndex);
  return self;
}

Status BorrowedMatrix::multiply(const Operands &operands, Stream stream) {
  std::span<const SpanDesign> designs = spanDesigns(arrays.type);
  auto best = std::ranges::find_if(
      designs,
      [&, multiple = multipleOf(operands, arrays.type)](const SpanDesign &own) {
        return operands.width <= own.widest && own.multiple <= multiple;
      });
  SD_ASSIGN(LoadedPlan *const plan,
            kernels->find({Role::MultiplySpans, arrays.type,
                           int(best - designs.begin())}));
  return plan->use([&](Instance &instance) -> Status {
    instance.restore(prepared);
    instance.set("values", int64_t(arrays.values));
    if (const std::string *guard = instance.failedGuardOfStrip(operands))
      return fail("the precompiled kernel's guard '", *guard,
                  "' does not hold");
    return instance.callInStrips(operands, stream);
  });
}
