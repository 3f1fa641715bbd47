//===- SDDMM.cpp - The sampled dense-dense product in the C API -----------===//

#include "Patterns.h"

#include "sparseditto/Runtime/SDDMM.h"

using namespace sparseditto;
using namespace sparseditto::capi;

struct SparsedittoSddmm {
  std::shared_ptr<CallerDevice> caller;
  SDDMM product;
};

SparsedittoStatus sparsedittoSddmmBind(const SparsedittoPlan *plan,
                                       const SparsedittoCsr *pattern,
                                       void *stream, SparsedittoSddmm **sddmm) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(clearResult(sddmm));
    SD_REQUIRE_ARGUMENT(checkOperator(plan, {"sddmm"}));
    SD_REQUIRE_ARGUMENT(
        checkDescription(pattern, plan->contents.type, plan->contents.dense));
    return inNewDevice([&](const auto &caller) -> SparsedittoStatus {
      SD_REQUIRE_ARGUMENT(checkNotCapturing(*caller, stream));
      auto given = copyPattern(caller->device(), *pattern, stream);
      SD_REQUIRE(SPARSEDITTO_BAD_MATRIX, given);
      auto product = SDDMM::bind(caller->device(), plan->contents, *given,
                                 pattern->flags & SPARSEDITTO_TRANSPOSE);
      SD_REQUIRE(SPARSEDITTO_BAD_PLAN, product);
      *sddmm = new SparsedittoSddmm{caller, std::move(*product)};
      return SPARSEDITTO_OK;
    });
  });
}

void sparsedittoSddmmDestroy(SparsedittoSddmm *sddmm) { destroy(sddmm); }

SparsedittoStatus sparsedittoSddmmMultiply(SparsedittoSddmm *sddmm,
                                           int64_t width, const void *left,
                                           int64_t ldLeft, const void *right,
                                           int64_t ldRight, void *values,
                                           void *stream) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(checkGiven(sddmm, "the product"));
    return inContext(*sddmm->caller, [&]() -> SparsedittoStatus {
      SD_REQUIRE_ARGUMENT(
          sddmm->product.multiply({addressOf(left), addressOf(right),
                                   addressOf(values), width, ldLeft, ldRight},
                                  stream));
      return SPARSEDITTO_OK;
    });
  });
}

const char *sparsedittoSddmmFallbackReason(const SparsedittoSddmm *sddmm) {
  return sddmm ? textOrNull(sddmm->product.fallbackReason()) : nullptr;
}
