//===- cg.cu - Conjugate gradients in f64, through the C API --------------===//
//
// Solves a diffusion problem once with each product: SparseDitto's, and those
// of preprocessed cuSPARSE. Each time counts all from the matrix being on the
// GPU.
//
//   flags=$(pkg-config --cflags --libs sparseditto)
//   nvcc -O2 -arch=native cg.cu $flags -lcublas -lcusparse -o cg
//   ./cg 128
//
// The first solve also loads cuBLAS's kernels. To compare fairly, name one
// product for each run: ./cg 128 sparseditto, cusparse-alg1 or cusparse-alg2.
//
//===----------------------------------------------------------------------===//

#include "common.cuh"

#include <cublas_v2.h>
#include <cusparse.h>

#include <algorithm>
#include <functional>

static constexpr double kTolerance = 1e-10;
static constexpr int kBlock = 256, kStepsPerCheck = 10, kMaxSteps = 20'000;

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    die(cublasGetStatusString(status));
}
static void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS)
    die(cusparseGetErrorString(status));
}

/// Both are 0 once the solution is exact.
__device__ static double ratio(const double *top, const double *bottom) {
  return *bottom == 0 ? 0 : *top / *bottom;
}

__global__ static void advance(int n, const double *rr, const double *pq,
                               const double *p, const double *q, double *x,
                               double *r) {
  if (int i = blockIdx.x * kBlock + threadIdx.x; i < n) {
    double alpha = ratio(rr, pq);
    x[i] += alpha * p[i];
    r[i] -= alpha * q[i];
  }
}

__global__ static void turn(int n, const double *rr, const double *oldRr,
                            const double *r, double *p) {
  if (int i = blockIdx.x * kBlock + threadIdx.x; i < n)
    p[i] = r[i] + ratio(rr, oldRr) * p[i];
}

namespace {

/// Its scalars stay on the GPU, so that it waits only to check the residual.
class Solver {
public:
  Solver(const HostMatrix &a, cudaStream_t stream)
      : p(a.cols), q(a.cols), a(a), n(a.cols), stream(stream),
        hostB(a.times(randomVector(n, 2))), b(hostB, stream), x(n), r(n),
        scalars(3) {
    check(cublasCreate(&blas));
    check(cublasSetStream(blas, stream));
    check(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  }
  ~Solver() { cublasDestroy(blas); }

  void checkSolution() {
    if (!(relativeError(a.times(download<double>(x, n, stream)), hostB) <
          10 * kTolerance))
      die("the solution is wrong");
  }

  /// `multiply` enqueues q = A p. Returns the number of steps.
  int solve(const std::function<void()> &multiply) {
    double *rr = scalars, *oldRr = rr + 1, *pq = rr + 2;
    size_t bytes = n * sizeof(double);
    int blocks = (n + kBlock - 1) / kBlock;
    check(cudaMemsetAsync(x, 0, bytes, stream));
    check(cudaMemcpyAsync(r, b, bytes, cudaMemcpyDeviceToDevice, stream));
    check(cudaMemcpyAsync(p, b, bytes, cudaMemcpyDeviceToDevice, stream));
    check(cublasDdot(blas, n, r, 1, r, 1, rr));
    double goal = kTolerance * kTolerance * download<double>(rr, 1, stream)[0];
    for (int step = 1; step <= kMaxSteps; ++step) {
      multiply();
      check(cublasDdot(blas, n, p, 1, q, 1, pq));
      advance<<<blocks, kBlock, 0, stream>>>(n, rr, pq, p, q, x, r);
      std::swap(rr, oldRr);
      check(cublasDdot(blas, n, r, 1, r, 1, rr));
      turn<<<blocks, kBlock, 0, stream>>>(n, rr, oldRr, r, p);
      if (step % kStepsPerCheck)
        continue;
      check(cudaGetLastError());
      // A NaN ends it too, and fails the check of the solution.
      if (!(download<double>(rr, 1, stream)[0] > goal))
        return step;
    }
    return kMaxSteps;
  }

  DeviceArray<double> p, q;

private:
  const HostMatrix &a;
  int n;
  cudaStream_t stream;
  cublasHandle_t blas;
  Vector hostB;
  DeviceArray<double> b, x, r, scalars;
};

struct Job {
  Job(const HostMatrix &a, cudaStream_t stream)
      : a(a), stream(stream), offsets(a.offsets, stream),
        columns(a.columns, stream), values(a.values, stream),
        solver(a, stream) {}

