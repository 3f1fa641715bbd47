//===- Levels.h - Analysing a triangle on the GPU ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_SOLVER_LEVELS_H
#define SPARSEDITTO_LIB_RUNTIME_SOLVER_LEVELS_H

#include "../Ladder/Transpose.h"
#include "sparseditto/Runtime/LevelFormat.h"
#include "sparseditto/Runtime/Solver.h"

namespace sparseditto {

/// The arrays of LevelFormat.h that depend on `run`.
struct LevelSlices {
  int64_t run = 0, count = 0;
  DeviceBuffer records, indices, values;
  /// For each place, the number of its value, or -1.
  DeviceBuffer sources;
};

/// The rest of them. Its memory is pooled, so it must outlive its work.
class Levels {
public:
  /// The indices have 32 bits and have been checked. Like `slice`, it is
  /// finished on return.
  static Result<Levels> find(PrecompiledKernels &kernels,
                             const CsrArrays &arrays, const Triangle &triangle,
                             int group, Stream stream);
  Result<LevelSlices> slice(int64_t run, Stream stream) const;

  /// These take values in the caller's order.
  Status setDiagonal(DeviceAddress values, Stream stream) const;
  Status setValues(const LevelSlices &slices, DeviceAddress values,
                   Stream stream) const;
  Status checkDiagonal(Stream stream) const;

  DeviceAddress order() const { return sorted->sourceOfEach(); }
  DeviceAddress levelStarts() const { return sorted->arrays.rowPtr; }
  int64_t deviceBytes() const;

  int64_t rows = 0, depth = 0, offDiagonalEntries = 0;
  DeviceBuffer diagonal;

private:
  Status analyze(PrecompiledKernels &kernels, KernelCalls &calls,
                 int64_t entries);
  KernelCalls callsOn(Stream stream) const { return {*loaded, stream, names}; }
  /// Waits for `stream`, and refuses a diagonal that is `flaw`.
  Result<std::array<int32_t, LevelWords>> readWords(Stream stream,
                                                    const char *flaw) const;

  const LoadedPlan *loaded = nullptr;
  ElementType type;
  /// What the kernels call its arrays and sizes.
  Instance::Inputs names;
  std::optional<ladder::Transpose> transpose, sorted;
  DeviceBuffer words;
  /// By turn: a row's level. By row: its position, its entries beside the
  /// diagonal, and the place of the one on it, or -1 if there are several.
  DeviceBuffer levels, positions, lengths, diagonalPlaces;
  DeviceBuffer lengthsInOrder;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_SOLVER_LEVELS_H
