//===- StoredSpGEMM.cpp - SpGEMM on sparse tensors ------------------------===//

#include "StoredSpGEMM.h"
#include "sparseditto/Matrix/Tensor.h"

#include <algorithm>
#include <numeric>

using namespace sparseditto;

/// Only its sizes are to be used.
static DeviceCsr sizeOfFactor(const StoredFactor &factor) {
  if (factor.kept)
    return factor.kept->csr;
  const StoredMatrix &matrix = factor.matrix;
  return {factor.transposed ? matrix.cols : matrix.rows,
          factor.transposed ? matrix.rows : matrix.cols, matrix.valueCount};
}

Status StoredSpGEMM::checkShapes() const {
  DeviceCsr a = sizeOfFactor(left), b = sizeOfFactor(right);
  if (a.cols != b.rows)
    return fail("shape mismatch: the left matrix has ", a.cols,
                " columns, and the right one has ", b.rows, " rows");
  if (a.rows != rows || b.cols != cols)
    return fail("shape mismatch: the product is ", a.rows, " x ", b.cols,
                ", but the result is ", rows, " x ", cols);
  return ok();
}

bool StoredSpGEMM::needsCompacting() const {
  DeviceCsr a = sizeOfFactor(left), b = sizeOfFactor(right);
  int64_t extent = std::max({a.rows, a.cols, b.cols});
  return extent > kMaxExtent || isHypersparse(extent, a.entries + b.entries) ||
         (left.kept && left.kept->compact) ||
         (right.kept && right.kept->compact);
}

/// One for each entry, as bytes.
static std::string valuesOf(const StoredPattern &read, const void *stored,
                            ElementType type) {
  auto gather = [&]<typename T>(T) {
    std::vector<T> values = read.values.gather(
        static_cast<const T *>(stored), /*stride=*/1, read.pattern.entries());
    return std::string(reinterpret_cast<const char *>(values.data()),
                       values.size() * sizeof(T));
  };
  return type == ElementType::F32 ? gather(0.0F) : gather(0.0);
}

static Result<HostSpGEMM> download(Device &device, const KeptMatrix &kept) {
  HostSpGEMM product = {{int32_t(kept.csr.rows), int32_t(kept.csr.cols),
                         std::vector<int32_t>(kept.csr.rows + 1),
                         std::vector<int32_t>(kept.csr.entries)},
                        std::string(kept.values.size(), 0),
                        kept.fallbackReason};
  SD_TRY(device.copyToHost(product.pattern.rowPtr.data(), kept.rowPtr));
  SD_TRY(device.copyToHost(product.pattern.colIdx.data(), kept.colIdx));
  SD_TRY(device.copyToHost(product.values.data(), kept.values));
  return product;
}

static Result<CompactMatrix> compactFactor(Device &device, ElementType type,
                                           const StoredFactor &factor) {
  if (!factor.kept) {
    SD_ASSIGN(CompactPattern read,
              readCompactPattern(factor.matrix, factor.transposed));
    std::string values = valuesOf(read, factor.values, type);
    return CompactMatrix{{std::move(read.pattern), std::move(values)},
                         std::move(read.rowIds),
                         std::move(read.colIds)};
  }
  if (factor.kept->compact)
    return *factor.kept->compact;
  CompactMatrix matrix;
  SD_ASSIGN(matrix.part, download(device, *factor.kept));
  matrix.rowIds.resize(matrix.part.pattern.rows);
  matrix.colIds.resize(matrix.part.pattern.cols);
  for (std::vector<int64_t> *ids : {&matrix.rowIds, &matrix.colIds})
    std::iota(ids->begin(), ids->end(), 0);
  return matrix;
}

Result<CompactMatrix> StoredSpGEMM::compactProduct() const {
  SD_ASSIGN(CompactMatrix a, compactFactor(device, plan.type, left));
  SD_ASSIGN(CompactMatrix b, compactFactor(device, plan.type, right));
  // The columns of one and the rows of the other need the same numbers.
  std::vector<int64_t> inner;
  std::ranges::set_union(a.colIds, b.rowIds, std::back_inserter(inner));
  if (std::ssize(inner) > kMaxExtent)
    return fail("the factors use more than ", kMaxExtent, " inner indices");
  auto numberOf = [&inner](int64_t id) {
    return int32_t(std::ranges::lower_bound(inner, id) - inner.begin());
  };
  CsrPattern &ofA = a.part.pattern, &ofB = b.part.pattern;
  for (int32_t &col : ofA.colIdx)
    col = numberOf(a.colIds[col]);
  std::vector<int32_t> rowPtr(inner.size() + 1);
  for (int32_t row = 0; row < ofB.rows; ++row)
    rowPtr[numberOf(b.rowIds[row]) + 1] = ofB.rowLength(row);
  std::partial_sum(rowPtr.begin(), rowPtr.end(), rowPtr.begin());
  ofB.rowPtr = std::move(rowPtr);
  ofA.cols = ofB.rows = int32_t(inner.size());

  SD_ASSIGN(HostSpGEMM product,
            multiplyOnHost(device, plan, ofA, a.part.values.data(), ofB,
                           b.part.values.data(), kernels));
  return CompactMatrix{std::move(product), std::move(a.rowIds),
                       std::move(b.colIds)};
}

