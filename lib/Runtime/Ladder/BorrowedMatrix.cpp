//===- BorrowedMatrix.cpp - A caller's CSR arrays, as they are ------------===//

#include "BorrowedMatrix.h"

#include <algorithm>
#include <bit>

using namespace sparseditto;
using namespace sparseditto::ladder;

Status BorrowedMatrix::prepare(std::shared_ptr<Instance> borrowed,
                               Stream stream) {
  Device &device = kernels->device;
  Instance &preparer = *borrowed;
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
  SD_ASSIGN(DeviceBuffer workspace, device.allocatePooled(bytes));
  preparer.set("workspace", int64_t(workspace.address()));
  check = std::make_unique<IndexCheck>(device, std::move(workspace));
  SD_TRY(check->start(borrowed, stream));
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
  // Each takes a preparer, which is slower to make than to wait for.
  constexpr int kMostPendingChecks = 2;
  BorrowedMatrix self;
  self.kernels = &kernels;
  self.arrays = given;
  SD_ASSIGN(LoadedPlan *const plan,
            kernels.find({Role::Prepare, sumTypeOf(given.type)}));
  SD_ASSIGN(auto preparer, plan->borrow());
  SD_TRY(self.prepare(std::move(preparer), stream));
  // A failure is reported when the matrix is used, as any other's is.
  if (plan->loans > kMostPendingChecks)
    (void)self.awaitCheck();
  return self;
}

int64_t BorrowedMatrix::deviceBytes() const {
  int64_t bytes = check->workspace.size();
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
  Device &device = kernels->device;
  bool goesAhead = check->isPending() && check->precedes(stream);
  if (goesAhead) {
    SD_ASSIGN(bool isCapturing, device.isCapturing(stream));
    goesAhead = !isCapturing;
  }
  if (!goesAhead) {
    SD_TRY(awaitCheck());
    return enqueue(operands, stream);
  }
  // A bad index leaves the product without work.
  SD_TRY(enqueue(operands, stream));
  Status verdict = awaitCheck();
  if (!verdict)
    (void)device.synchronize(stream);
  return verdict;
}

Status BorrowedMatrix::enqueue(const Operands &operands, Stream stream) {
  std::span<const SpanDesign> designs =
      spanDesigns(arrays.type, arrays.semiring);
  auto best = std::ranges::find_if(
      designs,
      [&, multiple = multipleOf(operands, arrays.type)](const SpanDesign &own) {
        return operands.width <= own.widest && own.multiple <= multiple;
      });
  SD_ASSIGN(LoadedPlan *const plan,
            kernels->find({Role::MultiplySpans, arrays.type,
                           int(best - designs.begin()), arrays.semiring}));
  SD_TRY(reservePieces(*best, operands.width));
  return plan->use([&](Instance &instance) -> Status {
    instance.restore(prepared);
    instance.set("p0.pieces", int64_t(pieces.back().address()));
    instance.set("values", int64_t(arrays.values));
    if (check->isPending())
      instance.set("p0.followsCuts", 1);
    if (const std::string *guard = instance.failedGuardOfStrip(operands))
      return fail("the precompiled kernel's guard '", *guard,
                  "' does not hold");
    return instance.callInStrips(operands, stream);
  });
}
