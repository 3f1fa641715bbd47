//===- Solve.h - Triangular solves ------------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SOLVE_SOLVE_H
#define SPARSEDITTO_LIB_OPERATORS_SOLVE_SOLVE_H

#include "sparseditto/Agent/Operator.h"
#include "sparseditto/Runtime/LevelFormat.h"
#include "sparseditto/Runtime/Precompiled.h"
#include "sparseditto/Runtime/Solver.h"

namespace sparseditto {

/// The settings of a kernel.
struct SolveKernel {
  int block, cluster, run, vector, occupancy;
  int rounds, lag, group;
  bool shuffles;
  /// Adds it to `plan`.
  Result<Program> generate(Plan &plan) const;
  /// The slices that a cluster takes with one ticket.
  int64_t chunk() const {
    return int64_t(block / kWarpSize) * cluster * rounds;
  }
  int64_t sharedBytes(ElementType type) const;
};

/// Those that Solver/Levels.cpp launches.
Status addLevelKernels(Plan &plan);
Result<Plan> generatePrecompiledSolve(const PlanKey &key);

/// A Solver for a pattern on the host, which makes no search.
struct HostedSolver {
  /// Generates what the runtime has built in, since the tuner has none of it.
  static std::unique_ptr<PrecompiledKernels> generateKernels(Device &device);
  static Result<std::unique_ptr<HostedSolver>>
  create(PrecompiledKernels &kernels, const CsrMatrix &matrix,
         const Signature &signature);
  /// Analyses the pattern afresh, and sets the values.
  Status restart(PrecompiledKernels &kernels);

  CsrArrays arrays;
  Triangle triangle;
  std::vector<DeviceBuffer> memory;
  std::unique_ptr<Solver> solver;
};

/// The first row whose residual exceeds the bound, if any does. `x` and `b` are
/// row-major. A row may have a NaN only if it gets one or an infinity.
std::optional<int32_t> findBadResidual(const CsrMatrix &matrix,
                                       const Triangle &triangle,
                                       ElementType type, const DenseMatrix &b,
                                       const DenseMatrix &x);

std::unique_ptr<Harness> makeSolveHarness(Device &device,
                                          const Patterns &patterns);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SOLVE_SOLVE_H
