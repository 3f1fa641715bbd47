//===- BorrowedMatrix.cpp - A caller's CSR arrays, as they are ------------===//

#include "sparseditto/Runtime/BorrowedMatrix.h"

#include <algorithm>

using namespace sparseditto;

Status BorrowedMatrix::prepare(Instance &preparer, const CsrArrays &arrays,
                               Stream stream) {
  preparer.set("rows", arrays.rows);
  preparer.set("cols", arrays.cols);
  preparer.set("entries", arrays.entries);
  preparer.set("values", int64_t(arrays.values));
  preparer.set("givenRowPtr", int64_t(arrays.rowPtr));
  preparer.set("givenColIdx", int64_t(arrays.colIdx));
  preparer.set("hasWideRowPtr", arrays.hasWideRowPtr);
  preparer.set("hasWideColIdx", arrays.hasWideColIdx);
  preparer.set("checksColumns", !arrays.hasValidColumns);
  SD_TRY(preparer.count(stream));
  SD_ASSIGN(int64_t bytes, preparer.lookUp("workspaceBytes"));
  SD_ASSIGN(workspace, device->allocateOn(stream, bytes));
  preparer.set("workspace", int64_t(workspace.address()));
  Status status = preparer.call(stream);
  // The steps before the failure may still be using the workspace.
  if (!status)
    (void)device->synchronize(stream);
  prepared = preparer.save();
  return status;
}

Result<BorrowedMatrix> BorrowedMatrix::create(PrecompiledKernels &kernels,
                                              const CsrArrays &arrays,
                                              Stream stream) {
  BorrowedMatrix self;
  self.device = &kernels.device;
  self.type = arrays.type;
  self.rowCount = arrays.rows;
  self.colCount = arrays.cols;
  self.entryCount = arrays.entries;
  self.borrowed = {
      {{arrays.rowPtr, arrays.hasWideRowPtr ? 8 : 4, arrays.rows + 1},
       {arrays.colIdx, arrays.hasWideColIdx ? 8 : 4, arrays.entries},
       {arrays.values, sizeOf(arrays.type), arrays.entries}}};
  SD_ASSIGN(self.plans, kernels.setFor(arrays.type));
  int64_t isBad = 0;
  SD_TRY(self.plans->front().use(
      kernels.device, [&](Instance &preparer) -> Status {
        SD_TRY(self.prepare(preparer, arrays, stream));
        SD_ASSIGN(isBad, preparer.lookUp("isBad"));
        return ok();
      }));
  if (isBad)
    return fail(kBadIndex);
  return self;
}

Status BorrowedMatrix::multiply(const Operands &operands, Stream stream) {
  if (operands.bias || operands.relu)
    return fail("a bias or a ReLU needs a plan with an epilogue");
  SD_TRY(checkOperands(operands));
  if (!hasResult(operands))
    return ok();
  StridedArray y{operands.y, sizeOf(type), operands.width, rowCount,
                 operands.ldy};
  for (const StridedArray &array : borrowed)
    if (overlap(array, y))
      return fail("the matrix and the result overlap");
  // A power of two divides this if it divides them all.
  int64_t sizes = operands.width | operands.ldx | operands.ldy |
                  int64_t(operands.x | operands.y) / sizeOf(type);
  auto best = std::ranges::find_if(*plans, [&](const auto &own) {
    return operands.width <= own.operands.widest &&
           sizes % own.operands.multiple == 0;
  });
  if (best == plans->end())
    return fail("no precompiled kernel takes these operands");
  return best->use(*device, [&](Instance &instance) -> Status {
    instance.restore(prepared);
    if (const std::string *guard = failedGuardOfStrip(instance, operands))
      return fail("the precompiled kernel's guard '", *guard,
                  "' does not hold");
    return callInStrips(instance, operands, stream);
  });
}
