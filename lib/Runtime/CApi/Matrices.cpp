//===- Matrices.cpp - SpMV and SpMM in the C API --------------------------===//

#include "Contexts.h"
#include "Patterns.h"

#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Runtime/Ladder.h"
#include "sparseditto/Runtime/Overlap.h"
#include "sparseditto/Runtime/Portfolio.h"

#include <cmath>

using namespace sparseditto;
using namespace sparseditto::capi;

struct SparsedittoMatrix {
  std::shared_ptr<CallerDevice> caller;
  /// It has either these, from sparsedittoMatrixBind,
  ValueGather gather;
  std::optional<BoundMatrix> bound;
  /// or these, from sparsedittoMatrixCreate.
  std::shared_ptr<SharedContext> context;
  std::unique_ptr<Ladder> ladder;
  SparsedittoCsr pattern;

  /// Passes on the outcome of a call that uses the indices.
  Status explain(Call &call, Status status) const {
    if (!status && ladder)
      SD_TRY(nameBadIndex(call, caller->device(), pattern, status.failure()));
    return status;
  }

  DeviceMatrix &get() {
    return bound ? static_cast<DeviceMatrix &>(*bound) : *ladder;
  }
};

SparsedittoStatus sparsedittoMatrixCreate(const SparsedittoCsr *pattern,
                                          const void *values,
                                          int64_t expectedCalls, void *stream,
                                          SparsedittoMatrix **matrix) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(matrix));
    SD_ASSIGN(CsrArrays arrays, borrowArrays(pattern, /*narrowsResult=*/true));
    SD_TRY(checkArray(values, arrays.entries, sizeOf(sumTypeOf(arrays.type)),
                      "values"));
    arrays.values = addressOf(values);
    if (expectedCalls < 0)
      return fail("expectedCalls is ", expectedCalls, ", which is negative");
    SD_ASSIGN(auto context, openSharedContext(call));
    SD_TRY(checkNotCapturing(*context->caller, stream));
    auto made = Ladder::create(
        context->kernels, arrays,
        {expectedCalls, bool(pattern->flags & SPARSEDITTO_FIXED_VALUES),
         bool(pattern->flags & SPARSEDITTO_DETERMINISTIC),
         isTransposed(*pattern)},
        stream);
    if (!made)
      SD_TRY(nameBadIndex(call, context->kernels.device, *pattern,
                          made.failure()));
    SD_ASSIGN(auto ladder,
              call.blame(SPARSEDITTO_DEVICE_ERROR, std::move(made)));
    *matrix = new SparsedittoMatrix{.caller = context->caller,
                                    .context = context,
                                    .ladder = std::move(ladder),
                                    .pattern = *pattern};
    return ok();
  });
}

static Status enterLadder(Call &call, SparsedittoMatrix *matrix) {
  SD_TRY(checkGiven(matrix, "the matrix"));
  if (!matrix->ladder)
    return fail("this matrix has a plan, and makes no search");
  SD_TRY(call.enter(*matrix->caller));
  return matrix->explain(call, matrix->ladder->awaitCheck());
}

SparsedittoStatus sparsedittoMatrixSearch(SparsedittoMatrix *matrix,
                                          int64_t width, double budget) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(enterLadder(call, matrix));
    SD_TRY(checkBudget(budget));
    return matrix->ladder->search(width, budget);
  });
}

SparsedittoStatus sparsedittoMatrixAdopt(SparsedittoMatrix *matrix,
                                         const SparsedittoPlan *plan,
                                         void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkOperator(plan, {"spmv", "spmm"}));
    SD_TRY(enterLadder(call, matrix));
    SD_TRY(checkNotCapturing(*matrix->caller, stream));
    return call.blame(SPARSEDITTO_BAD_PLAN,
                      matrix->ladder->adopt(plan->contents, stream));
  });
}

