//===- Plans.cpp - Plans in the C API -------------------------------------===//

#include "Calls.h"

using namespace sparseditto;
using namespace sparseditto::capi;

static SparsedittoStatus adopt(Result<Plan> loaded, SparsedittoPlan **plan) {
  SD_REQUIRE(SPARSEDITTO_BAD_PLAN, loaded);
  *plan = new SparsedittoPlan{std::move(*loaded)};
  return SPARSEDITTO_OK;
}

SparsedittoStatus sparsedittoPlanLoadFile(const char *path,
                                          SparsedittoPlan **plan) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(clearResult(plan));
    SD_REQUIRE_ARGUMENT(checkGiven(path, "the path"));
    return adopt(readPlan(path), plan);
  });
}

SparsedittoStatus sparsedittoPlanLoadMemory(const void *bytes, size_t size,
                                            SparsedittoPlan **plan) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(clearResult(plan));
    SD_REQUIRE_ARGUMENT(checkGiven(bytes, "bytes"));
    return adopt(parsePlan({static_cast<const char *>(bytes), size}), plan);
  });
}

void sparsedittoPlanDestroy(SparsedittoPlan *plan) { delete plan; }

const char *sparsedittoPlanOperator(const SparsedittoPlan *plan) {
  return plan ? plan->contents.op.c_str() : nullptr;
}

const char *sparsedittoPlanConfig(const SparsedittoPlan *plan) {
  return plan ? plan->contents.config.c_str() : nullptr;
}

int32_t sparsedittoPlanValueType(const SparsedittoPlan *plan) {
  return plan ? typeCodeOf(plan->contents.type) : 0;
}

int32_t sparsedittoPlanOperandType(const SparsedittoPlan *plan) {
  return plan ? typeCodeOf(plan->contents.operandType()) : 0;
}

int32_t sparsedittoPlanResultType(const SparsedittoPlan *plan) {
  return plan ? typeCodeOf(plan->contents.resultType()) : 0;
}

int32_t sparsedittoPlanHasEpilogue(const SparsedittoPlan *plan) {
  return plan && plan->contents.dense.epilogue;
}

int64_t sparsedittoPlanWidth(const SparsedittoPlan *plan) {
  return plan ? plan->contents.width : 0;
}

int32_t sparsedittoPlanIsDeterministic(const SparsedittoPlan *plan) {
  return plan && plan->contents.deterministic;
}

SparsedittoStatus sparsedittoPlanSetMaxWorkspace(SparsedittoPlan *plan,
                                                 int64_t bytes) {
  return guarded([&]() -> SparsedittoStatus {
    SD_REQUIRE_ARGUMENT(checkOperator(plan, {"spgemm", "spgemm-values"}));
    if (bytes < 0)
      return report(SPARSEDITTO_INVALID_ARGUMENT,
                    fail("the workspace limit ", bytes, " is negative"));
    plan->contents.maxWorkspace = bytes;
    return SPARSEDITTO_OK;
  });
}
