//===- Operator.cpp - Both modes of SpGEMM as operators -------------------===//

#include "Operator.h"
#include "Bins/Format.h"
#include "sparseditto/Agent/Apply.h"
#include "sparseditto/Agent/TaskOperands.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Matrix/Narrowing.h"
#include "sparseditto/Runtime/SpGEMM.h"
#include "sparseditto/Support/Memory.h"

using namespace sparseditto;

SpGEMMOperator::SpGEMMOperator(bool isFull)
    : Operator({.name = isFull ? kFullSpGEMM : kSpGEMMValues,
                .operand = Operand::Sparse,
                .startsAtOnce = isFull,
                .benchWidths = {1},
                // New values would count the same products twice.
                .isOverall = isFull,
                .waitsForDevice = isFull},
               makeSpGEMMHarness),
      isFull(isFull) {}

std::string SpGEMMOperator::describe(const Signature &) const {
  return isFull ? "SpGEMM, C = A B for sparse A and B"
                : "The values of the SpGEMM C = A B, on known patterns";
}

bool SpGEMMOperator::takes(const Format &format) const {
  return dynamic_cast<const SpGEMMFormat *>(&format);
}

Status SpGEMMOperator::checkDesign(const Design &design,
                                   const Signature &signature,
                                   const DeviceInfo &target) const {
  const SpGEMMFormat &format = spgemmFormatOf(design.front());
  SD_TRY(format.checkMode(design, signature));
  for (const Settings &s : design)
    if (int64_t shared = format.sharedBytes(s, signature);
        shared > target.sharedBytesPerBlock)
      return fail("a block needs ", shared, " bytes of shared memory, and ",
                  target.sharedBytesPerBlock, " are available");
  return ok();
}

Design SpGEMMOperator::genericDesign(const Signature &) const {
  return BinFormat::genericDesign();
}

Result<Program> SpGEMMOperator::generate(Plan &plan, const Design &design,
                                         const DeviceInfo &target) const {
  SD_ASSIGN(Program program,
            spgemmFormatOf(design.front()).generate(plan, design, target, ""));
  if (!isFull) {
    SD_ASSIGN(plan.symbolic, BinFormat::generateSymbolic(plan, target));
  }
  return program;
}

Result<Program>
SpGEMMOperator::generateGeneric(Plan &plan, const DeviceInfo &target) const {
  Design design = BinFormat::genericDesign();
  return spgemmFormatOf(design.front())
      .generate(plan, design, target, "generic_");
}

Result<std::string> SpGEMMOperator::apply(Device &device, const Plan &plan,
                                          const ApplyFiles &files) const {
  SD_TRY(checkMatrixExtension(files.output));
  SD_ASSIGN(TaskOperands operands,
            TaskOperands::read(files.matrix, files.operand));
  const CsrMatrix &a = *operands.matrix, &b = *operands.right();
  SD_ASSIGN(std::string aValues,
            convertFrom(files.matrix, a.values, plan.type));
  SD_ASSIGN(std::string bValues,
            convertFrom(files.operand, b.values, plan.type));
  SD_ASSIGN(HostSpGEMM product,
            multiplyOnHost(device, plan, a, aValues.data(), b, bValues.data()));
  CsrMatrix result = {std::move(product.pattern)};
  if (plan.type != ElementType::F64) {
    SD_TRY(checkMemory(8 * result.entries(), "the result's values"));
    result.values = widenValues(product.values, plan.type);
    SD_TRY(explainRange(checkProductRange(a, b, result), plan.type));
  }
  SD_TRY(writeMatrix(files.output, result, product.values, plan.type));
  return product.fallbackReason;
}

SD_DEFINE_OPERATOR(spgemm, SpGEMMOperator(/*isFull=*/true))
SD_DEFINE_OPERATOR(spgemmValues, SpGEMMOperator(/*isFull=*/false))
