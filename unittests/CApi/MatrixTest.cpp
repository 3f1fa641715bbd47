//===- MatrixTest.cpp - Plans, SpMV and SpMM through the C API ------------===//

#include "Fixture.h"

#include "sparseditto/Support/Memory.h"

#include "sparseditto/Support/SharedLibrary.h"

#include <thread>

using namespace sparseditto;

namespace {

using Halves = std::vector<uint16_t>;

class Matrix : public Caller {
protected:
  SparsedittoPlan *spmvPlan(ElementType type = ElementType::F32) {
    return load(signatureOf(1, type), {{.layout = "sell",
                                        .cut = 8,
                                        .block = 64,
                                        .overlap = device().info().sm >= 90}});
  }
  /// Its tuned program needs operands that are aligned to 16 bytes.
  SparsedittoPlan *spmmPlan() {
    return load(signatureOf(8), {{.block = 64, .lanes = 2, .vector = 4}});
  }

  SparsedittoStatus tryBind(const SparsedittoCsr &pattern,
                            SparsedittoPlan *plan = nullptr) {
    SparsedittoStatus status = sparsedittoMatrixBind(plan ? plan : spmvPlan(),
                                                     &pattern, stream, &last);
    EXPECT_EQ(!last, status != SPARSEDITTO_OK);
    cleanUps.emplace_back(
        [matrix = last] { sparsedittoMatrixDestroy(matrix); });
    return status;
  }
  SparsedittoMatrix *bind(const SparsedittoCsr &pattern, const Floats &values,
                          SparsedittoPlan *plan = nullptr) {
    orAbort(statusOf(tryBind(pattern, plan)));
    orAbort(statusOf(sparsedittoMatrixSetValues(last, values.data(),
                                                SPARSEDITTO_HOST, stream)));
    return last;
  }
  Floats times(SparsedittoMatrix *matrix, const Floats &operand, int rows = 3) {
    float *result = put(Floats(rows, NAN));
    EXPECT_TRUE(succeeds(statusOf(
        sparsedittoSpmv(matrix, 1, put(operand), 1, 0, result, 1, stream))));
    return get(result, rows);
  }

