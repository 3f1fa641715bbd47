//===- HostedSolver.cpp - Solves with a matrix from the host --------------===//

#include "Solve.h"
#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Operators/Precompiled.h"
#include "sparseditto/Runtime/Accuracy.h"
#include "sparseditto/Runtime/SpGEMM.h"
#include "sparseditto/Support/Parallel.h"

#include <cfloat>

using namespace sparseditto;

std::unique_ptr<PrecompiledKernels>
HostedSolver::generateKernels(Device &device) {
  int sm = device.info().emulated ? 0 : device.info().sm;
  return std::make_unique<PrecompiledKernels>(
      device, [sm](const PlanKey &key) -> Result<Plan> {
        SD_ASSIGN(Plan plan, generatePrecompiled(key, sm));
        if (sm)
          SD_TRY(compilePlan(plan, sm));
        return plan;
      });
}

Result<std::unique_ptr<HostedSolver>>
HostedSolver::create(PrecompiledKernels &kernels, const CsrMatrix &matrix,
                     const Signature &signature) {
  auto self = std::make_unique<HostedSolver>();
  SD_ASSIGN(DeviceCsr csr, uploadPattern(kernels.device, matrix, self->memory));
  SD_ASSIGN(std::string values, convertValues(matrix.values, signature.type));
  SD_ASSIGN(self->memory.emplace_back(), kernels.device.copyToDevice(values));
  self->arrays = {csr.rows,      csr.cols,   csr.entries,
                  csr.rowPtr,    csr.colIdx, self->memory.back().address(),
                  signature.type};
  self->triangle = Triangle::of(signature.dense.options);
  SD_TRY(self->restart(kernels));
  return self;
}

Status HostedSolver::restart(PrecompiledKernels &kernels) {
  Stream stream = kernels.device.stream();
  SD_ASSIGN(solver, Solver::create(kernels, arrays, triangle,
                                   {.isDeterministic = true}, {}, stream));
  SD_TRY(solver->setValues(arrays.values, stream));
  return solver->checkDiagonal(stream);
}

std::optional<int32_t> sparseditto::findBadResidual(const CsrMatrix &given,
                                                    const Triangle &triangle,
                                                    ElementType type,
                                                    const DenseMatrix &b,
                                                    const DenseMatrix &x) {
  CsrMatrix turned = triangle.isTransposed ? transpose(given) : CsrMatrix();
  const CsrMatrix &matrix = triangle.isTransposed ? turned : given;
  bool isUpper = triangle.isUpper != triangle.isTransposed;
  // What a result that underflows may lose.
  double least = type == ElementType::F64 ? DBL_TRUE_MIN : FLT_TRUE_MIN;
  auto isRight = [&](int32_t row, int64_t column) {
    auto result = [&](int32_t of) -> long double {
      return x.values[of * x.cols + column];
    };
    long double rest = b.values[row * b.cols + column], size = std::abs(rest),
                diagonal = triangle.hasUnitDiagonal;
    for (int32_t p = matrix.rowPtr[row]; p < matrix.rowPtr[row + 1]; ++p) {
      int32_t other = matrix.colIdx[p];
      if (other == row && !triangle.hasUnitDiagonal)
        diagonal += matrix.values[p];
      if (isUpper ? other <= row : other >= row)
        continue;
      rest -= matrix.values[p] * result(other);
      size += std::abs(matrix.values[p] * result(other));
    }
    if (!std::isfinite(rest) || !std::isfinite(diagonal))
      return std::isnan(rest / diagonal) ? std::isnan(result(row))
                                         : result(row) == rest / diagonal;
    long double own = diagonal * result(row);
    return std::isfinite(own) &&
           std::abs(rest - own) <=
               toleranceOf(type) * (size + std::abs(own)) +
                   least * (std::abs(diagonal) + matrix.rowLength(row));
  };
  std::vector<char> isWrong(matrix.rows);
  parallelFor(matrix.rows, 1024, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      for (int64_t column = 0; column < b.cols; ++column)
        isWrong[row] = char(isWrong[row] || !isRight(int32_t(row), column));
  });
  auto first = std::ranges::find(isWrong, 1);
  return first == isWrong.end()
             ? std::nullopt
             : std::optional(int32_t(first - isWrong.begin()));
}
