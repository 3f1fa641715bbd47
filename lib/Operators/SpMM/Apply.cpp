//===- Apply.cpp - An SpMV or SpMM on files -------------------------------===//

#include "sparseditto/Agent/Apply.h"
#include "SpMM.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Matrix/Narrowing.h"
#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Support/Memory.h"

using namespace sparseditto;

Result<std::string> SpMMOperator::apply(Device &device, const Plan &plan,
                                        const ApplyFiles &files) const {
  SD_ASSIGN(CsrMatrix matrix, readMatrix(files.matrix));
  DenseMatrix x{matrix.cols, std::max<int64_t>(plan.width, 1),
                operand == Operand::Vector};
  // Each is held as f64 and in the plan's type.
  auto checkRoomFor = [&](int64_t rows, int64_t copies, const char *what) {
    double bytes = double(rows) * double(x.cols) *
                   double(8 + copies * sizeOf(plan.resultType()));
    return checkMemory(int64_t(std::min(bytes, 0x1p62)),
                       concat("the ", rows, " x ", x.cols, " ", what));
  };
  if (files.operand.empty()) {
    SD_TRY(checkRoomFor(x.rows, 1, "operand"));
    x.values.assign(x.rows * x.cols, 1);
  } else {
    SD_ASSIGN(x, readDense(files.operand));
  }
  if (x.rows != matrix.cols)
    return fail("shape mismatch: the matrix has ", matrix.cols,
                " columns, and '", files.operand, "' has ", x.rows, " rows");
  SD_TRY(checkRoomFor(matrix.rows, 2, "result"));
  SD_ASSIGN(std::string values,
            convertFrom(files.matrix, matrix.values, plan.type));
  SD_ASSIGN(std::string operand,
            convertFrom(files.operand, x.values, plan.operandType()));

  SD_ASSIGN(BoundMatrix bound, BoundMatrix::bind(device, plan, matrix));
  SD_TRY(bound.setHostValues(values.data()));
  std::string result(matrix.rows * x.cols * sizeOf(plan.resultType()), '\0');
  SD_TRY(bound.multiplyOnHost(operand.data(), result.data(),
                              {.width = x.cols, .ldx = x.cols, .ldy = x.cols}));
  DenseMatrix y = {matrix.rows, x.cols, x.isVector,
                   widenValues(result, plan.resultType())};
  if (plan.type != ElementType::F64)
    SD_TRY(
        explainRange(checkProductRange(matrix, x, y.values, plan.operandType(),
                                       plan.resultType()),
                     plan.operandType()));
  SD_TRY(writeDense(
      files.output, y,
      // NumPy has no bf16.
      plan.resultType() == ElementType::BF16 ? plan.type : plan.resultType()));
  return bound.fallbackReason();
}
