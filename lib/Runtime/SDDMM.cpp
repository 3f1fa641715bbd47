//===- SDDMM.cpp - Dot products at a pattern's entries --------------------===//

#include "sparseditto/Runtime/SDDMM.h"

#include "Ladder/BorrowedMatrix.h"
#include "Ladder/Transpose.h"
#include "sparseditto/Runtime/Overlap.h"
#include "sparseditto/Runtime/PatternHash.h"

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
  packed->scalars = {
      {"rows", self.rows}, {"cols", self.cols}, {"entries", self.entries}};
  SD_ASSIGN(packed->buffers["rowIdx"], device.copyToDevice(rowIdx));
  SD_ASSIGN(packed->buffers["colIdx"], device.copyToDevice(pattern.colIdx));
  if (transposed)
    std::swap(packed->buffers["rowIdx"], packed->buffers["colIdx"]);
  Instance::Inputs inputs = {{"output", 0}, {"heads", 1}};
  self.takesHeads = plan.dense.options.contains("heads");
  Status isOwn =
      transposed && !plan.pattern.empty()
          ? fail("the tuned kernels were not checked on the transpose")
          : checkPatterns(plan, pattern);
  auto tuned = isOwn
                   ? Instance::create(device, plan, plan.tuned, packed, inputs)
                   : isOwn.failure();
  if (tuned)
    self.programs->push_back(std::move(*tuned));
  else if (plan.source.empty() || !plan.generic)
    return tuned.failure();
  self.standingReason = tuned.message();
  if (plan.generic) {
    SD_ASSIGN(self.programs->emplace_back(),
              Instance::create(device, plan, *plan.generic, packed, inputs));
  }
  return self;
}

Result<SDDMM> SDDMM::precompiled(PrecompiledKernels &kernels,
                                 const CsrArrays &arrays,
                                 const Ladder::Options &options,
                                 std::string name, Stream stream) {
  bool transposed = options.isTransposed;
  Device &device = kernels.device;
  SD_ASSIGN(auto checked,
            ladder::BorrowedMatrix::create(kernels, arrays, stream));
  SD_TRY(checked.awaitCheck());
  CsrArrays own = checked.arrays;
  int32_t used;
  SD_TRY(device.download(&used, own.rowPtr + 4 * own.rows, 4, stream));
  SDDMM self;
  self.rows = transposed ? own.cols : own.rows;
  self.cols = transposed ? own.rows : own.cols;
  self.entries = own.entries = used;
  self.operandBytes = sizeOf(own.type);
  self.outputBytes = sizeOf(sumTypeOf(own.type));
  self.borrowed = std::make_shared<ladder::BorrowedMatrix>(std::move(checked));

  auto packed = std::make_shared<PackedPattern>();
  DeviceBuffer &rowIdx = packed->buffers["entryRows"];
  SD_ASSIGN(rowIdx, device.allocate(4 * own.entries));
  SD_ASSIGN(LoadedPlan *const lister,
            kernels.find({Role::Transpose, sumTypeOf(own.type)}));
  KernelCalls calls{*lister, stream};
  SD_TRY(ladder::listRows(calls, own, rowIdx.address()));
  SD_TRY(device.synchronize(stream));
  Instance::Inputs inputs = {
      {"output", 0},
      {"heads", 1},
      {"entries", own.entries},
      {transposed ? "colIdx" : "rowIdx", rowIdx.address()},
      {transposed ? "rowIdx" : "colIdx", own.colIdx}};
  for (int design = 0; design < std::ssize(dotDesigns(own.type)); ++design) {
    SD_ASSIGN(LoadedPlan *const loaded,
              kernels.find({Role::MultiplyDots, own.type, design}));
    SD_ASSIGN(self.programs->emplace_back(),
              Instance::create(device, loaded->plan, loaded->plan.tuned, packed,
                               inputs, loaded->kernels));
  }
  self.wanted = {.op = std::move(name), .type = sumTypeOf(own.type)};
  if (isHalf(own.type))
    self.wanted.dense.half = own.type;
  auto adopt = [=, &device,
                programs = self.programs](const Plan &plan) -> Status {
    Program program = plan.tuned;
    program.callGuards.push_back(
        concat("heads == ", plan.dense.count("heads", 1)));
    SD_ASSIGN(auto made,
              Instance::create(device, plan, program, packed, inputs));
    programs->push_front(std::move(made));
    return ok();
  };
  self.ladder = std::make_unique<PlanLadder>(device, own, options, adopt);
  return self;
}

Status SDDMM::check(const SDDMMOperands &o) const {
  if (o.width < 0)
    return fail("the width ", o.width, " is negative");
  if (o.heads < 1 || o.heads > kMaxExtent / 8 / std::max<int64_t>(o.width, 1))
    return fail("there cannot be ", o.heads, " heads of width ", o.width);
  if (o.heads > 1 && !takesHeads)
    return fail("the plan is for one head");
  int64_t columns = o.heads * o.width;
  for (auto [name, start, stride, count] :
       {std::tuple("the left operand", o.left, o.ldLeft, rows),
        {"the right operand", o.right, o.ldRight, cols}}) {
    // Kernels count bytes within a row, and a little beyond, in 32 bits.
    if (int64_t most = kMaxExtent / operandBytes;
        stride < columns || stride > most)
      return fail("the leading dimension ", stride, " is outside ", columns,
                  "..", most);
    if (!entries || !o.width)
      continue;
    if (!start || start % operandBytes)
      return fail(name, start ? " is not aligned to its type" : " is null");
    if (overlap({start, operandBytes, columns, count, stride},
                {o.output, outputBytes, o.heads, entries}))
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
  reason = standingReason;
  if (int64_t rowBytes = o.heads * o.width * operandBytes; ladder && rowBytes) {
    CallKind kind{wanted,
                  3 + double((4 * (rows + cols) + entries) * rowBytes) / 1e7,
                  (rows + cols) * rowBytes + entries * o.heads * outputBytes};
    kind.wanted.width = o.width;
    if (o.heads > 1)
      kind.wanted.dense.options["heads"] = concat(o.heads);
    ladder->count(kind, stream);
  }
  for (const std::unique_ptr<Instance> &program : *programs) {
    program->set("heads", o.heads);
    program->set("output", int64_t(o.output));
    const std::string *guard = program->failedGuard(call);
    if (!guard)
      return program->call(call, stream);
    if (!borrowed)
      reason.append("the guard '").append(*guard).append("' does not hold");
  }
  return fail(reason, ", and the plan has no generic program");
}
