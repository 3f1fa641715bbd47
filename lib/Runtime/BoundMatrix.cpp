//===- BoundMatrix.cpp - A matrix ready for products ----------------------===//

#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Runtime/PatternHash.h"

using namespace sparseditto;

Result<BoundMatrix> BoundMatrix::bindTransposed(Device &device,
                                                const Plan &plan,
                                                const CsrPattern &pattern) {
  TransposedPattern transposed = transposePattern(pattern);
  return bind(device, plan, transposed, transposed.sources);
}

Result<BoundMatrix> BoundMatrix::bind(Device &device, const Plan &plan,
                                      const CsrPattern &pattern,
                                      std::span<const int32_t> valueOrder) {
  auto instantiate =
      [&](const Program &program) -> Result<std::unique_ptr<Instance>> {
    SD_ASSIGN(auto packed, packPattern(device, pattern, program.packers,
                                       nullptr, valueOrder));
    return Instance::create(device, plan, program, std::move(packed));
  };
  BoundMatrix self;
  self.device = &device;
  self.type = plan.type;
  self.dense = plan.dense;
  self.isTunedForAnyWidth = !plan.width;
  self.rowCount = pattern.rows;
  self.colCount = pattern.cols;
  self.entryCount = pattern.entries();
  Status isOwn = checkPatterns(plan, pattern);
  auto tuned = isOwn ? instantiate(plan.tuned) : isOwn.failure();
  if (tuned)
    self.tuned = std::move(*tuned);
  else if (plan.generic)
    self.reason = tuned.message();
  else
    return tuned.failure();
  // Bound now, because a call that falls back may not allocate either.
  if (plan.generic) {
    SD_ASSIGN(self.generic, instantiate(*plan.generic));
  }
  return self;
}

Status BoundMatrix::setValues(DeviceAddress values, Stream stream) {
  if (tuned)
    SD_TRY(tuned->setValues(values, stream, /*fences=*/!generic));
  if (generic)
    SD_TRY(generic->setValues(values, stream));
  hasValues = true;
  return ok();
}

Status BoundMatrix::setHostValues(const void *values) {
  SD_ASSIGN(DeviceBuffer copy,
            device->copyToDevice(values, entryCount * sizeOf(type)));
  SD_TRY(setValues(copy.address(), device->stream()));
  return device->synchronize(device->stream());
}

/// The bytes from the first element of a dense operand to just past its last.
static int64_t extent(int64_t rows, int64_t stride, int64_t width,
                      ElementType type) {
  return rows && width ? ((rows - 1) * stride + width) * sizeOf(type) : 0;
}

static Status checkStrides(const Operands &operands, ElementType type) {
  // Kernels hold the distance between rows in 32 bits, as bytes.
  int64_t most = INT32_MAX / sizeOf(type);
  if (operands.width < 0)
    return fail("the width ", operands.width, " is negative");
  for (int64_t stride : {operands.ldx, operands.ldy})
    if (stride < operands.width || stride > most)
      return fail("the leading dimension ", stride, " is outside ",
                  operands.width, "..", most);
  return ok();
}

Status BoundMatrix::callInStrips(Instance &program, const Operands &operands,
                                 Stream stream) const {
  // A grid has fewer than 2^16 column tiles, and a tile may be one column.
  constexpr int64_t kStrip = 1 << 15;
  Operands strip = operands;
  for (int64_t left = operands.width; left > 0; left -= kStrip) {
    strip.width = std::min(left, kStrip);
    SD_TRY(program.call(strip, stream));
    strip.x += kStrip * sizeOf(operandType());
    strip.y += kStrip * sizeOf(resultType());
    if (strip.bias && !strip.biasPerRow)
      strip.bias += kStrip * sizeOf(resultType());
  }
  return ok();
}

Status BoundMatrix::multiply(const Operands &operands, Stream stream) {
  if (!hasValues)
    return fail("the matrix has no values yet");
  SD_TRY(checkStrides(operands, type));
  if (operands.x % sizeOf(operandType()) ||
      (operands.y | operands.bias) % sizeOf(resultType()))
    return fail("an operand is not aligned to its element type");
  if ((operands.bias || operands.relu) && !dense.epilogue)
    return fail("the plan has no epilogue, so it takes no bias or ReLU");
  if (tuned)
    reason.clear();
  if (!rowCount || !operands.width)
    return ok();
  if (colCount && operands.x == operands.y)
    return fail("the operand and the result are the same memory");
  if (tuned) {
    const std::string *guard = tuned->failedGuard(operands);
    if (!guard)
      return isTunedForAnyWidth ? callInStrips(*tuned, operands, stream)
                                : tuned->call(operands, stream);
    reason.append("the guard '").append(*guard).append("' does not hold");
  }
  if (!generic)
    return fail(reason, ", and the plan has no generic program");
  if (const std::string *guard = generic->failedGuard(operands))
    return fail("the plan cannot take these operands: the guard '", *guard,
                "' does not hold");
  return callInStrips(*generic, operands, stream);
}

Status BoundMatrix::multiplyOnHost(const void *x, void *y, Operands operands) {
  SD_TRY(checkStrides(operands, type));
  int64_t yBytes = extent(rowCount, operands.ldy, operands.width, resultType());
  SD_ASSIGN(DeviceBuffer xCopy,
            device->copyToDevice(x, extent(colCount, operands.ldx,
                                           operands.width, operandType())));
  // What lies between the rows of y comes back too, so it must go there first.
  bool needsY = operands.beta != 0 || operands.ldy != operands.width;
  SD_ASSIGN(DeviceBuffer yCopy, needsY ? device->copyToDevice(y, yBytes)
                                       : device->allocate(yBytes));
  operands.x = xCopy.address();
  operands.y = yCopy.address();
  SD_TRY(multiply(operands, device->stream()));
  return device->download(y, yCopy.address(), yBytes, device->stream());
}
