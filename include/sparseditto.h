//===- sparseditto.h - The C API of libsparseditto ----------------*- C -*-===//
//
// Multiplies sparse matrices, at once or with the plans that `sd-run` writes.
// It is C99 and needs no CUDA header.
//
// Errors. A function that can fail returns a status, and sparsedittoLastError
// then says why. None ends the process, even without memory, and the handles
// that it was given stay usable. One that makes a handle stores NULL on
// failure. A fault in a kernel is reported later, by CUDA.
//
// Contexts. A handle belongs to the CUDA context that was current when it was
// made, and must be destroyed before that context. If there was none, the
// primary context of the first GPU is made current. Later calls run in the
// handle's context and leave the thread's own as it was.
//
// Streams. `stream` is a cudaStream_t or CUstream of that context. NULL is the
// legacy default stream, however the caller was compiled. A function marked
// "asynchronous" only enqueues work on `stream`: it allocates no device memory,
// does not wait, and can be captured in a graph, also in its first call. The
// others that take a stream refuse one that is being captured.
//
// Threads. Any thread may use any handle. A plan may be used by many threads at
// once, except while it is changed or destroyed. Any other handle has one
// workspace: one thread at a time may use it, and its work on the GPU must be
// ordered, by one stream or by events. Bind twice to have two calls in flight.
// Destroy a handle only after its work has finished, and replay no graph of its
// calls afterwards.
//
// Compatibility. Later releases only add functions, constants and fields at the
// end of SparsedittoCsr, so programs need not be compiled again.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_H
#define SPARSEDITTO_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Rises whenever this header gains something. */
#define SPARSEDITTO_API_VERSION 5

/** The loaded library's SPARSEDITTO_API_VERSION. */
int32_t sparsedittoApiVersion(void);
/** Its release, such as "0.2.0". */
const char *sparsedittoVersion(void);

/** Treat a code that is not listed as a failure. */
typedef int32_t SparsedittoStatus;
enum {
  SPARSEDITTO_OK = 0,
  /** Also a plan for another operator or type, and calls out of order. */
  SPARSEDITTO_INVALID_ARGUMENT = 1,
  /** Unreadable, damaged, of a newer format, or unfit for this GPU. */
  SPARSEDITTO_BAD_PLAN = 2,
  /** A row offset or column is out of range, or a diagonal entry of a triangle
     is missing or zero. */
  SPARSEDITTO_BAD_MATRIX = 3,
  SPARSEDITTO_NO_DEVICE = 4,
  /** Of the device, of the host, or of an SpGEMM's workspace. */
  SPARSEDITTO_OUT_OF_MEMORY = 5,
  /** The CUDA driver reported an error. */
  SPARSEDITTO_DEVICE_ERROR = 6,
  /** A search that was asked for could not start, or found nothing. */
  SPARSEDITTO_SEARCH_FAILED = 7
};

/** Why this thread's last failed call failed. Never NULL, and valid until the
 * thread's next failure. */
const char *sparsedittoLastError(void);

/** Types of values and of indices. */
enum {
  SPARSEDITTO_F32 = 1,
  SPARSEDITTO_F64 = 2,
  SPARSEDITTO_I32 = 3,
  SPARSEDITTO_I64 = 4,
  /** These two are only for dense operands. */
  SPARSEDITTO_F16 = 5,
  SPARSEDITTO_BF16 = 6
};

/** Where an array is. */
enum { SPARSEDITTO_HOST = 1, SPARSEDITTO_DEVICE = 2 };

