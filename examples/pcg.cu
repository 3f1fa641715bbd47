//===- pcg.cu - Conjugate gradients with an incomplete Cholesky factor ----===//
//
// Solves the problem of cg.cu, with a factor L from cuSPARSE. Each step then
// solves with L and with its transpose. A time counts all from the matrix being
// on the GPU, the factorisation included. Build and run it like cg.cu.
//
//===----------------------------------------------------------------------===//

// cuSPARSE marks its incomplete factorisations as deprecated, and has no
// others.
#define DISABLE_CUSPARSE_DEPRECATED
#include "cg.cuh"

/// Makes the lower triangle of `factor`, on the matrix's pattern, that of L.
static void factorize(const Job &job, cusparseHandle_t handle, double *factor) {
  int rows = job.a.rows(), entries = int(job.a.values.size()), bytes, row;
  check(cudaMemcpyAsync(factor, job.values, entries * sizeof(double),
                        cudaMemcpyDeviceToDevice, job.stream));
  cusparseMatDescr_t matrix;
  csric02Info_t info;
  check(cusparseCreateMatDescr(&matrix));
  check(cusparseCreateCsric02Info(&info));
  auto call = [&](auto function, auto... last) {
    check(function(handle, rows, entries, matrix, factor, job.offsets,
                   job.columns, info, last...));
  };
  call(cusparseDcsric02_bufferSize, &bytes);
  DeviceArray<char> workspace(bytes);
  char *buffer = workspace;
  call(cusparseDcsric02_analysis, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer);
  call(cusparseDcsric02, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer);
  if (cusparseXcsric02_zeroPivot(handle, info, &row) != CUSPARSE_STATUS_SUCCESS)
    die("the factorisation broke down");
  check(cusparseDestroyCsric02Info(info));
  check(cusparseDestroyMatDescr(matrix));
}

static int solveWithSparseditto(Job &job) {
  DeviceArray<double> factor(job.a.values.size());
  withCusparse(job.stream, [&](cusparseHandle_t handle) {
    factorize(job, handle, factor);
    return 0;
  });
  SparsedittoSolver *solvers[2];
  for (int side : {0, 1}) {
    SparsedittoCsr pattern = job.pattern(side ? SPARSEDITTO_TRANSPOSE : 0);
    check(sparsedittoSolverCreate(&pattern, factor, /*flags=*/0,
                                  /*expectedCalls=*/0, job.stream,
                                  &solvers[side]));
  }
  double *r = job.solver.r, *z = job.solver.z;
  int steps = job.solveWithSparseditto([&] {
    check(sparsedittoSolve(solvers[0], 1, r, 1, z, 1, job.stream));
    check(sparsedittoSolve(solvers[1], 1, z, 1, z, 1, job.stream));
  });
  for (SparsedittoSolver *solver : solvers)
    sparsedittoSolverDestroy(solver);
  return steps;
}

static int solveWithCusparse(Job &job, cusparseHandle_t handle,
                             cusparseSpMVAlg_t algorithm) {
  int rows = job.a.rows();
  DeviceArray<double> factor(job.a.values.size());
  factorize(job, handle, factor);
  cusparseSpMatDescr_t matrix;
  check(cusparseCreateCsr(&matrix, rows, rows, job.a.values.size(), job.offsets,
                          job.columns, factor, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                          CUDA_R_64F));
  cusparseFillMode_t lower = CUSPARSE_FILL_MODE_LOWER;
  check(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_FILL_MODE, &lower,
                                  sizeof(lower)));
  // The first solve takes r to q, which is free by then, and the second q to z.
  double *arrays[] = {job.solver.r, job.solver.q, job.solver.z}, one = 1;
  cusparseDnVecDescr_t vectors[3];
  for (int i : {0, 1, 2})
    check(cusparseCreateDnVec(&vectors[i], rows, arrays[i], CUDA_R_64F));
  cusparseSpSVDescr_t solves[2];
  std::unique_ptr<DeviceArray<char>> workspaces[2];
  auto call = [&](int side, auto function, auto... last) {
    check(function(handle,
                   side ? CUSPARSE_OPERATION_TRANSPOSE
                        : CUSPARSE_OPERATION_NON_TRANSPOSE,
                   &one, matrix, vectors[side], vectors[side + 1], CUDA_R_64F,
                   CUSPARSE_SPSV_ALG_DEFAULT, solves[side], last...));
  };
  for (int side : {0, 1}) {
    size_t bytes;
    check(cusparseSpSV_createDescr(&solves[side]));
    call(side, cusparseSpSV_bufferSize, &bytes);
    workspaces[side] = std::make_unique<DeviceArray<char>>(bytes + 1);
    call(side, cusparseSpSV_analysis, static_cast<char *>(*workspaces[side]));
  }
  int steps = job.solveWithCusparse(handle, algorithm, [&] {
    call(0, cusparseSpSV_solve);
    call(1, cusparseSpSV_solve);
  });
  for (cusparseSpSVDescr_t solve : solves)
    check(cusparseSpSV_destroyDescr(solve));
  for (cusparseDnVecDescr_t vector : vectors)
    check(cusparseDestroyDnVec(vector));
  check(cusparseDestroySpMat(matrix));
  return steps;
}

int main(int argc, char **argv) {
  compare(argc, argv, solveWithSparseditto, solveWithCusparse);
}
