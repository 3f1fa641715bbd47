//===- DevicePacking.h - What packing kernels and host agree on -*- C++ -*-===//
//
// The kernels are declared in Codegen/DevicePacking.h.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_DEVICEPACKING_H
#define SPARSEDITTO_RUNTIME_DEVICEPACKING_H

#include <cstdint>

namespace sparseditto {

/// One block arranges so many rows in slices, and sorts them within that.
constexpr int kRowsArrangedTogether = 1024;
/// The warps in a block of the product. Long rows get 8, 4, 2 or 1 of them.
constexpr int kSliceWarps = 8, kLongRowClasses = 4;
/// The most cells of a slice with delta indices, all of which may be far.
constexpr int kMostFarCells = 8192;

/// What the kernels have counted. They get two, both zeros at first: one for
/// the totals, and one for the places that they have given out.
struct SliceTallies {
  /// Of long rows, by class.
  int32_t longSlices[kLongRowClasses];
  int32_t longSteps, partials, farCells;
  /// Of all other rows.
  int32_t slices, steps;
};

/// What `merge_windows` has found in the windows that it looked at.
struct WindowTallies {
  int32_t entries, columns;
  /// Not 0 if a row is unsorted, repeats a column, or is too long for one warp.
  int32_t isUnfit;
};

/// What `sample_rows` finds in the rows of A that hold so many evenly spread
/// entries. Each block posts sums over its rows, or as their greatest. Counts
/// and distances are logarithms to base 2, and those and shares are in
/// sixteenths.
constexpr int kSampledEntries = 128, kSamplingBlocks = 4, kTraitUnit = 16;
enum RowTrait : uint8_t {
  kLength,
  /// From the row's first column to its last.
  kSpan,
  /// The share of its entries whose next one is under 8 columns on.
  kCloseness,
  /// Of A B: the mean length of the rows of B that it takes, their sum, the
  /// span of the result, and the closeness in those rows.
  kSegment,
  kProducts,
  kResultSpan,
  kResultCloseness,
  /// The share of columns that another of those rows has too.
  kMeetings,
  /// The greatest kLength and kProducts.
  kLongest,
  kHeaviest,
  kRowTraits
};
/// How a block packs them into words of the mailbox.
constexpr int kTraitBits = 15, kTraitsInWord = 4,
              kTraitWords = (kRowTraits + kTraitsInWord - 1) / kTraitsInWord;

/// Entries are sorted by so many bits of their columns at a time.
constexpr int kDigitBits = 8, kDigits = 1 << kDigitBits;

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_DEVICEPACKING_H
