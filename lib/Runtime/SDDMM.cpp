//===- SDDMM.cpp - Dot products at a pattern's entries --------------------===//

#include "sparseditto/Runtime/SDDMM.h"
#include "sparseditto/Runtime/Overlap.h"

using namespace sparseditto;

Result<SDDMM> SDDMM::bind(Device &device, const Plan &plan,
                          const CsrPattern &pattern, bool transposed) {
  SDDMM self;
  self.rows = transposed ? pattern.cols : pattern.rows;
  self.cols = transposed ? pattern.rows : pattern.cols;
  self.entries = pattern.entries();
  self.operandBytes = sizeOf(plan.operandType());
  self.outputBytes = sizeOf(plan.type);

  std::vector<int32_t> rowIdx;
  rowIdx.reserve(self.entries);
  for (int32_t row = 0; row < pattern.rows; ++row)
    rowIdx.resize(pattern.rowPtr[row + 1], row);
  auto packed = std::make_shared<PackedPattern>();
  packed->scalars["entries"] = self.entries;
  SD_ASSIGN(packed->buffers["rowIdx"], device.copyToDevice(rowIdx));
  SD_ASSIGN(packed->buffers["colIdx"], device.copyToDevice(pattern.colIdx));
  if (transposed)
    std::swap(packed->buffers["rowIdx"], packed->buffers["colIdx"]);
  Instance::Inputs inputs = {{"output", 0}};
  SD_ASSIGN(self.tuned,
            Instance::create(device, plan, plan.tuned, packed, inputs));
  if (plan.generic) {
    SD_ASSIGN(self.generic,
              Instance::create(device, plan, *plan.generic, packed, inputs));
  }
  return self;
}

Status SDDMM::check(const SDDMMOperands &o) const {
  if (o.width < 0)
    return fail("the width ", o.width, " is negative");
  for (auto [name, start, stride, count] :
       {std::tuple("the left operand", o.left, o.ldLeft, rows),
        {"the right operand", o.right, o.ldRight, cols}}) {
    // Kernels count bytes within a row, and a little beyond, in 32 bits.
    if (int64_t most = kMaxExtent / operandBytes;
        stride < o.width || stride > most)
      return fail("the leading dimension ", stride, " is outside ", o.width,
                  "..", most);
    if (!entries || !o.width)
      continue;
    if (!start || start % operandBytes)
      return fail(name, start ? " is not aligned to its type" : " is null");
    if (overlap({start, operandBytes, o.width, count, stride},
                {o.output, outputBytes, entries}))
      return fail(name, " and the result overlap");
  }
  if (entries && (!o.output || o.output % outputBytes))
    return fail("the result is ",
                o.output ? "not aligned to its type" : "null");
  return ok();
}

Status SDDMM::multiply(const SDDMMOperands &o, Stream stream) {
  SD_TRY(check(o));
  Operands call{o.right, o.left, o.width, o.ldRight, o.ldLeft};
  reason.clear();
  if (const std::string *guard = tuned->failedGuard(call))
    reason.append("the guard '").append(*guard).append("' does not hold");
  if (!reason.empty() && !generic)
    return fail(reason, ", and the plan has no generic program");
  Instance &program = reason.empty() ? *tuned : *generic;
  program.set("output", int64_t(o.output));
  return program.call(call, stream);
}
