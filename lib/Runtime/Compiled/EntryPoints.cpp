//===- EntryPoints.cpp - What lowered programs call -----------------------===//

#include "sparseditto/Runtime/Compiled/EntryPoints.h"
#include "ProgramState.h"
#include "StoredProduct.h"

using namespace sparseditto;

namespace {
struct Description {
  StoredMatrix matrix;
  DenseView values;
  std::optional<ElementType> half;
  std::vector<float> widened;
  const KeptMatrix *kept = nullptr;

  StoredFactor asFactor(bool transposed) {
    if (half)
      widened = widenVector(values, *half);
    return {matrix, half ? widened.data() : values.data, transposed, kept};
  }
};
} // namespace

static std::string explain(const std::string &fallbackReason) {
  return fallbackReason.empty() ? ""
                                : " with the generic kernel: " + fallbackReason;
}

int64_t sparsedittoV1Describe(int64_t rows, int64_t cols, const void *values,
                              int64_t valueCount) {
  return reinterpret_cast<int64_t>(new Description{
      {rows, cols, valueCount}, {const_cast<void *>(values), valueCount}});
}

void sparsedittoV1AddLevel(int64_t description, int64_t kind, int64_t dimension,
                           int64_t scale, int64_t size, const void *positions,
                           int64_t positionCount, int64_t positionStride,
                           int64_t positionBytes, const void *coordinates,
                           int64_t coordinateCount, int64_t coordinateStride,
                           int64_t coordinateBytes) {
  auto &stored = *reinterpret_cast<Description *>(description);
  if (LevelKind(kind) == LevelKind::Batch)
    stored.values.rows *= size;
  stored.matrix.levels.push_back(
      {{LevelKind(kind), Dimension(dimension), scale},
       size,
       {positions, positionCount, positionStride, positionBytes},
       {coordinates, coordinateCount, coordinateStride, coordinateBytes}});
}

void sparsedittoV1DescribeHalf(int64_t description, int64_t type) {
  reinterpret_cast<Description *>(description)->half = ElementType(type);
}

int64_t sparsedittoV1Pack(int64_t description, int64_t transposed,
                          const char *plan, int64_t planBytes) {
  std::unique_ptr<Description> stored(
      reinterpret_cast<Description *>(description));
  LockedState state;
  PackedMatrix matrix = orStop(PackedMatrix::pack(
      state->device, state->queue, orStop(parsePlan({plan, size_t(planBytes)})),
      stored->matrix, transposed, stored->half));
  orStop(matrix.setValues(stored->values, /*onDevice=*/false));
  int64_t handle = ++state->lastHandle;
  trace("pack #", handle, ": ", matrix.bound().rows(), " x ",
        matrix.bound().cols(), ", ", matrix.bound().entries(), " entries");
  state->matrices.emplace(handle, std::move(matrix));
  return handle;
}

void sparsedittoV1SetValues(int64_t packed, int64_t onDevice, void *values,
                            int64_t count, int64_t stride) {
  LockedState state;
  PackedMatrix &matrix = state->matrixOf(packed);
  orStop(state->queue.flush());
  orStop(matrix.setValues({values, count, 1, stride}, onDevice));
  if (onDevice)
    state->wait();
  trace("set values #", packed);
}

void sparsedittoV1Enqueue(int64_t packed, double alpha, double beta, void *x,
                          int64_t xRows, int64_t xCols, int64_t xRowStride,
                          int64_t xColStride, void *y, int64_t yRows,
                          int64_t yCols, int64_t yRowStride, int64_t yColStride,
                          int64_t epilogue, void *bias, int64_t biasCount,
                          int64_t biasStride) {
  LockedState state;
  PackedMatrix &matrix = state->matrixOf(packed);
  Operands operands = {.alpha = alpha,
                       .beta = beta,
                       .biasPerRow = bool(epilogue & AddRowBias),
                       .relu = bool(epilogue & ApplyRelu)};
  DenseView biasView = {bias, biasCount, 1, biasStride};
  orStop(matrix.setOperands(operands, {x, xRows, xCols, xRowStride, xColStride},
                            {y, yRows, yCols, yRowStride, yColStride},
                            epilogue & (AddColumnBias | AddRowBias) ? &biasView
                                                                    : nullptr));
  const int64_t key[] = {packed,
                         epilogue,
                         int64_t(operands.x),
                         int64_t(operands.y),
                         int64_t(operands.bias),
                         operands.width,
                         operands.ldx,
                         operands.ldy,
                         std::bit_cast<int64_t>(alpha),
                         std::bit_cast<int64_t>(beta)};
  bool inPlace = isTracing() && !state->copies.owns(DeviceAddress(y));
  ++state->products;
  orStop(state->queue.add(
      key,
      [&matrix, operands, packed, inPlace]() -> Status {
        SD_TRY(matrix.multiply(operands));
        if (isTracing())
          trace("multiply #", packed, inPlace ? " on the device" : "",
                explain(matrix.bound().fallbackReason()));
        return ok();
      },
      matrix.bytesMoved(operands.width)));
}

void sparsedittoV1Wait() { LockedState()->wait(); }

void *sparsedittoV1Allocate(int64_t bytes) {
  LockedState state;
  return reinterpret_cast<void *>(orStop(state->copies.allocate(bytes)));
}

void *sparsedittoV1Duplicate(void *copy) {
  LockedState state;
  return reinterpret_cast<void *>(
      orStop(state->copies.duplicate(DeviceAddress(copy))));
}

void sparsedittoV1Free(void *copy) {
  LockedState state;
  orStop(state->copies.free(DeviceAddress(copy)));
}