/** Flags of SparsedittoCsr. */
enum {
  /** Use the transpose. Values still come in the order of `columns`. */
  SPARSEDITTO_TRANSPOSE = 1,
  /** A promise that all indices are valid and that each row's columns strictly
   * increase. It lets sparsedittoSpgemmCount use the arrays unchecked, and
   * sparsedittoMatrixCreate the columns. */
  SPARSEDITTO_CANONICAL = 2,
  /** The dense operands to come have this type, and not `valueType`. These
   * three flags must agree with the plan. */
  SPARSEDITTO_F16_OPERANDS = 4,
  SPARSEDITTO_BF16_OPERANDS = 8,
  /** The result of SpMV or SpMM has that 16-bit type too. */
  SPARSEDITTO_NARROW_RESULT = 16,
  /** These two are only for sparsedittoMatrixCreate. A promise to call
   * sparsedittoMatrixSetValues after each change of the values, so that a
   * packed copy of them can be kept. Most of the speed needs it. */
  SPARSEDITTO_FIXED_VALUES = 32,
  /** Equal inputs give equal bits in every product and every run. */
  SPARSEDITTO_DETERMINISTIC = 64,
  /** So is one of these semirings, for f32 or f64. A row's result is the least
   * or the largest of its entries plus, or times, their rows of the operand.
   * With MAX_AND a term is 1 if neither is 0, and else 0. An empty row gives
   * the neutral infinity. Alpha must be 1, and beta 0 or 1. */
  SPARSEDITTO_MIN_PLUS = 128,
  SPARSEDITTO_MAX_PLUS = 256,
  SPARSEDITTO_MIN_TIMES = 512,
  SPARSEDITTO_MAX_TIMES = 1024,
  SPARSEDITTO_MAX_AND = 2048
};

/** A CSR pattern with indices from 0. A row's columns may come in any order,
 * and the values of equal ones are summed. Sizes are at most 2^31 - 2^24. */
typedef struct SparsedittoCsr {
  /** sizeof(SparsedittoCsr). */
  size_t structSize;
  int64_t rows, cols;
  /** The length of `columns`. Slots from rowOffsets[rows] on are ignored, there
   * and among the values. */
  int64_t entries;
  /** rows + 1 offsets that start at 0 and never fall. */
  const void *rowOffsets;
  const void *columns;
  /** SPARSEDITTO_I32 or SPARSEDITTO_I64. */
  int32_t offsetType, columnType;
  /** The type of the values to come, and of operands and results unless `flags`
   * names another. With a plan it must be sparsedittoPlanValueType. */
  int32_t valueType;
  /** Of both index arrays: SPARSEDITTO_HOST or SPARSEDITTO_DEVICE. */
  int32_t memory;
  uint64_t flags;
} SparsedittoCsr;

/*=== Plans ================================================================*/

/** A plan is code: load only those that you would trust as a shared library.
 * Loading needs no GPU. A plan is not needed once it has been bound. */
typedef struct SparsedittoPlan SparsedittoPlan;

SparsedittoStatus sparsedittoPlanLoadFile(const char *path,
                                          SparsedittoPlan **plan);
/** `bytes` is not needed afterwards. */
SparsedittoStatus sparsedittoPlanLoadMemory(const void *bytes, size_t size,
                                            SparsedittoPlan **plan);
/** Like all that destroy, it accepts NULL. */
void sparsedittoPlanDestroy(SparsedittoPlan *plan);

/* These give NULL or 0 for a NULL plan. Strings live as long as the plan. */

/** "spmv", "spmm", "sddmm", "attention", "spsv", "spsm", "spgemm" or
 * "spgemm-values". */
const char *sparsedittoPlanOperator(const SparsedittoPlan *plan);
/** The design, as text. */
const char *sparsedittoPlanConfig(const SparsedittoPlan *plan);
/** "plus-times", or what `sd-run tune --semiring` was given, in its usual
 * spelling. With any other, two entries at one place are two terms, alpha must
 * be 1, and beta is 0, or 1 to reduce into the result. */
const char *sparsedittoPlanSemiring(const SparsedittoPlan *plan);
/** SPARSEDITTO_F32 or SPARSEDITTO_F64, or SPARSEDITTO_I32 for integers and for
 * truth values. Sums are made in this type. */
int32_t sparsedittoPlanValueType(const SparsedittoPlan *plan);
/** The types of the dense operands and of the result. Each is the value type,
 * or for SPARSEDITTO_F32 it may be SPARSEDITTO_F16 or SPARSEDITTO_BF16. */
