//===- RowOutput.h - Where a row of the result goes -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWOUTPUT_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWOUTPUT_H

#include "RowWalk.h"

namespace sparseditto::spgemm {

/// The place of a row's first entry in the result.
Int rowStart(KernelBuilder &k, Int row, Bool active = {});

/// In a narrow bin, the places of the rows that lanes have `taken`. These
/// follow one another in `total` places of the stash.
class NarrowPlaces {
public:
  /// Asks for them. Other work can hide the wait for the answer.
  NarrowPlaces(const Team &warp, Int row, Bool taken, Int total);
  /// The first place of the lane's row, which `before` places of the warp's
  /// precede, or a negative number.
  Int first(Int before) const;

private:
  const Team &warp;
  Int row;
  Bool taken;
  Int total, start;
  Var<Int> cursor;
};

/// In a narrow bin, records a row's length where `owns` holds, if the launch
/// counts. `first` is from NarrowPlaces, unless the bin only counts.
void recordNarrowRows(const Team &warp, Int row, Bool owns, Int length,
                      Int first = {});

/// The entries of the result from one place on.
struct Entries {
  Entries(const Bin &bin, Int first, Bool isOpen = {});
  /// Stores what the stage writes.
  void store(Int offset, Int column, Real value, Bool active = {}) const;
  Entries operator+(Int offset) const { return {bin, first + offset, isOpen}; }

  const Bin &bin;
  Int first;
  /// False where the stash has no room.
  Bool isOpen;
  Buffer<Int> columns;
  Buffer<Real> values;
};

/// A team's row, which may come in several pieces.
class RowOutput {
public:
  RowOutput(const Team &team, const Row &row);

  /// Makes room for the next `count` entries, those of a window or else all.
  /// With the last, it records the row's length if the launch counts.
  Entries append(Int count, std::optional<Window> window = {}) const;
  /// Copies entries from shared memory, and waits for the team.
  void copy(const Entries &to, Int count, Region columns,
            llvm::function_ref<Real(Int)> sumAt) const;

private:
  void takePlace(Int count, std::optional<Window> window) const;

  const Team &team;
  const Row &row;
  /// Negative if the row has no place, or none yet.
  Var<Int> start;
  Var<Int> length;
};

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWOUTPUT_H
