//===- Accumulators.h - Ways to sum a row -----------------------*- C++ -*-===//
//
// Each leaves the team's shared memory free for the next row.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ACCUMULATORS_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ACCUMULATORS_H

#include "RowOutput.h"
#include "RowWalk.h"

namespace sparseditto::spgemm {

/// Each thread merges its own row, if it `exists` and is within the bin's
/// limits. Returns whether it did.
Bool mergeRows(const Team &warp, const Row &row, Bool exists);

/// The same for groups of lanes, which sort the products of one row each.
Bool sortRowsInNetwork(const Team &warp, const Row &row, Bool exists);

/// The same for groups of lanes that hash the masks of B's rows.
Bool sumRowsByMasks(const Team &warp, const Row &row, Bool exists);

/// The same for a team that sums a group of rows in patches. The first lanes of
/// each warp pass the group's rows, and those of the first warp get the answer.
Bool sumRowsInGroup(const Team &team, const Row &row, Bool exists);

void sortRow(const Team &team, const Row &row, const RowOutput &output);

/// Returns false, with nothing written, if the row does not fit the table.
Bool hashRow(const Team &team, const Row &row, const RowOutput &output);

/// Sets every sum of the team's dense window to -0.0, and adds the row's
/// products in it, to copies that the warps spread over. In a cluster, the
/// first copy of the team that leads then has the whole sums. Offsets may reach
/// the next multiple of 128.
void sumWindow(const Team &team, const Row &row, Window window, bool marks);

void sumInDenseWindows(const Team &team, const Row &row,
                       const RowOutput &output);

/// Sets the bit of each column of the team's products, and returns the masks in
/// use.
Int markColumns(const Team &team, const Row &row, Window window);

void sumGiantRow(const Team &team, const Row &row, const RowOutput &output);

/// For both `bitmap` and `global`.
void sumByRank(const Team &team, const Row &row, const RowOutput &output);

/// The values of a row whose columns are known.
void refillRow(const Team &team, const Row &row);

/// Calls `add` for stretches of the row that are short enough for the accuracy
/// bound. It adds their terms to the first `count` of `sums`, or of its copies,
/// and waits for the team. Afterwards these hold the sums of the whole row.
void sumInStretches(const Team &team, const Row &row, Buffer<Real> sums,
                    Int count, llvm::function_ref<void(const Row &)> add);

/// A team's hash table of columns, in the place of its masks.
class ColumnTable {
public:
  /// Empties it. The team must meet before it is used.
  explicit ColumnTable(const Team &team);
  /// One whose `slots` keys lie `stride` apart, and are all `kEmpty`.
  ColumnTable(KernelBuilder &k, Buffer<Int> keys, int slots, int stride);
  static constexpr int kEmpty = -1;
  /// Where a probe begins, and where it goes in its `step`, from 1 on.
  Int firstSlot(Int column) const;
  Int nextSlot(Int slot, Int step) const { return (slot + step) & (slots - 1); }

  struct Probe {
    Int slot, key;
  };
  /// Starts to look for a column. Several probes may be under way.
  Probe begin(Int column, Bool active = {}) const;
  /// The slot of a column that is in the table.
  Int find(Int column, Probe probe) const;
  /// The column's slot, old or new. Once the table has been found full, any.
  Int insert(Int column, Probe probe) const;

  /// Whether this thread has found the table full.
  Bool isFull() const { return patience.get() == 0; }
  /// The columns that this thread has added.
  Int added() const { return count.get(); }

private:
  Buffer<Int> keyAt(Int slot) const { return keys + slot * stride; }

  KernelBuilder &k;
  Buffer<Int> keys;
  int slots, stride;
  Var<Int> patience, count;
};

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ACCUMULATORS_H
