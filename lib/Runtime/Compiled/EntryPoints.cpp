//===- EntryPoints.cpp - What lowered programs call -----------------------===//

#include "sparseditto/Runtime/Compiled/EntryPoints.h"
#include "PackedMatrix.h"
#include "StoredProduct.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>

using namespace sparseditto;

namespace {
struct Description {
  StoredMatrix matrix;
  DenseView values;
};

struct State {
  std::mutex mutex;
  Device *device = nullptr;
  /// Whether `device` is that of a ProgramDevice.
  bool ordered = false;
  /// Handles are numbers and not addresses, so that a stale one is recognised.
  std::map<int64_t, PackedMatrix> matrices;
  int64_t lastHandle = 0;
  bool tracing = std::getenv("SPARSEDITTO_TRACE");

  Device &openDevice() {
    if (!device)
      device = orStop(openCudaDevice()).release();
    return *device;
  }

  PackedMatrix &matrixOf(int64_t handle) {
    auto found = matrices.find(handle);
    if (found == matrices.end())
      stopProgram("a packed matrix is used after its release");
    return found->second;
  }

  void finish(bool onDevice) const {
    if (onDevice && !ordered)
      orStop(device->synchronize(device->stream()));
  }

  template <typename... Parts>
  void trace(const Parts &...parts) const {
    if (tracing)
      std::fprintf(stderr, "sparseditto: %s\n", concat(parts...).c_str());
  }
};
} // namespace

/// Never destroyed: at exit the CUDA driver may be gone before it.
static State &state = *new State;

void sparseditto::stopProgram(const std::string &message) {
  std::fflush(stdout);
  std::fprintf(stderr, "sparseditto: error: %s\n", message.c_str());
  std::exit(1);
}

ProgramDevice::ProgramDevice(Device &device) {
  std::lock_guard lock(state.mutex);
  state.device = &device;
  state.ordered = true;
}

ProgramDevice::~ProgramDevice() {
  std::lock_guard lock(state.mutex);
  state.matrices.clear();
  state.device = nullptr;
  state.ordered = false;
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
  auto &[matrix, values] = *reinterpret_cast<Description *>(description);
  if (LevelKind(kind) == LevelKind::Batch)
    values.rows *= size;
  matrix.levels.push_back(
      {{LevelKind(kind), Dimension(dimension), scale},
       size,
       {positions, positionCount, positionStride, positionBytes},
       {coordinates, coordinateCount, coordinateStride, coordinateBytes}});
}

int64_t sparsedittoV1Pack(int64_t description, int64_t transposed,
                          const char *plan, int64_t planBytes) {
  std::unique_ptr<Description> stored(
      reinterpret_cast<Description *>(description));
  std::lock_guard lock(state.mutex);
  PackedMatrix matrix = orStop(PackedMatrix::pack(
      state.openDevice(), orStop(parsePlan({plan, size_t(planBytes)})),
      stored->matrix, transposed));
  orStop(matrix.setValues(stored->values, /*onDevice=*/false));
  int64_t handle = ++state.lastHandle;
  state.trace("pack #", handle, ": ", matrix.bound().rows(), " x ",
              matrix.bound().cols(), ", ", matrix.bound().entries(),
              " entries");
  state.matrices.emplace(handle, std::move(matrix));
  return handle;
}

void sparsedittoV1SetValues(int64_t packed, int64_t onDevice, void *values,
                            int64_t count, int64_t stride) {
  std::lock_guard lock(state.mutex);
  orStop(
      state.matrixOf(packed).setValues({values, count, 1, stride}, onDevice));
  state.finish(onDevice);
  state.trace("set values #", packed);
}

void sparsedittoV1Multiply(int64_t packed, int64_t onDevice, double alpha,
                           double beta, void *x, int64_t xRows, int64_t xCols,
                           int64_t xRowStride, int64_t xColStride, void *y,
                           int64_t yRows, int64_t yCols, int64_t yRowStride,
                           int64_t yColStride) {
  std::lock_guard lock(state.mutex);
  PackedMatrix &matrix = state.matrixOf(packed);
  orStop(matrix.multiply({x, xRows, xCols, xRowStride, xColStride},
                         {y, yRows, yCols, yRowStride, yColStride}, onDevice,
                         alpha, beta));
  state.finish(onDevice);
  const std::string &reason = matrix.bound().fallbackReason();
  state.trace("multiply #", packed, onDevice ? " on the device" : "",
              reason.empty() ? "" : " with the generic kernel: ", reason);
}

void sparsedittoV1Release(int64_t packed) {
  std::lock_guard lock(state.mutex);
  state.matrixOf(packed);
  // Its last product may still be running.
  orStop(state.device->synchronize(state.device->stream()));
  state.matrices.erase(packed);
  state.trace("release #", packed);
}

int64_t sparsedittoV1MultiplySparse(int64_t left, int64_t transposedLeft,
                                    int64_t right, int64_t transposedRight,
                                    int64_t rows, int64_t cols,
                                    const char *plan, int64_t planBytes) {
  std::unique_ptr<Description> a(reinterpret_cast<Description *>(left));
  std::unique_ptr<Description> b(reinterpret_cast<Description *>(right));
  std::lock_guard lock(state.mutex);
  auto *result = new StoredProduct(orStop(StoredProduct::compute(
      state.openDevice(), orStop(parsePlan({plan, size_t(planBytes)})),
      {a->matrix, a->values.data, bool(transposedLeft)},
      {b->matrix, b->values.data, bool(transposedRight)}, rows, cols)));
  const std::string &reason = result->product.fallbackReason;
  state.trace("spgemm: ", rows, " x ", cols, ", ",
              result->product.pattern.entries(), " entries",
              reason.empty() ? "" : " with the generic kernel: ", reason);
  return reinterpret_cast<int64_t>(result);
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