  SparsedittoMatrix *last = nullptr;
  const Floats x = {1, 10, 100}, mx = {201, 0, 430};
};

TEST_F(Matrix, PlansDescribeThemselvesAndDamageIsRefused) {
  EXPECT_EQ(sparsedittoApiVersion(), SPARSEDITTO_API_VERSION);
  SparsedittoPlan *plan = spmmPlan();
  EXPECT_STREQ(sparsedittoPlanOperator(plan), "spmm");
  EXPECT_EQ(sparsedittoPlanWidth(plan), 8);
  EXPECT_EQ(sparsedittoPlanValueType(plan), SPARSEDITTO_F32);
  std::string bytes = serializePlan({"spmv"});
  bytes.back() ^= 1;
  EXPECT_REFUSED(sparsedittoPlanLoadMemory(bytes.data(), bytes.size(), &plan),
                 BAD_PLAN, "the plan is damaged");
  EXPECT_EQ(plan, nullptr);
  EXPECT_REFUSED(sparsedittoPlanLoadFile("absent/a.plan", &plan), BAD_PLAN,
                 "cannot open");
  std::jthread([] { EXPECT_STREQ(sparsedittoLastError(), ""); }).join();
}

TEST_F(Matrix, UnsortedEntriesAndDuplicatesInEveryForm) {
  for (int32_t memory : {SPARSEDITTO_HOST, SPARSEDITTO_DEVICE})
    for (SparsedittoCsr pattern : {untidy(memory), untidy<int64_t>(memory)})
      EXPECT_EQ(times(bind(pattern, untidyValues), x), mx);
  EXPECT_EQ(times(bind(with(SPARSEDITTO_TRANSPOSE, untidy()), untidyValues), x),
            (Floats{1, 300, 402}));
  // More entries than one block gathers.
  Ints falling;
  Floats values, operand;
  for (int i = 0; i < 600; ++i) {
    falling.push_back(299 - i % 300);
    values.push_back(float(falling.back()));
    operand.push_back(float(i));
  }
  EXPECT_EQ(times(bind(csr(300, {0, 300, 600}, falling), values), operand, 2),
            Floats(2, 299.0 * 300 * 599 / 6));
}

TEST_F(Matrix, DoublePrecision) {
  SparsedittoCsr pattern = csr(1, {0, 2}, {0, 0});
  SparsedittoPlan *plan = spmvPlan(ElementType::F64);
  EXPECT_REFUSED(tryBind(pattern, plan), INVALID_ARGUMENT,
                 "the plan is for f64");
  pattern.valueType = SPARSEDITTO_F64;
  ASSERT_CALL(tryBind(pattern, plan));
  ASSERT_CALL(sparsedittoMatrixSetValues(last, put<double>({1e12, 3}),
                                         SPARSEDITTO_DEVICE, stream));
  double *y = room<double>(1);
  ASSERT_CALL(sparsedittoSpmv(last, 1, put<double>({10}), 1, 0, y, 1, stream));
  EXPECT_EQ(get(y, 1)[0], 1e13 + 30);
}

TEST_F(Matrix, InASemiringDuplicatesAreTermsOfTheirOwn) {
  Signature signature = signatureOf(1);
  signature.dense.algebra = {"min-plus", Numbers::I32};
  SparsedittoPlan *plan = load(signature);
  EXPECT_STREQ(sparsedittoPlanSemiring(plan), "min-plus");
  EXPECT_STREQ(sparsedittoPlanSemiring(spmvPlan()), "plus-times");
  EXPECT_EQ(sparsedittoPlanValueType(plan), SPARSEDITTO_I32);
  SparsedittoCsr pattern = untidy();
  EXPECT_REFUSED(tryBind(pattern, plan), INVALID_ARGUMENT,
                 "the plan is for i32");
  pattern.valueType = SPARSEDITTO_I32;
  int32_t *from = put(Ints{100, 200, 10});
  for (const auto &[flags, beta, expected] :
       {std::tuple(0, 0, Ints{12, INT32_MAX, 14}),
        {0, 1, {12, 13, 13}},
        {SPARSEDITTO_TRANSPOSE, 0, {101, 13, 14}}}) {
    ASSERT_CALL(tryBind(with(flags, pattern), plan));
    ASSERT_CALL(sparsedittoMatrixSetValues(last, put(Ints{2, 1, 7, 3, 4}),
                                           SPARSEDITTO_DEVICE, stream));
    int32_t *y = put(Ints(3, 13));
    ASSERT_CALL(sparsedittoSpmv(last, 1, from, 1, beta, y, 1, stream));
    EXPECT_EQ(get(y, 3), expected);
    EXPECT_REFUSED(sparsedittoSpmv(last, 2, from, 1, 0, y, 1, stream),
                   INVALID_ARGUMENT, "outside sums of products");
  }
}

TEST_F(Matrix, AnyNumberOfDuplicatesKeepsTheBound) {
  constexpr int kCount = 100'000;
  Ints columns(kCount + 4);
  SparsedittoCsr pattern = csr(1, {0, kCount, kCount + 2, kCount + 4}, columns);
  pattern.valueType = SPARSEDITTO_F64;
  ASSERT_CALL(tryBind(pattern, spmvPlan(ElementType::F64)));
  std::vector<double> values(kCount, 0.1);
  values.insert(values.end(), {INFINITY, 0.1, 1e-310, 1e-310});
  ASSERT_CALL(sparsedittoMatrixSetValues(last, put(values), SPARSEDITTO_DEVICE,
                                         stream));
  double *y = room<double>(3);
  ASSERT_CALL(sparsedittoSpmv(last, 1, put<double>({1}), 1, 0, y, 1, stream));
  EXPECT_EQ(get(y, 3),
            (std::vector<double>{0.1 * kCount, INFINITY, 2 * 1e-310}));
}

TEST_F(Matrix, ScalarsBeyondF32AreRefused) {
  SparsedittoMatrix *matrix = bind(small(), smallValues);
  float *in = put(x), *out = put(x);
  for (double scalar : {1e40, -1e-50, 1e-44}) {
    EXPECT_REFUSED(sparsedittoSpmv(matrix, scalar, in, 1, 0, out, 1, stream),
                   INVALID_ARGUMENT, "alpha is outside the range of f32");
    EXPECT_REFUSED(sparsedittoSpmv(matrix, 1, in, 1, scalar, out, 1, stream),
                   INVALID_ARGUMENT, "beta is outside the range of f32");
  }
  ASSERT_CALL(sparsedittoSpmv(matrix, 0x1p-140, in, 1, 0.1, out, 1, stream));
}

TEST_F(Matrix, AShapeBeyondTheHostsMemoryIsRefused) {
  SparsedittoPlan *plan = spmvPlan();
  SparsedittoCsr wide = with(SPARSEDITTO_TRANSPOSE, small()), tall = small();
  wide.cols = tall.rows = kMaxExtent;
  assumeAvailableMemory(1 << 30);
  EXPECT_REFUSED(tryBind(wide, plan), OUT_OF_MEMORY,
                 "not enough memory for the transpose");
  EXPECT_REFUSED(tryBind(tall, plan), OUT_OF_MEMORY,
                 "not enough memory for packing");
  assumeAvailableMemory(-1);
}

TEST_F(Matrix, NarrowOperandsHaveWideSums) {
  const Design inPieces = {{.layout = "coo",
                            .split = Split::Entries,
                            .cut = 1,
                            .combine = Combine::Atomic}};
  for (auto [type, code] : {std::pair(ElementType::F16, SPARSEDITTO_F16),
                            {ElementType::BF16, SPARSEDITTO_BF16}})
    for (const Design &design : {Design(), inPieces}) {
      SparsedittoPlan *plan = load(signatureOf(1, type), design);
      EXPECT_EQ(sparsedittoPlanValueType(plan), SPARSEDITTO_F32);
      EXPECT_EQ(sparsedittoPlanOperandType(plan), code);
      EXPECT_EQ(sparsedittoPlanResultType(plan), code);
      uint64_t flags = SPARSEDITTO_NARROW_RESULT |
                       (code == SPARSEDITTO_F16 ? SPARSEDITTO_F16_OPERANDS
                                                : SPARSEDITTO_BF16_OPERANDS);
      // No piece of 32 terms, and no single one, has an exact narrow sum.
      SparsedittoMatrix *a =
          bind(with(flags, full(1, 4096)), Floats(4096, 1.001F), plan);
      uint16_t one = roundToHalf(1, type);
      uint16_t *ones = put(Halves(4097, one)), *y = put(Halves(3, one));
      for (int call = 0; call < 2; ++call)
        ASSERT_CALL(sparsedittoSpmv(a, 1, ones + 1, 1, 0, y + 1, 1, stream));
      EXPECT_EQ(get(y, 3), (Halves{one, roundToHalf(4100.096, type), one}));
    }
}

TEST_F(Matrix, ANarrowOperandMayHaveAWideResult) {
  Signature signature = signatureOf(8, ElementType::F16);
  signature.dense.halfResult = false;
  SparsedittoPlan *plan = load(signature, {{.block = 64, .vector = 8}});
  EXPECT_EQ(sparsedittoPlanResultType(plan), SPARSEDITTO_F32);
  SparsedittoMatrix *a =
      bind(with(SPARSEDITTO_F16_OPERANDS, small()), {1e5, 2, 3, 4}, plan);
  uint16_t *b = put(Halves(28, roundToHalf(2, ElementType::F16)));
  float *c = room<float>(24);
  for (int shift : {0, 1}) {
    ASSERT_CALL(sparsedittoSpmm(a, 8, 1, b + shift, 8, 0, c, 8, stream));
    EXPECT_EQ(get(c + 7, 2), (Floats{200004, 0}));
    EXPECT_EQ(!sparsedittoMatrixFallbackReason(a), !shift);
  }
  EXPECT_REFUSED(sparsedittoSpmm(a, 8, 1, c + 20, 8, 0, c, 8, stream),
                 INVALID_ARGUMENT, "the operand and the result overlap");
}

TEST_F(Matrix, TheCallerAndThePlanMustAgreeOnDenseTypes) {
  Signature wide = signatureOf(1, ElementType::F16);
  wide.dense.halfResult = false;
  const std::pair<Signature, uint64_t> forms[] = {
      {signatureOf(1), 0},
      {wide, SPARSEDITTO_F16_OPERANDS},
      {signatureOf(1, ElementType::F16),
       SPARSEDITTO_F16_OPERANDS | SPARSEDITTO_NARROW_RESULT},
      {signatureOf(1, ElementType::BF16),
       SPARSEDITTO_BF16_OPERANDS | SPARSEDITTO_NARROW_RESULT}};
  for (const auto &[signature, own] : forms)
    for (const auto &[other, flags] : forms) {
      SparsedittoStatus status = tryBind(with(flags, small()), load(signature));
      if (flags == own)
        ASSERT_CALL(status);
      else
        EXPECT_REFUSED(status, INVALID_ARGUMENT, "the plan is for");
    }
}

TEST_F(Matrix, EachCallChoosesItsEpilogue) {
  Signature signature = signatureOf(2);
  signature.dense.epilogue = true;
  SparsedittoPlan *plan = load(signature, {{.block = 64, .vector = 2}});
  EXPECT_EQ(sparsedittoPlanHasEpilogue(plan), 1);
  SparsedittoMatrix *a = bind(small(), smallValues, plan);
  float *b = put<float>({1, -1, 10, -10, 100, -100}), *c = room<float>(6);
  float *bias = put<float>({-300, 5, 7});
  auto fused = [&](const float *own, uint64_t flags) {
    return sparsedittoSpmmFused(a, 2, 1, b, 2, 0, c, 2, own, flags, stream);
  };
  ASSERT_CALL(fused(bias, SPARSEDITTO_RELU));
  EXPECT_EQ(get(c, 6), (Floats{0, 0, 0, 5, 130, 0}));
  ASSERT_CALL(fused(bias, SPARSEDITTO_ROW_BIAS));
  EXPECT_EQ(get(c, 6), (Floats{-99, -501, 5, 5, 437, -423}));
  EXPECT_EQ(sparsedittoMatrixFallbackReason(a), nullptr);
  ASSERT_CALL(fused(bias + 1, 0));
  EXPECT_EQ(get(c, 6), (Floats{206, -194, 5, 7, 435, -423}));
  EXPECT_NE(sparsedittoMatrixFallbackReason(a), nullptr);
  fill(b, NAN, 1);
  ASSERT_CALL(fused(nullptr, SPARSEDITTO_RELU));
  EXPECT_TRUE(std::isnan(get(c, 1)[0]));
  EXPECT_EQ(get(c + 1, 5), (Floats{0, 0, 0, 430, 0}));

  EXPECT_REFUSED(fused(c + 4, 0), INVALID_ARGUMENT, "the bias and the result");
  EXPECT_REFUSED(fused(bias, 4), INVALID_ARGUMENT, "flags is 4");
  a = bind(small(), smallValues);
  EXPECT_REFUSED(fused(bias, 0), INVALID_ARGUMENT, "the plan has no epilogue");
}

TEST_F(Matrix, BadIndicesAreNamedAndSpareOnesIgnored) {
  EXPECT_REFUSED(tryBind(csr(3, {0, 2, 2, 4}, {0, 2, 1, 3})), BAD_MATRIX,
                 "entry 3, in row 2, has column 3");
  EXPECT_REFUSED(tryBind(csr(3, {0, 1}, {-1})), BAD_MATRIX, "entry 0");
  EXPECT_REFUSED(tryBind(csr<int64_t>(3, {0, 1}, {1LL << 32})), BAD_MATRIX,
                 "entry 0, in row 0, has column 4294967296");
  EXPECT_REFUSED(tryBind(csr(3, {1, 2}, {0, 1})), BAD_MATRIX,
                 "row offset 0 is 1");
  EXPECT_REFUSED(tryBind(csr(3, {0, 2, 1}, {0, 1})), BAD_MATRIX,
                 "row offset 2 is 1");
  EXPECT_REFUSED(tryBind(csr(3, {0, 3}, {0, 1})), BAD_MATRIX,
                 "row offset 1 is 3");
  EXPECT_EQ(
      times(bind(csr(3, {0, 2, 2, 4}, {0, 2, 1, 2, -7, 99}), smallValues), x),
      mx);
}

TEST_F(Matrix, BadArguments) {
  EXPECT_REFUSED(tryBind({}), INVALID_ARGUMENT, "structSize is 0");
  EXPECT_REFUSED(tryBind(with(4096, small())), INVALID_ARGUMENT,
                 "flags is 4096");
  EXPECT_REFUSED(tryBind(with(SPARSEDITTO_MIN_PLUS, small())), INVALID_ARGUMENT,
                 "the flag of a semiring is only for");
  EXPECT_REFUSED(tryBind(csr(1LL << 31, {0}, {})), INVALID_ARGUMENT, "cols is");
  EXPECT_REFUSED(tryBind(small(), load({"spgemm"})), INVALID_ARGUMENT,
                 "the plan is for spgemm");
  ASSERT_CALL(tryBind(small()));
  float *v = put(Floats(6));
  auto spmv = [&](SparsedittoMatrix *matrix, float *from, int64_t step) {
    return sparsedittoSpmv(matrix, 1, from, step, 0, v + 3, 1, stream);
  };
  EXPECT_REFUSED(spmv(last, v, 1), INVALID_ARGUMENT,
                 "the matrix has no values");
  EXPECT_REFUSED(
      sparsedittoMatrixSetValues(last, nullptr, SPARSEDITTO_DEVICE, stream),
      INVALID_ARGUMENT, "values is null");
  ASSERT_CALL(sparsedittoMatrixSetValues(last, v, SPARSEDITTO_DEVICE, stream));
  EXPECT_REFUSED(spmv(nullptr, v, 1), INVALID_ARGUMENT, "the matrix is null");
  EXPECT_REFUSED(spmv(last, nullptr, 1), INVALID_ARGUMENT,
                 "the operand is null");
  EXPECT_REFUSED(spmv(last, v + 1, 1), INVALID_ARGUMENT,
                 "the operand and the result overlap");
  EXPECT_REFUSED(spmv(last, v, 0), INVALID_ARGUMENT, "the leading dimension 0");
  ASSERT_CALL(spmv(last, v, 1));
}

TEST_F(Matrix, TooLittleHostMemoryIsNotBlamedOnThePlan) {
  SparsedittoCsr pattern = small();
  SparsedittoPlan *plan = spmvPlan();
  assumeAvailableMemory(0);
  EXPECT_REFUSED(tryBind(pattern, plan), OUT_OF_MEMORY,
                 "not enough memory for packing");
  assumeAvailableMemory(-1);
}

TEST_F(Matrix, EmptyMatrices) {
  EXPECT_EQ(times(bind(csr(3, {0, 0, 0, 0}, {}), {}), x), Floats(3));
  float *c = put(Floats(4, 1));
  ASSERT_CALL(sparsedittoSpmm(bind(csr(0, {0, 0, 0}, {}), {}), 2, 1, nullptr, 2,
                              2, c, 2, stream));
  EXPECT_EQ(get(c, 4), Floats(4, 2));
}

TEST_F(Matrix, AlphaBetaAndStridedMisalignedVectors) {
  float *from = put(Floats{NAN, 1, NAN, 10, NAN, 100}),
        *y = put(Floats{7, 1, 1, 1, 7});
  ASSERT_CALL(sparsedittoSpmv(bind(small(), smallValues), 2, from + 1, 2, 3,
                              y + 1, 1, stream));
  EXPECT_EQ(get(y, 5), (Floats{7, 405, 3, 863, 7}));
  ASSERT_CALL(sparsedittoSpmv(last, 1, from + 1, 2, 0, y, 2, stream));
  EXPECT_EQ(get(y, 5), (Floats{201, 405, 0, 863, 430}));
  EXPECT_EQ(times(last, {INFINITY, 1, 1}), (Floats{INFINITY, 0, 7}));
}

TEST_F(Matrix, WidthsLeadingDimensionsAndAlignment) {
  bind(small(), smallValues, spmmPlan());
  for (auto [width, ld, offset] : {std::array{8, 8, 0},
                                   {8, 12, 4},
                                   {8, 8, 1},
                                   {8, 9, 0},
                                   {1, 1, 0},
                                   {3, 3, 0},
                                   {7, 8, 0},
                                   {33, 33, 1},
                                   {41, 50, 0}}) {
    Floats b(offset + 3 * ld + 1, NAN), want(b.size(), -5);
    float *c = put(want);
    for (int row = 0; row < 3; ++row)
      for (int j = 0; j < width; ++j) {
        b[offset + row * ld + j] = x[row] * float(j + 1);
        want[offset + row * ld + j] = mx[row] * float(j + 1);
      }
    ASSERT_CALL(sparsedittoSpmm(last, width, 1, put(b) + offset, ld, 0,
                                c + offset, ld, stream));
    EXPECT_EQ(get(c, want.size()), want) << width << " " << ld << " " << offset;
    EXPECT_EQ(!sparsedittoMatrixFallbackReason(last),
              width == 8 && ld % 4 == 0 && offset % 4 == 0);
  }
  EXPECT_STREQ(sparsedittoMatrixFallbackReason(last),
               "the guard 'width == 8' does not hold");
}

TEST_F(Matrix, EverythingFollowsTheCallersStream) {
  SparsedittoCsr pattern = csr(3, {0, 2, 2, 4}, {0, 2, 1, -1});
  float *values = put(Floats(5, NAN)), *from = put(Floats(3, NAN)),
        *y = put(Floats(3, NAN));
  delay();
  fill(static_cast<int32_t *>(const_cast<void *>(pattern.columns)) + 3, 1, 1);
  ASSERT_CALL(tryBind(pattern));
  delay();
  fill(values, 2.0F, 4);
  ASSERT_CALL(
      sparsedittoMatrixSetValues(last, values, SPARSEDITTO_DEVICE, stream));
  fill(from, 10.0F, 3);
  ASSERT_CALL(sparsedittoSpmv(last, 1, from, 1, 0, y, 1, stream));
  // These must not reach the product before them.
  ASSERT_CALL(sparsedittoMatrixSetValues(last, smallValues.data(),
                                         SPARSEDITTO_HOST, stream));
  EXPECT_EQ(get(y, 3), (Floats{40, 0, 40}));
}

TEST_F(Matrix, TheFirstCallsCanBeCaptured) {
  // The second plan falls back.
  for (SparsedittoPlan *plan : {spmvPlan(), spmmPlan()}) {
    ASSERT_CALL(tryBind(untidy(), plan));
    float *values = put(untidyValues), *from = put(x), *y = put(Floats(3, 7));
    ASSERT_ASSIGN(
        Work replay, capture([&] {
          SparsedittoStatus status = sparsedittoMatrixSetValues(
              last, values, SPARSEDITTO_DEVICE, stream);
          EXPECT_REFUSED(sparsedittoMatrixSetValues(last, untidyValues.data(),
                                                    SPARSEDITTO_HOST, stream),
                         INVALID_ARGUMENT, "this call cannot be captured");
          return status ? status
                        : sparsedittoSpmv(last, 1, from, 1, 0, y, 1, stream);
        }));
    EXPECT_EQ(get(y, 3), Floats(3, 7));
    ASSERT_OK(replay());
    EXPECT_EQ(get(y, 3), mx);
    ASSERT_OK(
        device().upload(DeviceAddress(from), Floats{2, 20, 200}.data(), 12));
    ASSERT_OK(replay());
    EXPECT_EQ(get(y, 3), (Floats{402, 0, 860}));
  }
}

TEST_F(Matrix, NoStateGoesStale) {
  SparsedittoMatrix *m = bind(small(), smallValues);
  EXPECT_EQ(times(m, x), mx);
  EXPECT_EQ(times(bind(with(SPARSEDITTO_TRANSPOSE, small()), smallValues), x),
            (Floats{1, 300, 402}));
  ASSERT_CALL(sparsedittoMatrixSetValues(m, put(Floats{2, 4, 6, 8}),
                                         SPARSEDITTO_DEVICE, stream));
  EXPECT_EQ(times(m, x), (Floats{402, 0, 860}));
}

TEST_F(Matrix, OnePlanOnTwoStreamsAndThreads) {
  constexpr int kLength = 5000;
  SparsedittoPlan *plan = spmvPlan();
  SparsedittoMatrix *first = bind(full(1, kLength), Floats(kLength, 1), plan);
  SparsedittoMatrix *second = bind(full(1, kLength), Floats(kLength, 2), plan);
  float *ones = put(Floats(kLength, 1)), *y = put(Floats(2, NAN));
  ASSERT_CALL(sparsedittoSpmv(first, 1, ones, 1, 0, y, 1, stream));
  // A new thread has no context.
  std::jthread([&] {
    ASSERT_CALL(sparsedittoSpmv(second, 1, ones, 1, 0, y + 1, 1, nullptr));
  }).join();
  ASSERT_OK(device().synchronize(nullptr));
  EXPECT_EQ(get(y, 2), (Floats{kLength, 2 * kLength}));
}

TEST_F(Matrix, DeterministicPlansRepeatTheirBits) {
  constexpr int kLength = 196'608;
  Floats values;
  while (values.size() < kLength)
    values.insert(values.end(), {1e8, 1, -1e8});
  SparsedittoPlan *plan = spmvPlan();
  ASSERT_TRUE(sparsedittoPlanIsDeterministic(plan));
  bind(full(1, kLength), values, plan);
  Floats ones(kLength, 1), first = times(last, ones, 1);
  for (int run = 0; run < (onGpu() ? 20 : 2); ++run)
    EXPECT_EQ(times(last, ones, 1), first);
}

TEST_F(Matrix, OffsetsPastTwoToThe31) {
  if (!onGpu())
    GTEST_SKIP() << "it takes 17 GB of device memory";
  constexpr int64_t kRows = 8'388'609, kWidth = 256,
                    kLast = (kRows - 1) * kWidth;
  Ints offsets(kRows + 1);
  offsets.back() = 1;
  SparsedittoCsr pattern = csr(kRows, offsets, {kRows - 1});
  float *b = room<float>(kRows * kWidth), *c = room<float>(kRows * kWidth);
  fill(b, 0.0F, kLast);
  fill(b + kLast, 5.0F, kWidth);
  for (SparsedittoPlan *plan : {load(signatureOf(kWidth)), spmmPlan()}) {
    fill(c + kLast, NAN, kWidth);
    ASSERT_CALL(sparsedittoSpmm(bind(pattern, {3}, plan), kWidth, 1, b, kWidth,
                                0, c, kWidth, stream));
    EXPECT_EQ(get(c + kLast, kWidth), Floats(kWidth, 15));
    EXPECT_EQ(get(c, kWidth), Floats(kWidth, 0));
  }
}

TEST_F(Matrix, HandlesKeepToTheirContext) {
  if (!onGpu())
    GTEST_SKIP() << "the emulator has no contexts";
  ASSERT_ASSIGN(SharedLibrary cuda, SharedLibrary::open({"libcuda.so.1"}));
  SharedLibrary::Function<void **, unsigned, int> create(cuda,
                                                         "cuCtxCreate_v2");
  SharedLibrary::Function<void **> getCurrent(cuda, "cuCtxGetCurrent");
  SharedLibrary::Function<void *> destroy(cuda, "cuCtxDestroy_v2");
  SharedLibrary::Function<void **, unsigned> createStream(cuda,
                                                          "cuStreamCreate");
  ASSERT_OK(cuda.checkComplete());
  SparsedittoPlan *plan = spmvPlan();
  SparsedittoCsr pattern = untidy(SPARSEDITTO_HOST);
  SparsedittoMatrix *inPrimary = bind(small(), smallValues), *inOwn;
  float *from = put(x), *y = room<float>(3);
  void *own, *ownStream, *current;
  ASSERT_EQ(create(&own, 0, 0), 0);
  ASSERT_EQ(createStream(&ownStream, 0), 0);
  ASSERT_CALL(sparsedittoMatrixBind(plan, &pattern, ownStream, &inOwn));
  ASSERT_CALL(sparsedittoMatrixSetValues(inOwn, untidyValues.data(),
                                         SPARSEDITTO_HOST, ownStream));
  ASSERT_CALL(sparsedittoSpmv(inPrimary, 1, from, 1, 0, y, 1, stream));
  sparsedittoMatrixDestroy(inOwn);
  ASSERT_EQ(getCurrent(&current), 0);
  EXPECT_EQ(current, own);
  ASSERT_EQ(destroy(own), 0);
  EXPECT_EQ(get(y, 3), mx);
}

} // namespace
