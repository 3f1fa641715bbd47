//===- EntryPointsV1.cpp - What version 0.1 lowered to --------------------===//

#include "sparseditto/Runtime/Compiled/EntryPointsV1.h"
#include "EntryList.h"
#include "sparseditto/Runtime/Compiled/EntryPoints.h"
#include "sparseditto/Runtime/Compiled/Levels.h"

#include <algorithm>

using namespace sparseditto;

static int64_t orExit(int64_t word) {
  if (word == kFailedCall)
    sparsedittoV2Exit();
  return word;
}

int64_t sparsedittoV1Describe(int64_t rows, int64_t cols, const void *values,
                              int64_t valueCount) {
  return orExit(sparsedittoV2Describe(rows, cols, values, valueCount));
}

void sparsedittoV1AddLevel(int64_t description, int64_t kind, int64_t dimension,
                           int64_t scale, int64_t size, const void *positions,
                           int64_t positionCount, int64_t positionStride,
                           int64_t positionBytes, const void *coordinates,
                           int64_t coordinateCount, int64_t coordinateStride,
                           int64_t coordinateBytes) {
  orExit(sparsedittoV2AddLevel(description, kind, dimension, scale, size,
                               positions, positionCount, positionStride,
                               positionBytes, coordinates, coordinateCount,
                               coordinateStride, coordinateBytes));
}

void sparsedittoV1DescribeHalf(int64_t description, int64_t type) {
  orExit(sparsedittoV2DescribeHalf(description, type));
}

int64_t sparsedittoV1Pack(int64_t description, int64_t transposed,
                          const char *plan, int64_t planBytes) {
  return orExit(sparsedittoV2Pack(description, transposed, plan, planBytes));
}

void sparsedittoV1SetValues(int64_t packed, int64_t onDevice, void *values,
                            int64_t count, int64_t stride) {
  orExit(sparsedittoV2SetValues(packed, onDevice, values, count, stride));
}

void sparsedittoV1Enqueue(int64_t packed, double alpha, double beta, void *x,
                          int64_t xRows, int64_t xCols, int64_t xRowStride,
                          int64_t xColStride, void *y, int64_t yRows,
                          int64_t yCols, int64_t yRowStride, int64_t yColStride,
                          int64_t epilogue, void *bias, int64_t biasCount,
                          int64_t biasStride) {
  orExit(sparsedittoV2Enqueue(
      packed, alpha, beta, x, xRows, xCols, xRowStride, xColStride, y, yRows,
      yCols, yRowStride, yColStride, epilogue, bias, biasCount, biasStride));
}

void sparsedittoV1Wait() { orExit(sparsedittoV2Wait()); }

void *sparsedittoV1Allocate(int64_t bytes) {
  return reinterpret_cast<void *>(orExit(sparsedittoV2Allocate(bytes)));
}

void *sparsedittoV1Duplicate(void *copy) {
  return reinterpret_cast<void *>(orExit(sparsedittoV2Duplicate(copy)));
}

void sparsedittoV1Free(void *copy) { orExit(sparsedittoV2Free(copy)); }

void sparsedittoV1Upload(void *copy, int64_t elementBytes, void *host,
                         int64_t rows, int64_t cols, int64_t rowStride,
                         int64_t colStride) {
  orExit(sparsedittoV2Upload(copy, elementBytes, host, rows, cols, rowStride,
                             colStride));
}

void sparsedittoV1Download(void *copy, int64_t elementBytes, void *host,
                           int64_t rows, int64_t cols, int64_t rowStride,
                           int64_t colStride) {
  orExit(sparsedittoV2Download(copy, elementBytes, host, rows, cols, rowStride,
                               colStride));
}

void sparsedittoV1Release(int64_t packed) {
  orExit(sparsedittoV2Release(packed));
}

int64_t sparsedittoV1MultiplySparse(int64_t left, int64_t transposedLeft,
                                    int64_t right, int64_t transposedRight,
                                    int64_t rows, int64_t cols,
                                    const char *plan, int64_t planBytes) {
  return orExit(sparsedittoV2MultiplySparse(left, transposedLeft, right,
                                            transposedRight, rows, cols, plan,
                                            planBytes));
}

int64_t sparsedittoV1KeepSparse(int64_t left, int64_t transposedLeft,
                                int64_t right, int64_t transposedRight,
                                int64_t rows, int64_t cols, const char *plan,
                                int64_t planBytes) {
  return orExit(sparsedittoV2KeepSparse(left, transposedLeft, right,
                                        transposedRight, rows, cols, plan,
                                        planBytes));
}

int64_t sparsedittoV1DescribeKept(int64_t kept) {
  return orExit(sparsedittoV2DescribeKept(kept));
}

void sparsedittoV1FreeKept(int64_t kept) {
  orExit(sparsedittoV2FreeKept(kept));
}

void sparsedittoV1AddResultLevel(int64_t product, int64_t kind,
                                 int64_t dimension, int64_t scale,
                                 int64_t block, int64_t unique,
                                 int64_t positionBits, int64_t coordinateBits) {
  LevelFormat format = {LevelKind(kind)};
  orExit(sparsedittoV2AddResultLevel(
      product, dimension, scale, block, unique, /*perBlock=*/0,
      format.hasPositions() ? positionBits : 0,
      format.hasCoordinates() ? coordinateBits : 0));
}

int64_t sparsedittoV1CountEntries(int64_t product) {
  return orExit(sparsedittoV2OrderEntries(product));
}

void sparsedittoV1TakeEntries(int64_t product, int32_t *rows, int32_t *cols,
                              void *values) {
  std::unique_ptr<EntryList> list(reinterpret_cast<EntryList *>(product));
  if (std::ranges::max(list->shape) > INT32_MAX)
    stopProgram("a product of this shape needs a program that is lowered anew");
  for (int64_t i = 0, count = list->count(); i < count; ++i) {
    rows[i] = int32_t(list->coordinates[2 * i]);
    cols[i] = int32_t(list->coordinates[2 * i + 1]);
  }
  std::ranges::copy(list->values, static_cast<char *>(values));
}
