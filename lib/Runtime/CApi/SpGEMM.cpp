//===- SpGEMM.cpp - SpGEMM in the C API -----------------------------------===//

#include "Contexts.h"
#include "Patterns.h"

#include "sparseditto/Runtime/Overlap.h"
#include "sparseditto/Runtime/SpGEMM.h"

using namespace sparseditto;
using namespace sparseditto::capi;

namespace {
/// An operand of the full product, and the memory behind it if it is a copy.
struct Factor {
  DeviceCsr csr;
  std::vector<DeviceBuffer> copy;
  ValueGather gather;
};
} // namespace

struct SparsedittoSpgemm {
  std::shared_ptr<CallerDevice> caller;
  /// Null if it has a plan.
  std::shared_ptr<SharedContext> context;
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

static Result<ImportedPattern> importFactor(Call &call, Device &device,
                                            const char *name,
                                            const SparsedittoCsr &csr,
                                            Stream stream) {
  return call.blame(
      SPARSEDITTO_BAD_MATRIX,
      about(name, importPattern(device, csr, isTransposed(csr), stream)));
}

SparsedittoStatus sparsedittoSpgemmCreate(const SparsedittoPlan *plan,
                                          SparsedittoSpgemm **spgemm) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(spgemm));
    SD_TRY(checkOperator(plan, {"spgemm"}));
    SD_ASSIGN(auto caller, call.open());
    SD_ASSIGN(auto product,
              call.blame(SPARSEDITTO_BAD_PLAN,
                         SpGEMM::load(caller->device(), plan->contents)));
    *spgemm = new SparsedittoSpgemm{caller, nullptr, plan->contents.type,
                                    std::move(product)};
    return ok();
  });
}

SparsedittoStatus
sparsedittoSpgemmCreateWithoutPlan(int32_t valueType,
                                   SparsedittoSpgemm **spgemm) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(spgemm));
    SD_ASSIGN(ElementType type, valueTypeOf(valueType));
    SD_ASSIGN(auto context, openSharedContext(call));
    *spgemm =
        new SparsedittoSpgemm{context->caller, context, type,
                              SpGEMM::precompiled(context->kernels, type)};
    return ok();
  });
}

void sparsedittoSpgemmDestroy(SparsedittoSpgemm *spgemm) { destroy(spgemm); }

static Status copyFactor(Device &device, ElementType type,
                         const ImportedPattern &pattern, const void *values,
                         Stream stream, Factor &factor) {
  SD_ASSIGN(factor.csr, uploadPattern(device, pattern, factor.copy));
  SD_ASSIGN(factor.gather, ValueGather::create(device, type, pattern));
  SD_ASSIGN(factor.csr.values, factor.gather.apply(addressOf(values), stream));
  return ok();
}

