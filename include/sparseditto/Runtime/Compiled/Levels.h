//===- Levels.h - How a sparse tensor is stored -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_COMPILED_LEVELS_H
#define SPARSEDITTO_RUNTIME_COMPILED_LEVELS_H

#include <cstdint>

namespace sparseditto {

/// Compiled programs hold these numbers.
enum class LevelKind : uint8_t {
  Dense = 0,
  Compressed = 1,
  Singleton = 2,
  /// Only as the first level. Each of its coordinates has its own part of every
  /// array, and those parts are equally long.
  Batch = 3,
  /// Each parent has the same number of coordinates, as in 2:4.
  Structured = 4
};

/// A batch of matrices stands for the matrix that has them along its diagonal.
enum class Dimension : uint8_t { Row = 0, Column = 1, Batch = 2 };

/// One level of a sparse tensor's storage. An entry's index in a dimension is
/// the sum of what its levels contribute.
struct LevelFormat {
  LevelKind kind = LevelKind::Dense;
  Dimension dimension = Dimension::Row;
  /// What one step of the coordinate contributes: a block's size, or 1.
  int64_t scale = 1;
  /// That number, for a structured level.
  int64_t perParent = 1;

  bool hasPositions() const { return kind == LevelKind::Compressed; }
  bool hasCoordinates() const {
    return hasPositions() || kind == LevelKind::Singleton ||
           kind == LevelKind::Structured;
  }
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_COMPILED_LEVELS_H