/// The factor on the device. If it is not there yet, `owner` gets a copy.
static Result<DeviceCsr> putOnDevice(Device &device, ElementType type,
                                     const StoredFactor &factor,
                                     std::vector<DeviceBuffer> &owner) {
  if (factor.kept)
    return factor.kept->csr;
  SD_ASSIGN(StoredPattern read, readPattern(factor.matrix, factor.transposed));
  SD_ASSIGN(DeviceCsr csr, uploadPattern(device, read.pattern, owner));
  SD_ASSIGN(owner.emplace_back(),
            device.copyToDevice(valuesOf(read, factor.values, type)));
  csr.values = owner.back().address();
  return csr;
}

Result<KeptMatrix> StoredSpGEMM::keep() const {
  SD_TRY(checkShapes());
  KeptMatrix c;
  if (needsCompacting()) {
    SD_ASSIGN(c.compact, compactProduct());
    c.csr = {rows, cols, c.compact->part.pattern.entries()};
    c.fallbackReason = c.compact->part.fallbackReason;
    return c;
  }
  std::vector<DeviceBuffer> copies;
  SD_ASSIGN(DeviceCsr a, putOnDevice(device, plan.type, left, copies));
  SD_ASSIGN(DeviceCsr b, putOnDevice(device, plan.type, right, copies));
  SD_ASSIGN(SpGEMM product, SpGEMM::load(device, plan, kernels));
  SD_ASSIGN(DeviceBuffer wide, device.allocate(8 * (rows + 1)));
  SD_ASSIGN(int64_t entries,
            product.count(a, b, wide.address(), device.stream()));
  SD_TRY(checkResultFits(device, rows, entries, plan.type));
  if (entries > kMaxExtent)
    return fail("the product has ", entries,
                " entries, and a matrix of a program holds at most ",
                kMaxExtent);
  SD_ASSIGN(c.colIdx, device.allocate(4 * entries));
  SD_ASSIGN(c.values, device.allocate(entries * sizeOf(plan.type)));
  SD_TRY(product.fill(c.colIdx.address(), c.values.address(), device.stream()));
  // Those of an operand have 32 bits.
  std::vector<int64_t> rowPtr(rows + 1);
  SD_TRY(device.copyToHost(rowPtr.data(), wide));
  SD_ASSIGN(c.rowPtr, device.copyToDevice(
                          std::vector<int32_t>(rowPtr.begin(), rowPtr.end())));
  c.csr = {rows,
           cols,
           entries,
           c.rowPtr.address(),
           c.colIdx.address(),
           c.values.address()};
  c.fallbackReason = product.fallbackReason();
  return c;
}

Result<HostSpGEMM> StoredSpGEMM::wholeProduct() const {
  if (left.kept || right.kept) {
    SD_ASSIGN(KeptMatrix kept, keep());
    return download(device, kept);
  }
  SD_ASSIGN(StoredPattern a, readPattern(left.matrix, left.transposed));
  SD_ASSIGN(StoredPattern b, readPattern(right.matrix, right.transposed));
  return multiplyOnHost(device, plan, a.pattern,
                        valuesOf(a, left.values, plan.type).data(), b.pattern,
                        valuesOf(b, right.values, plan.type).data(), kernels);
}

Result<ListedProduct> StoredSpGEMM::list() const {
  SD_TRY(checkShapes());
  bool isCompact = needsCompacting();
  CompactMatrix c;
  if (isCompact) {
    SD_ASSIGN(c, compactProduct());
  } else {
    SD_ASSIGN(c.part, wholeProduct());
  }
  const CsrPattern &pattern = c.part.pattern;
  EntryList list = {.type = plan.type == ElementType::F32 ? ScalarType::F32
                                                          : ScalarType::F64,
                    .shape = {rows, cols},
                    .values = std::move(c.part.values)};
  list.coordinates.reserve(2 * pattern.entries());
  for (int32_t row = 0; row < pattern.rows; ++row)
    for (int32_t col : pattern.row(row)) {
      list.coordinates.push_back(isCompact ? c.rowIds[row] : row);
      list.coordinates.push_back(isCompact ? c.colIds[col] : col);
    }
  return ListedProduct{std::move(list), std::move(c.part.fallbackReason)};
}
