// Calls the functions of docs/guides/c.md, in the library on the emulator.

#include <sparseditto.h>

#include <stdio.h>

void sparsedittoTestStart(void);
void *sparsedittoTestAllocate(int64_t bytes);
void sparsedittoTestUpload(void *to, const void *from, int64_t bytes);
void sparsedittoTestDownload(void *to, const void *from, int64_t bytes);

SparsedittoStatus describe(int n, int entries, const int *offsets,
                           const int *columns, const double *values,
                           void *stream, SparsedittoMatrix **a);
SparsedittoStatus iterate(SparsedittoMatrix *a, int steps, double *x, double *y,
                          void *stream);
SparsedittoStatus adopt(SparsedittoMatrix *a, const char *file, void *stream);

static void *upload(const void *from, int64_t bytes) {
  void *to = sparsedittoTestAllocate(bytes);
  sparsedittoTestUpload(to, from, bytes);
  return to;
}

int main(void) {
  const int offsets[] = {0, 2, 2, 4}, columns[] = {0, 2, 1, 2};
  const double values[] = {1, 2, 3, 4};
  double x[] = {1, 10, 100};
  void *stream = NULL; // NOLINT(modernize-use-nullptr): this is C99.
  sparsedittoTestStart();
  double *onDevice = upload(x, sizeof(x)), *scratch = upload(x, sizeof(x));
  SparsedittoMatrix *a;
  if (describe(3, 4, upload(offsets, sizeof(offsets)),
               upload(columns, sizeof(columns)), upload(values, sizeof(values)),
               stream, &a) ||
      iterate(a, 1, onDevice, scratch, stream) || adopt(a, "A.plan", stream) ||
      iterate(a, 1, onDevice, scratch, stream))
    return puts(sparsedittoLastError());
  sparsedittoTestDownload(x, onDevice, sizeof(x));
  printf("%g %g %g\n", x[0], x[1], x[2]);
  return 0;
}
