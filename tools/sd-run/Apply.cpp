//===- Apply.cpp - sd-run apply -------------------------------------------===//

#include "Commands.h"

#include "sparseditto/Emulator/Emulator.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Runtime/BoundMatrix.h"

#include "llvm/Support/WithColor.h"

using namespace sparseditto;

static Result<std::string> convertFrom(const std::string &file,
                                       std::span<const double> values,
                                       ElementType type) {
  Result<std::string> bytes = convertValues(values, type);
  if (!bytes)
    return fail("'", file, "': ", bytes.message());
  return bytes;
}

Status sparseditto::runApply(const ApplyRequest &request) {
  // The result may replace the operand, as in an iteration.
  SD_TRY(
      checkOutput(request.outputFile, {request.planFile, request.matrixFile}));
  SD_ASSIGN(Plan plan, readPlan(request.planFile));
  if (plan.op != "spmv" && plan.op != "spmm")
    return fail("'", request.planFile, "' is a plan for the unknown operator '",
                plan.op, "'");
  SD_ASSIGN(CsrMatrix matrix, readMatrix(request.matrixFile));
  DenseMatrix x{matrix.cols, std::max<int64_t>(plan.width, 1),
                plan.op == "spmv"};
  if (request.operandFile.empty()) {
    x.values.assign(x.rows * x.cols, 1);
  } else {
    SD_ASSIGN(x, readDense(request.operandFile));
  }
  if (x.rows != matrix.cols)
    return fail("shape mismatch: the matrix has ", matrix.cols,
                " columns, and '", request.operandFile, "' has ", x.rows,
                " rows");
  SD_ASSIGN(std::string values,
            convertFrom(request.matrixFile, matrix.values, plan.type));
  SD_ASSIGN(std::string operand,
            convertFrom(request.operandFile, x.values, plan.type));

  SD_ASSIGN(auto device, openDevice(request.device));
  SD_ASSIGN(BoundMatrix bound, BoundMatrix::bind(*device, plan, matrix));
  SD_TRY(bound.setHostValues(values.data()));
  std::string result(matrix.rows * x.cols * sizeOf(plan.type), '\0');
  SD_TRY(bound.multiplyOnHost(operand.data(), result.data(),
                              {.width = x.cols, .ldx = x.cols, .ldy = x.cols}));
  if (device->info().emulated)
    llvm::WithColor::note(llvm::errs(), "sd-run") << "ran on the emulator\n";
  if (!bound.fallbackReason().empty())
    llvm::WithColor::note(llvm::errs(), "sd-run")
        << "the plan's generic kernel ran: " << bound.fallbackReason() << "\n";
  return writeDense(
      request.outputFile,
      {matrix.rows, x.cols, x.isVector, widenValues(result, plan.type)},
      plan.type);
}
