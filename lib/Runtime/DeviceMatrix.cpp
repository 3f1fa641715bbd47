//===- DeviceMatrix.cpp - A matrix that multiplies operands ---------------===//

#include "sparseditto/Runtime/DeviceMatrix.h"

using namespace sparseditto;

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

Status DeviceMatrix::checkOperands(const Operands &operands) const {
  SD_TRY(checkStrides(operands, type));
  if (operands.x % sizeOf(operandType()) ||
      (operands.y | operands.bias) % sizeOf(resultType()))
    return fail("an operand is not aligned to its element type");
  if ((operands.bias || operands.relu) && !dense.epilogue)
    return fail("the plan has no epilogue, so it takes no bias or ReLU");
  if (!dense.algebra.isPlain() &&
      (operands.alpha != 1 || (operands.beta != 0 && operands.beta != 1)))
    return fail("outside sums of products, alpha must be 1, and beta 0 or 1");
  if (hasResult(operands) && colCount && operands.x == operands.y)
    return fail("the operand and the result are the same memory");
  return ok();
}

Status DeviceMatrix::multiplyOnHost(const void *x, void *y, Operands operands) {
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