int32_t sparsedittoPlanOperandType(const SparsedittoPlan *plan);
int32_t sparsedittoPlanResultType(const SparsedittoPlan *plan);
/** 1 if sparsedittoSpmmFused may be given a bias or a ReLU. */
int32_t sparsedittoPlanHasEpilogue(const SparsedittoPlan *plan);
/** The width that it was tuned for, or 0 for any. */
int64_t sparsedittoPlanWidth(const SparsedittoPlan *plan);
/** 1 if equal inputs give equal bits in every run. */
int32_t sparsedittoPlanIsDeterministic(const SparsedittoPlan *plan);

/** Limits the device memory that later SpGEMM handles take beside the operands
 * and the result. 0 is the default limit. */
SparsedittoStatus sparsedittoPlanSetMaxWorkspace(SparsedittoPlan *plan,
                                                 int64_t bytes);

/*=== SpMV and SpMM ========================================================*/

typedef struct SparsedittoMatrix SparsedittoMatrix;

/** Makes a matrix with no plan, for operands of any width. The arrays are in
 * device memory. Keep them until the matrix is destroyed, and never change the
 * indices. 16-bit operands need SPARSEDITTO_NARROW_RESULT.
 *
 * It enqueues a check of the indices on `stream`. If one is bad, every product
 * fails with SPARSEDITTO_BAD_MATRIX and leaves its result as it was, and so
 * does sparsedittoMatrixWait. With SPARSEDITTO_TRANSPOSE this call already
 * fails.
 *
 * It gets faster as it is used, in three steps for each width: kernels on these
 * arrays, kernels on a packed copy, and the winner of a search in another
 * process. A step is taken once the products so far, or `expectedCalls` if that
 * is more, pay for it. Pass 0 if you do not know.
 *
 * Its products can be captured, but are not always asynchronous: the first of a
 * width, and one that takes a step, allocate and may wait for the device. */
SparsedittoStatus sparsedittoMatrixCreate(const SparsedittoCsr *pattern,
                                          const void *values,
                                          int64_t expectedCalls, void *stream,
                                          SparsedittoMatrix **matrix);

/** For such a matrix: starts the search for `width` now, and does not wait.
 * `budget` is in seconds, or negative for the default. */
SparsedittoStatus sparsedittoMatrixSearch(SparsedittoMatrix *matrix,
                                          int64_t width, double budget);
/** Or takes a plan with one width and no epilogue as the third step for that
 * width. It packs on the host, and is finished on return. If the plan does not
 * suit the pattern it fails, and the matrix still works. */
SparsedittoStatus sparsedittoMatrixAdopt(SparsedittoMatrix *matrix,
                                         const SparsedittoPlan *plan,
                                         void *stream);
/** Waits at most `seconds` for each search that is running, and turns to the
 * winners after the work on `stream`. `*isOver` becomes 1 if all have ended. It
 * fails if one from sparsedittoMatrixSearch has, and the matrix still works. */
SparsedittoStatus sparsedittoMatrixWait(SparsedittoMatrix *matrix,
                                        double seconds, void *stream,
                                        int32_t *isOver);
/** The step from 1 to 3 that it has reached, or 0 for a matrix with a plan. */
int32_t sparsedittoMatrixStep(const SparsedittoMatrix *matrix, int64_t width);

/** Checks and packs any pattern for a plan of "spmv" or "spmm". Indices in
 * device memory are read after the work on `stream`. They are not needed
 * afterwards. The matrix has no values yet. */
SparsedittoStatus sparsedittoMatrixBind(const SparsedittoPlan *plan,
                                        const SparsedittoCsr *pattern,
                                        void *stream,
                                        SparsedittoMatrix **matrix);
void sparsedittoMatrixDestroy(SparsedittoMatrix *matrix);

