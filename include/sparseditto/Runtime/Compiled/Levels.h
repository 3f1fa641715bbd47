//===- Levels.h - How a sparse tensor is stored -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_COMPILED_LEVELS_H
#define SPARSEDITTO_RUNTIME_COMPILED_LEVELS_H

#include <cstdint>

namespace sparseditto {

/// Compiled programs hold these numbers.
enum class LevelKind : uint8_t { Dense = 0, Compressed = 1, Singleton = 2 };

/// One level of a sparse tensor's storage. An entry's row and column are the
/// sums of what its levels contribute.
struct LevelFormat {
  LevelKind kind = LevelKind::Dense;
  /// 0 if the level contributes to the row, and 1 if to the column.
  int dimension = 0;
  /// What one step of the coordinate contributes: a block's size, or 1.
  int64_t scale = 1;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_COMPILED_LEVELS_H
