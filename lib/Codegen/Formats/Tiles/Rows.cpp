//===- Rows.cpp - From the sums of tiles to y -----------------------------===//

#include "Tiles.h"

using namespace sparseditto;

bool sparseditto::hasImplicitTileRows(const Part &part) {
  return part.settings.order == RowOrder::Natural && part.takesAllRows();
}

void TileRows::finish(const TileBuffers &buffers, const TileDesign &design,
                      const Ints &piece) const {
  KernelBuilder &k = buffers.k;
  const Part &part = buffers.part;
  auto numberOf = [&](Int i) {
    Int position = piece[0] * design.blockRows() + rowAt(i);
    if (hasImplicitTileRows(part))
      return select(position < k.scalar("rows"), position, k.integer(-1));
    return (k.ints(part.name("rows")) + position).load(Part::descriptorLoad());
  };
  Ints numbers;
  for (int64_t i = 0; i < std::ssize(sums); ++i)
    numbers.push_back(numberOf(k.integer(i)));
  Var<Int> spoilt(k.integer(0));
  for (size_t i = 0; i < sums.size(); ++i)
    k.when(numbers[i] >= 0, [&] {
      Real zero = k.real(0), probe = zero;
      Reals values;
      for (Real sum : sums[i]) {
        probe = fma(sum, zero, probe);
        values.push_back(TileSums::unscale(design, sum));
      }
      k.when(
          probe == zero, [&] { tile.store(numbers[i], values); },
          [&] { spoilt.set(spoilt.get() | (1 << i)); });
    });
  k.loopWhile([&] { return spoilt.get() != 0; },
              [&] {
                Int i = k.integer(31) - leadingZeros(spoilt.get());
                spoilt.set(spoilt.get() ^ (k.integer(1) << i));
                Reals exact =
                    multiplyRowExactly(buffers, design, tile, piece, rowAt(i));
                tile.store(numberOf(i), exact);
              });
}

static int64_t paddedWidth(const Part &part) {
  return int64_t(llvm::alignTo(part.signature.width, part.settings.tile()));
}

int64_t sparseditto::partialBytes(const Part &part, const TileDesign &design) {
  return design.blockRows() * paddedWidth(part) * part.elementBytes();
}

/// Where the thread's sums of one row lie, in pieces of up to 16 bytes that the
/// lanes of its slot access together.
static llvm::SmallVector<Buffer<Real>, 4>
partialSums(const TileBuffers &buffers, const TileDesign &design,
            const DenseTile &tile, Int tileNumber, Int block, Int row) {
  const Part &part = buffers.part;
  int piece = std::min(part.settings.vector, 16 / part.elementBytes());
  Buffer<Real> start = (buffers.k.reals(part.name("partials")) +
                        (tileNumber * design.tile + tile.laneInSlot * piece))
                           .stride(block * design.blockRows() + row,
                                   paddedWidth(part) * part.elementBytes());
  llvm::SmallVector<Buffer<Real>, 4> places;
  for (int first = 0; first < design.tile; first += piece * part.settings.lanes)
    places.push_back(start + first);
  return places;
}

void TileRows::leave(const TileBuffers &buffers, const TileDesign &design,
                     Int block, Int tileNumber) const {
  for (auto [i, own] : llvm::enumerate(sums)) {
    auto places = partialSums(buffers, design, tile, tileNumber, block,
                              rowAt(buffers.k.integer(int64_t(i))));
    size_t piece = own.size() / places.size();
    for (auto [j, place] : llvm::enumerate(places))
      place.store(llvm::ArrayRef(own).slice(j * piece, piece));
  }
}

/// A warp has one row, and its slots take turns at the blocks.
Result<LaunchStep> sparseditto::buildTileJoin(const Part &part, Plan &plan) {
  constexpr int kWarps = 8;
  const Settings &s = part.settings;
  TileDesign design(s, part.signature);
  KernelBuilder k("join_tiles_" + part.prefix, kWarps * kWarpSize,
                  part.signature.type);
  if (s.overlap)
    k.gridRelease();
  TileBuffers buffers(k, part);
  DenseTile tile(k, part);
  Int position = k.blockId() * kWarps + k.warpId(),
      row = position % design.blockRows();
  Ints piece = k.ints(part.name("joins"))
                   .stride(position / design.blockRows(), sizeof(TilePiece))
                   .loadMany(4, Part::descriptorLoad());
  part.awaitOperands(k);

  int inFlight = std::clamp(16 / s.vector, 2, 4);
  LongSums ofSlot(k, s.vector);
  k.loop(tile.slot, piece[2], int64_t(s.slots()) * inFlight, [&](Int first) {
    llvm::SmallVector<Reals> found;
    for (int64_t i = 0; i < inFlight; ++i) {
      Int own = first + i * s.slots();
      auto places =
          partialSums(buffers, design, tile, k.blockIdY(), piece[1] + own, row);
      Reals &sums = found.emplace_back();
      for (Buffer<Real> place : places)
        sums.append(place.loadMany(s.vector / int(places.size()),
                                   {.active = i ? own < piece[2] : Bool()}));
    }
    for (const Reals &sums : found)
      ofSlot.stretch.add(sums);
    k.when(piece[2] > s.slots() * inFlight, [&] { ofSlot.fold(); });
  });
  const Sums &sums = ofSlot.finish();
  sums.reduce(s.slots(), s.lanes);
  k.when(tile.slot == 0, [&] {
    TileRows{tile, {sums.get()}, [&](Int) { return row; }}.finish(
        buffers, design, piece);
  });
  SD_ASSIGN(LaunchStep launch,
            finishLaunch(k, plan,
                         concat(part.name("joinCount"), " * ",
                                design.blockRows() / kWarps),
                         0, s.overlap));
  launch.gridY = part.tiles();
  return launch;
}
