//===- Kernels.h - The kernels of an SpGEMM ---------------------*- C++ -*-===//
//
// Each function adds one kernel to the plan, and returns its launch. Kernels
// take the names of docs/reference/plan-format.md, and those that
// Pipeline.cpp's steps introduce.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_KERNELS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_KERNELS_H

#include "Bin.h"
#include "sparseditto/Codegen/Part.h"

namespace sparseditto::spgemm {

/// How a kernel relates to the launch before it, where launches overlap.
enum class Link : uint8_t {
  /// It waits for that launch, and lets the next start at once.
  Follows,
  /// It waits, and only then lets the next start.
  Leads,
  /// It runs beside that launch, which `Leads` or `Joins`, or did not overlap.
  Joins
};

/// The first bin takes the rows in order, and lists the ones that it leaves for
/// the others if it counts. Those take their number from the scalar `bin`, and
/// that of their rows from `state` if they count, and else from `listed`. All
/// take a Link in `link`. The launch lacks its grid.
Result<LaunchStep> buildBin(Plan &plan, const Bin &bin);

/// Lists the rows of all bins but the first, with a thread for each row.
Result<LaunchStep> buildListing(Plan &plan, const std::string &name, int bins);

/// The scalars in the mailbox after `buildOffsets` or `buildReport`.
std::vector<std::string> reportedScalars(int bins);

/// Turns the rows' lengths into row pointers, a tile of them in each warp, and
/// reports. With a stash, it fills `tileStarts` for `buildCopy`.
/// If it `overlaps`, it reports as soon as all rows are counted; the lists then
/// count as empty if there is a stash.
Result<LaunchStep> buildOffsets(Plan &plan, const std::string &name, int bins,
                                bool hasStash, bool overlaps);
constexpr int kLeastTileRows = 128;

/// One block reports the lengths of the lists.
Result<LaunchStep> buildReport(Plan &plan, const std::string &name, int bins);

/// Moves the rows from the stash to the result, a tile in each warp.
Result<LaunchStep> buildCopy(Plan &plan, bool overlaps);
/// `tileStarts` has the row of every entry whose low `markBits` are zero.
constexpr int kCopyTile = 128;

/// Copies B into `spreadColumns` and `spreadValues`, a row in each block, in an
/// order in which neighbours fall into different banks of a dense window. With
/// `forLater`, it writes where each value is from to `spreadSources` instead.
Result<LaunchStep> buildSpread(Plan &plan, bool forLater);
/// Fills `count` of `spreadValues` through the buffer `sources`.
Result<LaunchStep> buildSpreadValues(Plan &plan, const char *sources,
                                     const char *count, bool overlaps);

/// Writes each row of B as pairs of a column / 32 and a mask, from the place of
/// its first entry on in `bMasks`, and their number to `bMaskCounts`. For a bin
/// that takes groups, `bMaskEntries` gets each mask's first entry of B.
Result<LaunchStep> buildMasksOfB(Plan &plan, const Settings &settings);

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_KERNELS_H