/** Copies one value for each entry, in the order of `columns`. Asynchronous if
 * `memory` is SPARSEDITTO_DEVICE, and else finished on return.
 *
 * A matrix from sparsedittoMatrixCreate instead takes `values`, in device
 * memory, as the array that it reads from now on. With SPARSEDITTO_FIXED_VALUES
 * that must be the one that it was created with. */
SparsedittoStatus sparsedittoMatrixSetValues(SparsedittoMatrix *matrix,
                                             const void *values, int32_t memory,
                                             void *stream);

/** y = alpha A x + beta y. Asynchronous. x and y are device memory, aligned to
 * their type, and share no element. Their elements are incx and incy apart, at
 * least 1. If beta is 0, y is not read. The plan's value type must hold alpha
 * and beta. */
SparsedittoStatus sparsedittoSpmv(SparsedittoMatrix *matrix, double alpha,
                                  const void *x, int64_t incx, double beta,
                                  void *y, int64_t incy, void *stream);

/** C = alpha A B + beta C, likewise. B and C are row-major with `width`
 * columns, and their rows are ldb and ldc elements apart. Any width is right.
 */
SparsedittoStatus sparsedittoSpmm(SparsedittoMatrix *matrix, int64_t width,
                                  double alpha, const void *b, int64_t ldb,
                                  double beta, void *c, int64_t ldc,
                                  void *stream);

/** Flags of sparsedittoSpmmFused. */
enum {
  /** The bias has an element for each row of C, not for each column. */
  SPARSEDITTO_ROW_BIAS = 1,
  /** Negative results become 0. A NaN stays. */
  SPARSEDITTO_RELU = 2
};

/** C = alpha A B + beta C + bias, and then any ReLU, in one pass. `bias` is
 * NULL, or a contiguous vector of C's type in device memory outside C. SpMV is
 * the width 1. Asynchronous. */
SparsedittoStatus sparsedittoSpmmFused(SparsedittoMatrix *matrix, int64_t width,
                                       double alpha, const void *b, int64_t ldb,
                                       double beta, void *c, int64_t ldc,
                                       const void *bias, uint64_t flags,
                                       void *stream);

/** Why the last product ran the plan's slower generic program, or NULL if it
 * did not. Before the first product: why all will. Valid until the next call.
 */
const char *sparsedittoMatrixFallbackReason(const SparsedittoMatrix *matrix);

/*=== SDDMM ================================================================*/

/** The sampled dense-dense product, which is the gradient of A's values. */
typedef struct SparsedittoSddmm SparsedittoSddmm;

/** Takes a plan from `sd-run sddmm`, and reads `pattern` as
 * sparsedittoMatrixBind does. The handle holds 8 bytes for each entry. */
SparsedittoStatus sparsedittoSddmmBind(const SparsedittoPlan *plan,
                                       const SparsedittoCsr *pattern,
                                       void *stream, SparsedittoSddmm **sddmm);
/** The same with kernels that are built in, and 4 bytes for each entry. It
 * checks the indices on the GPU, and is finished on return. They are in device
 * memory, and must stay as they are until the handle is destroyed. Unless it is
 * SPARSEDITTO_DETERMINISTIC, it searches in the background as a matrix does. */
SparsedittoStatus sparsedittoSddmmCreate(const SparsedittoCsr *pattern,
                                         void *stream,
                                         SparsedittoSddmm **sddmm);
void sparsedittoSddmmDestroy(SparsedittoSddmm *sddmm);

/** For each entry (i, j), writes the dot product of row i of `left` and row j
 * of `right` to `values`, in the order of the bound `columns`. Duplicates get
 * one each. The operands are row-major with `width` columns, and may be the
 * same. `values` has the plan's value type, and lies outside them. Any width is
 * right. Asynchronous. */
SparsedittoStatus sparsedittoSddmmMultiply(SparsedittoSddmm *sddmm,
                                           int64_t width, const void *left,
                                           int64_t ldLeft, const void *right,
                                           int64_t ldRight, void *values,
                                           void *stream);