static Status prepareFactor(Call &call, SparsedittoSpgemm &spgemm,
                            const char *name, const SparsedittoCsr &csr,
                            const void *values, Stream stream, Factor &factor) {
  Device &device = spgemm.caller->device();
  SD_TRY(about(name,
               checkArray(values, csr.entries, sizeOf(spgemm.type), "values")));
  if (!factor.copy.empty()) {
    // The previous product may still be reading the copy.
    SD_TRY(call.blame(SPARSEDITTO_DEVICE_ERROR, device.synchronize(stream)));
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
    return ok();
  }
  SD_ASSIGN(auto imported, importFactor(call, device, name, csr, stream));
  return call.blame(
      SPARSEDITTO_DEVICE_ERROR,
      copyFactor(device, spgemm.type, imported, values, stream, factor));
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
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkGiven(spgemm, "the handle"));
    spgemm->pending.reset();
    SD_TRY(checkFactors(a, b, spgemm->type));
    SD_TRY(checkArray(rowOffsets, 1, 8, "the result's rowOffsets"));
    SD_TRY(checkObject(entries, "entries"));
    SD_TRY(call.enter(*spgemm->caller));
    SD_TRY(checkNotCapturing(*spgemm->caller, stream));
    SD_TRY(prepareFactor(call, *spgemm, "A", *a, aValues, stream, spgemm->a));
    SD_TRY(prepareFactor(call, *spgemm, "B", *b, bValues, stream, spgemm->b));
    spgemm->rowOffsets = {addressOf(rowOffsets), 8, spgemm->a.csr.rows + 1};
    SD_TRY(checkApart(*spgemm, spgemm->rowOffsets, "rowOffsets"));
    SD_ASSIGN(*entries, spgemm->product.count(spgemm->a.csr, spgemm->b.csr,
                                              addressOf(rowOffsets), stream));
    spgemm->pending = *entries;
    return ok();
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
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkGiven(spgemm, "the handle"));
    SD_TRY(checkFill(*spgemm, columns, values));
    SD_TRY(call.enter(*spgemm->caller));
    SD_TRY(checkNotCapturing(*spgemm->caller, stream));
    spgemm->pending.reset();
    return spgemm->product.fill(addressOf(columns), addressOf(values), stream);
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
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(product));
    SD_TRY(checkOperator(plan, {"spgemm-values"}));
    ElementType type = plan->contents.type;
    SD_TRY(checkFactors(a, b, type));
    SD_ASSIGN(auto caller, call.open());
    Device &device = caller->device();
    SD_TRY(checkNotCapturing(*caller, stream));
    SD_ASSIGN(auto left, importFactor(call, device, "A", *a, stream));
    SD_ASSIGN(auto right, importFactor(call, device, "B", *b, stream));
    SD_ASSIGN(auto bound, call.blame(SPARSEDITTO_BAD_PLAN,
                                     BoundSpGEMM::bind(device, plan->contents,
                                                       left, right)));
    SD_ASSIGN(auto ofA, call.blame(SPARSEDITTO_DEVICE_ERROR,
                                   ValueGather::create(device, type, left)));
    SD_ASSIGN(auto ofB, call.blame(SPARSEDITTO_DEVICE_ERROR,
                                   ValueGather::create(device, type, right)));
    SparsedittoCsr pattern = describeResult(bound.pattern(), type);
    *product = new SparsedittoProduct{caller,           type,
                                      std::move(ofA),   std::move(ofB),
                                      std::move(bound), pattern};
    return ok();
  });
}

void sparsedittoProductDestroy(SparsedittoProduct *product) {
  destroy(product);
}

const SparsedittoCsr *
sparsedittoProductPattern(const SparsedittoProduct *product) {
  return product ? &product->pattern : nullptr;
}

SparsedittoStatus sparsedittoProductMultiply(SparsedittoProduct *product,
                                             const void *aValues,
                                             const void *bValues, void *cValues,
                                             void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkGiven(product, "the product"));
    SD_TRY(call.enter(*product->caller));
    SD_TRY(checkValues(product->a, aValues, "aValues"));
    SD_TRY(checkValues(product->b, bValues, "bValues"));
    int64_t entries = product->pattern.entries, size = sizeOf(product->type);
    SD_TRY(checkArray(cValues, entries, size, "cValues"));
    StridedArray result{addressOf(cValues), size, entries};
    if (overlap(result, {addressOf(aValues), 1, product->a.givenBytes()}) ||
        overlap(result, {addressOf(bValues), 1, product->b.givenBytes()}))
      return fail("the result's values overlap an operand");
    SD_ASSIGN(DeviceAddress a, product->a.apply(addressOf(aValues), stream));
    SD_ASSIGN(DeviceAddress b, product->b.apply(addressOf(bValues), stream));
    return product->bound.multiply(a, b, addressOf(cValues), stream);
  });
}

const char *
sparsedittoProductFallbackReason(const SparsedittoProduct *product) {
  return product ? textOrNull(product->bound.fallbackReason()) : nullptr;
}
