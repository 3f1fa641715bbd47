//===- Bins.h - Sensible bins for an SpGEMM ---------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_BINS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_BINS_H

#include "Format.h"

namespace sparseditto {

/// Makes the parts that proposals and their neighbours are put together from.
struct Bins {
  explicit Bins(const Workload &w);

  /// An estimate of the share of rows with more than 64 products.
  double rowsOver64() const;

  /// The same of the warps of a part that fit on a multiprocessor.
  double residentWarps(const Settings &part) const;

  /// Of about `products` at most.
  Settings merge(int ways, int products) const;
  Settings sort(int products) const;
  Settings network(int products, int longestRow) const;
  static Settings networkOf(int team, int table);
  Settings dense(int team, double span) const;
  Settings bitmap(int team, double entries, double span) const;
  Settings masks(int team) const;
  Settings groups(int rows, int team) const;
  Settings global(int team) const;
  /// For the few rows that are too heavy for one block.
  Settings cluster(int team) const;
  /// The same for a result that is too wide for a dense window.
  Settings giants() const;
  /// Whether one multiprocessor would take longer for the heaviest row than all
  /// for the rest.
  bool hasGiants() const;
  /// The same design, whose heaviest rows go to `giants`.
  Design withGiants(Design design) const;
  /// The likeliest bin for whatever the others leave.
  Settings heavy() const;
  /// Whether the longest row is more than one stretch for the bin.
  bool takesStretches(const Settings &bin) const;
  /// A bin like an open one, that takes rows of any length.
  Settings widened(Settings bin) const;
  /// The same bin with another team, or the other way to combine.
  static Settings withTeam(Settings bin, int team);
  static Settings withCombine(Settings bin, Combine combine);

  /// The same bin with sums of its own for each warp, or for each part of one
  /// if B's rows are short.
  Settings withCopies(Settings bin) const;
  /// The same design, whose bitmaps are set from B's masks or from its columns.
  static Design withMasks(Design design, bool fromMasks);
  /// A first bin that takes next to nothing. It lists rows 32 at a time, and
  /// all bins after it run side by side.
  Settings lister() const { return merge(1, 16); }

  /// An estimate of the entries of A in so many neighbouring rows, over their
  /// distinct columns.
  double reuseIn(int rows) const;
  /// The same of the masks in a row of B, if its columns cluster as a mesh's
  /// do.
  double masksInSegment() const { return 2 + meanSegment / 10; }

  /// The span of most rows.
  double usualSpan() const { return std::min(f.width, 1.5 * f.typicalSpan); }
  /// The most workspace for new values.
  double room() const;
  /// Whether some bin takes even the sample's heaviest row.
  bool covers(const Design &design) const;
  /// Adds a heavy bin if one is needed, and makes the bins agree.
  Design finish(Design design, bool withStash) const;
  /// The MiB that the design's stash should have, or 0 if that is too much.
  int stashFor(const Design &design) const;

  Workload w;
  const Features &f;
  bool isKnown;
  int elementBytes;
  double meanProducts, compression;
  /// The entries in the row of B that a product is from, on average.
  double meanSegment;

private:
  Settings shared(Accumulator accumulator, int team) const;
};

/// So many rows of an SpGEMM that are taken to be alike.
struct RowClass {
  double rows;
  /// Of each: its multiplications, its entries in A and in the result, and the
  /// columns from the first of those to the last.
  double products, length, entries, span;
};

/// From the lightest rows to the heaviest one, as if the logarithm of their
/// products had a normal distribution.
std::vector<RowClass> estimateRows(const Features &f);

/// Whether the strategy `dense` has a chance, in bins or in panels.
inline bool suitsDenseSums(const Workload &w) {
  return w.f.typicalSpan < 16 * w.f.typicalProducts;
}

/// The first bin, or the second if that one only lists rows.
inline const Settings &firstWorkingBin(const Design &design) {
  return design[design.size() > 1 &&
                design[0].accumulator == Accumulator::Merge &&
                design[0].cut == 1];
}

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_BINS_H
