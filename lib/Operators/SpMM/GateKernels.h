//===- GateKernels.h - Making inputs and checking results -------*- C++ -*-===//
//
// They run on the device under test, so no operand crosses the bus, and compute
// the reference as they compare, so it is never in memory for a candidate to
// find.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_GATEKERNELS_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_GATEKERNELS_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// Kernels take their arguments by the names in brackets.
struct GateKernels {
  static constexpr int kBlock = 256;
  /// Rows with more entries are left to `checkLongRows`.
  static constexpr int kLongRow = 128;
  /// The most columns that one block of `checkLongRows` checks.
  static constexpr int kColumnGroup = 8;
  static constexpr int kSharedBytes = kBlock * 3 * sizeof(double);

  static Result<GateKernels> build(ElementType type, const DeviceInfo &target,
                                   const DenseForm &dense = {});

  /// Holds the code.
  Plan plan;
  /// Sets (data)[i] for i from (first) to (end) to a function of i and (seed).
  /// If (poison) is not 0, about one in so many is an Inf or a NaN. If (equal)
  /// is not 0, the rest are that.
  std::map<ElementType, LaunchStep> randomize;
  /// Adds to (faults) the elements that are not what `randomize` would store.
  std::map<ElementType, LaunchStep> countChanged;
  /// Adds to (faults) the elements of (y) that are not (alpha) A (x) + (beta)
  /// y0, where y0 is what `randomize` stores for (seed), from index (first) on.
  /// A is (rows), (cols), (rowPtr), (colIdx) and (input), and operands have
  /// (width) columns. An epilogue takes the names that it has in plans.
  LaunchStep checkRows;
  /// The same for the list (longRows), with (groups) blocks for each row, which
  /// take (group) columns each.
  LaunchStep checkLongRows;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_GATEKERNELS_H
