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

#include <array>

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
std::span<const SpanDesign> spanDesigns(ElementType type);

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

/// By the number of neighbouring rows: their entries for each column that they
/// use.
using WindowReuse = std::array<double, 5>;

struct ProductShape {
  int64_t rows, cols, entries, width;
  ElementType type;
  /// Whether all rows of the operands start at multiples of 16 bytes.
  bool isAligned;
  WindowReuse windowReuse = {1, 1, 1, 1, 1};
};

/// The most promising first. A packer may still find that one does not suit.
std::vector<SliceChoice> chooseSlices(const ProductShape &shape,
                                      const DeviceInfo &device);

/// The designs of a full SpGEMM.
enum class SparseDesign : uint8_t {
  /// By the columns of the result.
  Tiny,
  Narrow,
  Medium,
  Wide,
  Huge,
  /// For few multiplications in a row, with few columns and with many.
  LightAndNarrow,
  LightAndWide,
  /// For heavy rows that are fewer than a GPU has multiprocessors.
  Clusters,
  /// For neighbouring rows that share their columns.
  Masks,
  /// It takes what the others refuse.
  Generic
};
/// From the shape of the result, an estimate of a row's multiplications, and
/// the left operand's reuse in windows of four rows.
SparseDesign chooseSparse(int64_t rows, int64_t cols, double products,
                          double reuse);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PORTFOLIO_H
