//===- Coordinates.h - Reducing over a list of entries ----------*- C++ -*-===//
//
// For a pattern that is used too briefly to repay sorting it. Entries come in
// any order, and their terms meet in the result through atomics.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_COORDINATES_H
#define SPARSEDITTO_RUNTIME_COORDINATES_H

#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto {

/// A team of lanes takes so many neighbouring entries.
constexpr int kTeamEntries = 4;

/// The kernels of one plan of Role::ReduceCoordinates.
struct CoordinateDesign {
  static constexpr int kCount = 4;
  static CoordinateDesign ofNumber(int number) {
    return {bool(number & 1), bool(number & 2)};
  }
  int number() const { return isVector + 2 * isExtreme; }
  int vector(ElementType type) const {
    return isVector ? 16 / int(sizeOf(type)) : 1;
  }

  /// Whether a lane takes 16 bytes of a row at once.
  bool isVector;
  /// Whether it is for the largest or least term, or for the sum or mean.
  bool isExtreme;
};

/// An extreme is found among integers that are ordered as the terms are. This
/// word, repeated, is below all of them.
constexpr uint32_t kNoTerm = 0x80000000;

/// For each row, a reduction over its entries of the entry's value times its
/// column's row of `b`. See sparsedittoReduce for the arrays, which are
/// checked.
struct CoordinateReduction {
  enum class Kind : uint8_t { Sum, Mean, Max, Min };

  /// These allocate nothing and do not synchronise.
  Status reduce(PrecompiledKernels &kernels, Stream stream) const;
  Status derive(PrecompiledKernels &kernels, Stream stream) const;
  /// Leaves in `counts` the last entry whose term is the extreme in `c`. If it
  /// `adds`, a term is the sum of its two parts.
  Status locate(PrecompiledKernels &kernels, bool adds, Stream stream) const;
  bool isExtreme() const { return kind >= Kind::Max; }

  Kind kind;
  ElementType type;
  int64_t rows, cols, entries, heads, width, indexBytes;
  DeviceAddress rowIdx, colIdx, values, b, c, counts;
  DeviceAddress cGradient = 0, bGradient = 0, valuesGradient = 0;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_COORDINATES_H