/** The same for rows with `width` columns for each of several heads. An entry's
 * values are neighbours. A plan must be from --heads, with any number above 1.
 */
SparsedittoStatus
sparsedittoSddmmMultiplyHeads(SparsedittoSddmm *sddmm, int64_t heads,
                              int64_t width, const void *left, int64_t ldLeft,
                              const void *right, int64_t ldRight, void *values,
                              void *stream);

/** Like sparsedittoMatrixFallbackReason. */
const char *sparsedittoSddmmFallbackReason(const SparsedittoSddmm *sddmm);

/*=== Attention ============================================================*/

/** Row i of the result is the sum of the values' rows j, over the entries
 * (i, j), weighted by the softmax of those entries' scores. A score is `scale`
 * times a sum over the columns of query i and key j, plus the entry's bias.
 * A row with no score above -Inf gives zeros. Each duplicate is an entry.
 *
 * The caller gives the workspace, so calls on several streams may be in flight.
 */
typedef struct SparsedittoAttention SparsedittoAttention;

/** What a score adds up. */
enum {
  /** q k. */
  SPARSEDITTO_DOT_SCORE = 0,
  /** A leaky ReLU of q + k, which have one column. */
  SPARSEDITTO_GAT_SCORE = 1,
  /** A weight times that, for any number of columns. */
  SPARSEDITTO_GATV2_SCORE = 2,
  /** That of the plan that was adopted last. */
  SPARSEDITTO_ADOPTED_SCORE = 3
};

/** All arrays are contiguous, in device memory. Dense ones are [rows or columns
 * of the pattern, heads, width]. */
typedef struct SparsedittoAttentionCall {
  /** sizeof(SparsedittoAttentionCall). */
  size_t structSize;
  /** SPARSEDITTO_F32, SPARSEDITTO_F16 or SPARSEDITTO_BF16. Sums are f32. */
  int32_t type;
  int32_t score;
  /** The columns of one head's queries and keys, and of its values. Those of
   * all heads together are at most 32768. */
  int64_t heads, keyWidth, width;
  const void *queries, *keys, *values;
  /** [heads, keyWidth], for a score that has them. */
  const void *weights;
  /** NULL, or `biasHeads` numbers for each entry: 1 or `heads`. */
  const float *bias;
  int64_t biasHeads;
  /** The slope is that of the leaky ReLU below 0. */
  double scale, slope;
  /** The share of the softmax's weights that are dropped. The others are
   * divided by 1 less that. The seed chooses them, and may be NULL without
   * dropout. */
  double dropout;
  const uint64_t *seed;
  /** The forward pass writes these, and the backward pass reads them. There are
   * two statistics for each row and head, aligned to 8 bytes. */
  void *result;
  float *statistics;
  /** Aligned to 16 bytes. Nothing in it is needed after a pass. */
  void *workspace;

  /** Only for the backward pass, which reads the first and writes the others.
   */
  const void *resultGradient;
  void *queryGradient, *keyGradient, *valueGradient;
  /** If there are weights: like the queries, with each row's share. */
  void *weightGradient;
  /** NULL, or a number for each entry and head. */
  float *biasGradient;
} SparsedittoAttentionCall;

/** Checks the pattern, and is finished on return. Its arrays are as for
 * sparsedittoMatrixCreate, and so are `expectedCalls` and the searches. Its
 * `valueType` is SPARSEDITTO_F32. Its only flags are SPARSEDITTO_CANONICAL and
 * SPARSEDITTO_DETERMINISTIC, which makes no search. Equal inputs give equal
 * bits as long as the same kernels serve. */
SparsedittoStatus sparsedittoAttentionCreate(const SparsedittoCsr *pattern,
                                             int64_t expectedCalls,
                                             void *stream,
                                             SparsedittoAttention **attention);
void sparsedittoAttentionDestroy(SparsedittoAttention *attention);

/** The workspace of a pass, for the sizes in `call`. The first time that it is
 * asked for a backward pass, it transposes the pattern and waits for that. */
