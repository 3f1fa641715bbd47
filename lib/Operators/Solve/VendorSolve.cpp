//===- VendorSolve.cpp - cuSPARSE's triangular solves ---------------------===//

#include "VendorSolve.h"

using namespace sparseditto;
using namespace sparseditto::cusparse;

template <typename... Last>
Status VendorSolve::call(const auto &forVector, const auto &forMatrix,
                         Last... last) {
  if (isWide)
    return invoke(forMatrix, vendor.handle, operation, kNonTranspose, &one,
                  matrix.get(), matrices[0].get(), matrices[1].get(), type, 0,
                  ofMatrix.get(), last...);
  return invoke(forVector, vendor.handle, operation, &one, matrix.get(),
                vectors[0].get(), vectors[1].get(), type, 0, ofVector.get(),
                last...);
}

Status VendorSolve::analyze(const CsrArrays &a, const Triangle &triangle,
                            const Operands &o) {
  isWide = o.width > 1;
  operation = triangle.isTransposed ? kTranspose : kNonTranspose;
  type = dataTypeOf(a.type);
  one = bitsAs(a.type, 1);
  SD_TRY(invoke(api.createCsr, matrix.reset(), a.rows, a.cols, a.entries,
                a.rowPtr, a.colIdx, a.values, kIndex32, kIndex32, kBaseZero,
                type));
  for (auto [attribute, value] :
       {std::pair<int, int>(kFillMode, triangle.isUpper),
        {kDiagonalType, triangle.hasUnitDiagonal}})
    SD_TRY(invoke(api.setAttribute, matrix.get(), attribute, &value,
                  sizeof(value)));
  for (int side : {0, 1})
    SD_TRY(isWide ? invoke(api.createDense, matrices[side].reset(), a.rows,
                           o.width, side ? o.ldy : o.ldx, side ? o.y : o.x,
                           type, kRowMajor)
                  : invoke(api.createVector, vectors[side].reset(), a.rows,
                           side ? o.y : o.x, type));
  SD_TRY(isWide ? invoke(api.createSpsm, ofMatrix.reset())
                : invoke(api.createSpsv, ofVector.reset()));
  size_t bytes = 0;
  SD_TRY(call(api.spsvSetUp[Api::WorkspaceSize],
              api.spsmSetUp[Api::WorkspaceSize],
              reinterpret_cast<uintptr_t>(&bytes)));
  SD_ASSIGN(workspace, device.allocatePooled(int64_t(bytes)));
  return call(api.spsvSetUp[Api::Preprocess], api.spsmSetUp[Api::Preprocess],
              workspace.address());
}

Status VendorSolve::solve() { return call(api.spsv, api.spsm); }