  int solveWithSparseditto();
  int solveWithCusparse(cusparseSpMVAlg_t algorithm);

  const HostMatrix &a;
  cudaStream_t stream;
  DeviceArray<int32_t> offsets, columns;
  DeviceArray<double> values;
  Solver solver;
};

} // namespace

int Job::solveWithSparseditto() {
  SparsedittoCsr pattern = a.pattern(SPARSEDITTO_FIXED_VALUES);
  pattern.rowOffsets = offsets;
  pattern.columns = columns;
  pattern.memory = SPARSEDITTO_DEVICE;
  SparsedittoMatrix *matrix;
  check(sparsedittoMatrixCreate(&pattern, values, /*expectedCalls=*/0, stream,
                                &matrix));
  int steps = solver.solve([&] {
    check(sparsedittoSpmv(matrix, 1, solver.p, 1, 0, solver.q, 1, stream));
  });
  sparsedittoMatrixDestroy(matrix);
  return steps;
}

int Job::solveWithCusparse(cusparseSpMVAlg_t algorithm) {
  cusparseHandle_t handle;
  cusparseDnVecDescr_t p, q;
  cusparseSpMatDescr_t matrix;
  check(cusparseCreate(&handle));
  check(cusparseSetStream(handle, stream));
  check(cusparseCreateDnVec(&p, a.cols, solver.p, CUDA_R_64F));
  check(cusparseCreateDnVec(&q, a.cols, solver.q, CUDA_R_64F));
  check(cusparseCreateCsr(&matrix, a.rows(), a.cols, a.values.size(), offsets,
                          columns, values, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                          CUDA_R_64F));
  double one = 1, zero = 0;
  auto call = [&](auto function, auto last) {
    return function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, p,
                    &zero, q, CUDA_R_64F, algorithm, last);
  };
  size_t bytes;
  check(call(cusparseSpMV_bufferSize, &bytes));
  DeviceArray<char> workspace(bytes + 1);
  char *buffer = workspace;
  // An algorithm that has no preprocessing refuses it.
  if (cusparseStatus_t status = call(cusparseSpMV_preprocess, buffer);
      status != CUSPARSE_STATUS_NOT_SUPPORTED)
    check(status);
  int steps = solver.solve([&] { check(call(cusparseSpMV, buffer)); });
  check(cusparseDestroySpMat(matrix));
  check(cusparseDestroyDnVec(p));
  check(cusparseDestroyDnVec(q));
  check(cusparseDestroy(handle));
  return steps;
}

int main(int argc, char **argv) {
  std::vector<std::string> products = {"sparseditto", "cusparse-alg1",
                                       "cusparse-alg2"};
  if (argc == 3 && std::count(products.begin(), products.end(), argv[2]))
    products = {argv[--argc]};
  int n = gridSize(argc, argv, 128);
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  HostMatrix a = diffusion(n, 1);
  std::printf("%d unknowns, %zu entries\n", a.rows(), a.values.size());
  Job job(a, stream);
  for (const std::string &product : products) {
    int steps = 0;
    double milliseconds = timeOf(stream, [&] {
      steps = product == "sparseditto"
                  ? job.solveWithSparseditto()
                  : job.solveWithCusparse(product == "cusparse-alg1"
                                              ? CUSPARSE_SPMV_CSR_ALG1
                                              : CUSPARSE_SPMV_CSR_ALG2);
    });
    job.solver.checkSolution();
    std::printf("%-14s %5d steps %9.2f ms\n", product.c_str(), steps,
                milliseconds);
  }
}
