//===- PackedMatrix.cpp - What a handle stands for ------------------------===//

#include "PackedMatrix.h"

using namespace sparseditto;

Result<PackedMatrix> PackedMatrix::pack(Device &device, const Plan &plan,
                                        const StoredMatrix &stored,
                                        bool transposed) {
  SD_ASSIGN(StoredPattern read, readPattern(stored, transposed));
  SD_ASSIGN(BoundMatrix matrix, BoundMatrix::bind(device, plan, read.pattern));
  return PackedMatrix(device, std::move(matrix), std::move(read.values));
}

template <typename T>
Status PackedMatrix::setHostValues(const T *values, int64_t stride) {
  if (valueMap.entryOf.empty() && stride == 1)
    return matrix.setHostValues(values + valueMap.first);
  return matrix.setHostValues(
      valueMap.gather(values, stride, matrix.entries()).data());
}

Status PackedMatrix::setValues(const DenseView &values, bool onDevice) {
  if (values.rows < valueMap.end)
    return fail("the matrix stores ", valueMap.end, " values, but ",
                values.rows, " were given");
  int64_t bytes = sizeOf(matrix.elementType());
  const void *host = values.data;
  std::string downloaded;
  if (onDevice) {
    if (values.rowStride != 1 && values.rows > 1)
      return fail("values on the device must be contiguous");
    auto address = reinterpret_cast<DeviceAddress>(values.data);
    if (valueMap.entryOf.empty())
      return matrix.setValues(address + valueMap.first * bytes,
                              device->stream());
    downloaded.resize(valueMap.end * bytes);
    SD_TRY(device->download(downloaded.data(), address, downloaded.size(),
                            device->stream()));
    host = downloaded.data();
  }
  if (matrix.elementType() == ElementType::F32)
    return setHostValues(static_cast<const float *>(host), values.rowStride);
  return setHostValues(static_cast<const double *>(host), values.rowStride);
}

static bool hasContiguousRows(const DenseView &view) {
  return view.cols <= 1 || view.colStride == 1;
}

/// The stride of a dimension of one element means nothing.
static int64_t leadingDimension(const DenseView &view) {
  return view.rows <= 1 ? view.cols : view.rowStride;
}

static bool isContiguous(const DenseView &view) {
  return hasContiguousRows(view) && leadingDimension(view) == view.cols;
}

template <typename T>
static void copy(const DenseView &from, const DenseView &to) {
  for (int64_t i = 0; i < from.rows; ++i)
    for (int64_t j = 0; j < from.cols; ++j)
      static_cast<T *>(to.data)[i * to.rowStride + j * to.colStride] =
          static_cast<T *>(from.data)[i * from.rowStride + j * from.colStride];
}

/// `view` if it is contiguous, and otherwise a copy of it in `storage`.
template <typename T>
static DenseView contiguous(const DenseView &view, std::vector<T> &storage) {
  if (isContiguous(view))
    return view;
  storage.resize(view.rows * view.cols);
  DenseView result = {storage.data(), view.rows, view.cols, view.cols};
  copy<T>(view, result);
  return result;
}

template <typename T>
Status PackedMatrix::multiplyOnHost(const DenseView &x, const DenseView &y,
                                    const Operands &operands) {
  std::vector<T> xStorage, yStorage;
  DenseView input = contiguous(x, xStorage), output = contiguous(y, yStorage);
  SD_TRY(matrix.multiplyOnHost(input.data, output.data, operands));
  if (output.data != y.data)
    copy<T>(output, y);
  return ok();
}

Status PackedMatrix::multiplyOnDevice(const DenseView &x, const DenseView &y,
                                      Operands operands) {
  for (const DenseView *view : {&x, &y})
    if (!hasContiguousRows(*view) || leadingDimension(*view) < view->cols)
      return fail("operands on the device must be row-major");
  operands.x = reinterpret_cast<DeviceAddress>(x.data);
  operands.y = reinterpret_cast<DeviceAddress>(y.data);
  operands.ldx = leadingDimension(x);
  operands.ldy = leadingDimension(y);
  // Views with gaps may interleave, so of those only the first rows count.
  auto endOf = [&](DeviceAddress start, const DenseView &view) {
    int64_t rows = isContiguous(view) ? view.rows : 1;
    return start + rows * view.cols * sizeOf(matrix.elementType());
  };
  if (x.rows && operands.x < endOf(operands.y, y) &&
      operands.y < endOf(operands.x, x))
    return fail("x and y overlap on the device");
  return matrix.multiply(operands, device->stream());
}

Status PackedMatrix::multiply(const DenseView &x, const DenseView &y,
                              bool onDevice, double alpha, double beta) {
  if (x.rows != matrix.cols() || y.rows != matrix.rows() || x.cols != y.cols)
    return fail("shape mismatch: the matrix is ", matrix.rows(), " x ",
                matrix.cols(), ", x is ", x.rows, " x ", x.cols, " and y is ",
                y.rows, " x ", y.cols);
  if (y.rows == 0 || y.cols == 0)
    return ok();
  Operands operands = {.width = y.cols,
                       .ldx = y.cols,
                       .ldy = y.cols,
                       .alpha = alpha,
                       .beta = beta};
  if (onDevice)
    return multiplyOnDevice(x, y, operands);
  if (matrix.elementType() == ElementType::F32)
    return multiplyOnHost<float>(x, y, operands);
  return multiplyOnHost<double>(x, y, operands);
}
