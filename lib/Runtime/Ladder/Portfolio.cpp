//===- Portfolio.cpp - The designs that are precompiled -------------------===//
//
// The slice designs are the most frequent winners of the training records among
// those that can be packed on the GPU. The order in which they are tried comes
// from measurements on an H100.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Runtime/Portfolio.h"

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

/// For about `columns` columns.
static SliceDesign forTile(ElementType type, int64_t columns, bool isAligned) {
  if (!isAligned)
    return {columns <= 4    ? Tiling{4, 1}
            : columns <= 16 ? Tiling{8, 2}
                            : Tiling{16, 4}};
  int access = accessOf(type), wide = std::min(2 * access, 8);
  auto tile = int(std::bit_ceil(
      uint64_t(std::clamp<int64_t>(columns, 8, int64_t(32) * wide))));
  int vector = tile <= 8 * access ? access : wide;
  return {{tile / vector, vector, access}};
}

static SliceDesign forVector(SliceIndex index, bool isStreamed,
                             bool isRegular) {
  return {.index = index,
          .streams = isRegular ? 2 : 1,
          .run = isRegular ? 1 : 2,
          .unroll = 4,
          .hasImplicitRows = isRegular,
          .isStreamed = isStreamed};
}

static std::vector<SliceDesign> listSlices(ElementType type) {
  std::vector<SliceDesign> all;
  for (SliceIndex index : {SliceIndex::I32, SliceIndex::I16})
    all.push_back(forVector(index, false, false));
  for (SliceIndex index :
       {SliceIndex::I32, SliceIndex::I16, SliceIndex::Delta16})
    all.push_back(forVector(index, true, false));
  for (SliceIndex index : {SliceIndex::I32, SliceIndex::Delta16})
    all.push_back(forVector(index, true, true));
  for (bool isAligned : {true, false})
    for (int columns = 4; columns <= 256; columns *= 2)
      if (SliceDesign own = forTile(type, columns, isAligned);
          own != all.back())
        all.push_back(own);
  return all;
}

std::span<const SliceDesign> sparseditto::sliceDesigns(ElementType type) {
  return listed<listSlices>(type);
}

namespace {

struct Chooser {
  /// The entries for each slot with which the GPU is just full, times `scale`.
  int cutFor(const SliceDesign &design, double scale) const {
    double threads = device.multiprocessors * 1024.0;
    double even = double(shape.entries * shape.width) / design.vector / threads;
    return int(std::bit_floor(unsigned(
        scale * std::clamp(1.4 * even, shape.width == 1 ? 8.0 : 4.0, 128.0))));
  }

  void add(const SliceDesign &design, bool sorts, double scale = 1) {
    std::span<const SliceDesign> all = sliceDesigns(shape.type);
    int slots = 32 / design.lanes;
    SliceChoice choice{int(std::ranges::find(all, design) - all.begin()),
                       cutFor(design, scale),
                       sorts && slots > 1 ? 32 * slots : 1};
    if (!std::ranges::count(choices, choice))
      choices.push_back(choice);
  }

  void chooseForVector() {
    int64_t bytes = shape.entries * (4 + sizeOf(sumTypeOf(shape.type)));
    bool isStreamed = 2 * bytes > device.l2Bytes,
         isNarrow = shape.cols <= 1 << 16;
    SliceIndex plain = isNarrow ? SliceIndex::I16 : SliceIndex::I32;
    if (isStreamed && !isNarrow)
      for (SliceIndex index : {SliceIndex::Delta16, plain}) {
        if (meanRow < 16)
          add(forVector(index, true, true), false);
        add(forVector(index, true, false), true);
      }
    for (double scale : {1.0, 0.5, 2.0})
      add(forVector(plain, isStreamed, false), true, scale);
  }

  void chooseForMatrix() {
    auto tiled = [&](int64_t columns) {
      return forTile(shape.type, std::min(columns, shape.width),
                     shape.isAligned);
    };
    // Where rows of the operand are read often, a tile of them stays in L2.
    int64_t first = 128;
    while (meanRow >= 24 && first > 32 &&
           double(shape.cols * first * sizeOf(shape.type)) >
               0.6 * double(device.l2Bytes))
      first /= 2;
    add(tiled(first), true);
    add(tiled(first), true, 0.25);
    for (int64_t columns : {64, 256, 32})
      add(tiled(columns), true);
    add(tiled(first), false);
    add(tiled(first), true, 2);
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
