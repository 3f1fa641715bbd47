//===- cg.cuh - The solver that cg.cu and pcg.cu share --------------------===//

#ifndef SPARSEDITTO_EXAMPLES_CG_CUH
#define SPARSEDITTO_EXAMPLES_CG_CUH

#include "common.cuh"

#include <cublas_v2.h>
#include <cusparse.h>

#include <algorithm>
#include <functional>

constexpr double kTolerance = 1e-10;
constexpr int kBlock = 256, kMaxSteps = 20'000;

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    die(cublasGetStatusString(status));
}
inline void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS)
    die(cusparseGetErrorString(status));
}

/// Both are 0 once the solution is exact.
__device__ static double ratio(const double *top, const double *bottom) {
  return *bottom == 0 ? 0 : *top / *bottom;
}

__global__ static void advance(int n, const double *rz, const double *pq,
                               const double *p, const double *q, double *x,
                               double *r) {
  if (int i = blockIdx.x * kBlock + threadIdx.x; i < n) {
    double alpha = ratio(rz, pq);
    x[i] += alpha * p[i];
    r[i] -= alpha * q[i];
  }
}

__global__ static void turn(int n, const double *rz, const double *oldRz,
                            const double *z, double *p) {
  if (int i = blockIdx.x * kBlock + threadIdx.x; i < n)
    p[i] = z[i] + ratio(rz, oldRz) * p[i];
}

using Enqueue = std::function<void()>;

/// Its scalars stay on the GPU, so that it waits only to check the residual.
class Solver {
public:
  Solver(const HostMatrix &a, cudaStream_t stream)
      : p(a.cols), q(a.cols), r(a.cols), z(a.cols), a(a), n(a.cols),
        stream(stream), hostB(a.times(randomVector(n, 2))), b(hostB, stream),
        x(n), scalars(3) {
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

  /// `multiply` enqueues q = A p, and any `precondition` z = M r. Returns the
  /// number of steps.
  int solve(const Enqueue &multiply, const Enqueue &precondition = nullptr) {
    double *rz = scalars, *oldRz = rz + 1, *pq = rz + 2,
           *search = precondition ? z : r;
    size_t bytes = n * sizeof(double);
    int blocks = (n + kBlock - 1) / kBlock,
        stepsPerCheck = precondition ? 1 : 10;
    auto weigh = [&] {
      if (precondition)
        precondition();
      check(cublasDdot(blas, n, r, 1, search, 1, rz));
    };
    auto squaredResidual = [&] {
      if (precondition)
        check(cublasDdot(blas, n, r, 1, r, 1, pq));
      return download<double>(precondition ? pq : rz, 1, stream)[0];
    };
    check(cudaMemsetAsync(x, 0, bytes, stream));
    check(cudaMemcpyAsync(r, b, bytes, cudaMemcpyDeviceToDevice, stream));
    weigh();
    check(cudaMemcpyAsync(p, search, bytes, cudaMemcpyDeviceToDevice, stream));
    double goal = kTolerance * kTolerance * squaredResidual();
    for (int step = 1; step <= kMaxSteps; ++step) {
      multiply();
      check(cublasDdot(blas, n, p, 1, q, 1, pq));
      advance<<<blocks, kBlock, 0, stream>>>(n, rz, pq, p, q, x, r);
      std::swap(rz, oldRz);
      weigh();
      turn<<<blocks, kBlock, 0, stream>>>(n, rz, oldRz, search, p);
      if (step % stepsPerCheck)
        continue;
      check(cudaGetLastError());
      // A NaN ends it too, and fails the check of the solution.
      if (!(squaredResidual() > goal))
        return step;
    }
    return kMaxSteps;
  }

  DeviceArray<double> p, q, r, z;

private:
  const HostMatrix &a;
  int n;
  cudaStream_t stream;
  cublasHandle_t blas;
  Vector hostB;
  DeviceArray<double> b, x, scalars;
};

/// A matrix on the GPU, and solves with each library's product.
struct Job {
  Job(const HostMatrix &a, cudaStream_t stream)
      : a(a), stream(stream), offsets(a.offsets, stream),
        columns(a.columns, stream), values(a.values, stream),
        solver(a, stream) {}

  SparsedittoCsr pattern(uint64_t flags) const {
    SparsedittoCsr own = a.pattern(flags);
    own.rowOffsets = offsets;
    own.columns = columns;
    own.memory = SPARSEDITTO_DEVICE;
    return own;
  }
  int solveWithSparseditto(const Enqueue &precondition = nullptr);
  int solveWithCusparse(cusparseHandle_t handle, cusparseSpMVAlg_t algorithm,
                        const Enqueue &precondition = nullptr);

  const HostMatrix &a;
  cudaStream_t stream;
  DeviceArray<int32_t> offsets, columns;
  DeviceArray<double> values;
  Solver solver;
};

inline int Job::solveWithSparseditto(const Enqueue &precondition) {
  SparsedittoCsr own = pattern(SPARSEDITTO_FIXED_VALUES);
  SparsedittoMatrix *matrix;
  check(sparsedittoMatrixCreate(&own, values, /*expectedCalls=*/0, stream,
                                &matrix));
  int steps = solver.solve(
      [&] {
        check(sparsedittoSpmv(matrix, 1, solver.p, 1, 0, solver.q, 1, stream));
      },
      precondition);
  sparsedittoMatrixDestroy(matrix);
  return steps;
}

inline int Job::solveWithCusparse(cusparseHandle_t handle,
                                  cusparseSpMVAlg_t algorithm,
                                  const Enqueue &precondition) {
  cusparseDnVecDescr_t p, q;
  cusparseSpMatDescr_t matrix;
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
  int steps =
      solver.solve([&] { check(call(cusparseSpMV, buffer)); }, precondition);
  check(cusparseDestroySpMat(matrix));
  check(cusparseDestroyDnVec(p));
  check(cusparseDestroyDnVec(q));
  return steps;
}

/// Calls `use` with a handle of cuSPARSE, and returns its result.
inline int withCusparse(cudaStream_t stream,
                        const std::function<int(cusparseHandle_t)> &use) {
  cusparseHandle_t handle;
  check(cusparseCreate(&handle));
  check(cusparseSetStream(handle, stream));
  int result = use(handle);
  check(cusparseDestroy(handle));
  return result;
}

/// Times one solve with each library, or with the one that the last argument
/// names.
inline void
compare(int argc, char **argv, const std::function<int(Job &)> &ours,
        const std::function<int(Job &, cusparseHandle_t, cusparseSpMVAlg_t)>
            &theirs) {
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
                  ? ours(job)
                  : withCusparse(stream, [&](cusparseHandle_t handle) {
                      return theirs(job, handle,
                                    product == "cusparse-alg1"
                                        ? CUSPARSE_SPMV_CSR_ALG1
                                        : CUSPARSE_SPMV_CSR_ALG2);
                    });
    });
    job.solver.checkSolution();
    std::printf("%-14s %5d steps %9.2f ms\n", product.c_str(), steps,
                milliseconds);
  }
}

#endif // SPARSEDITTO_EXAMPLES_CG_CUH