SparsedittoStatus
sparsedittoAttentionWorkspace(SparsedittoAttention *attention,
                              const SparsedittoAttentionCall *call,
                              int32_t isBackward, void *stream, int64_t *bytes);

/** These two are asynchronous, but may load kernels. */
SparsedittoStatus
sparsedittoAttentionForward(SparsedittoAttention *attention,
                            const SparsedittoAttentionCall *call, void *stream);
SparsedittoStatus
sparsedittoAttentionBackward(SparsedittoAttention *attention,
                             const SparsedittoAttentionCall *call,
                             void *stream);

/** Lets a plan of "attention" serve later calls of its type and score. */
SparsedittoStatus sparsedittoAttentionAdopt(SparsedittoAttention *attention,
                                            const SparsedittoPlan *plan);
/** Like the functions for a matrix. A search is for the type, the score and the
 * sizes in `call`. */
SparsedittoStatus
sparsedittoAttentionSearch(SparsedittoAttention *attention,
                           const SparsedittoAttentionCall *call, double budget);
SparsedittoStatus sparsedittoAttentionWait(SparsedittoAttention *attention,
                                           double seconds, int32_t *isOver);
/** 1 if the last pass ran tuned kernels. */
int32_t sparsedittoAttentionIsTuned(const SparsedittoAttention *attention);

/*=== Triangular solves ====================================================*/

/** Solves with one triangle of a square matrix. The other entries are not read.
 */
typedef struct SparsedittoSolver SparsedittoSolver;

/** Flags of sparsedittoSolverCreate. */
enum {
  /** The triangle of the arrays as they are. Without it, it is the lower. */
  SPARSEDITTO_UPPER = 1,
  /** The diagonal counts as ones, and need not be stored. */
  SPARSEDITTO_UNIT_DIAGONAL = 2
};

/** Analyses the pattern on the GPU, copies the values, and is finished on
 * return. The indices are as for sparsedittoMatrixCreate, and so are
 * `expectedCalls` and the searches. With SPARSEDITTO_TRANSPOSE among the
 * pattern's flags it solves with the triangle's transpose. */
SparsedittoStatus sparsedittoSolverCreate(const SparsedittoCsr *pattern,
                                          const void *values, uint64_t flags,
                                          int64_t expectedCalls, void *stream,
                                          SparsedittoSolver **solver);
void sparsedittoSolverDestroy(SparsedittoSolver *solver);

/** Copies new values from device memory, and waits to check their diagonal.
 * After a zero there, solves fail until there are other values.
 *
 * While `stream` is being captured it is asynchronous, and the solver makes no
 * more searches. A zero then gives infinities or NaNs, and
 * sparsedittoSolverCheck, after a replay, waits for `stream` and names it. */
SparsedittoStatus sparsedittoSolverSetValues(SparsedittoSolver *solver,
                                             const void *values, void *stream);
SparsedittoStatus sparsedittoSolverCheck(SparsedittoSolver *solver,
                                         void *stream);

/** Solves T X = B. Both are row-major with `width` columns, and are the same
 * array or share no element. It can be captured, but is not always
 * asynchronous: the first of a width allocates, and one that turns to a
 * search's winner waits. No values can make it hang.
 *
 * It uses the solver's one workspace, so two of these must not run on the GPU
 * at the same time, not even as parts of graphs. */
SparsedittoStatus sparsedittoSolve(SparsedittoSolver *solver, int64_t width,
                                   const void *b, int64_t ldb, void *x,
                                   int64_t ldx, void *stream);

/** The same in the caller's workspace, so that it may run beside other solves.
 * That is device memory, aligned to 16 bytes, of the size that
 * sparsedittoSolverWorkspace gives. */
SparsedittoStatus sparsedittoSolveIn(SparsedittoSolver *solver, int64_t width,
                                     const void *b, int64_t ldb, void *x,
                                     int64_t ldx, void *workspace,
                                     void *stream);
int64_t sparsedittoSolverWorkspace(const SparsedittoSolver *solver,
                                   int64_t width);

