//===- Team.h - The threads that share a row --------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_TEAM_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_TEAM_H

#include "Bin.h"
#include "sparseditto/Codegen/Scans.h"

namespace sparseditto::spgemm {

/// The sum of `value` over a group of `width` lanes, with the same bits in
/// each.
template <typename T>
T sumOverWarp(T value, int width = kWarpSize) {
  for (int distance = 1; distance < width; distance *= 2)
    value =
        value + value.k->shuffle(KernelBuilder::Shuffle::Xor, value, distance);
  return value;
}

/// The masks that get a base.
enum class Ranks : uint8_t { None, OfSet, OfAll };

/// A warp or the block. All of its threads must reach each call together.
class Team {
public:
  /// Where the bin's team is less than a warp, this is the warp.
  Team(KernelBuilder &k, const Bin &bin);
  /// The caller's warp, with the same shared memory.
  Team ownWarp() const;

  Buffer<Int> ints(Region region) const {
    return shared + bin.offsetOf(region);
  }
  Buffer<Real> sums(Region region) const {
    return ints(region).asReals(bin.sumType());
  }
  int warps() const { return size / kWarpSize; }

  void sync() const;
  Int reduce(Reduction kind, Int value) const;
  /// Over all blocks that share the row.
  Int reduceInCluster(Reduction kind, Int value) const;
  /// The value of the first thread.
  Int broadcast(Int value) const;

  struct Sums {
    Int before, total;
  };
  /// Of up to two values, on each of which the lanes of a warp agree.
  llvm::SmallVector<Sums, 2> scanWarps(llvm::ArrayRef<Int> values) const;
  Sums scan(Int value) const;

  void forEach(Int count, llvm::function_ref<void(Int)> body) const;
  /// Sets `count` elements of shared memory, rounded up to 16 bytes.
  template <typename T>
  void fill(Buffer<T> buffer, Int count, T value) const {
    int run = 16 / buffer.elementBytes();
    k.loop(rank * run, count, size * run, [&](Int i) {
      (buffer + i).store(llvm::SmallVector<T, 4>(run, value));
    });
  }

  /// The copy of the sums that this thread adds to.
  Buffer<Real> ownSums() const;
  /// Sets the first `count` sums of every copy to -0.0, and waits for the team.
  void clearSums(Int count) const;
  /// A sum over the first `copies`, or over all.
  Real totalAt(Int offset, int copies = 0) const;

  /// Counts the bits in `words` masks, which `fill` has cleared before they
  /// were set. A mask's base becomes the number of bits before it.
  Int countBits(Int words, Ranks ranks) const;
  /// The bits that are set before bit `bit` of mask `word`.
  Int rankOf(Int word, Int bit, Bool active = {}) const;

  KernelBuilder &k;
  const Bin &bin;
  int size;
  /// The team's number in the block, and the thread's and warp's in the team.
  Int index, rank, warp, lane;
  /// The block's number in its cluster, whose first block writes the row.
  Int member;
  Bool leads;

private:
  Buffer<Int> shared;
};

} // namespace sparseditto::spgemm

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_TEAM_H
