//===- Solver.h - Triangular solves -----------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_SOLVER_H
#define SPARSEDITTO_RUNTIME_SOLVER_H

#include "sparseditto/Runtime/PlanLadder.h"

namespace sparseditto {

/// Which system a square matrix stands for. Entries outside its triangle are
/// not read, nor is a diagonal that counts as ones.
struct Triangle {
  bool isUpper = false, hasUnitDiagonal = false;
  /// Whether to solve with the transpose of that triangle.
  bool isTransposed = false;

  static Triangle of(const OperatorOptions &options);
  OperatorOptions options() const;
  /// Whether a solve reads that entry of the stored matrix.
  bool reads(int32_t row, int32_t column) const {
    return row == column ? !hasUnitDiagonal : isUpper == (column > row);
  }
};

/// The most right-hand sides of one launch, and of one thread.
constexpr int kSolveStrip = 32, kWidestSolveVector = 8;

/// Solves T y = x. Rows may be unsorted, and duplicates add up.
class Solver {
public:
  /// The operators that searches are for, with one right-hand side and with
  /// more.
  using Names = std::array<std::string, 2>;

  /// Analyses the pattern after the work on `stream`, and is finished on
  /// return. The indices must outlive it. It has no values yet.
  static Result<std::unique_ptr<Solver>> create(PrecompiledKernels &kernels,
                                                const CsrArrays &arrays,
                                                const Triangle &triangle,
                                                const Ladder::Options &options,
                                                Names names, Stream stream);
  ~Solver();

  static Status checkSquare(int64_t rows, int64_t cols);
  /// `flaw` is "missing" or "zero".
  static Failure badDiagonal(int64_t row, const char *flaw);
  /// Whether a failure is such a one.
  static bool blamesDiagonal(const Failure &failure);

  /// Enqueues a copy of the values, and a look at the diagonal.
  Status setValues(DeviceAddress values, Stream stream);
  /// Waits for `stream`, and fails if the last look has found a zero. So does
  /// every solve then, until there are new values.
  Status checkDiagonal(Stream stream);

  /// Only `x`, `y`, their width and their strides count. They may be the same
  /// array. Solves that run at the same time each need a `workspace`. Without
  /// one, the first solve of a greater width allocates.
  Status solve(const Operands &operands, Stream stream,
               DeviceAddress workspace = 0);
  /// Enough for any design.
  int64_t workspaceBytes(int64_t width) const;

  /// Its kernel serves all later solves of its width, but a written one only
  /// those that it was checked on. It is finished on return.
  Status adopt(const Plan &plan, Stream stream);
  /// See the functions of Ladder.
  Status search(int64_t width, double budget);
  Result<bool> wait(double seconds, Stream stream);
  bool isTuned(int64_t width) const;

  /// The number of levels.
  int64_t depth() const;
  int64_t deviceBytes() const;
  /// The names that programs start with.
  static Instance::Inputs inputNames();

private:
  struct Parts;
  Solver();
  Status adopt(const Plan &plan, const Program &steps, Stream stream);

  std::unique_ptr<Parts> parts;
};

/// Replaces the right-hand sides in `x`, which is row-major. Its sums have more
/// digits and range than f64.
Status solveOnHost(const CsrPattern &pattern, const double *values,
                   const Triangle &triangle, int64_t width, double *x);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_SOLVER_H
