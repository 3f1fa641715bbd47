//===- SDDMMTest.cpp - The sampled product through the C API --------------===//

#include "Fixture.h"

using namespace sparseditto;

namespace {

class Sddmm : public Caller {
protected:
  SparsedittoPlan *planFor(int64_t width, ElementType type = ElementType::F32) {
    Plan plan = orAbort(sddmmPlan(type, width));
    if (onGpu())
      orAbort(compilePlan(plan, device().info().sm));
    return loadBytes(serializePlan(plan));
  }
  SparsedittoStatus tryBind(const SparsedittoCsr &pattern,
                            SparsedittoPlan *plan) {
    SparsedittoStatus status =
        sparsedittoSddmmBind(plan, &pattern, stream, &sddmm);
    cleanUps.emplace_back([own = sddmm] { sparsedittoSddmmDestroy(own); });
    return status;
  }
  SparsedittoStatus tryCreate(const SparsedittoCsr &pattern) {
    SparsedittoStatus status = sparsedittoSddmmCreate(&pattern, stream, &sddmm);
    cleanUps.emplace_back([own = sddmm] { sparsedittoSddmmDestroy(own); });
    return status;
  }

  SparsedittoSddmm *sddmm = nullptr;
  const Floats left = {1, 2, NAN, NAN, 3, 4}, right = {1, 0, 10, 10, 0, 100};
};

TEST_F(Sddmm, KeepsTheCallersOrderAndDuplicates) {
  SparsedittoPlan *plan = planFor(2);
  float *out = put(Floats(6, -1)), *g = put(left), *x = put(right);
  for (auto pattern : {untidy(), untidy<int64_t>(SPARSEDITTO_HOST)}) {
    ASSERT_CALL(tryBind(pattern, plan));
    ASSERT_CALL(sparsedittoSddmmMultiply(sddmm, 2, g, 2, x, 2, out, stream));
    EXPECT_EQ(get(out, 6), (Floats{200, 1, 400, 70, 400, -1}));
    EXPECT_EQ(sparsedittoSddmmFallbackReason(sddmm), nullptr);
  }
  ASSERT_CALL(tryBind(with(SPARSEDITTO_TRANSPOSE, small()), plan));
  ASSERT_CALL(sparsedittoSddmmMultiply(sddmm, 2, x, 2, g, 2, out, stream));
  EXPECT_EQ(get(out, 4), (Floats{1, 200, 70, 400}));
}

TEST_F(Sddmm, NeedsNoPlan) {
  float *out = put(Floats(6, -1)), *g = put(left), *x = put(right);
  for (auto pattern :
       {untidy<int64_t>(), csr(3, {0, 2, 2, 5}, {2, 0, 2, 1, 2, -7})}) {
    ASSERT_CALL(tryCreate(pattern));
    ASSERT_CALL(sparsedittoSddmmMultiply(sddmm, 2, g, 2, x, 2, out, stream));
    EXPECT_EQ(get(out, 6), (Floats{200, 1, 400, 70, 400, -1}));
    EXPECT_EQ(sparsedittoSddmmFallbackReason(sddmm), nullptr);
  }
  ASSERT_CALL(tryCreate(with(SPARSEDITTO_TRANSPOSE, small())));
  ASSERT_CALL(sparsedittoSddmmMultiply(sddmm, 2, x, 2, g, 2, out, stream));
  EXPECT_EQ(get(out, 4), (Floats{1, 200, 70, 400}));
  ASSERT_CALL(tryCreate(csr(3, {0, 0}, {})));
  ASSERT_CALL(sparsedittoSddmmMultiply(sddmm, 2, g, 2, x, 2, nullptr, stream));
  EXPECT_REFUSED(tryCreate(csr(3, {0, 1}, {3})), BAD_MATRIX, "entry 0");
  EXPECT_REFUSED(tryCreate(untidy(SPARSEDITTO_HOST)), INVALID_ARGUMENT,
                 "the arrays are used where they are");
}

TEST_F(Sddmm, TakesSeveralHeads) {
  float *out = room<float>(8), *g = put(left), *x = put(right);
  ASSERT_CALL(tryCreate(small()));
  ASSERT_CALL(
      sparsedittoSddmmMultiplyHeads(sddmm, 2, 1, g, 2, x, 2, out, stream));
  EXPECT_EQ(get(out, 8), (Floats{1, 0, 0, 200, 30, 40, 0, 400}));
  EXPECT_REFUSED(
      sparsedittoSddmmMultiplyHeads(sddmm, 2, 2, g, 2, x, 2, out, stream),
      INVALID_ARGUMENT, "the leading dimension 2");
  ASSERT_CALL(tryBind(small(), planFor(1)));
  EXPECT_REFUSED(
      sparsedittoSddmmMultiplyHeads(sddmm, 2, 1, g, 2, x, 2, out, stream),
      INVALID_ARGUMENT, "the plan is for one head");
}

TEST_F(Sddmm, TakesOtherWidthsAndAlignments) {
  ASSERT_CALL(tryBind(small(), planFor(2)));
  float *out = room<float>(4), *g = put(left), *x = put(right);
  ASSERT_CALL(
      sparsedittoSddmmMultiply(sddmm, 1, g + 1, 2, x + 1, 2, out, stream));
  EXPECT_EQ(get(out, 4), (Floats{0, 200, 40, 400}));
  EXPECT_NE(sparsedittoSddmmFallbackReason(sddmm), nullptr);
  float *shifted = put<float>({7, 1, 2, 0, 0, 3, 4}) + 1;
  ASSERT_CALL(
      sparsedittoSddmmMultiply(sddmm, 2, shifted, 2, x, 2, out, stream));
  EXPECT_EQ(get(out, 4), (Floats{1, 200, 70, 400}));
  ASSERT_CALL(
      sparsedittoSddmmMultiply(sddmm, 0, nullptr, 0, nullptr, 0, out, stream));
  EXPECT_EQ(get(out, 4), Floats(4, 0));
  ASSERT_CALL(tryBind(csr(3, {0, 0}, {}), planFor(2)));
  ASSERT_CALL(sparsedittoSddmmMultiply(sddmm, 2, g, 2, x, 2, nullptr, stream));
}

TEST_F(Sddmm, NarrowOperandsHaveWideSums) {
  SparsedittoPlan *plan = planFor(4097, ElementType::F16);
  EXPECT_REFUSED(tryBind(full(1, 1), plan), INVALID_ARGUMENT,
                 "the plan is for f16 operands");
  ASSERT_CALL(tryBind(with(SPARSEDITTO_F16_OPERANDS, full(1, 1)), plan));
  uint16_t *ones =
      put(std::vector<uint16_t>(4097, roundToHalf(1, ElementType::F16)));
  float *out = room<float>(1);
  ASSERT_ASSIGN(Work replay, capture([&] {
                  return sparsedittoSddmmMultiply(sddmm, 4097, ones, 4097, ones,
                                                  4097, out, stream);
                }));
  ASSERT_OK(replay());
  EXPECT_EQ(get(out, 1)[0], 4097);
}

TEST_F(Sddmm, BadArgumentsAreNamed) {
  SparsedittoPlan *plan = planFor(2);
  EXPECT_REFUSED(tryBind(small(), load(signatureOf(1))), INVALID_ARGUMENT,
                 "the plan is for spmv, not for sddmm");
  EXPECT_REFUSED(tryBind(csr(3, {0, 1}, {3}), plan), BAD_MATRIX, "entry 0");
  ASSERT_CALL(tryBind(small(), plan));
  float *out = room<float>(4), *g = put(left);
  auto call = [&](int64_t width, const void *right, int64_t ld, void *values) {
    return sparsedittoSddmmMultiply(sddmm, width, g, 2, right, ld, values,
                                    stream);
  };
  EXPECT_REFUSED(call(-1, g, 2, out), INVALID_ARGUMENT, "the width -1");
  EXPECT_REFUSED(call(2, g, 1, out), INVALID_ARGUMENT, "the leading dimension");
  EXPECT_REFUSED(call(2, nullptr, 2, out), INVALID_ARGUMENT,
                 "the right operand is null");
  EXPECT_REFUSED(call(2, reinterpret_cast<char *>(g) + 2, 2, out),
                 INVALID_ARGUMENT, "the right operand is not aligned");
  EXPECT_REFUSED(call(2, g, 2, nullptr), INVALID_ARGUMENT,
                 "the result is null");
  EXPECT_REFUSED(call(2, g, 2, g + 2), INVALID_ARGUMENT,
                 "the left operand and the result overlap");
}

} // namespace
