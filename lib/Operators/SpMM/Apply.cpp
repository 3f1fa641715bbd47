//===- Apply.cpp - An SpMV or SpMM on files -------------------------------===//

#include "sparseditto/Agent/Apply.h"
#include "SpMM.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Matrix/Narrowing.h"
#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Support/Memory.h"

using namespace sparseditto;

static Result<std::string> convertNumbers(const std::string &file,
                                          const std::vector<double> &values,
                                          Numbers numbers, ElementType type) {
  if (numbers == Numbers::Real)
    return convertFrom(file, values, type);
  Result<std::string> words = wordsOf(values, numbers);
  return words ? words : fail("'", file, "': ", words.message());
}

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
  Numbers numbers = plan.dense.algebra.numbers;
  SD_ASSIGN(std::string values,
            convertNumbers(files.matrix, matrix.values, numbers, plan.type));
  SD_ASSIGN(std::string operand, convertNumbers(files.operand, x.values,
                                                numbers, plan.operandType()));

  SD_ASSIGN(BoundMatrix bound, BoundMatrix::bind(device, plan, matrix));
  SD_TRY(bound.setHostValues(values.data()));
  std::string result(matrix.rows * x.cols * sizeOf(plan.resultType()), '\0');
  SD_TRY(bound.multiplyOnHost(operand.data(), result.data(),
                              {.width = x.cols, .ldx = x.cols, .ldy = x.cols}));
  DenseMatrix y = {matrix.rows, x.cols, x.isVector,
                   widenValues(result, plan.resultType())};
  // NumPy has no bf16, and f64 holds every i32.
  ElementType written =
      plan.resultType() == ElementType::BF16 ? plan.type : plan.resultType();
  if (numbers != Numbers::Real) {
    const auto *words = reinterpret_cast<const int32_t *>(result.data());
    y.values.assign(words, words + y.values.size());
    written = ElementType::F64;
  }
  if (plan.type != ElementType::F64 && plan.dense.algebra.isPlain())
    SD_TRY(
        explainRange(checkProductRange(matrix, x, y.values, plan.operandType(),
                                       plan.resultType()),
                     plan.operandType()));
  SD_TRY(writeDense(files.output, y, written));
  return bound.fallbackReason();
}
