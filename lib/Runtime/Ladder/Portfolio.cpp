//===- Portfolio.cpp - The designs that are precompiled -------------------===//
//
// Designs were timed on 65 matrices of the training corpus on an H100. These
// are the few that together come nearest to the best of them all, in the order
// in which they add to that.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Runtime/Portfolio.h"

#include "sparseditto/Runtime/DevicePacking.h"

#include <algorithm>
#include <array>
#include <bit>

using namespace sparseditto;

static int accessOf(ElementType type) { return 16 / int(sizeOf(type)); }

/// Keeps what `list` gives for each type.
template <auto list>
static const auto &listed(ElementType type) {
  static const std::array all = {list(ElementType::F32), list(ElementType::F64),
                                 list(ElementType::F16),
                                 list(ElementType::BF16)};
  return all[int(type)];
}

static std::vector<SpanDesign> listSpans(ElementType type) {
  int access = accessOf(type), vector = std::max(access, 4);
  std::vector<SpanDesign> all = {{}};
  for (int width : {8, 16, 32, 64})
    all.push_back({{width / access, access, access}, width});
  all.insert(all.end(), {{{128 / vector, vector, access}, INT64_MAX},
                         {{4, 1}, 4},
                         {{8, 2}, 16},
                         {{32, 2}, INT64_MAX}});
  return all;
}

std::span<const SpanDesign> sparseditto::spanDesigns(ElementType type) {
  return listed<listSpans>(type);
}

namespace {

enum class RowKind : uint8_t {
  /// Runs of a row's entries are in flight together.
  Long,
  /// Several rows are.
  Short,
  /// The same, and all are about as long.
  Even
};

} // namespace

static SliceDesign forVector(ElementType type, RowKind rows, SliceIndex index) {
  if (rows == RowKind::Long)
    return {
        .index = index, .run = 2, .unroll = 4, .isStreamed = isDelta(index)};
  bool isEven = rows == RowKind::Even;
  return {.index = index,
          .streams = type == ElementType::F64 ? 2 : 4,
          .run = 1,
          .unroll = isEven ? 4 : 2,
          .occupancy = 4,
          .hasImplicitRows = isEven,
          .isStreamed = true};
}

/// For about `columns` columns. Left to itself, ptxas saves registers by having
/// fewer gathers in flight, so these all have an occupancy.
static SliceDesign forTile(ElementType type, int64_t columns, bool isAligned,
                           RowKind rows = RowKind::Long) {
  int access = accessOf(type), wide = std::min(2 * access, 8);
  auto tile = int(std::bit_ceil(
      uint64_t(std::clamp<int64_t>(columns, 8, int64_t(32) * wide))));
  int vector = tile <= 8 * access ? access : wide;
  Tiling tiling = isAligned       ? Tiling{tile / vector, vector, access}
                  : columns <= 4  ? Tiling{4, 1}
                  : columns <= 16 ? Tiling{8, 2}
                                  : Tiling{16, 4};
  SliceDesign design{tiling};
  design.occupancy = 4;
  if (isAligned && rows == RowKind::Short) {
    design.streams = 2;
    design.run = 1;
  } else if (tiling.vector <= std::min(access, 4)) {
    design.run = 4;
  }
  return design;
}

/// For aligned operands of 32 or 64 bits.
static SliceDesign forWindows(ElementType type, int64_t columns, int height) {
  int access = accessOf(type), lanes = columns >= int64_t(32) * access  ? 32
                                       : columns >= int64_t(8) * access ? 8
                                                                        : 2;
  return {{lanes, access, access}, SliceIndex::I32, height,         1,
          /*run=*/access,          /*unroll=*/1,    /*occupancy=*/4};
}

static std::vector<SliceDesign> listSlices(ElementType type) {
  std::vector<SliceDesign> all;
  auto add = [&](const SliceDesign &design) {
    if (!std::ranges::count(all, design))
      all.push_back(design);
  };
  add(forVector(type, RowKind::Long, SliceIndex::I32));
  add(forVector(type, RowKind::Long, SliceIndex::I16));
  add(forVector(type, RowKind::Short, SliceIndex::I32));
  for (RowKind rows : {RowKind::Long, RowKind::Short, RowKind::Even})
    add(forVector(type, rows, SliceIndex::Delta16));
  for (int columns = 4; columns <= 256; columns *= 2) {
    if (!isHalf(type))
      for (int height : {3, 4})
        add(forWindows(type, columns, height));
    add(forTile(type, columns, /*isAligned=*/false));
    for (RowKind rows : {RowKind::Short, RowKind::Long})
      add(forTile(type, columns, /*isAligned=*/true, rows));
  }
  return all;
}

