//===- PatchFormat.h - An SpGEMM in patches ---------------------*- C++ -*-===//
//
// The rows of A form groups of at most `rows`. The columns that a group has in
// the result are cut into patches of at most `masks` times 32, so a bit of a
// mask stands for a column.
//
// A patch has a step for each row of B that the group multiplies and that has
// some of its columns. `masks` has those columns, and `steps` two words: the
// first of those entries of B, and a line of `sources`. That line has the entry
// of A for each row of the group, or -1.
//
// A patch of over `cut` steps is shared out to a team of 2, 4 or up to `team`
// warps. `shares` has the largest teams first. For each share, each of its
// masks and then each row, `targets` has two words: a first entry of the
// result, and the columns that the row has.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_PATCHFORMAT_H
#define SPARSEDITTO_RUNTIME_PATCHFORMAT_H

namespace sparseditto::patches {

/// The words of a share. Its number of steps has `kTeamBits` below it, with the
/// logarithm of its team.
enum Share : unsigned char { FirstStep, Steps, ShareWords };
constexpr int kTeamBits = 3;

} // namespace sparseditto::patches

#endif // SPARSEDITTO_RUNTIME_PATCHFORMAT_H
