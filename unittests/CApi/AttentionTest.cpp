//===- AttentionTest.cpp - Attention through the C API --------------------===//

#include "Fixture.h"

using namespace sparseditto;

namespace {

/// The pattern is `untidy`: rows {2, 0}, {} and {2, 1, 2}.
class AttentionCalls : public Caller {
protected:
  SparsedittoStatus tryCreate(const SparsedittoCsr &pattern) {
    SparsedittoStatus status =
        sparsedittoAttentionCreate(&pattern, 0, stream, &handle);
    cleanUps.emplace_back([own = handle] { sparsedittoAttentionDestroy(own); });
    return status;
  }
  SparsedittoAttentionCall usualCall() {
    return {.structSize = sizeof(SparsedittoAttentionCall),
            .type = SPARSEDITTO_F32,
            .heads = 1,
            .keyWidth = 1,
            .width = 1,
            .queries = put(Floats{0, 0, 0}),
            .keys = put(Floats{0, 0, 500}),
            .values = put(Floats{2, 3, 6}),
            .scale = 1,
            .result = room<float>(3),
            .statistics = room<float>(6)};
  }
  Floats resultOf(const SparsedittoAttentionCall &call) {
    EXPECT_EQ(sparsedittoAttentionForward(handle, &call, stream),
              SPARSEDITTO_OK)
        << sparsedittoLastError();
    return get(static_cast<float *>(call.result), 3);
  }

  SparsedittoAttention *handle = nullptr;
};

TEST_F(AttentionCalls, GoForwardAndBackward) {
  ASSERT_CALL(tryCreate(untidy<int64_t>()));
  SparsedittoAttentionCall call = usualCall();
  call.bias = put(Floats{0, 0, 0, 0, -INFINITY, NAN});
  call.biasHeads = 1;
  EXPECT_EQ(resultOf(call), (Floats{4, 0, 4.5}));

  call.resultGradient = put(Floats{1, 1, 2});
  float *gradients = room<float>(15);
  call.queryGradient = gradients;
  call.keyGradient = gradients + 3;
  call.valueGradient = gradients + 6;
  call.biasGradient = gradients + 9;
  EXPECT_REFUSED(sparsedittoAttentionBackward(handle, &call, stream),
                 INVALID_ARGUMENT, "the size of the backward pass");
  int64_t bytes = 0;
  ASSERT_CALL(sparsedittoAttentionWorkspace(handle, &call, 1, stream, &bytes));
  call.workspace = room<float>(bytes / 4);
  ASSERT_CALL(sparsedittoAttentionBackward(handle, &call, stream));
  EXPECT_EQ(get(gradients, 14),
            (Floats{500, 0, 750, 0, 0, 0, 0.5, 1, 1.5, 1, -1, 1.5, -1.5, 0}));
}

TEST_F(AttentionCalls, TakeAnyScoreFromAPlan) {
  ASSERT_CALL(tryCreate(untidy()));
  SparsedittoAttentionCall call = usualCall();
  call.score = SPARSEDITTO_ADOPTED_SCORE;
  EXPECT_REFUSED(sparsedittoAttentionForward(handle, &call, stream),
                 INVALID_ARGUMENT,
                 "there is no score 3, or no plan has been adopted");
  for (int64_t width : {1, 4}) {
    Signature signature{"attention", ElementType::F32, width};
    signature.dense.options["score"] = "sub(q, k)";
    Plan plan = orAbort(
        testPlan(genericDesign(signature), signature, /*generic=*/true));
    ASSERT_CALL(tryCreate(untidy()));
    ASSERT_CALL(
        sparsedittoAttentionAdopt(handle, loadBytes(serializePlan(plan))));
    EXPECT_EQ(resultOf(call), (Floats{2, 0, 3}));
    EXPECT_EQ(sparsedittoAttentionIsTuned(handle), width == 1);
  }
  call.score = SPARSEDITTO_GAT_SCORE;
  EXPECT_EQ(resultOf(call), (Floats{6, 0, 6}));
}

TEST_F(AttentionCalls, RefuseBadArguments) {
  EXPECT_REFUSED(tryCreate(csr(3, {0, 1}, {3})), BAD_MATRIX, "entry 0");
  EXPECT_REFUSED(tryCreate(with(SPARSEDITTO_TRANSPOSE, small())),
                 INVALID_ARGUMENT, "attention takes a pattern of");
  ASSERT_CALL(tryCreate(untidy()));
  using Call = SparsedittoAttentionCall;
  for (auto [spoil, message] :
       {std::pair<void (*)(Call &), const char *>{
            [](Call &c) { c.structSize = 8; }, "structSize"},
        {[](Call &c) { c.type = SPARSEDITTO_F64; }, "the type is 2"},
        {[](Call &c) { c.score = 9; }, "there is no score 9"},
        {[](Call &c) { c.heads = 0; }, "attention needs at least one head"},
        {[](Call &c) { c.heads = c.width = INT64_MAX; },
         "the heads have more than 32768"},
        {[](Call &c) { c.keys = nullptr; }, "the address of the keys is null"},
        {[](Call &c) { c.score = SPARSEDITTO_GATV2_SCORE; },
         "the address of the weights is null"},
        {[](Call &c) { c.dropout = 0.5; }, "the address of the seed is null"},
        {[](Call &c) { c.dropout = NAN; }, "the dropout is not from 0 to 1"},
        {[](Call &c) { c.scale = 1e300; },
         "the scale and the slope must be finite"},
        {[](Call &c) { c.bias = c.statistics; }, "biasHeads is 0"},
        {[](Call &c) { ++c.statistics; },
         "the address of the statistics is no multiple of 8"},
        {[](Call &c) { c.values = c.result; },
         "the result and the values overlap"}}) {
    Call call = usualCall();
    spoil(call);
    EXPECT_REFUSED(sparsedittoAttentionForward(handle, &call, stream),
                   INVALID_ARGUMENT, message);
  }
}

} // namespace
