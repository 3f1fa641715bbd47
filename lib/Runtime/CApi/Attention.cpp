//===- Attention.cpp - Attention in the C API -----------------------------===//

#include "Contexts.h"
#include "Patterns.h"

#include "sparseditto/Runtime/Attention.h"

using namespace sparseditto;
using namespace sparseditto::capi;

struct SparsedittoAttention {
  std::shared_ptr<CallerDevice> caller;
  std::shared_ptr<SharedContext> context;
  std::unique_ptr<Attention> bound;
  std::string adoptedScore;

  /// Enters its context, and reads a description of a call.
  static Result<AttentionOperands> read(Call &call, SparsedittoAttention *self,
                                        const SparsedittoAttentionCall *given);
};

Result<AttentionOperands>
SparsedittoAttention::read(Call &call, SparsedittoAttention *self,
                           const SparsedittoAttentionCall *given) {
  SD_TRY(checkGiven(self, "the handle"));
  SD_TRY(checkObject(given, "the call"));
  const SparsedittoAttentionCall &own = *given;
  if (own.structSize != sizeof(own))
    return fail("structSize is ", own.structSize, "; expected ", sizeof(own));
  AttentionOperands o;
  if (own.type == SPARSEDITTO_F16 || own.type == SPARSEDITTO_BF16)
    o.type = own.type == SPARSEDITTO_F16 ? ElementType::F16 : ElementType::BF16;
  else if (own.type != SPARSEDITTO_F32)
    return fail("the type is ", own.type,
                "; expected SPARSEDITTO_F32, _F16 or _BF16");
  o.score = own.score == SPARSEDITTO_ADOPTED_SCORE ? self->adoptedScore
            : own.score >= 0 && own.score < std::ssize(kBuiltInScores)
                ? std::string(kBuiltInScores[own.score])
                : "";
  if (o.score.empty())
    return fail("there is no score ", own.score,
                ", or no plan has been adopted");
  if (own.bias && own.biasHeads != 1 && own.biasHeads != own.heads)
    return fail("biasHeads is ", own.biasHeads, "; expected 1 or ", own.heads);
  o = {{o.type, o.score, own.heads, own.keyWidth, own.width},
       addressOf(own.queries),
       addressOf(own.keys),
       addressOf(own.values),
       addressOf(own.weights),
       addressOf(own.bias),
       own.biasHeads > 1,
       own.scale,
       own.slope,
       own.dropout,
       addressOf(own.seed),
       addressOf(own.result),
       addressOf(own.statistics),
       addressOf(own.workspace)};
  SD_TRY(o.check());
  SD_TRY(call.enter(*self->caller));
  return o;
}

SparsedittoStatus sparsedittoAttentionCreate(const SparsedittoCsr *pattern,
                                             int64_t expectedCalls,
                                             void *stream,
                                             SparsedittoAttention **attention) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(attention));
    SD_ASSIGN(CsrArrays arrays, borrowArrays(pattern, /*narrowsResult=*/false));
    if (pattern->valueType != SPARSEDITTO_F32 ||
        pattern->flags &
            ~uint64_t(SPARSEDITTO_CANONICAL | SPARSEDITTO_DETERMINISTIC))
      return fail("attention takes a pattern of SPARSEDITTO_F32, with no flags "
                  "but SPARSEDITTO_CANONICAL and SPARSEDITTO_DETERMINISTIC");
    if (expectedCalls < 0)
      return fail("expectedCalls is ", expectedCalls, ", which is negative");
    SD_ASSIGN(auto context, openSharedContext(call));
    SD_TRY(checkNotCapturing(*context->caller, stream));
    auto made = Attention::precompiled(
        context->kernels, arrays,
        {.expectedCalls = expectedCalls,
         .isDeterministic = bool(pattern->flags & SPARSEDITTO_DETERMINISTIC)},
        "attention", stream);
    if (!made)
      SD_TRY(nameBadIndex(call, context->kernels.device, *pattern,
                          made.failure()));
    SD_ASSIGN(auto bound,
              call.blame(SPARSEDITTO_DEVICE_ERROR, std::move(made)));
    *attention =
        new SparsedittoAttention{context->caller, context, std::move(bound)};
    return ok();
  });
}

void sparsedittoAttentionDestroy(SparsedittoAttention *attention) {
  destroy(attention);
}

SparsedittoStatus sparsedittoAttentionWorkspace(
    SparsedittoAttention *attention, const SparsedittoAttentionCall *given,
    int32_t isBackward, void *stream, int64_t *bytes) {
  return guarded([&](Call &call) -> Status {
    SD_ASSIGN(auto own, SparsedittoAttention::read(call, attention, given));
    SD_TRY(checkObject(bytes, "bytes"));
    if (isBackward && !attention->bound->isPreparedForBackward()) {
      SD_TRY(checkNotCapturing(*attention->caller, stream));
      SD_TRY(call.blame(SPARSEDITTO_DEVICE_ERROR,
                        attention->bound->prepareBackward(stream)));
    }
    *bytes = attention->bound->workspaceBytes(own, isBackward);
    return ok();
  });
}

SparsedittoStatus
sparsedittoAttentionForward(SparsedittoAttention *attention,
                            const SparsedittoAttentionCall *given,
                            void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_ASSIGN(auto own, SparsedittoAttention::read(call, attention, given));
    return attention->bound->forward(own, stream);
  });
}

SparsedittoStatus
sparsedittoAttentionBackward(SparsedittoAttention *attention,
                             const SparsedittoAttentionCall *given,
                             void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_ASSIGN(auto own, SparsedittoAttention::read(call, attention, given));
    return attention->bound->backward(
        own,
        {addressOf(given->resultGradient), addressOf(given->queryGradient),
         addressOf(given->keyGradient), addressOf(given->valueGradient),
         addressOf(given->weightGradient), addressOf(given->biasGradient)},
        stream);
  });
}

SparsedittoStatus sparsedittoAttentionAdopt(SparsedittoAttention *attention,
                                            const SparsedittoPlan *plan) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkGiven(attention, "the handle"));
    SD_TRY(checkOperator(plan, {"attention"}));
    SD_TRY(call.enter(*attention->caller));
    std::string score = AttentionShape::of(plan->contents).score;
    SD_TRY(call.blame(SPARSEDITTO_BAD_PLAN,
                      attention->bound->adopt(plan->contents)));
    attention->adoptedScore = std::move(score);
    return ok();
  });
}

SparsedittoStatus
sparsedittoAttentionSearch(SparsedittoAttention *attention,
                           const SparsedittoAttentionCall *given,
                           double budget) {
  return guarded([&](Call &call) -> Status {
    SD_ASSIGN(auto own, SparsedittoAttention::read(call, attention, given));
    SD_TRY(checkBudget(budget));
    return attention->bound->search(own, budget);
  });
}

SparsedittoStatus sparsedittoAttentionWait(SparsedittoAttention *attention,
                                           double seconds, int32_t *isOver) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkGiven(attention, "the handle"));
    SD_TRY(checkWait(seconds, isOver));
    SD_TRY(call.enter(*attention->caller));
    SD_ASSIGN(*isOver, call.blame(SPARSEDITTO_SEARCH_FAILED,
                                  attention->bound->wait(seconds)));
    return ok();
  });
}

int32_t sparsedittoAttentionIsTuned(const SparsedittoAttention *attention) {
  return attention && attention->bound->hasRunTuned();
}
