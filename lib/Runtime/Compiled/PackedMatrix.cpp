//===- PackedMatrix.cpp - What a handle stands for ------------------------===//

#include "PackedMatrix.h"
#include "sparseditto/Matrix/Half.h"
#include "sparseditto/Runtime/Overlap.h"
#include "sparseditto/Runtime/SpGEMM.h"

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
                                        bool transposed,
                                        PrecompiledKernels *kernels) {
  SD_ASSIGN(
      StoredPattern read,
      readPattern(stored, transposed, plan.dense.algebra.keepsDuplicates()));
  PackedMatrix self{
      .device = device, .queue = queue, .valueMap = std::move(read.values)};
  if (!kernels) {
    SD_ASSIGN(BoundMatrix bound, BoundMatrix::bind(device, plan, read.pattern));
    self.bound = std::make_unique<BoundMatrix>(std::move(bound));
    return self;
  }
  SD_ASSIGN(DeviceCsr csr, uploadPattern(device, read.pattern, self.arrays));
  SD_ASSIGN(self.arrays.emplace_back(),
            device.allocate(csr.entries * sizeOf(plan.type)));
  CsrArrays given{csr.rows,          csr.cols,   csr.entries,
                  csr.rowPtr,        csr.colIdx, self.arrays.back().address(),
                  plan.operandType()};
  given.hasValidColumns = true;
  std::optional<int> semiring = builtInNumber(plan.dense.algebra);
  if (!semiring)
    return fail("there are no precompiled kernels for ",
                plan.dense.algebra.text);
  given.semiring = *semiring;
  SD_ASSIGN(self.ladder,
            Ladder::create(*kernels, given, {.hasFixedValues = true},
                           device.stream()));
  SD_TRY(self.ladder->awaitCheck());
  return self;
}

Status PackedMatrix::setDeviceValues(DeviceAddress values) {
  if (bound)
    return bound->setValues(values, device.stream());
  const DeviceBuffer &own = arrays.back();
  SD_TRY(device.copy(own.address(), values, own.size(), device.stream()));
  return ladder->setValues(own.address(), device.stream());
}

template <typename T>
Status PackedMatrix::setHostValues(const T *values, int64_t stride) {
  int64_t entries = matrix().entries();
  SD_ASSIGN(
      DeviceBuffer copy,
      valueMap.entryOf.empty() && stride == 1
          ? device.copyToDevice(values + valueMap.first, entries * sizeof(T))
          : device.copyToDevice(valueMap.gather(values, stride, entries)));
  // A graph that sets the values would keep a ladder from climbing.
  if (bound)
    return queue.prepare(
        [this, address = copy.address()] { return setDeviceValues(address); });
  SD_TRY(setDeviceValues(copy.address()));
  return device.synchronize(device.stream());
}

Status PackedMatrix::setValues(const DenseView &values, bool onDevice) {
  if (origin)
    origin->values.reset();
  if (values.rows < valueMap.end)
    return fail("the matrix stores ", valueMap.end, " values, but ",
                values.rows, " were given");
  int64_t bytes = sizeOf(half.value_or(matrix().elementType()));
  void *host = values.data;
  std::string downloaded;
  if (onDevice) {
    if (values.rowStride != 1 && values.rows > 1)
      return fail("values on the device must be contiguous");
    auto address = reinterpret_cast<DeviceAddress>(values.data);
    if (valueMap.entryOf.empty() && !half)
      return setDeviceValues(address + valueMap.first * bytes);
    downloaded.resize(valueMap.end * bytes);
    SD_TRY(device.download(downloaded.data(), address, downloaded.size(),
                           device.stream()));
    host = downloaded.data();
  }
  if (half)
    return setHostValues(
        widenVector({host, valueMap.end, 1, values.rowStride}, *half).data(),
        1);
  if (matrix().algebra().numbers != Numbers::Real)
    return setHostValues(static_cast<const int32_t *>(host), values.rowStride);
  if (matrix().elementType() == ElementType::F32)
    return setHostValues(static_cast<const float *>(host), values.rowStride);
  return setHostValues(static_cast<const double *>(host), values.rowStride);
}

Result<bool> PackedMatrix::updateValues(const DenseView &values) {
  std::string_view bytes(static_cast<const char *>(values.data),
                         std::min(values.rows, valueMap.end) *
                             sizeOf(half.value_or(matrix().elementType())));
  if (origin && origin->values == bytes)
    return false;
  SD_TRY(setValues(values, /*onDevice=*/false));
  if (origin)
    origin->values = bytes;
  return true;
}

int64_t PackedMatrix::bytesMoved(int64_t width) const {
  return matrix().entries() * (4 + sizeOf(matrix().elementType())) +
         width * (matrix().cols() * sizeOf(matrix().operandType()) +
                  matrix().rows() * sizeOf(matrix().resultType()));
}

static StridedArray arrayOf(const DenseView &view, ElementType type) {
  return {DeviceAddress(view.data), sizeOf(type), view.cols, view.rows,
          view.leadingDimension()};
}

Status PackedMatrix::setOperands(Operands &operands, const DenseView &x,
                                 const DenseView &y,
                                 const DenseView *bias) const {
  if (x.rows != matrix().cols() || y.rows != matrix().rows() ||
      x.cols != y.cols)
    return fail("shape mismatch: the matrix is ", matrix().rows(), " x ",
                matrix().cols(), ", x is ", x.rows, " x ", x.cols, " and y is ",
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
  StridedArray result = arrayOf(y, matrix().resultType());
  if (overlap(arrayOf(x, matrix().operandType()), result))
    return fail("x and y overlap on the device");
  if (bias) {
    if (!bias->isContiguous())
      return fail("a bias on the device must be contiguous");
    if (overlap(arrayOf(*bias, matrix().resultType()), result))
      return fail("the bias and y overlap on the device");
    operands.bias = DeviceAddress(bias->data);
  }
  operands.x = DeviceAddress(x.data);
  operands.y = DeviceAddress(y.data);
  operands.ldx = x.leadingDimension();
  operands.ldy = y.leadingDimension();
  return ok();
}
