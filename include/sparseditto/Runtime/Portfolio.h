//===- Portfolio.h - The designs that are precompiled -----------*- C++ -*-===//
//
// The build generates a plan for each element of these lists, and the runtime
// asks for one by its place there. `type` is that of the dense operands.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_PORTFOLIO_H
#define SPARSEDITTO_RUNTIME_PORTFOLIO_H

#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Runtime/SliceFormat.h"

#include <optional>
#include <string_view>
#include <vector>

namespace sparseditto {

/// The type of a matrix's values and of all sums.
inline ElementType sumTypeOf(ElementType type) {
  return isHalf(type) ? ElementType::F32 : type;
}

/// How a kernel shares the columns of the operands out.
struct Tiling {
  int lanes = 1, vector = 1;
  /// What the width, the strides and the addresses are multiples of, in
  /// elements.
  int multiple = 1;

  int tile() const { return lanes * vector; }
  bool operator==(const Tiling &) const = default;
};

/// For the caller's CSR arrays. The first whose `widest` and `multiple` fit the
/// operands is the best.
struct SpanDesign : Tiling {
  int64_t widest = 1;
};
/// Another semiring has only a few, which take any alignment.
std::span<const SpanDesign> spanDesigns(ElementType type, int semiring = 0);

/// The same for SDDMM.
std::span<const SpanDesign> dotDesigns(ElementType type);

/// For attention. The first whose guards hold is the best. The members are the
/// settings of those names.
struct AttentionDesign {
  int vector, repeats, unroll;
  /// Whether it takes only heads that a warp's registers hold.
  bool isWhole;
  int64_t widest() const { return int64_t(32) * vector * repeats; }
};
std::span<const AttentionDesign> attentionDesigns(ElementType type);

/// For triangular solves. The members are the settings of those names.
struct SolveDesign {
  int run, vector, group = 1;
  bool operator==(const SolveDesign &) const = default;
};
constexpr SolveDesign kSolveDesigns[] = {{2, 1}, {4, 1}, {2, 4}, {4, 4}};
/// For so many entries beside the diagonal.
inline SolveDesign usualSolveDesign(double rows, double entries,
                                    int64_t width) {
  return {entries > 1.5 * rows ? 4 : 2, width > 1 ? 4 : 1};
}

/// For sliced ELL. The members are the settings of those names.
struct SliceDesign : Tiling {
  SliceIndex index = SliceIndex::I32;
  int blockRows = 1, streams = 1, run = 2, unroll = 2, occupancy = 0;
  /// Whether the rows keep their order and none is long, so none is listed.
  bool hasImplicitRows = false;
  /// Whether the matrix is too large to stay in the L2 cache.
  bool isStreamed = false;

  bool operator==(const SliceDesign &) const = default;
};
std::span<const SliceDesign> sliceDesigns(ElementType type);

/// One of those, with the settings that its kernel does not depend on.
struct SliceChoice {
  int design, cut, sort;
  bool operator==(const SliceChoice &) const = default;
};

struct ProductShape {
  int64_t rows, cols, entries, width;
  ElementType type;
  /// Whether all rows of the operands start at multiples of 16 bytes.
  bool isAligned;
};

/// A way to choose among those, which means the same for every type and width.
struct SliceOption {
  std::string_view name;
  /// Nothing if it does not take the operands.
  std::optional<SliceChoice> choice;
};
/// There is one list for a single column, and one for all wider operands.
std::vector<SliceOption> sliceOptions(const ProductShape &shape,
                                      const DeviceInfo &device);

/// For a full SpGEMM.
struct SparseDesign {
  /// Its bins, and "stash" if it has one. SpGEMM/Precompiled.cpp defines them.
  std::string_view name;
  /// Of the result. Beyond these it may be a hundred times too slow.
  int64_t mostCols = INT64_MAX, mostRows = INT64_MAX;
  /// The shared memory that a block must have, if not every chip has enough.
  int64_t sharedBytes = 0;

  bool takes(int64_t rows, int64_t cols, const DeviceInfo &device) const {
    return cols <= mostCols && rows <= mostRows &&
           sharedBytes <= device.sharedBytesPerBlock;
  }
};
std::span<const SparseDesign> sparseDesigns();
/// The number of the one that takes what the others refuse.
int sparseFallback(int64_t rows, int64_t workspace);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PORTFOLIO_H
