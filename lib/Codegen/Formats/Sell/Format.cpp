//===- Format.cpp - The rules and moves of padded slices ------------------===//

#include "../SliceReader.h"
#include "Sell.h"

using namespace sparseditto;

Status PaddedRows::verifyPart(const Settings &s) const {
  SD_TRY(inRange("block_cols", s.blockCols, 1, 8));
  if (s.index == IndexCode::Diagonal)
    SD_TRY(require(s.order == RowOrder::Natural && !s.sort && s.team == 1 &&
                       s.blockRows == 1 && s.blockCols == 1 &&
                       s.combine == Combine::Ordered && s.cluster == 1,
                   "index = diagonal takes no order, sort, team, block_rows, "
                   "block_cols, combine or cluster"));
  SD_TRY(require(s.index != IndexCode::Gap8 || s.blockRows * s.blockCols == 1,
                 "index = gap8 takes no block_rows or block_cols"));
  // These bound the size of the kernel, far beyond what fits in registers.
  SD_TRY(require(s.streams * s.blockRows * s.vector <= 128,
                 "streams * block_rows * vector must be at most 128"));
  return require(s.unroll * s.run * s.streams * s.blockCols *
                         (s.blockRows + s.vector) <=
                     256,
                 "unroll * run * streams * block_cols * (block_rows + vector) "
                 "must be at most 256");
}

Status PaddedRows::checkPart(const Part &part) const {
  return require(part.settings.index != IndexCode::Diagonal ||
                     SliceReader::hasImplicitRows(part),
                 "in a composite, index = diagonal needs layout = sell");
}

bool PaddedRows::suitsPart(const Workload &w, const Settings &s,
                           double longestRow) const {
  return (s.blockCols == 1 || s.blockCols <= w.f.cols) &&
         (s.index != IndexCode::Diagonal ||
          (w.f.diagonalFill > 0.25 &&
           longestRow <= longestChain(w.signature.type)));
}

void PaddedRows::move(Moves &m) const {
  DenseOperandFormat::move(m);
  const Workload &w = m.w;
  const Settings &s = m.origin.front();
  if (w.isVector() && hasNarrowGaps(w))
    m.set(&Settings::index, IndexCode::Gap8);
  if (s.blockCols == 1 && s.blockRows % 2 == 0 && s.blockRows <= 4)
    m.set(&Settings::blockRows, 3);
  if (s.blockCols == 1 && (s.blockRows > 1 || w.windowReuse(2) > 1.15 ||
                           s.order == RowOrder::Clustered))
    m.doubleAndHalve(&Settings::blockRows);
}

namespace {

class Sell final : public PaddedRows {
public:
  Sell()
      : PaddedRows(kSell, Split::Rows,
                   {"index", "order", "sort", "panel", "block_rows",
                    "block_cols", "run", "team", "cut", "streams", "flow",
                    "combine", "cluster", "unroll", "prefetch", "lookahead"},
                   "`layout = sell` stores rows in slices, one for each warp, "
                   "interleaved so that the warp's loads coalesce. It pads a "
                   "slice to its longest row. With `block_rows` and "
                   "`block_cols` it is BSR or row windows.") {}

  const Setting &head =
      declare({"head", Group::Repr, Domain::flag(), 0,
               "store each slice's first round where it needs no descriptor"});
  const Setting &backward =
      declare({"backward", Group::Schedule, Domain::flag(), 0,
               "start with the last rows, whose operands the kernel before has "
               "left in L2"});

private:
  Status verifyPart(const Settings &s) const override {
    SD_TRY(
        require(s.cut >= s.run, "layout = sell needs a cut of at least run"));
    SD_TRY(require(!s.panel || s.combine == Combine::Atomic,
                   "panels need combine = atomic"));
    SD_TRY(require(s.cluster == 1 || s.combine == Combine::Ordered,
                   "clusters need combine = ordered"));
    SD_TRY(require(s.cluster * s.warps() <= 128,
                   "cluster * block must be at most 4096 threads"));
    SD_TRY(require(s.index != IndexCode::I16 || s.panel <= 1 << 16,
                   "index = i16 needs a panel of at most 65536 columns"));
    SD_TRY(require(s.flow != Flow::Staged || !(head.get(s) || backward.get(s)),
                   "flow = staged takes no head or backward"));
    if (s.flow == Flow::Staged)
      SD_TRY(require(
          s.panel &&
              (s.index == IndexCode::I16 || s.index == IndexCode::Gap8) &&
              s.blockCols == 1 && !s.lookahead,
          "flow = staged needs a panel and index = i16 or gap8, and takes no "
          "block_cols or lookahead"));
    else
      SD_TRY(require(!s.panel || s.index != IndexCode::I16,
                     "index = i16 in panels needs flow = staged"));
    return PaddedRows::verifyPart(s);
  }

