//===- StoredSpGEMM.cpp - SpGEMM on sparse tensors ------------------------===//

#include "StoredSpGEMM.h"
#include "sparseditto/Matrix/Tensor.h"

#include <algorithm>
#include <numeric>

using namespace sparseditto;

namespace {
struct Size {
  int64_t rows, cols, entries;
};
} // namespace

static Size sizeOfFactor(const StoredFactor &factor) {
  if (const KeptMatrix *kept = factor.kept)
    return {kept->csr.rows, kept->csr.cols, kept->csr.entries};
  const StoredMatrix &matrix = factor.matrix;
  return {factor.transposed ? matrix.cols : matrix.rows,
          factor.transposed ? matrix.rows : matrix.cols, matrix.valueCount};
}

static Status checkShapes(const StoredFactor &left, const StoredFactor &right,
                          int64_t rows, int64_t cols) {
  Size a = sizeOfFactor(left), b = sizeOfFactor(right);
  if (a.cols != b.rows)
    return fail("shape mismatch: the left matrix has ", a.cols,
                " columns, and the right one has ", b.rows, " rows");
  if (a.rows != rows || b.cols != cols)
    return fail("shape mismatch: the product is ", a.rows, " x ", b.cols,
                ", but the result is ", rows, " x ", cols);
  return ok();
}

static bool needsCompacting(const StoredFactor &left,
                            const StoredFactor &right) {
  Size a = sizeOfFactor(left), b = sizeOfFactor(right);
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
  for (auto [to, from] : {std::pair<void *, const DeviceBuffer *>(
                              product.pattern.rowPtr.data(), &kept.rowPtr),
                          {product.pattern.colIdx.data(), &kept.colIdx},
                          {product.values.data(), &kept.values}})
    SD_TRY(device.download(to, from->address(), from->size(), device.stream()));
  return product;
}

static Result<CompactMatrix> compactFactor(Device &device, ElementType type,
                                           const StoredFactor &factor) {
  Size size = sizeOfFactor(factor);
  if (!factor.kept) {
    SD_ASSIGN(CompactPattern read,
              readCompactPattern(factor.matrix, factor.transposed));
    std::string values = valuesOf(read, factor.values, type);
    return CompactMatrix{size.rows,
                         size.cols,
                         {std::move(read.pattern), std::move(values)},
                         std::move(read.rowIds),
                         std::move(read.colIds)};
  }
  if (factor.kept->compact)
    return *factor.kept->compact;
  SD_ASSIGN(HostSpGEMM whole, download(device, *factor.kept));
  CompactMatrix matrix = {size.rows, size.cols, std::move(whole),
                          std::vector<int64_t>(size.rows),
                          std::vector<int64_t>(size.cols)};
  for (std::vector<int64_t> *ids : {&matrix.rowIds, &matrix.colIds})
    std::iota(ids->begin(), ids->end(), 0);
  return matrix;
}

static Result<CompactMatrix> compactProduct(Device &device, const Plan &plan,
                                            const StoredFactor &left,
                                            const StoredFactor &right) {
  SD_ASSIGN(CompactMatrix a, compactFactor(device, plan.type, left));
  SD_ASSIGN(CompactMatrix b, compactFactor(device, plan.type, right));
  return multiplyCompact(device, plan, std::move(a), std::move(b));
}

/// The factor on the device. If it is not there yet, `owner` gets a copy.
static Result<DeviceCsr> putOnDevice(Device &device, ElementType type,
                                     const StoredFactor &factor,
                                     KeptMatrix &owner) {
  if (factor.kept)
    return factor.kept->csr;
  SD_ASSIGN(StoredPattern read, readPattern(factor.matrix, factor.transposed));
  const CsrPattern &pattern = read.pattern;
  std::string values = valuesOf(read, factor.values, type);
  SD_ASSIGN(owner.rowPtr, device.copyToDevice(pattern.rowPtr));
  SD_ASSIGN(owner.colIdx, device.copyToDevice(pattern.colIdx));
  SD_ASSIGN(owner.values,
            device.copyToDevice(values.data(), std::ssize(values)));
  return DeviceCsr{pattern.rows,           pattern.cols,
                   pattern.entries(),      owner.rowPtr.address(),
                   owner.colIdx.address(), owner.values.address()};
}

Result<KeptMatrix> sparseditto::keepProduct(Device &device, const Plan &plan,
                                            const StoredFactor &left,
                                            const StoredFactor &right,
                                            int64_t rows, int64_t cols) {
  SD_TRY(checkShapes(left, right, rows, cols));
  KeptMatrix ownA, ownB, c;
  if (needsCompacting(left, right)) {
    SD_ASSIGN(c.compact, compactProduct(device, plan, left, right));
    c.csr = {rows, cols, c.compact->part.pattern.entries()};
    c.fallbackReason = c.compact->part.fallbackReason;
    return c;
  }
  SD_ASSIGN(DeviceCsr a, putOnDevice(device, plan.type, left, ownA));
  SD_ASSIGN(DeviceCsr b, putOnDevice(device, plan.type, right, ownB));
  SD_ASSIGN(SpGEMM product, SpGEMM::load(device, plan));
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
  // Those of an operand have 32 bits, and the runtime has no kernels of its
  // own.
  std::vector<int64_t> rowPtr(rows + 1);
  SD_TRY(device.download(rowPtr.data(), wide.address(), wide.size(),
                         device.stream()));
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

static Result<HostSpGEMM> wholeProduct(Device &device, const Plan &plan,
                                       const StoredFactor &left,
                                       const StoredFactor &right, int64_t rows,
                                       int64_t cols) {
  if (left.kept || right.kept) {
    SD_ASSIGN(KeptMatrix kept,
              keepProduct(device, plan, left, right, rows, cols));
    return download(device, kept);
  }
  SD_ASSIGN(StoredPattern a, readPattern(left.matrix, left.transposed));
  SD_ASSIGN(StoredPattern b, readPattern(right.matrix, right.transposed));
  return multiplyOnHost(device, plan, a.pattern,
                        valuesOf(a, left.values, plan.type).data(), b.pattern,
                        valuesOf(b, right.values, plan.type).data());
}

Result<ListedProduct> sparseditto::listProduct(Device &device, const Plan &plan,
                                               const StoredFactor &left,
                                               const StoredFactor &right,
                                               int64_t rows, int64_t cols) {
  SD_TRY(checkShapes(left, right, rows, cols));
  bool isCompact = needsCompacting(left, right);
  CompactMatrix c;
  if (isCompact) {
    SD_ASSIGN(c, compactProduct(device, plan, left, right));
  } else {
    SD_ASSIGN(c.part, wholeProduct(device, plan, left, right, rows, cols));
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
