//===- Coo.cpp - Equal shares of entries, joined by atomics ---------------===//
//
// Each slot sums its entries while their row stays the same, so rows of any
// length are balanced with no classes and no padding.
//
//===----------------------------------------------------------------------===//

#include "SliceReader.h"
#include "sparseditto/Codegen/DenseOperandFormat.h"
#include "sparseditto/Codegen/Mappings.h"

using namespace sparseditto;

static void emitSlice(KernelBuilder &k, const Part &part, Int slice) {
  const Settings &s = part.settings;
  DenseTile tile(k, part);
  Share share(k, part, slice, tile.slot);
  Interleaving layout(s.slots(), s.run, sizeof(int32_t));
  Buffer<Int> cellRows =
      k.ints(part.name("cellRows")) + slice * (int64_t(s.slots()) * s.cut);
  cellRows = cellRows + tile.slot * layout.piece;
  Ints rows;
  for (int cell = 0; cell < s.cut; cell += layout.piece)
    rows.append((cellRows + (cell / s.run * layout.stepSize() +
                             layout.offset(0, cell % s.run)))
                    .loadMany(layout.piece, part.matrixLoad<Int>()));
  part.awaitOperands(k);

  Sums sums(k, s.vector);
  share.multiply(tile, sums, [&](int cell) {
    if (cell + 1 < s.cut)
      k.when(rows[cell] != rows[cell + 1], [&] {
        tile.addAtomically(rows[cell], sums.get());
        sums.clear();
      });
  });
  // Within a long row, all slots would contend for the same elements.
  Int row = rows.back();
  Bool differs =
      k.ballot(row != k.shuffle(KernelBuilder::Shuffle::From, row, 0)) != 0;
  k.when(!differs, [&] { sums.reduce(s.slots(), s.lanes); });
  k.when(differs | (tile.slot == 0),
         [&] { tile.addAtomically(row, sums.get()); });
}

static void proposeCoo(const Workload &w, Designs &out) {
  Settings s = mapping(w);
  s.layout = "coo";
  s.split = Split::Entries;
  s.combine = Combine::Atomic;
  s.index = plainIndex(w);
  s.cut = std::clamp(fillingCut(w, s), 4, 16);
  s.run = 4;
  s.unroll = std::min(2, s.cut / 4);
  out.push_back({s});
}

namespace {

class Coo final : public DenseOperandFormat {
public:
  Coo()
      : DenseOperandFormat(
            "coo", Split::Entries,
            {"index", "order", "run", "cut", "combine", "unroll"},
            "`layout = coo` fills slices with consecutive entries, each with "
            "the number of its row.") {}

private:
  Status verifyPart(const Settings &s) const override {
    SD_TRY(require(s.combine == Combine::Atomic,
                   "layout = coo needs combine = atomic"));
    return Share::verify(s);
  }
  std::vector<Strategy> strategies() const override {
    return {{"coo", proposeCoo, [](const Workload &w) {
               return w.f.rowSpread > 1 && w.width > 32;
             }}};
  }
  bool takesSomeRows() const override { return true; }
  double extraBytes(const Workload &, double cells) const override {
    return 4 * cells;
  }

  PartLaunch prepare(const Part &part, const DeviceInfo &,
                     Program &program) const override {
    program.packers.push_back(SliceReader::packerCall("coo", part));
    return {part.name("sliceCount"), part.settings.warps()};
  }

  void emit(KernelBuilder &k, const Part &part, Int block) const override {
    Int slice = block * part.settings.warps();
    slice = slice + k.warpId();
    k.when(
        slice < k.scalar(part.name("sliceCount")),
        [&] { emitSlice(k, part, slice); }, [&] { part.awaitOperands(k); });
  }
};

} // namespace

SD_DEFINE_FORMAT(coo, Coo)
