//===- BoundMatrix.cpp - A matrix ready for products ----------------------===//

#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Runtime/PatternHash.h"
#include "sparseditto/Runtime/ValueGather.h"

#include <algorithm>

using namespace sparseditto;

static bool hasDuplicates(const CsrPattern &pattern) {
  for (int32_t row = 0; row < pattern.rows; ++row)
    if (std::span own = pattern.row(row);
        std::ranges::adjacent_find(own) != own.end())
      return true;
  return false;
}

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
  if (plan.dense.algebra.keepsDuplicates() && hasDuplicates(pattern))
    isOwn = fail(kHasDuplicates);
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

Status BoundMatrix::multiply(const Operands &operands, Stream stream) {
  if (!hasValues)
    return fail("the matrix has no values yet");
  SD_TRY(checkOperands(operands));
  if (tuned)
    reason.clear();
  if (!hasResult(operands))
    return ok();
  if (tuned) {
    const std::string *guard = isTunedForAnyWidth
                                   ? tuned->failedGuardOfStrip(operands)
                                   : tuned->failedGuard(operands);
    if (!guard)
      return isTunedForAnyWidth ? tuned->callInStrips(operands, stream)
                                : tuned->call(operands, stream);
    reason.append("the guard '").append(*guard).append("' does not hold");
  }
  if (!generic)
    return fail(reason, ", and the plan has no generic program");
  if (const std::string *guard = generic->failedGuardOfStrip(operands))
    return fail("the plan cannot take these operands: the guard '", *guard,
                "' does not hold");
  return generic->callInStrips(operands, stream);
}