  std::vector<Strategy> strategies() const override { return sellStrategies(); }

  double cellFill(const Workload &w, const Settings &s) const override {
    if (s.index == IndexCode::Diagonal)
      return w.f.diagonalFill;
    double ofRuns =
        (w.f.meanRow + 0.01) / (w.f.meanRow + 0.01 + (s.run - 1) / 2.0);
    return ofRuns * (s.sort ? 0.95
                            : std::pow(w.f.sellFill32,
                                       s.slots() * s.streams > 4 ? 1 : 0.4));
  }

  void move(Moves &m) const override {
    PaddedRows::move(m);
    const Workload &w = m.w;
    const Settings &s = m.origin.front();
    if (s.cluster > 1 ||
        (w.fitsL2() && w.f.maxRow > s.warps() * s.slots() * s.cut))
      m.doubleAndHalve(&Settings::cluster);
    int window = s.slots() * s.streams * s.blockRows;
    if (s.sort && s.sort < w.f.rows)
      for (int sort : {s.sort * 8, s.sort / 4, 0})
        m.set(&Settings::sort, sort);
    else
      for (int sort : {window * s.warps(), window * 128, s.sort ? 0 : 1 << 30})
        m.set(&Settings::sort, sort);
    if (s.panel)
      for (int panel : {s.panel * 2, s.panel / 8 * 4})
        m.set(&Settings::panel, panel);
    else if (w.f.maxRow > 2 * s.warps() * s.slots() * s.cut)
      m.set(&Settings::combine,
            s.combine == Combine::Atomic ? Combine::Ordered : Combine::Atomic);
  }

  /// A staged panel keeps its share of the shared memory.
  void repairPart(const Settings &before, Settings &part) const override {
    if (part.flow == Flow::Staged && part.panel == before.panel)
      part.panel =
          int(int64_t(part.panel) * before.tile() / part.tile()) / 4 * 4;
  }
};

class Ell final : public PaddedRows {
public:
  Ell()
      : PaddedRows(
            kEll, Split::Rows,
            {"index", "order", "block_rows", "block_cols", "run", "team",
             "streams", "unroll", "prefetch", "lookahead"},
            "`layout = ell` is like `sell`, but pads all slices to one length, "
            "which spares their descriptors. With blocks it is Blocked-ELL.") {}

private:
  std::vector<Strategy> strategies() const override { return ellStrategies(); }

  double cellFill(const Workload &w, const Settings &s) const override {
    return s.index == IndexCode::Diagonal
               ? w.f.diagonalFill
               : (w.f.meanRow + 0.01) / (w.f.maxRow + 0.01);
  }

  bool suitsPart(const Workload &w, const Settings &s,
                 double longestRow) const override {
    return PaddedRows::suitsPart(w, s, longestRow) &&
           longestRow <=
               std::min<double>(3 * w.f.meanRow + 4,
                                longestChain(w.signature.type) * s.team);
  }
};

} // namespace

SD_DEFINE_FORMAT(sell, Sell)
SD_DEFINE_FORMAT(ell, Ell)

const SellFlags &sparseditto::sellFlags() {
  const auto &sell = static_cast<const Sell &>(formats::sell());
  static const SellFlags flags{sell.head, sell.backward};
  return flags;
}
