//===- spmv.c - y = A x through the C API ---------------------------------===//
//
//   sd-run tune examples/torus.mtx --op spmv -o A.plan
//   cc spmv.c $(pkg-config --cflags --libs sparseditto) -ldl -o spmv
//   ./spmv A.plan
//
//===----------------------------------------------------------------------===//

#include <sparseditto.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void check(SparsedittoStatus status) {
  if (status == SPARSEDITTO_OK)
    return;
  fprintf(stderr, "spmv: error %d: %s\n", (int)status, sparsedittoLastError());
  exit(1);
}

// Your program would call cudaMalloc and cudaMemcpy. This one takes their
// equivalents from the driver, so that it builds without the CUDA toolkit.
static int (*deviceAllocate)(void **, size_t);
static int (*deviceFree)(void *);
static int (*copy)(void *, const void *, size_t);

static void checkCuda(int error) {
  if (error == 0)
    return;
  fprintf(stderr, "spmv: CUDA error %d\n", error);
  exit(1);
}

static void openDriver(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  checkCuda(!driver);
  *(void **)&deviceAllocate = dlsym(driver, "cuMemAlloc_v2");
  *(void **)&deviceFree = dlsym(driver, "cuMemFree_v2");
  *(void **)&copy = dlsym(driver, "cuMemcpy");
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: spmv PLAN\n");
    return 2;
  }
  SparsedittoPlan *plan;
  check(sparsedittoPlanLoadFile(argv[1], &plan));
  printf("SparseDitto %s, a plan for %s\n", sparsedittoVersion(),
         sparsedittoPlanOperator(plan));

  // [[1, 0, 2], [0, 0, 0], [0, 3, 4]]. A plan is right for any matrix.
  const int32_t rowOffsets[] = {0, 2, 2, 4}, columns[] = {0, 2, 1, 2};
  const float values[] = {1, 2, 3, 4};
  const SparsedittoCsr pattern = {.structSize = sizeof(SparsedittoCsr),
                                  .rows = 3,
                                  .cols = 3,
                                  .entries = 4,
                                  .rowOffsets = rowOffsets,
                                  .columns = columns,
                                  .offsetType = SPARSEDITTO_I32,
                                  .columnType = SPARSEDITTO_I32,
                                  .valueType = SPARSEDITTO_F32,
                                  .memory = SPARSEDITTO_HOST};
  void *stream = NULL; // NOLINT(modernize-use-nullptr): this is C99.
  SparsedittoMatrix *matrix;
  check(sparsedittoMatrixBind(plan, &pattern, stream, &matrix));
  sparsedittoPlanDestroy(plan);
  check(sparsedittoMatrixSetValues(matrix, values, SPARSEDITTO_HOST, stream));

  float x[] = {1, 10, 100}, y[3];
  void *deviceX, *deviceY;
  openDriver();
  checkCuda(deviceAllocate(&deviceX, sizeof(x)));
  checkCuda(deviceAllocate(&deviceY, sizeof(y)));
  checkCuda(copy(deviceX, x, sizeof(x)));
  check(sparsedittoSpmv(matrix, 1, deviceX, 1, 0, deviceY, 1, stream));
  checkCuda(copy(y, deviceY, sizeof(y)));
  printf("y = %g %g %g\n", y[0], y[1], y[2]);
  if (sparsedittoMatrixFallbackReason(matrix))
    printf("the generic program ran: %s\n",
           sparsedittoMatrixFallbackReason(matrix));

  sparsedittoMatrixDestroy(matrix);
  checkCuda(deviceFree(deviceX));
  checkCuda(deviceFree(deviceY));
  return 0;
}
