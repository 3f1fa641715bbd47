//===- RightOperand.cpp - SpGEMM's second matrix --------------------------===//

#include "Commands.h"

#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Matrix/Product.h"

using namespace sparseditto;

Result<CsrMatrix> sparseditto::readRightOperand(const CsrMatrix &left,
                                                const std::string &file) {
  if (file.empty())
    return left.rows == left.cols ? left : transpose(left);
  SD_ASSIGN(CsrMatrix right, readMatrix(file));
  SD_TRY(checkProductShapes(left, right));
  return right;
}
