//===- Solver.cpp - Triangular solves in the C API ------------------------===//

#include "Contexts.h"
#include "Patterns.h"

#include "sparseditto/Runtime/Solver.h"

using namespace sparseditto;
using namespace sparseditto::capi;

struct SparsedittoSolver {
  std::shared_ptr<CallerDevice> caller;
  std::shared_ptr<SharedContext> context;
  std::unique_ptr<Solver> bound;
  CsrArrays arrays;
};

template <typename T>
static Result<T> blameDiagonal(Call &call, Result<T> result) {
  if (!result && Solver::blamesDiagonal(result.failure()))
    return call.blame(SPARSEDITTO_BAD_MATRIX, std::move(result));
  return result;
}

static Status enterSolver(Call &call, SparsedittoSolver *solver) {
  SD_TRY(checkGiven(solver, "the solver"));
  return call.enter(*solver->caller);
}

static Status setSolverValues(Call &call, SparsedittoSolver &solver,
                              const void *values, Stream stream) {
  SD_TRY(checkArray(values, solver.arrays.entries, sizeOf(solver.arrays.type),
                    "values"));
  SD_TRY(solver.bound->setValues(addressOf(values), stream));
  SD_ASSIGN(bool isCapturing, solver.caller->device().isCapturing(stream));
  return isCapturing ? ok()
                     : blameDiagonal(call, solver.bound->checkDiagonal(stream));
}

static Result<Triangle> triangleOf(const SparsedittoCsr &pattern,
                                   uint64_t flags) {
  if (flags & ~uint64_t(SPARSEDITTO_UPPER | SPARSEDITTO_UNIT_DIAGONAL))
    return fail("the flags ", flags, " are not known");
  return Triangle{bool(flags & SPARSEDITTO_UPPER),
                  bool(flags & SPARSEDITTO_UNIT_DIAGONAL),
                  isTransposed(pattern)};
}

SparsedittoStatus sparsedittoSolverCreate(const SparsedittoCsr *pattern,
                                          const void *values, uint64_t flags,
                                          int64_t expectedCalls, void *stream,
                                          SparsedittoSolver **solver) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(solver));
    SD_ASSIGN(CsrArrays arrays, borrowArrays(pattern, /*narrowsResult=*/false));
    if (isHalf(arrays.type))
      return fail("a solve takes f32 or f64");
    SD_ASSIGN(Triangle triangle, triangleOf(*pattern, flags));
    if (expectedCalls < 0)
      return fail("expectedCalls is ", expectedCalls, ", which is negative");
    SD_ASSIGN(auto context, openSharedContext(call));
    SD_TRY(checkNotCapturing(*context->caller, stream));
    auto made = Solver::create(
        context->kernels, arrays, triangle,
        {.expectedCalls = expectedCalls,
         .isDeterministic = bool(pattern->flags & SPARSEDITTO_DETERMINISTIC)},
        {"spsv", "spsm"}, stream);
    if (!made)
      SD_TRY(nameBadIndex(call, context->kernels.device, *pattern,
                          made.failure()));
    SD_ASSIGN(auto bound, blameDiagonal(call, std::move(made)));
    auto own = std::make_unique<SparsedittoSolver>(context->caller, context,
                                                   std::move(bound), arrays);
    SD_TRY(setSolverValues(call, *own, values, stream));
    *solver = own.release();
    return ok();
  });
}

void sparsedittoSolverDestroy(SparsedittoSolver *solver) { destroy(solver); }

SparsedittoStatus sparsedittoSolverSetValues(SparsedittoSolver *solver,
                                             const void *values, void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(enterSolver(call, solver));
    return setSolverValues(call, *solver, values, stream);
  });
}

SparsedittoStatus sparsedittoSolverCheck(SparsedittoSolver *solver,
                                         void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(enterSolver(call, solver));
    SD_TRY(checkNotCapturing(*solver->caller, stream));
    return blameDiagonal(call, solver->bound->checkDiagonal(stream));
  });
}

SparsedittoStatus sparsedittoSolve(SparsedittoSolver *solver, int64_t width,
                                   const void *b, int64_t ldb, void *x,
                                   int64_t ldx, void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(enterSolver(call, solver));
    return blameDiagonal(
        call, solver->bound->solve(
                  {addressOf(b), addressOf(x), width, ldb, ldx}, stream));
  });
}

int64_t sparsedittoSolverWorkspace(const SparsedittoSolver *solver,
                                   int64_t width) {
  return solver ? solver->bound->workspaceBytes(width) : 0;
}

SparsedittoStatus sparsedittoSolveIn(SparsedittoSolver *solver, int64_t width,
                                     const void *b, int64_t ldb, void *x,
                                     int64_t ldx, void *workspace,
                                     void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(enterSolver(call, solver));
    SD_TRY(checkArray(workspace, solver->bound->workspaceBytes(width) / 16, 16,
                      "workspace"));
    return blameDiagonal(
        call,
        solver->bound->solve({addressOf(b), addressOf(x), width, ldb, ldx},
                             stream, addressOf(workspace)));
  });
}

SparsedittoStatus sparsedittoSolveOnHost(const SparsedittoCsr *pattern,
                                         const double *values, uint64_t flags,
                                         int64_t width, double *x) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkStructure(pattern));
    if (pattern->memory != SPARSEDITTO_HOST ||
        pattern->valueType != SPARSEDITTO_F64)
      return fail("a solve on the host takes f64 in host memory");
    SD_TRY(checkDescription(pattern, ElementType::F64));
    SD_ASSIGN(Triangle triangle, triangleOf(*pattern, flags));
    if (width < 0 || width > kMaxExtent)
      return fail("the width ", width, " is outside 0..", kMaxExtent);
    SD_TRY(checkArray(values, pattern->entries, sizeof(double), "values"));
    SD_TRY(checkArray(x, pattern->rows * width, sizeof(double), "x"));
    SD_ASSIGN(CsrPattern own,
              call.blame(SPARSEDITTO_BAD_MATRIX,
                         copyPattern(nullptr, *pattern, nullptr)));
    return blameDiagonal(call, solveOnHost(own, values, triangle, width, x));
  });
}

SparsedittoStatus sparsedittoSolverSearch(SparsedittoSolver *solver,
                                          int64_t width, double budget) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(enterSolver(call, solver));
    SD_TRY(checkBudget(budget));
    return solver->bound->search(width, budget);
  });
}

SparsedittoStatus sparsedittoSolverAdopt(SparsedittoSolver *solver,
                                         const SparsedittoPlan *plan,
                                         void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkOperator(plan, {"spsv", "spsm"}));
    SD_TRY(enterSolver(call, solver));
    SD_TRY(checkNotCapturing(*solver->caller, stream));
    return call.blame(SPARSEDITTO_BAD_PLAN,
                      solver->bound->adopt(plan->contents, stream));
  });
}

SparsedittoStatus sparsedittoSolverWait(SparsedittoSolver *solver,
                                        double seconds, void *stream,
                                        int32_t *isOver) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(enterSolver(call, solver));
    SD_TRY(checkWait(seconds, isOver));
    SD_TRY(checkNotCapturing(*solver->caller, stream));
    SD_ASSIGN(*isOver, call.blame(SPARSEDITTO_SEARCH_FAILED,
                                  solver->bound->wait(seconds, stream)));
    return ok();
  });
}

int32_t sparsedittoSolverIsTuned(const SparsedittoSolver *solver,
                                 int64_t width) {
  return solver && solver->bound->isTuned(width);
}

int64_t sparsedittoSolverDepth(const SparsedittoSolver *solver) {
  return solver ? solver->bound->depth() : 0;
}
