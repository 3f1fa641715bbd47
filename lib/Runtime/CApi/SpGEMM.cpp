//===- SpGEMM.cpp - SpGEMM in the C API -----------------------------------===//

#include "ValueGather.h"

#include "sparseditto/Runtime/Overlap.h"
#include "sparseditto/Runtime/SpGEMM.h"

using namespace sparseditto;
using namespace sparseditto::capi;

namespace {
/// An operand of the full product, and the memory behind it if it is a copy.
struct Factor {
  DeviceCsr csr;
  DeviceBuffer rowPtr, colIdx;
  ValueGather gather;
};
} // namespace

struct SparsedittoSpgemm {
  std::shared_ptr<CallerDevice> caller;
  ElementType type;
  SpGEMM product;
  Factor a, b;
  StridedArray rowOffsets = {};
  /// The entries that were counted and not yet filled.
  std::optional<int64_t> pending;
};

struct SparsedittoProduct {
  std::shared_ptr<CallerDevice> caller;
  ElementType type;
  ValueGather a, b;
  BoundSpGEMM bound;
  SparsedittoCsr pattern;
};

static bool isTransposed(const SparsedittoCsr &csr) {
  return csr.flags & SPARSEDITTO_TRANSPOSE;
}

/// Says which operand a failure is about.
template <typename T>
static Result<T> about(const char *name, Result<T> result) {
  if (!result)
    return fail(name, ": ", result.message());
  return result;
}

static Status checkFactors(const SparsedittoCsr *a, const SparsedittoCsr *b,
                           ElementType type) {
  SD_TRY(about("A", checkDescription(a, type)));
  SD_TRY(about("B", checkDescription(b, type)));
  int64_t left = isTransposed(*a) ? a->rows : a->cols;
  int64_t right = isTransposed(*b) ? b->cols : b->rows;
  if (left != right)
    return fail("A has ", left, " columns, and B has ", right, " rows");
  return ok();
}

static Result<ImportedPattern> importFactor(Device &device, const char *name,
                                            const SparsedittoCsr &csr,
                                            Stream stream) {
  return about(name, importPattern(device, csr, isTransposed(csr), stream));
}

SparsedittoStatus sparsedittoSpgemmCreate(const SparsedittoPlan *plan,
                                          SparsedittoSpgemm **spgemm) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(clearResult(spgemm));
    SD_REQUIRE_ARGUMENT(checkOperator(plan, {"spgemm"}));
    return inNewDevice([&](const auto &caller) -> SparsedittoStatus {
      auto product = SpGEMM::load(caller->device(), plan->contents);
      SD_REQUIRE(SPARSEDITTO_BAD_PLAN, product);
      *spgemm = new SparsedittoSpgemm{caller, plan->contents.type,
                                      std::move(*product)};
      return SPARSEDITTO_OK;
    });
  });
}

void sparsedittoSpgemmDestroy(SparsedittoSpgemm *spgemm) { destroy(spgemm); }

static Status copyFactor(Device &device, ElementType type,
                         const ImportedPattern &pattern, const void *values,
                         Stream stream, Factor &factor) {
  SD_ASSIGN(factor.rowPtr, device.copyToDevice(pattern.rowPtr));
  SD_ASSIGN(factor.colIdx, device.copyToDevice(pattern.colIdx));
  SD_ASSIGN(factor.gather, ValueGather::create(device, type, pattern));
  factor.csr = {pattern.rows, pattern.cols, pattern.entries(),
                factor.rowPtr.address(), factor.colIdx.address()};
  SD_ASSIGN(factor.csr.values, factor.gather.apply(addressOf(values), stream));
  return ok();
}

static SparsedittoStatus prepareFactor(SparsedittoSpgemm &spgemm,
                                       const char *name,
                                       const SparsedittoCsr &csr,
                                       const void *values, Stream stream,
                                       Factor &factor) {
  Device &device = spgemm.caller->device();
  SD_REQUIRE_ARGUMENT(about(
      name, checkArray(values, csr.entries, sizeOf(spgemm.type), "values")));
  if (factor.rowPtr.size()) {
    // The previous product may still be reading the copy.
    SD_REQUIRE(SPARSEDITTO_DEVICE_ERROR, device.synchronize(stream));
    factor = {};
  }
  if (csr.flags == SPARSEDITTO_CANONICAL && csr.memory == SPARSEDITTO_DEVICE &&
      csr.offsetType == SPARSEDITTO_I32 && csr.columnType == SPARSEDITTO_I32) {
    factor.csr = {csr.rows,
                  csr.cols,
                  csr.entries,
                  addressOf(csr.rowOffsets),
                  addressOf(csr.columns),
                  addressOf(values)};
    return SPARSEDITTO_OK;
  }
  auto imported = importFactor(device, name, csr, stream);
  SD_REQUIRE(SPARSEDITTO_BAD_MATRIX, imported);
  SD_REQUIRE(
      SPARSEDITTO_DEVICE_ERROR,
      copyFactor(device, spgemm.type, *imported, values, stream, factor));
  return SPARSEDITTO_OK;
}

