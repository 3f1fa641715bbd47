//===- GateKernels.h - Checking A B on the device ---------------*- C++ -*-===//
//
// Work is dealt out by entry or by multiplication, never by row, so no pattern
// makes a check slow. All of them find a result's rows by the row pointers that
// the host expects, so no result makes them read out of bounds.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_GATEKERNELS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_GATEKERNELS_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// Kernels take their arguments by the names in brackets. The matrices a, b and
/// c each have (a.rows), (a.entries), (a.rowPtr), (a.colIdx) and (a.values).
struct SpGEMMGateKernels {
  static constexpr int kBlock = 256;

  /// The counters in (faults). Each explains those after it, if it is not 0.
  enum Fault : uint8_t {
    ChangedInput,
    StrayWrite,
    RowPointer,
    Unsorted,
    Columns,
    Missing,
    Value,
    RowSum,
    ChangedBits,
    FaultCount
  };

  static Result<SpGEMMGateKernels> build(ElementType type,
                                         const DeviceInfo &target);

  /// Holds the code.
  Plan plan;
  /// Sets (count) elements of (data) to a function of their index and (seed),
  /// or with (positive) to its size. If (poison) is not 0, about one in so many
  /// is an Inf or a NaN, and one in four of the rest is 0.0 or -0.0. If (equal)
  /// is not 0, all are that.
  LaunchStep draw;
  /// Adds (sign) times a checksum of (count) words of (data) to (faults).
  LaunchStep tally;

  // With x a random vector that (seed) gives, these three add to sums that
  // start as 0. Each of (threads) threads takes (run) entries, (lanes) apart.

  /// For each row of B, (inner) gets B x and |B| |x|.
  LaunchStep sumRight;
  /// For each row, (outer) gets A (B x) and |A| (|B| |x|), with room for a
  /// third.
  LaunchStep sumLeft;
  /// That third is C x, and (hashes) gets the hash of the row's columns. It
  /// also counts the columns that do not increase.
  LaunchStep sumResult;
  /// Compares those with each other and with (c.hashes), and (c.rowPtr) with
  /// (rowPtr), whose elements have (rowWords) words.
  LaunchStep checkRows;

  // (sample) has three 64-bit numbers for each of (sampled) rows: the row, and
  // the multiplications and the entries of those before it. Both kernels take
  // the sum of theirs as (count).

  /// Adds each multiplication to three numbers of its entry in (terms), which
  /// start as 0. (offsets) has for each entry of A the multiplications before
  /// it in its row.
  LaunchStep addTerms;
  /// Compares each entry with them.
  LaunchStep checkEntries;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_GATEKERNELS_H
