//===- TaskOperands.cpp - A matrix, and what its tasks share --------------===//

#include "sparseditto/Agent/TaskOperands.h"

#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Matrix/SpGEMM.h"

using namespace sparseditto;

Result<TaskOperands> TaskOperands::read(const std::string &file,
                                        const std::string &rhsFile) {
  SD_ASSIGN(CsrMatrix left, readMatrix(file));
  TaskOperands operands;
  operands.matrix = std::make_shared<const CsrMatrix>(std::move(left));
  if (!rhsFile.empty()) {
    SD_ASSIGN(CsrMatrix given, readMatrix(rhsFile));
    SD_TRY(checkSpGEMMShapes(*operands.matrix, given));
    operands.rhs = std::make_shared<const CsrMatrix>(std::move(given));
  }
  return operands;
}

const std::shared_ptr<const CsrMatrix> &TaskOperands::right() {
  if (!rhs)
    rhs = matrix->rows == matrix->cols
              ? matrix
              : std::make_shared<const CsrMatrix>(transpose(*matrix));
  return rhs;
}

double TaskOperands::products() {
  if (!productCount)
    productCount = countProducts(*matrix, *right());
  return double(*productCount);
}

Problem TaskOperands::problemOf(const Signature &task,
                                const DeviceInfo &target) {
  if (!alone)
    alone = analyze(*matrix);
  if (operatorOf(task).operand != Operand::Sparse)
    return {task, *alone, target};
  if (!ofProduct)
    ofProduct = analyzeSpGEMM(*matrix, *right(), *alone);
  return {task, *ofProduct, target};
}
