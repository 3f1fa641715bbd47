//===- SDDMM.cpp - The sampled dense-dense product in the C API -----------===//

#include "Contexts.h"
#include "Patterns.h"

#include "sparseditto/Runtime/SDDMM.h"

using namespace sparseditto;
using namespace sparseditto::capi;

struct SparsedittoSddmm {
  std::shared_ptr<CallerDevice> caller;
  /// Null if it has a plan.
  std::shared_ptr<SharedContext> context;
  SDDMM product;
};

SparsedittoStatus sparsedittoSddmmBind(const SparsedittoPlan *plan,
                                       const SparsedittoCsr *pattern,
                                       void *stream, SparsedittoSddmm **sddmm) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(sddmm));
    SD_TRY(checkOperator(plan, {"sddmm"}));
    SD_TRY(
        checkDescription(pattern, plan->contents.type, plan->contents.dense));
    SD_ASSIGN(auto caller, call.open());
    SD_TRY(checkNotCapturing(*caller, stream));
    Device &device = caller->device();
    SD_ASSIGN(CsrPattern given,
              call.blame(SPARSEDITTO_BAD_MATRIX,
                         copyPattern(&device, *pattern, stream)));
    SD_ASSIGN(SDDMM product,
              call.blame(SPARSEDITTO_BAD_PLAN,
                         SDDMM::bind(device, plan->contents, given,
                                     isTransposed(*pattern))));
    *sddmm = new SparsedittoSddmm{caller, nullptr, std::move(product)};
    return ok();
  });
}

SparsedittoStatus sparsedittoSddmmCreate(const SparsedittoCsr *pattern,
                                         void *stream,
                                         SparsedittoSddmm **sddmm) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(sddmm));
    SD_ASSIGN(CsrArrays arrays, borrowArrays(pattern, /*narrowsResult=*/false));
    SD_ASSIGN(auto context, openSharedContext(call));
    SD_TRY(checkNotCapturing(*context->caller, stream));
    auto made = SDDMM::precompiled(
        context->kernels, arrays,
        {.isDeterministic = bool(pattern->flags & SPARSEDITTO_DETERMINISTIC),
         .isTransposed = isTransposed(*pattern)},
        "sddmm", stream);
    if (!made)
      SD_TRY(nameBadIndex(call, context->kernels.device, *pattern,
                          made.failure()));
    SD_ASSIGN(SDDMM product,
              call.blame(SPARSEDITTO_DEVICE_ERROR, std::move(made)));
    *sddmm = new SparsedittoSddmm{context->caller, context, std::move(product)};
    return ok();
  });
}

void sparsedittoSddmmDestroy(SparsedittoSddmm *sddmm) { destroy(sddmm); }

SparsedittoStatus sparsedittoSddmmMultiply(SparsedittoSddmm *sddmm,
                                           int64_t width, const void *left,
                                           int64_t ldLeft, const void *right,
                                           int64_t ldRight, void *values,
                                           void *stream) {
  return sparsedittoSddmmMultiplyHeads(sddmm, 1, width, left, ldLeft, right,
                                       ldRight, values, stream);
}

SparsedittoStatus
sparsedittoSddmmMultiplyHeads(SparsedittoSddmm *sddmm, int64_t heads,
                              int64_t width, const void *left, int64_t ldLeft,
                              const void *right, int64_t ldRight, void *values,
                              void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkGiven(sddmm, "the product"));
    SD_TRY(call.enter(*sddmm->caller));
    return sddmm->product.multiply({addressOf(left), addressOf(right),
                                    addressOf(values), width, ldLeft, ldRight,
                                    heads},
                                   stream);
  });
}

const char *sparsedittoSddmmFallbackReason(const SparsedittoSddmm *sddmm) {
  return sddmm ? textOrNull(sddmm->product.fallbackReason()) : nullptr;
}
