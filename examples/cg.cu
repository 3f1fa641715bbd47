//===- cg.cu - Conjugate gradients in f64, through the C API --------------===//
//
// Solves a diffusion problem once with each product: SparseDitto's, and those
// of preprocessed cuSPARSE. Each time counts all from the matrix being on the
// GPU. The calls of both libraries are in cg.cuh.
//
//   flags=$(pkg-config --cflags --libs sparseditto)
//   nvcc -O2 -arch=native cg.cu $flags -lcublas -lcusparse -o cg
//   ./cg 128
//
// The first solve also loads cuBLAS's kernels. To compare fairly, name one
// product for each run: ./cg 128 sparseditto, cusparse-alg1 or cusparse-alg2.
//
//===----------------------------------------------------------------------===//

#include "cg.cuh"

int main(int argc, char **argv) {
  compare(
      argc, argv, [](Job &job) { return job.solveWithSparseditto(); },
      [](Job &job, cusparseHandle_t handle, cusparseSpMVAlg_t algorithm) {
        return job.solveWithCusparse(handle, algorithm);
      });
}
