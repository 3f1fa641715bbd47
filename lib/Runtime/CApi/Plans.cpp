//===- Plans.cpp - Plans in the C API -------------------------------------===//

#include "Calls.h"

using namespace sparseditto;
using namespace sparseditto::capi;

static Status adopt(Call &call, Result<Plan> loaded, SparsedittoPlan **plan) {
  SD_ASSIGN(Plan contents, call.blame(SPARSEDITTO_BAD_PLAN, std::move(loaded)));
  *plan = new SparsedittoPlan{std::move(contents)};
  return ok();
}

SparsedittoStatus sparsedittoPlanLoadFile(const char *path,
                                          SparsedittoPlan **plan) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(plan));
    SD_TRY(checkGiven(path, "the path"));
    return adopt(call, readPlan(path), plan);
  });
}

SparsedittoStatus sparsedittoPlanLoadMemory(const void *bytes, size_t size,
                                            SparsedittoPlan **plan) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(plan));
    SD_TRY(checkGiven(bytes, "bytes"));
    return adopt(call, parsePlan({static_cast<const char *>(bytes), size}),
                 plan);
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
  return plan ? typeCodeOf(plan->contents.type, plan->contents.dense) : 0;
}

int32_t sparsedittoPlanOperandType(const SparsedittoPlan *plan) {
  return plan ? typeCodeOf(plan->contents.operandType(), plan->contents.dense)
              : 0;
}

int32_t sparsedittoPlanResultType(const SparsedittoPlan *plan) {
  return plan ? typeCodeOf(plan->contents.resultType(), plan->contents.dense)
              : 0;
}

const char *sparsedittoPlanSemiring(const SparsedittoPlan *plan) {
  if (!plan)
    return nullptr;
  const Algebra &algebra = plan->contents.dense.algebra;
  return algebra.isPlain() ? "plus-times" : algebra.text.c_str();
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
  return guarded([&](Call &) -> Status {
    SD_TRY(checkOperator(plan, {"spgemm", "spgemm-values"}));
    if (bytes < 0)
      return fail("the workspace limit ", bytes, " is negative");
    plan->contents.maxWorkspace = bytes;
    return ok();
  });
}
