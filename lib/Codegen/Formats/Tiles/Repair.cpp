//===- Repair.cpp - A row of tiles, without tensor cores ------------------===//
//
// A tensor core multiplies holes too, and 0 times Inf is NaN. So an Inf or NaN
// spoils other rows of its window, but it never leaves one finite and wrong.
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

using namespace sparseditto;

namespace {

class RowRepair {
public:
  RowRepair(const TileBuffers &buffers, const TileDesign &design,
            const DenseTile &tile, Int row)
      : sums(buffers.k, buffers.part.settings.vector), k(buffers.k),
        buffers(buffers), design(design), tile(tile),
        group(row % design.height / 8), g(row % 8) {}

  void addLoose(Int window);
  void addChunk(Int number, const Ints &chunk, Int window, Int sharer, Int t);

  LongSums sums;

private:
  void add(Buffer<Real> place, Int column);

  KernelBuilder &k;
  const TileBuffers &buffers;
  const TileDesign &design;
  const DenseTile &tile;
  Int group, g;
};

} // namespace

static Int loadNarrow(Buffer<Int> start, Int index, int bytes) {
  return start.stride(index, bytes).loadBytes(bytes, {})[0];
}

void RowRepair::add(Buffer<Real> place, Int column) {
  Real value = convert(place.load(), k.elementType());
  sums.stretch.addProduct(value, tile.gather(column, k.isEntry(value)));
  sums.fold();
}

void RowRepair::addLoose(Int window) {
  Ints loose = buffers.loose(window);
  Int own = g / 2 * (design.height / 4) + group * 2 + g % 2;
  k.loop(own, loose[2] * design.height, design.height, [&](Int place) {
    add(buffers.values + (loose[1] + place),
        k.ints(buffers.part.name("looseColumns"))[loose[0] + place]);
  });
}

void RowRepair::addChunk(Int number, const Ints &chunk, Int window, Int sharer,
                         Int t) {
  Int warp = design.warpOf(window, sharer);
  Buffer<Int> header = buffers.records.stride(chunk[0], 16);
  Ints work = header.stride(warp, sizeof(TileWork)).loadMany(4);
  Int lane = g * 4 + t, none = k.integer(0);
  Var<Int> first(work[2]);
  if (design.hasBitmap)
    first.set(work[2] + loadNarrow(header + design.startsOffset() / 4,
                                   warp * 32 + lane, 2));
  Interleaving layout = design.interleaving();
  int perUnit = design.valuesInUnit();
  k.loop(none, work[1], 1, [&](Int round) {
    Buffer<Int> record =
        header.stride(work[0] + round * design.recordBytes(), 1);
    Int mask = design.hasBitmap ? loadNarrow(record + design.masksOffset() / 4,
                                             lane, design.maskBytes())
                                : Int();
    k.loop(none, k.integer(design.columns()), 1, [&](Int i) {
      Int unit = design.unitOf(i / perUnit / 2, group, i / perUnit % 2);
      Int bit = k.integer(1) << unit, inPiece = unit % layout.piece;
      Int offset = design.hasBitmap
                       ? popCount(mask & (bit - 1))
                       : (unit - inPiece) * 32 + lane * layout.piece + inPiece;
      k.when(design.hasBitmap ? (mask & bit) != 0 : Bool(), [&] {
        Int local = design.hasWarpgroups
                        ? (round * design.sharers + sharer) * design.depth() +
                              design.columnOf(t, i)
                        : loadNarrow(record, t * design.columns() + i, 2);
        add(buffers.values +
                (chunk[1] + (first.get() + offset) * perUnit + i % perUnit),
            buffers.columns[number * buffers.part.settings.panel + local]);
      });
    });
    first.set(first.get() + (design.hasBitmap ? popCount(mask)
                                              : k.integer(layout.stepSize())));
  });
}

Reals sparseditto::multiplyRowExactly(const TileBuffers &buffers,
                                      const TileDesign &design,
                                      const DenseTile &tile, const Ints &piece,
                                      Int row) {
  KernelBuilder &k = buffers.k;
  RowRepair repair(buffers, design, tile, row);
  Int window = row / design.height;
  if (design.loose)
    repair.addLoose(piece[0] * design.windows() + window);
  k.loop(piece[1], piece[1] + piece[2], 1, [&](Int first) {
    Var<Int> number(first);
    auto addChunk = [&] {
      Ints chunk = buffers.chunk(number.get());
      k.loop(k.integer(0), k.integer(4L * design.sharers), 1, [&](Int i) {
        repair.addChunk(number.get(), chunk, window, i / 4, i % 4);
      });
      number.set(chunk[2]);
    };
    k.loopWhile([&] { return number.get() >= 0; }, addChunk);
  });
  return repair.sums.finish().get();
}