void sparsedittoV1Upload(void *copy, int64_t elementBytes, void *host,
                         int64_t rows, int64_t cols, int64_t rowStride,
                         int64_t colStride) {
  LockedState state;
  orStop(state->copies.upload(DeviceAddress(copy),
                              {host, rows, cols, rowStride, colStride},
                              elementBytes));
  trace("upload ", rows, " x ", cols);
}

void sparsedittoV1Download(void *copy, int64_t elementBytes, void *host,
                           int64_t rows, int64_t cols, int64_t rowStride,
                           int64_t colStride) {
  LockedState state;
  orStop(state->copies.download({host, rows, cols, rowStride, colStride},
                                DeviceAddress(copy), elementBytes));
  trace("download ", rows, " x ", cols);
}

void sparsedittoV1Multiply(int64_t packed, int64_t onDevice, double alpha,
                           double beta, void *x, int64_t xRows, int64_t xCols,
                           int64_t xRowStride, int64_t xColStride, void *y,
                           int64_t yRows, int64_t yCols, int64_t yRowStride,
                           int64_t yColStride) {
  LockedState state;
  if (onDevice) {
    sparsedittoV1Enqueue(packed, alpha, beta, x, xRows, xCols, xRowStride,
                         xColStride, y, yRows, yCols, yRowStride, yColStride, 0,
                         nullptr, 0, 1);
    return state->wait();
  }
  int64_t bytes = sizeOf(state->matrixOf(packed).bound().elementType());
  void *xCopy = sparsedittoV1Allocate(xRows * xCols * bytes);
  void *yCopy = sparsedittoV1Allocate(yRows * yCols * bytes);
  sparsedittoV1Upload(xCopy, bytes, x, xRows, xCols, xRowStride, xColStride);
  if (beta != 0)
    sparsedittoV1Upload(yCopy, bytes, y, yRows, yCols, yRowStride, yColStride);
  sparsedittoV1Enqueue(packed, alpha, beta, xCopy, xRows, xCols, xCols, 1,
                       yCopy, yRows, yCols, yCols, 1, 0, nullptr, 0, 1);
  sparsedittoV1Download(yCopy, bytes, y, yRows, yCols, yRowStride, yColStride);
  sparsedittoV1Free(xCopy);
  sparsedittoV1Free(yCopy);
}

void sparsedittoV1Release(int64_t packed) {
  LockedState state;
  state->matrixOf(packed);
  orStop(state->queue.finish());
  state->queue.forget();
  state->matrices.erase(packed);
  if (state->matrices.empty())
    state->copies.trim();
  trace("release #", packed);
}

int64_t sparsedittoV1MultiplySparse(int64_t left, int64_t transposedLeft,
                                    int64_t right, int64_t transposedRight,
                                    int64_t rows, int64_t cols,
                                    const char *plan, int64_t planBytes) {
  std::unique_ptr<Description> a(reinterpret_cast<Description *>(left));
  std::unique_ptr<Description> b(reinterpret_cast<Description *>(right));
  LockedState state;
  auto *result = new StoredProduct(orStop(StoredProduct::compute(
      state->device, orStop(parsePlan({plan, size_t(planBytes)})),
      a->asFactor(transposedLeft), b->asFactor(transposedRight), rows, cols)));
  trace("spgemm: ", rows, " x ", cols, ", ", result->product.pattern.entries(),
        " entries", explain(result->product.fallbackReason));
  return reinterpret_cast<int64_t>(result);
}

int64_t sparsedittoV1KeepSparse(int64_t left, int64_t transposedLeft,
                                int64_t right, int64_t transposedRight,
                                int64_t rows, int64_t cols, const char *plan,
                                int64_t planBytes) {
  std::unique_ptr<Description> a(reinterpret_cast<Description *>(left));
  std::unique_ptr<Description> b(reinterpret_cast<Description *>(right));
  LockedState state;
  auto *kept = new KeptMatrix(orStop(keepProduct(
      state->device, orStop(parsePlan({plan, size_t(planBytes)})),
      a->asFactor(transposedLeft), b->asFactor(transposedRight), rows, cols)));
  trace("spgemm: ", rows, " x ", cols, ", ", kept->csr.entries,
        " entries, kept on the device", explain(kept->fallbackReason));
  return reinterpret_cast<int64_t>(kept);
}

int64_t sparsedittoV1DescribeKept(int64_t kept) {
  return reinterpret_cast<int64_t>(
      new Description{.kept = reinterpret_cast<KeptMatrix *>(kept)});
}

void sparsedittoV1FreeKept(int64_t kept) {
  LockedState state;
  delete reinterpret_cast<KeptMatrix *>(kept);
}

void sparsedittoV1AddResultLevel(int64_t product, int64_t kind,
                                 int64_t dimension, int64_t scale,
                                 int64_t block, int64_t unique,
                                 int64_t positionBits, int64_t coordinateBits) {
  reinterpret_cast<StoredProduct *>(product)->levels.push_back(
      {{LevelKind(kind), Dimension(dimension), scale},
       block,
       bool(unique),
       positionBits,
       coordinateBits});
}

int64_t sparsedittoV1CountEntries(int64_t product) {
  return reinterpret_cast<StoredProduct *>(product)->product.pattern.entries();
}

void sparsedittoV1TakeEntries(int64_t product, int32_t *rows, int32_t *cols,
                              void *values) {
  std::unique_ptr<StoredProduct> owned(
      reinterpret_cast<StoredProduct *>(product));
  orStop(owned->list(rows, cols, values));
}