SparsedittoStatus sparsedittoMatrixWait(SparsedittoMatrix *matrix,
                                        double seconds, void *stream,
                                        int32_t *isOver) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(enterLadder(call, matrix));
    SD_TRY(checkWait(seconds, isOver));
    SD_TRY(checkNotCapturing(*matrix->caller, stream));
    SD_ASSIGN(*isOver, call.blame(SPARSEDITTO_SEARCH_FAILED,
                                  matrix->ladder->wait(seconds, stream)));
    return ok();
  });
}

int32_t sparsedittoMatrixStep(const SparsedittoMatrix *matrix, int64_t width) {
  return matrix && matrix->ladder ? matrix->ladder->stepOf(width) : 0;
}

/// Where values are not simply summed, no ValueGather may touch them.
static Result<BoundMatrix> bindTerms(Call &call, Device &device,
                                     const Plan &plan, ImportedPattern &own) {
  if (!plan.dense.algebra.keepsDuplicates() && own.valueCount != own.entries())
    return call.blame(SPARSEDITTO_BAD_MATRIX,
                      Result<BoundMatrix>(
                          fail("the plan counts places without an entry, so no "
                               "place may have two")));
  separateDuplicates(own);
  std::vector<int32_t> order = takeValueOrder(own);
  return call.blame(SPARSEDITTO_BAD_PLAN,
                    BoundMatrix::bind(device, plan, own, order));
}

static Result<BoundMatrix> bindSums(Call &call, Device &device,
                                    const Plan &plan, const CsrPattern &own,
                                    bool transposed) {
  if (transposed)
    SD_TRY(call.blame(SPARSEDITTO_OUT_OF_MEMORY, checkTransposable(own)));
  return call.blame(SPARSEDITTO_BAD_PLAN,
                    transposed ? BoundMatrix::bindTransposed(device, plan, own)
                               : BoundMatrix::bind(device, plan, own));
}

SparsedittoStatus sparsedittoMatrixBind(const SparsedittoPlan *plan,
                                        const SparsedittoCsr *pattern,
                                        void *stream,
                                        SparsedittoMatrix **matrix) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(matrix));
    SD_TRY(checkOperator(plan, {"spmv", "spmm"}));
    const Plan &contents = plan->contents;
    SD_TRY(checkDescription(pattern, contents.type, contents.dense));
    SD_ASSIGN(auto caller, call.open());
    Device &device = caller->device();
    SD_TRY(checkNotCapturing(*caller, stream));
    bool sums = contents.dense.algebra.isPlain();
    bool transposed = isTransposed(*pattern);
    // For sums, BoundMatrix transposes values without a gather.
    SD_ASSIGN(ImportedPattern own,
              call.blame(SPARSEDITTO_BAD_MATRIX,
                         importPattern(device, *pattern, transposed && !sums,
                                       stream)));
    SD_ASSIGN(BoundMatrix bound,
              sums ? bindSums(call, device, contents, own, transposed)
                   : bindTerms(call, device, contents, own));
    SD_ASSIGN(auto gather,
              call.blame(SPARSEDITTO_DEVICE_ERROR,
                         ValueGather::create(device, contents.type, own)));
    *matrix =
        new SparsedittoMatrix{caller, std::move(gather), std::move(bound)};
    return ok();
  });
}

void sparsedittoMatrixDestroy(SparsedittoMatrix *matrix) { destroy(matrix); }

static Status setValues(SparsedittoMatrix &matrix, DeviceAddress values,
                        Stream stream) {
  SD_ASSIGN(DeviceAddress ordered, matrix.gather.apply(values, stream));
  return matrix.bound.value().setValues(ordered, stream);
}

SparsedittoStatus sparsedittoMatrixSetValues(SparsedittoMatrix *matrix,
                                             const void *values, int32_t memory,
                                             void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkGiven(matrix, "the matrix"));
    SD_TRY(checkLocation(memory));
    if (Ladder *ladder = matrix->ladder.get()) {
      if (memory != SPARSEDITTO_DEVICE)
        return fail(kMustBeOnDevice);
      SD_TRY(checkArray(values, ladder->entries(),
                        sizeOf(ladder->elementType()), "values"));
      SD_TRY(call.enter(*matrix->caller));
      return ladder->setValues(addressOf(values), stream);
    }
    SD_TRY(checkValues(matrix->gather, values, "values"));
    SD_TRY(call.enter(*matrix->caller));
    if (memory == SPARSEDITTO_DEVICE)
      return setValues(*matrix, addressOf(values), stream);
    // On `stream`, since earlier products there may still read the old values.
    SD_TRY(checkNotCapturing(*matrix->caller, stream));
    Device &device = matrix->caller->device();
    SD_ASSIGN(DeviceBuffer copy,
              device.copyToDevice(values, matrix->gather.givenBytes()));
    SD_TRY(setValues(*matrix, copy.address(), stream));
    return device.synchronize(stream);
  });
}