/** Plain substitution in f64, with all arrays in host memory and no GPU. `x`
 * comes in as B, with a leading dimension of `width`. */
SparsedittoStatus sparsedittoSolveOnHost(const SparsedittoCsr *pattern,
                                         const double *values, uint64_t flags,
                                         int64_t width, double *x);

/** Like the functions for a matrix. A plan is of "spsv" or "spsm". */
SparsedittoStatus sparsedittoSolverSearch(SparsedittoSolver *solver,
                                          int64_t width, double budget);
SparsedittoStatus sparsedittoSolverAdopt(SparsedittoSolver *solver,
                                         const SparsedittoPlan *plan,
                                         void *stream);
SparsedittoStatus sparsedittoSolverWait(SparsedittoSolver *solver,
                                        double seconds, void *stream,
                                        int32_t *isOver);
/** 1 if a tuned kernel serves that width. */
int32_t sparsedittoSolverIsTuned(const SparsedittoSolver *solver,
                                 int64_t width);
/** The length of the longest chain of rows that each need the one before. */
int64_t sparsedittoSolverDepth(const SparsedittoSolver *solver);

/*=== Lists of entries =====================================================*/

/** A matrix as a list of entries in any order, in device memory. It is for
 * patterns that change too often to be sorted. Sizes are as in SparsedittoCsr.
 */
typedef struct SparsedittoCoo {
  /** sizeof(SparsedittoCoo). */
  size_t structSize;
  int64_t rows, cols, entries;
  const void *rowIndices, *columns;
  /** `heads` neighbouring values for each entry, or NULL for ones. The columns
   * of the dense operand are divided equally among the heads, at least 1. */
  const void *values;
  int64_t heads;
  /** SPARSEDITTO_I32 or SPARSEDITTO_I64, for both arrays. */
  int32_t indexType;
  /** SPARSEDITTO_F32 or SPARSEDITTO_F64, also for the dense arrays. */
  int32_t valueType;
} SparsedittoCoo;

/** Ways to reduce a row's terms. */
enum {
  SPARSEDITTO_SUM = 0,
  SPARSEDITTO_MEAN = 1,
  SPARSEDITTO_MAX = 2,
  SPARSEDITTO_MIN = 3
};

/** Has no workspace, so any number of threads and streams may share one. */
typedef struct SparsedittoReducer SparsedittoReducer;

SparsedittoStatus sparsedittoReducerCreate(SparsedittoReducer **reducer);
void sparsedittoReducerDestroy(SparsedittoReducer *reducer);

/** Each entry (i, j) has a row of terms: its value times row j of B. Row i of C
 * is the reduction of those of its entries, or 0 if it has none. A NaN is the
 * largest and the least term. B and C are contiguous and row-major. For a mean,
 * `counts` is room for 4 bytes in each row, and else it is not used.
 * Asynchronous.
 *
 * Sums are atomic: their last bits differ between runs, their error grows with
 * a row's length, and in f32 subnormal numbers count as 0. An index that is out
 * of range fails an assertion in the kernel, which ends the CUDA context. */
SparsedittoStatus sparsedittoReduce(const SparsedittoReducer *reducer,
                                    const SparsedittoCoo *list,
                                    int32_t reduction, int64_t width,
                                    const void *b, void *c, void *counts,
                                    void *stream);

/** Writes the gradients of B and of the values, unless their place is NULL. A
 * mean needs the `counts` that sparsedittoReduce left. Only the extremes read
 * C. Equal extremes share a gradient: their number is added to `counts`, which
 * is an array like C, usually of zeros, and the gradient is divided by that. B
 * may be NULL if only its own gradient of a sum or mean is wanted.
 * Asynchronous. */
SparsedittoStatus sparsedittoReduceGradient(const SparsedittoReducer *reducer,
                                            const SparsedittoCoo *list,
                                            int32_t reduction, int64_t width,
                                            const void *b, const void *c,
                                            void *counts, const void *cGradient,
                                            void *bGradient,
                                            void *valuesGradient, void *stream);

