//===- SolverTest.cpp - Triangular solves through the C API ---------------===//

#include "Fixture.h"

using namespace sparseditto;

namespace {

class SolverCalls : public Caller {
protected:
  SparsedittoStatus tryCreate(const SparsedittoCsr &pattern,
                              const Floats &values, uint64_t flags = 0) {
    SparsedittoStatus status = sparsedittoSolverCreate(
        &pattern, put(values), flags, 0, stream, &solver);
    cleanUps.emplace_back([own = solver] { sparsedittoSolverDestroy(own); });
    return status;
  }
  /// In place.
  Floats solved(const Floats &b, int64_t width = 1) {
    float *both = put(b);
    EXPECT_EQ(sparsedittoSolve(solver, width, both, width, both, width, stream),
              SPARSEDITTO_OK)
        << sparsedittoLastError();
    return get(both, b.size());
  }
  /// With `stored` it is ((2, 0, 1), (1, 4, 0), (0, 3, 1)).
  SparsedittoCsr both() { return csr(3, {0, 2, 5, 7}, {2, 0, 1, 0, 1, 2, 1}); }

  const Floats stored = {1, 2, 3, 1, 1, 1, 3};
  SparsedittoSolver *solver = nullptr;
};

TEST_F(SolverCalls, UseOneTriangleOfAStoredPair) {
  ASSERT_CALL(tryCreate(both(), stored));
  EXPECT_EQ(solved({2, 9, 9}), (Floats{1, 2, 3}));
  EXPECT_EQ(solved({2, 4, 9, 2, 9, 1}, 2), (Floats{1, 2, 2, 0, 3, 1}));
  EXPECT_EQ(sparsedittoSolverDepth(solver), 3);
  ASSERT_CALL(tryCreate(both(), stored, SPARSEDITTO_UPPER));
  EXPECT_EQ(solved({5, 8, 3}), (Floats{1, 2, 3}));
  EXPECT_EQ(sparsedittoSolverDepth(solver), 2);
  ASSERT_CALL(tryCreate(with(SPARSEDITTO_TRANSPOSE, both()), stored,
                        SPARSEDITTO_UNIT_DIAGONAL));
  EXPECT_EQ(solved({3, 11, 3}), (Floats{1, 2, 3}));
  ASSERT_CALL(tryCreate(csr(2, {0, 0, 0}, {}), {}, SPARSEDITTO_UNIT_DIAGONAL));
  EXPECT_EQ(solved({7, 8}), (Floats{7, 8}));
  ASSERT_CALL(tryCreate(csr(0, {0}, {}), {}));
  ASSERT_CALL(sparsedittoSolve(solver, 1, nullptr, 1, nullptr, 1, stream));
}

TEST_F(SolverCalls, DivideByTinyAndHugeNumbers) {
  ASSERT_CALL(tryCreate(csr(2, {0, 1, 2}, {0, 1}), {0x1p-140F, 0x1.8p127F}));
  EXPECT_EQ(solved({0x1p-139F, 0x1.8p127F}), (Floats{2, 1}));
}

TEST_F(SolverCalls, TakeNewValuesAndAPlan) {
  ASSERT_CALL(tryCreate(both(), stored));
  EXPECT_REFUSED(sparsedittoSolverSetValues(
                     solver, put(Floats{1, 2, 3, 1, -3, 1, 3}), stream),
                 BAD_MATRIX,
                 "the diagonal entry of row 1, counted from 0, is zero");
  float *x = room<float>(3);
  EXPECT_REFUSED(sparsedittoSolve(solver, 1, x, 1, x, 1, stream), BAD_MATRIX,
                 "the diagonal entry of row 1");
  ASSERT_CALL(sparsedittoSolverSetValues(
      solver, put(Floats{0, 1, 1, 0, 1, 2, 1}), stream));
  ASSERT_CALL(sparsedittoSolverCheck(solver, stream));
  EXPECT_EQ(solved({1, 4, 8}), (Floats{1, 2, 3}));
  Plan plan = orAbort(testPlan(
      orAbort(parseDesign(configText("levels, run = 8", "entries", "64", ""))),
      {"spsv"}));
  ASSERT_CALL(
      sparsedittoSolverAdopt(solver, loadBytes(serializePlan(plan)), stream));
  EXPECT_EQ(sparsedittoSolverIsTuned(solver, 1), 1);
  EXPECT_EQ(solved({1, 4, 8}), (Floats{1, 2, 3}));
}

TEST_F(SolverCalls, TakeTheCallersWorkspace) {
  ASSERT_CALL(tryCreate(both(), stored));
  int64_t count = sparsedittoSolverWorkspace(solver, 2) / 4;
  float *workspace = put(Floats(count, 7)), *x = put(Floats{2, 4, 9, 2, 9, 1});
  ASSERT_CALL(sparsedittoSolveIn(solver, 2, x, 2, x, 2, workspace, stream));
  EXPECT_EQ(get(x, 6), (Floats{1, 2, 2, 0, 3, 1}));
  EXPECT_NE(get(workspace, count), Floats(count, 7));
  EXPECT_REFUSED(sparsedittoSolveIn(solver, 2, x, 2, x, 2, nullptr, stream),
                 INVALID_ARGUMENT, "workspace");
  EXPECT_REFUSED(
      sparsedittoSolveIn(solver, 2, x, 2, workspace + 4, 2, workspace, stream),
      INVALID_ARGUMENT, "the workspace overlaps");
}

TEST_F(SolverCalls, RunOnTheHost) {
  int32_t offsets[] = {0, 1, 3}, columns[] = {0, 1, 0};
  double values[] = {2, 4, 1}, x[] = {2, 9};
  SparsedittoCsr pattern = csr(2, {0, 1, 3}, {0, 1, 0});
  EXPECT_REFUSED(sparsedittoSolveOnHost(&pattern, values, 0, 1, x),
                 INVALID_ARGUMENT, "a solve on the host takes f64");
  pattern.rowOffsets = offsets;
  pattern.columns = columns;
  pattern.offsetType = pattern.columnType = SPARSEDITTO_I32;
  pattern.valueType = SPARSEDITTO_F64;
  pattern.memory = SPARSEDITTO_HOST;
  ASSERT_CALL(sparsedittoSolveOnHost(&pattern, values, 0, 1, x));
  EXPECT_EQ(x[0], 1);
  EXPECT_EQ(x[1], 2);
  columns[2] = 2;
  EXPECT_REFUSED(sparsedittoSolveOnHost(&pattern, values, 0, 1, x), BAD_MATRIX,
                 "entry 2");
}

TEST_F(SolverCalls, RefuseBadArguments) {
  EXPECT_REFUSED(tryCreate(small(), {1, 1, 1, 1}), BAD_MATRIX,
                 "the diagonal entry of row 1, counted from 0, is missing");
  EXPECT_REFUSED(tryCreate(csr(1, {0, 1}, {3}), {1}), BAD_MATRIX, "entry 0");
  EXPECT_REFUSED(tryCreate(csr(2, {0, 1}, {0}), {1}), INVALID_ARGUMENT,
                 "a triangular matrix must be square, not 1 x 2");
  EXPECT_REFUSED(tryCreate(both(), stored, 4), INVALID_ARGUMENT, "the flags 4");
  ASSERT_CALL(tryCreate(both(), stored));
  float *x = room<float>(8);
  EXPECT_REFUSED(sparsedittoSolve(solver, 1, x, 1, x + 1, 1, stream),
                 INVALID_ARGUMENT,
                 "the right-hand side and the solution overlap");
  EXPECT_REFUSED(sparsedittoSolve(solver, 2, x, 1, x, 1, stream),
                 INVALID_ARGUMENT, "the leading dimension 1");
}

} // namespace