/// Kernels take alpha and beta in the type of their sums.
static Status checkFitsF32(double scalar, const char *name) {
  // An infinity or a NaN compares false.
  if (std::abs(float(scalar) - scalar) > 0x1p-22 * std::abs(scalar))
    return fail(name, " is outside the range of f32; use a plan for f64");
  return ok();
}

/// What DeviceMatrix leaves to its caller.
static Status checkOperands(const DeviceMatrix &bound, const Operands &o) {
  if (bound.elementType() == ElementType::F32) {
    SD_TRY(checkFitsF32(o.alpha, "alpha"));
    SD_TRY(checkFitsF32(o.beta, "beta"));
  }
  if (o.width <= 0 || o.width > INT32_MAX || !bound.rows())
    return ok();
  if (!o.y || (!o.x && bound.cols()))
    return fail(o.y ? "the operand" : "the result", " is null");
  int64_t ySize = sizeOf(bound.resultType());
  StridedArray y{o.y, ySize, o.width, bound.rows(), o.ldy};
  if (o.bias &&
      overlap({o.bias, ySize, o.biasPerRow ? bound.rows() : o.width}, y))
    return fail("the bias and the result overlap");
  if (overlap({o.x, sizeOf(bound.operandType()), o.width, bound.cols(), o.ldx},
              y))
    return fail("the operand and the result overlap");
  return ok();
}

static SparsedittoStatus multiply(SparsedittoMatrix *matrix,
                                  const Operands &operands, Stream stream) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(checkGiven(matrix, "the matrix"));
    SD_TRY(checkOperands(matrix->get(), operands));
    SD_TRY(call.enter(*matrix->caller));
    return matrix->explain(call, matrix->get().multiply(operands, stream));
  });
}

SparsedittoStatus sparsedittoSpmv(SparsedittoMatrix *matrix, double alpha,
                                  const void *x, int64_t incx, double beta,
                                  void *y, int64_t incy, void *stream) {
  return multiply(
      matrix, {addressOf(x), addressOf(y), 1, incx, incy, alpha, beta}, stream);
}

SparsedittoStatus sparsedittoSpmm(SparsedittoMatrix *matrix, int64_t width,
                                  double alpha, const void *b, int64_t ldb,
                                  double beta, void *c, int64_t ldc,
                                  void *stream) {
  return multiply(matrix,
                  {addressOf(b), addressOf(c), width, ldb, ldc, alpha, beta},
                  stream);
}

SparsedittoStatus sparsedittoSpmmFused(SparsedittoMatrix *matrix, int64_t width,
                                       double alpha, const void *b, int64_t ldb,
                                       double beta, void *c, int64_t ldc,
                                       const void *bias, uint64_t flags,
                                       void *stream) {
  if (flags & ~uint64_t(SPARSEDITTO_ROW_BIAS | SPARSEDITTO_RELU))
    return guarded([&](Call &) {
      return fail("flags is ", flags, ", which has an unknown flag");
    });
  return multiply(matrix,
                  {addressOf(b), addressOf(c), width, ldb, ldc, alpha, beta,
                   addressOf(bias), bool(flags & SPARSEDITTO_ROW_BIAS),
                   bool(flags & SPARSEDITTO_RELU)},
                  stream);
}

const char *sparsedittoMatrixFallbackReason(const SparsedittoMatrix *matrix) {
  return matrix && matrix->bound ? textOrNull(matrix->bound->fallbackReason())
                                 : nullptr;
}