/** Finds where the extremes of a product came from. `semiring` is the flag of
 * one with plus or times, and C is that product of the list and B. For each
 * element of C, `positions` gets the number of the last entry whose term it is,
 * or -1. Asynchronous. */
SparsedittoStatus sparsedittoReducePositions(const SparsedittoReducer *reducer,
                                             const SparsedittoCoo *list,
                                             uint64_t semiring, int64_t width,
                                             const void *b, const void *c,
                                             int32_t *positions, void *stream);

/*=== SpGEMM ===============================================================*/

/* C = A B is CSR with 64-bit row offsets and sorted 32-bit columns. An entry
 * that cancels to zero stays. All values are in device memory, in the order of
 * their `columns`, and C shares no memory with A or B. */

/** The full product, for operands whose patterns change. */
typedef struct SparsedittoSpgemm SparsedittoSpgemm;

/** Takes a plan of "spgemm". */
SparsedittoStatus sparsedittoSpgemmCreate(const SparsedittoPlan *plan,
                                          SparsedittoSpgemm **spgemm);
/** The same with kernels that are built in, for SPARSEDITTO_F32 or
 * SPARSEDITTO_F64. Their sums' last bits may differ between runs. */
SparsedittoStatus
sparsedittoSpgemmCreateWithoutPlan(int32_t valueType,
                                   SparsedittoSpgemm **spgemm);
void sparsedittoSpgemmDestroy(SparsedittoSpgemm *spgemm);

/** Waits for the number of C's entries. C's rows + 1 offsets are written to the
 * device memory `rowOffsets`, and the operands are read, in the order of
 * `stream`: both may go on after it has returned. It may allocate.
 *
 * An operand in device memory with 32-bit indices, and SPARSEDITTO_CANONICAL as
 * its only flag, is used as it is. Any other is checked and converted on the
 * host in each call, which is far slower. */
SparsedittoStatus
sparsedittoSpgemmCount(SparsedittoSpgemm *spgemm, const SparsedittoCsr *a,
                       const void *aValues, const SparsedittoCsr *b,
                       const void *bValues, int64_t *rowOffsets,
                       int64_t *entries, void *stream);

/** Writes the entries that were counted last to device memory, once for each
 * count. The operands, their values and the row offsets must stay as they were
 * until it has finished. It neither allocates nor waits, but belongs to its
 * count and so cannot be captured. */
SparsedittoStatus sparsedittoSpgemmFill(SparsedittoSpgemm *spgemm,
                                        int32_t *columns, void *values,
                                        void *stream);

/** Like sparsedittoMatrixFallbackReason, for the last count. */
const char *sparsedittoSpgemmFallbackReason(const SparsedittoSpgemm *spgemm);

/** A product of known patterns, for new values. */
typedef struct SparsedittoProduct SparsedittoProduct;

/** Takes a plan of "spgemm-values", and computes C's pattern. It reads `a` and
 * `b` as sparsedittoMatrixBind does. */
SparsedittoStatus sparsedittoProductBind(const SparsedittoPlan *plan,
                                         const SparsedittoCsr *a,
                                         const SparsedittoCsr *b, void *stream,
                                         SparsedittoProduct **product);
void sparsedittoProductDestroy(SparsedittoProduct *product);

/** C's pattern, which can be bound in turn. It and its arrays, which are in
 * device memory, live as long as `product`. */
const SparsedittoCsr *
sparsedittoProductPattern(const SparsedittoProduct *product);

/** Writes one value for each of C's entries. Asynchronous. */
SparsedittoStatus sparsedittoProductMultiply(SparsedittoProduct *product,
                                             const void *aValues,
                                             const void *bValues, void *cValues,
                                             void *stream);

/** Why the generic program is bound, or NULL if the tuned one is. */
const char *sparsedittoProductFallbackReason(const SparsedittoProduct *product);

#ifdef __cplusplus
}
#endif

#endif /* SPARSEDITTO_H */
