//===- LevelFormat.h - A triangle in the order of its levels ----*- C++ -*-===//
//
// A row's level is one more than the highest of the rows that it needs, and at
// least 1. But in the order of substitution every `group` rows form a *group*,
// and a row may share the level of one that it needs from its own. Rows are
// sorted by level and then in that order, and a row's *position* is its place
// after that. `order` has the row at each position, and `levelStarts` the first
// position of each level.
//
// A *cell* has `run` places for a row's entries beside the diagonal, and a
// *slice* has 32 cells. A row has neighbouring cells of one slice, at least
// one, or else whole slices. Each place has the position of its column, or -1,
// in `indices`, and its value in `values`. `diagonal` is by position.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_LEVELFORMAT_H
#define SPARSEDITTO_RUNTIME_LEVELFORMAT_H

#include <cstdint>

namespace sparseditto {

/// The packer that a plan for solves names. The runtime runs it on the GPU. Its
/// parameters are `run`, `group`, and `vector` for the workspace.
constexpr const char *kLevelPacker = "levels";

/// The words of a slice's record.
enum SliceWord : uint8_t {
  /// The position of the first row that starts in it or after it.
  FirstPosition,
  /// A bit for the last cell of each row.
  RowEnds,
  /// The slices that its last row fills, and 0 in the later ones of those.
  SliceCount,
  /// That of its first row.
  FirstLevel
};

/// The words that the analysis leaves for the host, and its counter.
enum LevelWord : uint8_t {
  /// These two are the row offsets of a list of all rows.
  ListStart,
  ListEnd,
  NextTicket,
  Depth,
  OffDiagonalEntries,
  /// The number of rows less the first whose diagonal is missing or zero, or 0.
  BadDiagonal,
  LevelWords
};

/// The rows that one thread shares out among slices.
constexpr int kRowsPerBatch = 128;
constexpr int kLargestGroup = 1 << 12;
/// The bytes of a solve's workspace that come before its results.
constexpr int kTicketBytes = 16;

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_LEVELFORMAT_H
