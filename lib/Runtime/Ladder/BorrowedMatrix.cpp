//===- BorrowedMatrix.cpp - A caller's CSR arrays, as they are ------------===//

#include "BorrowedMatrix.h"

#include <algorithm>
#include <bit>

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
  SD_ASSIGN(spans, preparer.lookUp("p0.spans"));
  SD_ASSIGN(strip, preparer.lookUp(kStripName));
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

int64_t BorrowedMatrix::deviceBytes() const {
  int64_t bytes = workspace.size();
  for (const DeviceBuffer &buffer : pieces)
    bytes += buffer.size();
  return bytes;
}

Status BorrowedMatrix::reservePieces(const SpanDesign &design, int64_t width) {
  auto columns = int64_t(std::bit_ceil(
      uint64_t(std::clamp<int64_t>(width, design.tile(), strip))));
  int64_t bytes = spans * columns * sizeOf(sumTypeOf(arrays.type));
  if (!pieces.empty() && pieces.back().size() >= bytes)
    return ok();
  RelaxedCapture relaxed(kernels->device);
  SD_ASSIGN(DeviceBuffer larger, kernels->device.allocatePooled(bytes));
  pieces.push_back(std::move(larger));
  return ok();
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
  SD_TRY(reservePieces(*best, operands.width));
  return plan->use([&](Instance &instance) -> Status {
    instance.restore(prepared);
    instance.set("p0.pieces", int64_t(pieces.back().address()));
    instance.set("values", int64_t(arrays.values));
    if (const std::string *guard = instance.failedGuardOfStrip(operands))
      return fail("the precompiled kernel's guard '", *guard,
                  "' does not hold");
    return instance.callInStrips(operands, stream);
  });
}