/// Kernels write the result while they still read the operands.
static Status checkApart(const SparsedittoSpgemm &spgemm,
                         const StridedArray &result, const char *name) {
  for (const DeviceCsr *csr : {&spgemm.a.csr, &spgemm.b.csr})
    if (overlap(result, {csr->rowPtr, 4, csr->rows + 1}) ||
        overlap(result, {csr->colIdx, 4, csr->entries}) ||
        overlap(result, {csr->values, sizeOf(spgemm.type), csr->entries}))
      return fail("the result's ", name, " overlap an operand");
  return ok();
}

SparsedittoStatus
sparsedittoSpgemmCount(SparsedittoSpgemm *spgemm, const SparsedittoCsr *a,
                       const void *aValues, const SparsedittoCsr *b,
                       const void *bValues, int64_t *rowOffsets,
                       int64_t *entries, void *stream) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(checkGiven(spgemm, "the handle"));
    spgemm->pending.reset();
    SD_REQUIRE_ARGUMENT(checkFactors(a, b, spgemm->type));
    SD_REQUIRE_ARGUMENT(
        checkArray(rowOffsets, 1, 8, "the result's rowOffsets"));
    SD_REQUIRE_ARGUMENT(checkObject(entries, "entries"));
    return inContext(*spgemm->caller, [&]() -> SparsedittoStatus {
      SD_REQUIRE_ARGUMENT(checkNotCapturing(*spgemm->caller, stream));
      if (SparsedittoStatus failure =
              prepareFactor(*spgemm, "A", *a, aValues, stream, spgemm->a))
        return failure;
      if (SparsedittoStatus failure =
              prepareFactor(*spgemm, "B", *b, bValues, stream, spgemm->b))
        return failure;
      spgemm->rowOffsets = {addressOf(rowOffsets), 8, spgemm->a.csr.rows + 1};
      SD_REQUIRE_ARGUMENT(
          checkApart(*spgemm, spgemm->rowOffsets, "rowOffsets"));
      Result<int64_t> count = spgemm->product.count(
          spgemm->a.csr, spgemm->b.csr, addressOf(rowOffsets), stream);
      SD_REQUIRE_ARGUMENT(count);
      spgemm->pending = *entries = *count;
      return SPARSEDITTO_OK;
    });
  });
}

static Status checkFill(const SparsedittoSpgemm &spgemm, const int32_t *columns,
                        const void *values) {
  if (!spgemm.pending)
    return fail("each fill needs a count of its own before it");
  int64_t entries = *spgemm.pending, size = sizeOf(spgemm.type);
  SD_TRY(checkArray(columns, entries, 4, "columns"));
  SD_TRY(checkArray(values, entries, size, "values"));
  StridedArray ofColumns{addressOf(columns), 4, entries},
      ofValues{addressOf(values), size, entries};
  if (overlap(ofColumns, ofValues) || overlap(ofColumns, spgemm.rowOffsets) ||
      overlap(ofValues, spgemm.rowOffsets))
    return fail("the result's arrays overlap each other");
  SD_TRY(checkApart(spgemm, ofColumns, "columns"));
  return checkApart(spgemm, ofValues, "values");
}

SparsedittoStatus sparsedittoSpgemmFill(SparsedittoSpgemm *spgemm,
                                        int32_t *columns, void *values,
                                        void *stream) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(checkGiven(spgemm, "the handle"));
    SD_REQUIRE_ARGUMENT(checkFill(*spgemm, columns, values));
    return inContext(*spgemm->caller, [&]() -> SparsedittoStatus {
      SD_REQUIRE_ARGUMENT(checkNotCapturing(*spgemm->caller, stream));
      spgemm->pending.reset();
      SD_REQUIRE_ARGUMENT(
          spgemm->product.fill(addressOf(columns), addressOf(values), stream));
      return SPARSEDITTO_OK;
    });
  });
}