std::span<const SliceDesign> sparseditto::sliceDesigns(ElementType type) {
  return listed<listSlices>(type);
}

namespace {

struct Chooser {
  /// The cut is that with which the GPU is just full, but at most `longest`.
  void add(const SliceDesign &design, int longest = 128) {
    double threads = device.multiprocessors * 1024.0;
    double even = double(shape.entries * shape.width) / design.vector / threads;
    auto cut = int(
        std::bit_floor(unsigned(std::clamp<double>(1.4 * even, 8, longest))));
    // Sorting saves holes where a slice has several rows, and costs locality.
    bool sorts = !design.hasImplicitRows && design.lanes < 32;
    std::span<const SliceDesign> all = sliceDesigns(shape.type);
    SliceChoice choice{int(std::ranges::find(all, design) - all.begin()), cut,
                       sorts ? kRowsArrangedTogether : 1};
    if (!std::ranges::count(choices, choice))
      choices.push_back(choice);
  }

  bool fitsL2(int64_t bytes) const {
    return double(bytes) < 0.6 * double(device.l2Bytes);
  }

  void chooseForVector() {
    using enum RowKind;
    bool isNarrow = shape.cols <= 1 << 16;
    if (!isNarrow &&
        !fitsL2(shape.entries * (4 + sizeOf(sumTypeOf(shape.type))))) {
      if (meanRow < 16)
        add(forVector(shape.type, Even, SliceIndex::Delta16));
      add(forVector(shape.type, meanRow < 5 ? Short : Long,
                    SliceIndex::Delta16),
          meanRow < 5 ? 8 : 32);
      add(forVector(shape.type, Short, SliceIndex::I32), 32);
    }
    SliceDesign plain = forVector(shape.type, Long,
                                  isNarrow ? SliceIndex::I16 : SliceIndex::I32);
    add(plain, 32);
    add(forVector(shape.type, Short, SliceIndex::I32), 8);
    add(plain);
  }

  void chooseForMatrix() {
    const WindowReuse &reuse = shape.windowReuse;
    // A column of a window costs about as much as five values beside its own.
    int height = 9 / reuse[4] < 8 / reuse[3] ? 4 : 3;
    if (shape.isAligned && !isHalf(shape.type) && reuse[height] > 0.6 * height)
      add(forWindows(shape.type, shape.width, height));

    RowKind usual = meanRow < 8 ? RowKind::Short : RowKind::Long;
    auto tiled = [&](int64_t columns, RowKind rows) {
      return forTile(shape.type, std::min(columns, shape.width),
                     shape.isAligned, rows);
    };
    // A large operand is read in whole rows, unless those are read so often
    // that a narrow tile of them had better stay in L2.
    bool isLarge = !fitsL2(shape.cols * shape.width * sizeOf(shape.type));
    int64_t narrow = 128 / sizeOf(shape.type);
    bool staysInL2 = meanRow >= 24 && fitsL2(shape.cols * 128);
    int64_t first = !isLarge ? 2 * narrow : staysInL2 ? narrow : 256;
    add(tiled(first, usual));
    for (int64_t columns : {int64_t(256), narrow, 2 * narrow})
      add(tiled(columns, usual));
    add(tiled(first, usual == RowKind::Long ? RowKind::Short : RowKind::Long),
        32);
    add(tiled(first, usual), 32);
  }

  const ProductShape &shape;
  const DeviceInfo &device;
  double meanRow =
      double(shape.entries) / double(std::max<int64_t>(shape.rows, 1));
  std::vector<SliceChoice> choices = {};
};

} // namespace

std::vector<SliceChoice> sparseditto::chooseSlices(const ProductShape &shape,
                                                   const DeviceInfo &device) {
  Chooser chooser{shape, device};
  shape.width == 1 ? chooser.chooseForVector() : chooser.chooseForMatrix();
  return std::move(chooser.choices);
}

/// It mostly follows decision trees that were fitted to 118 matrices of the
/// training corpus.
SparseDesign sparseditto::chooseSparse(int64_t rows, int64_t cols,
                                       double products, double reuse) {
  using enum SparseDesign;
  if (cols > 6144 && cols <= 1 << 22 && products > 128 && reuse > 1.8)
    return Masks;
  if (cols > 1 << 18)
    return Huge;
  if (products <= 64)
    return cols > 20480 ? LightAndWide : LightAndNarrow;
  if (rows <= 128 && cols <= 6144 && products > 4096)
    return Clusters;
  if (cols <= 1024 && products > 256)
    return Tiny;
  return cols <= 6144 ? Narrow : cols <= 20480 ? Medium : Wide;
}
