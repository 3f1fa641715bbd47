//===- Panels.cpp - Cutting an SpGEMM into panels of columns --------------===//

#include "SpGEMMPacker.h"

#include "sparseditto/Runtime/PanelFormat.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <array>
#include <numeric>

using namespace sparseditto;

static constexpr int kSlots = 32;

namespace {

/// The entries of one row of B in one panel.
struct Piece {
  int32_t panel, begin, length, firstStep;
  int32_t steps() const { return (length + kSlots - 1) / kSlots; }
};

struct CutRows {
  CutRows(const CsrPattern &b, int width);
  std::span<const Piece> of(int32_t row) const {
    return std::span(pieces).subspan(starts[row],
                                     starts[row + 1] - starts[row]);
  }
  std::vector<Piece> pieces;
  std::vector<size_t> starts = {0};
  int64_t steps = 1;
};

using Item = std::array<int32_t, panels::ItemWords>;

struct Section {
  void addRow(const CsrPattern &a, const CutRows &b, int32_t row, int width);

  std::vector<Item> items;
  std::vector<std::array<int32_t, 2>> steps;
  /// While a row is added: a panel, a first slot and an entry of A.
  std::vector<std::array<int32_t, 3>> own;
};

} // namespace

CutRows::CutRows(const CsrPattern &b, int width) {
  for (int32_t row = 0; row < b.rows; ++row) {
    for (int32_t q = b.rowPtr[row], end = b.rowPtr[row + 1]; q < end;) {
      Piece &piece =
          pieces.emplace_back(Piece{b.colIdx[q] / width, q, 0, int32_t(steps)});
      for (int64_t stop = int64_t(piece.panel + 1) * width;
           q < end && b.colIdx[q] < stop; ++q)
        ++piece.length;
      steps += piece.steps();
    }
    starts.push_back(pieces.size());
  }
}

void Section::addRow(const CsrPattern &a, const CutRows &b, int32_t row,
                     int width) {
  own.clear();
  for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p)
    for (const Piece &piece : b.of(a.colIdx[p]))
      for (int32_t i = 0; i < piece.steps(); ++i)
        own.push_back({piece.panel, (piece.firstStep + i) * kSlots, p});
  std::ranges::stable_sort(own, {}, [](const auto &step) { return step[0]; });
  for (int32_t last = -1; auto [panel, slot, entry] : own) {
    if (std::exchange(last, panel) != panel)
      items.push_back({row, panel * width, int32_t(steps.size()), 0});
    ++items.back()[panels::Steps];
    steps.push_back({slot, entry});
  }
}

/// Deals a piece's entries out by banks, so that few of a step's sums share
/// one.
static void deal(const CsrPattern &b, const Piece &piece, int width,
                 std::span<int32_t> sources, std::span<uint16_t> places) {
  auto placeOf = [&](int32_t q) { return b.colIdx[q] - piece.panel * width; };
  std::array<int32_t, kSlots + 1> turns{};
  for (int32_t q = piece.begin; q < piece.begin + piece.length; ++q)
    ++turns[placeOf(q) % kSlots + 1];
  std::partial_sum(turns.begin(), turns.end(), turns.begin());
  for (int32_t q = piece.begin; q < piece.begin + piece.length; ++q) {
    int32_t turn = turns[placeOf(q) % kSlots]++;
    int32_t slot = (piece.firstStep + turn % piece.steps()) * kSlots +
                   turn / piece.steps();
    sources[slot] = q;
    places[slot] = uint16_t(placeOf(q));
  }
}

Status sparseditto::packPanels(SpGEMMPacker &packer) {
  SD_ASSIGN(int width, packer.parameter("panel", 1, panels::kPadding));
  const CsrPattern &a = packer.a, &b = packer.b;
  SD_TRY(checkMemory(32 * b.entries(),
                     concat("the panels of ", b.entries(), " entries")));
  CutRows rows(b, width);
  auto [cuts, products] = packer.cutRows(1 << 21);
  int64_t slots = rows.steps * kSlots, steps = 0;
  for (int32_t inner : a.colIdx)
    if (std::span own = rows.of(inner); !own.empty())
      steps += int64_t(own.back().firstStep) + own.back().steps() -
               own.front().firstStep;
  // A slot also takes a value, and an item the bounds of its entries.
  int64_t bytes =
      slots * (4 + 2 + 8) + 8 * steps +
      32 * std::min(steps, a.rows * ceilDiv(int64_t(b.cols), int64_t(width)));
  if (bytes > packer.mostBytes || std::max(slots, steps) > kMaxExtent)
    return packer.refuse(products);
  SD_TRY(
      checkMemory(2 * bytes, concat("the steps of ", products, " products")));

  std::vector<int32_t> sources(b.entries() ? slots : 0);
  std::vector<uint16_t> places(sources.size(), panels::kPadding);
  parallelFor(std::ssize(rows.pieces), 1024, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      deal(b, rows.pieces[i], width, sources, places);
  });
  std::vector<Section> sections(cuts.size() - 1);
  parallelFor(std::ssize(sections), 1, [&](int64_t i, int64_t) {
    for (int32_t row = cuts[i]; row < cuts[i + 1]; ++row)
      sections[i].addRow(a, rows, row, width);
  });
  std::vector<Item> items;
  int32_t longestRow = 0;
  for (int32_t before = 0; const Section &section : sections) {
    for (Item item : section.items) {
      item[panels::FirstStep] += before;
      items.push_back(item);
      longestRow = std::max(longestRow, a.rowLength(item[panels::Row]));
    }
    before += int32_t(section.steps.size());
  }
  std::ranges::stable_sort(items, std::greater(), [](const Item &item) {
    return item[panels::Steps];
  });
  packer.addScalar("longestRow", longestRow);
  packer.addScalar("itemCount", std::ssize(items));
  packer.addScalar("sourceCount", std::ssize(sources));
  SD_TRY(packer.addBuffer("items", items));
  SD_TRY(packer.addBuffer("sources", sources));
  SD_TRY(packer.addBuffer("places", places));
  return packer.addJoined("steps", sections, &Section::steps);
}
