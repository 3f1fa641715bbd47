//===- starve.c - Uses the C API without enough memory --------------------===//
//
// Takes each plan through its whole life. First each allocation fails in turn,
// alone and with all later ones. Then a larger matrix meets real limits, under
// which threads cannot start either.
//
//===----------------------------------------------------------------------===//

#include "sparseditto.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/// The allocations from `firstFailure` to `lastFailure` fail.
static atomic_long allocations, live;
static long firstFailure, lastFailure = -1;

static bool isRefused(void) {
  long number = allocations++;
  if (number < firstFailure || number > lastFailure)
    return false;
  errno = ENOMEM;
  return true;
}

static void *counted(void *memory) {
  live += memory != NULL;
  return memory;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void __libc_free(void *);

void *malloc(size_t bytes) {
  return isRefused() ? NULL : counted(__libc_malloc(bytes));
}
void *calloc(size_t count, size_t bytes) {
  return isRefused() ? NULL : counted(__libc_calloc(count, bytes));
}
void free(void *memory) {
  live -= memory != NULL;
  __libc_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)

enum { MostRows = 1 << 15, RowLength = 4 };
static int32_t offsets[MostRows + 1], columns[MostRows * RowLength];
static float values[MostRows * RowLength];

/// Its rows are unsorted and have duplicates.
static SparsedittoCsr makePattern(int rows) {
  for (int row = 0; row <= rows; ++row)
    offsets[row] = row * RowLength;
  for (int p = 0; p < rows * RowLength; ++p)
    columns[p] = (p / RowLength + 2 - p % RowLength % 3) % rows;
  return (SparsedittoCsr){sizeof(SparsedittoCsr),
                          rows,
                          rows,
                          offsets[rows],
                          offsets,
                          columns,
                          SPARSEDITTO_I32,
                          SPARSEDITTO_I32,
                          SPARSEDITTO_F32,
                          SPARSEDITTO_HOST,
                          SPARSEDITTO_TRANSPOSE};
}

/// The mock driver never touches device memory.
static void *onDevice(uintptr_t number) {
  return (void *)(number << 40); // NOLINT(performance-no-int-to-ptr)
}

static SparsedittoStatus use(const SparsedittoPlan *plan,
                             const SparsedittoCsr *a) {
  const char *op = sparsedittoPlanOperator(plan);
  void *x = onDevice(1), *y = onDevice(2), *z = onDevice(3);
  SparsedittoStatus status;
  if (!strcmp(op, "sddmm")) {
    SparsedittoSddmm *sddmm;
    status = sparsedittoSddmmBind(plan, a, NULL, &sddmm);
    if (!status)
      status = sparsedittoSddmmMultiply(sddmm, 3, x, 3, y, 3, z, NULL);
    sparsedittoSddmmDestroy(sddmm);
  } else if (!strcmp(op, "spgemm")) {
    SparsedittoSpgemm *spgemm;
    int64_t entries;
    status = sparsedittoSpgemmCreate(plan, &spgemm);
    if (!status)
      status = sparsedittoSpgemmCount(spgemm, a, x, a, x, y, &entries, NULL);
    if (!status)
      status = sparsedittoSpgemmFill(spgemm, z, onDevice(4), NULL);
    sparsedittoSpgemmDestroy(spgemm);
  } else if (!strcmp(op, "spgemm-values")) {
    SparsedittoProduct *product;
    status = sparsedittoProductBind(plan, a, a, NULL, &product);
    if (!status)
      status = sparsedittoProductMultiply(product, x, x, y, NULL);
    sparsedittoProductDestroy(product);
  } else {
    SparsedittoMatrix *matrix;
    status = sparsedittoMatrixBind(plan, a, NULL, &matrix);
    if (!status)
      status =
          sparsedittoMatrixSetValues(matrix, values, SPARSEDITTO_HOST, NULL);
    if (!status)
      status = sparsedittoSpmm(matrix, 3, 1, x, 3, 0, y, 3, NULL);
    sparsedittoMatrixDestroy(matrix);
  }
  return status;
}

static void require(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "%s, with allocations %ld to %ld failing: %s\n", what,
          firstFailure, lastFailure, sparsedittoLastError());
  exit(1);
}

/// Returns whether there was enough memory.
static bool liveOnce(const char *path, const SparsedittoCsr *pattern) {
  SparsedittoPlan *plan;
  SparsedittoStatus status = sparsedittoPlanLoadFile(path, &plan);
  if (!status)
    status = use(plan, pattern);
  sparsedittoPlanDestroy(plan);
  require(!status || status == SPARSEDITTO_OUT_OF_MEMORY, "another status");
  require(!status || strstr(sparsedittoLastError(), "memory"), "no cause");
  // A refusal needs memory for its message.
  require(
      sparsedittoSpmmFused(NULL, 1, 1, NULL, 1, 0, NULL, 1, NULL, 64, NULL) &&
          sparsedittoPlanSetMaxWorkspace(NULL, 0),
      "no refusal");
  return !status;
}

static long failEachAllocation(const char *path) {
  SparsedittoCsr pattern = makePattern(8);
  require(liveOnce(path, &pattern), "no success");
  allocations = 0;
  liveOnce(path, &pattern);
  long count = allocations, held = live;
  for (firstFailure = 0; firstFailure < count; ++firstFailure)
    for (int isLasting = 0; isLasting < 2; ++isLasting) {
      allocations = 0;
      lastFailure = isLasting ? INT32_MAX : firstFailure;
      liveOnce(path, &pattern);
      lastFailure = -1;
      require(live <= held, "a leak");
    }
  require(liveOnce(path, &pattern), "no success afterwards");
  return count;
}

static long raiseLimitUntilItFits(const char *path) {
  SparsedittoCsr pattern = makePattern(MostRows);
  struct rlimit original;
  getrlimit(RLIMIT_AS, &original);
  long refusals = 0;
  for (rlim_t bytes = 1 << 20; bytes < 1 << 30; bytes += bytes / 8) {
    malloc_trim(0);
    setrlimit(RLIMIT_AS, &(struct rlimit){bytes, original.rlim_max});
    bool fits = liveOnce(path, &pattern);
    setrlimit(RLIMIT_AS, &original);
    if (fits)
      return refusals;
    ++refusals;
  }
  return 0;
}

/// Fails ever later allocations, until a product with no plan works. The first
/// one also loads the kernels.
static long createDespiteFailures(long step) {
  SparsedittoCsr pattern = makePattern(8);
  pattern.memory = SPARSEDITTO_DEVICE;
  pattern.flags = 0;
  for (firstFailure = 0;; firstFailure += step) {
    allocations = 0;
    lastFailure = INT32_MAX;
    SparsedittoMatrix *matrix;
    SparsedittoStatus status =
        sparsedittoMatrixCreate(&pattern, onDevice(3), 0, NULL, &matrix);
    if (!status)
      status = sparsedittoSpmm(matrix, 3, 1, onDevice(1), 3, 0, onDevice(2), 3,
                               NULL);
    sparsedittoMatrixDestroy(matrix);
    lastFailure = -1;
    if (!status)
      return firstFailure / step;
    require(status == SPARSEDITTO_OUT_OF_MEMORY, "another status");
  }
}

int main(int count, char **paths) {
  for (int i = 1; i < count; ++i) {
    long failed = failEachAllocation(paths[i]);
    printf("%s: %ld allocations failed in turn, and %ld limits were too low\n",
           paths[i], failed, raiseLimitUntilItFits(paths[i]));
  }
  long first = createDespiteFailures(7);
  printf("no plan: %ld refusals at first, and %ld later\n", first,
         createDespiteFailures(1));
}
