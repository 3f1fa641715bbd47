//===- PackedMatrix.cpp - What a handle stands for ------------------------===//

#include "PackedMatrix.h"
#include "sparseditto/Matrix/Half.h"
#include "sparseditto/Runtime/Overlap.h"

using namespace sparseditto;

std::vector<float> sparseditto::widenVector(const DenseView &vector,
                                            ElementType type) {
  std::vector<float> values(vector.rows);
  const auto *bits = static_cast<const uint16_t *>(vector.data);
  for (int64_t i = 0; i < vector.rows; ++i)
    values[i] = float(widenHalf(bits[i * vector.rowStride], type));
  return values;
}

Result<PackedMatrix> PackedMatrix::pack(Device &device, WorkQueue &queue,
                                        const Plan &plan,
                                        const StoredMatrix &stored,
                                        bool transposed) {
  SD_ASSIGN(StoredPattern read, readPattern(stored, transposed));
  SD_ASSIGN(BoundMatrix bound, BoundMatrix::bind(device, plan, read.pattern));
  return PackedMatrix{device, queue, std::move(bound), std::move(read.values)};
}

template <typename T>
Status PackedMatrix::setHostValues(const T *values, int64_t stride) {
  int64_t entries = bound.entries();
  SD_ASSIGN(
      DeviceBuffer copy,
      valueMap.entryOf.empty() && stride == 1
          ? device.copyToDevice(values + valueMap.first, entries * sizeof(T))
          : device.copyToDevice(valueMap.gather(values, stride, entries)));
  return queue.prepare([this, address = copy.address()] {
    return bound.setValues(address, device.stream());
  });
}

Status PackedMatrix::setValues(const DenseView &values, bool onDevice) {
  if (values.rows < valueMap.end)
    return fail("the matrix stores ", valueMap.end, " values, but ",
                values.rows, " were given");
  int64_t bytes = sizeOf(half.value_or(bound.elementType()));
  void *host = values.data;
  std::string downloaded;
  if (onDevice) {
    if (values.rowStride != 1 && values.rows > 1)
      return fail("values on the device must be contiguous");
    auto address = reinterpret_cast<DeviceAddress>(values.data);
    if (valueMap.entryOf.empty() && !half)
      return bound.setValues(address + valueMap.first * bytes, device.stream());
    downloaded.resize(valueMap.end * bytes);
    SD_TRY(device.download(downloaded.data(), address, downloaded.size(),
                           device.stream()));
    host = downloaded.data();
  }
  if (half)
    return setHostValues(
        widenVector({host, valueMap.end, 1, values.rowStride}, *half).data(),
        1);
  if (bound.elementType() == ElementType::F32)
    return setHostValues(static_cast<const float *>(host), values.rowStride);
  return setHostValues(static_cast<const double *>(host), values.rowStride);
}

int64_t PackedMatrix::bytesMoved(int64_t width) const {
  return bound.entries() * (4 + sizeOf(bound.elementType())) +
         width * (bound.cols() * sizeOf(bound.operandType()) +
                  bound.rows() * sizeOf(bound.resultType()));
}

static StridedArray arrayOf(const DenseView &view, ElementType type) {
  return {DeviceAddress(view.data), sizeOf(type), view.cols, view.rows,
          view.leadingDimension()};
}

Status PackedMatrix::setOperands(Operands &operands, const DenseView &x,
                                 const DenseView &y,
                                 const DenseView *bias) const {
  if (x.rows != bound.cols() || y.rows != bound.rows() || x.cols != y.cols)
    return fail("shape mismatch: the matrix is ", bound.rows(), " x ",
                bound.cols(), ", x is ", x.rows, " x ", x.cols, " and y is ",
                y.rows, " x ", y.cols);
  if (int64_t length = operands.biasPerRow ? y.rows : y.cols;
      bias && bias->rows != length)
    return fail("shape mismatch: the bias has ", bias->rows,
                " elements, but y has ", length,
                operands.biasPerRow ? " rows" : " columns");
  operands.width = y.rows ? y.cols : 0;
  if (!operands.width)
    return ok();
  for (const DenseView *view : {&x, &y})
    if (!view->hasContiguousRows() || view->leadingDimension() < view->cols)
      return fail("operands on the device must be row-major");
  StridedArray result = arrayOf(y, bound.resultType());
  if (overlap(arrayOf(x, bound.operandType()), result))
    return fail("x and y overlap on the device");
  if (bias) {
    if (!bias->isContiguous())
      return fail("a bias on the device must be contiguous");
    if (overlap(arrayOf(*bias, bound.resultType()), result))
      return fail("the bias and y overlap on the device");
    operands.bias = DeviceAddress(bias->data);
  }
  operands.x = DeviceAddress(x.data);
  operands.y = DeviceAddress(y.data);
  operands.ldx = x.leadingDimension();
  operands.ldy = y.leadingDimension();
  return ok();
}