const char *sparsedittoSpgemmFallbackReason(const SparsedittoSpgemm *spgemm) {
  return spgemm ? textOrNull(spgemm->product.fallbackReason()) : nullptr;
}

static SparsedittoCsr describeResult(const SpGEMMPattern &pattern,
                                     ElementType type) {
  return {sizeof(SparsedittoCsr),
          pattern.a.rows,
          pattern.b.cols,
          pattern.entries,
          reinterpret_cast<const void *>(pattern.rowPtr.address()),
          reinterpret_cast<const void *>(pattern.colIdx.address()),
          SPARSEDITTO_I64,
          SPARSEDITTO_I32,
          typeCodeOf(type),
          SPARSEDITTO_DEVICE,
          SPARSEDITTO_CANONICAL};
}

SparsedittoStatus sparsedittoProductBind(const SparsedittoPlan *plan,
                                         const SparsedittoCsr *a,
                                         const SparsedittoCsr *b, void *stream,
                                         SparsedittoProduct **product) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(clearResult(product));
    SD_REQUIRE_ARGUMENT(checkOperator(plan, {"spgemm-values"}));
    ElementType type = plan->contents.type;
    SD_REQUIRE_ARGUMENT(checkFactors(a, b, type));
    return inNewDevice([&](const auto &caller) -> SparsedittoStatus {
      Device &device = caller->device();
      SD_REQUIRE_ARGUMENT(checkNotCapturing(*caller, stream));
      auto left = importFactor(device, "A", *a, stream);
      SD_REQUIRE(SPARSEDITTO_BAD_MATRIX, left);
      auto right = importFactor(device, "B", *b, stream);
      SD_REQUIRE(SPARSEDITTO_BAD_MATRIX, right);
      auto bound = BoundSpGEMM::bind(device, plan->contents, *left, *right);
      SD_REQUIRE(SPARSEDITTO_BAD_PLAN, bound);
      auto ofLeft = ValueGather::create(device, type, *left);
      SD_REQUIRE(SPARSEDITTO_DEVICE_ERROR, ofLeft);
      auto ofRight = ValueGather::create(device, type, *right);
      SD_REQUIRE(SPARSEDITTO_DEVICE_ERROR, ofRight);
      SparsedittoCsr pattern = describeResult(bound->pattern(), type);
      *product = new SparsedittoProduct{caller,
                                        type,
                                        std::move(*ofLeft),
                                        std::move(*ofRight),
                                        std::move(*bound),
                                        pattern};
      return SPARSEDITTO_OK;
    });
  });
}

void sparsedittoProductDestroy(SparsedittoProduct *product) {
  destroy(product);
}

const SparsedittoCsr *
sparsedittoProductPattern(const SparsedittoProduct *product) {
  return product ? &product->pattern : nullptr;
}

static Status multiply(SparsedittoProduct &product, const void *aValues,
                       const void *bValues, void *cValues, Stream stream) {
  SD_TRY(product.a.check(aValues, "aValues"));
  SD_TRY(product.b.check(bValues, "bValues"));
  SD_TRY(checkArray(cValues, product.pattern.entries, sizeOf(product.type),
                    "cValues"));
  StridedArray result{addressOf(cValues), sizeOf(product.type),
                      product.pattern.entries};
  if (overlap(result, {addressOf(aValues), 1, product.a.givenBytes()}) ||
      overlap(result, {addressOf(bValues), 1, product.b.givenBytes()}))
    return fail("the result's values overlap an operand");
  SD_ASSIGN(DeviceAddress a, product.a.apply(addressOf(aValues), stream));
  SD_ASSIGN(DeviceAddress b, product.b.apply(addressOf(bValues), stream));
  return product.bound.multiply(a, b, addressOf(cValues), stream);
}

SparsedittoStatus sparsedittoProductMultiply(SparsedittoProduct *product,
                                             const void *aValues,
                                             const void *bValues, void *cValues,
                                             void *stream) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(checkGiven(product, "the product"));
    return inContext(*product->caller, [&]() -> SparsedittoStatus {
      SD_REQUIRE_ARGUMENT(
          multiply(*product, aValues, bValues, cValues, stream));
      return SPARSEDITTO_OK;
    });
  });
}

const char *
sparsedittoProductFallbackReason(const SparsedittoProduct *product) {
  return product ? textOrNull(product->bound.fallbackReason()) : nullptr;
}
