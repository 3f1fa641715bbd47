//===- Pairs.cpp - Listing the products of an SpGEMM ----------------------===//

#include "Packer.h"
#include "ProductPacker.h"

#include "sparseditto/Runtime/PairFormat.h"
#include "sparseditto/Support/Parallel.h"

#include <array>
#include <bit>
#include <numeric>

using namespace sparseditto;

namespace {

struct Pair {
  int32_t column, ofA, ofB;
  bool isLast = false;
};

using Descriptor = std::array<int32_t, pairs::DescriptorWords>;

/// The chunks of some consecutive rows. Its numbers count from its own start.
class Section {
public:
  Section(int cut, int run) : cut(cut), run(run), size(size_t(32) * cut) {}
  void addRows(const CsrPattern &a, const CsrPattern &b, int32_t begin,
               int32_t end);

  std::vector<Descriptor> descriptors;
  std::vector<uint32_t> records, wide;
  int32_t entries = 0, pieces = 0, wideChunks = 0;

private:
  void addEntry(std::span<const Pair> terms);
  void orderPieces();
  void closeChunk(int32_t pieceCount = 0, int32_t firstPiece = 0);

  /// A lane has `cut` products, `run` of them consecutive.
  int cut, run;
  size_t size;
  std::vector<Pair> open;
  int32_t firstEntry = 0;
};

} // namespace

void Section::closeChunk(int32_t pieceCount, int32_t firstPiece) {
  if (open.empty())
    return;
  open.back().isLast = true;
  auto [leastA, mostA] = std::ranges::minmax(open, {}, &Pair::ofA);
  auto [leastB, mostB] = std::ranges::minmax(open, {}, &Pair::ofB);
  auto shift = int32_t(std::bit_width(uint32_t(mostA.ofA - leastA.ofA)));
  auto bitsOfB = int32_t(std::bit_width(uint32_t(mostB.ofB - leastB.ofB) | 1));
  bool isWide = shift + bitsOfB > 31;
  if (isWide) {
    shift = 0;
    wide.resize(wide.size() + size);
  }
  records.resize(records.size() + size);
  for (int i = 0; const Pair &pair : open) {
    size_t fromEnd =
        size - pairs::placeOf(i / run % 32, i / run / 32 * run + i % run, cut);
    ++i;
    uint32_t ofA = pair.ofA - leastA.ofA, ofB = pair.ofB - leastB.ofB;
    if (isWide)
      wide[wide.size() - fromEnd] = std::exchange(ofA, 0);
    records[records.size() - fromEnd] =
        (ofB << shift | ofA) << 1 | uint32_t(pair.isLast);
  }
  descriptors.push_back({firstEntry, leastA.ofA, leastB.ofB, shift,
                         isWide ? wideChunks++ : -1, pieceCount, firstPiece,
                         pieceCount ? pieces++ : 0});
  open.clear();
}

void Section::addEntry(std::span<const Pair> terms) {
  if (open.size() + terms.size() > size)
    closeChunk();
  if (open.empty())
    firstEntry = entries;
  ++entries;
  if (terms.size() <= size) {
    open.insert(open.end(), terms.begin(), terms.end());
    open.back().isLast = true;
    return;
  }
  auto count = int32_t(ceilDiv(std::ssize(terms), int64_t(size)));
  for (int32_t first = pieces; !terms.empty();) {
    std::span<const Pair> piece = terms.first(std::min(size, terms.size()));
    open.assign(piece.begin(), piece.end());
    closeChunk(count, first);
    terms = terms.subspan(piece.size());
  }
}

/// Pieces come first, since their entries take longest, and by their entries of
/// A, so that neighbouring warps read the same rows of B.
void Section::orderPieces() {
  if (!pieces)
    return;
  std::vector<size_t> order(descriptors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return descriptors[i][pairs::Pieces] ? descriptors[i][pairs::BaseOfA]
                                         : INT32_MAX;
  });
  std::vector oldDescriptors = descriptors;
  std::vector oldRecords = records;
  for (size_t to = 0; size_t from : order) {
    descriptors[to] = oldDescriptors[from];
    std::copy_n(&oldRecords[from * size], size, &records[to++ * size]);
  }
}

void Section::addRows(const CsrPattern &a, const CsrPattern &b, int32_t begin,
                      int32_t end) {
  std::vector<Pair> row;
  for (int32_t i = begin; i < end; ++i) {
    row.clear();
    for (int32_t p = a.rowPtr[i]; p < a.rowPtr[i + 1]; ++p)
      for (int32_t inner = a.colIdx[p], q = b.rowPtr[inner];
           q < b.rowPtr[inner + 1]; ++q)
        row.push_back({b.colIdx[q], p, q});
    std::ranges::sort(row, {}, [](const Pair &pair) {
      return int64_t(pair.column) << 32 | pair.ofA;
    });
    for (size_t first = 0, next = 0; first < row.size(); first = next) {
      while (next < row.size() && row[next].column == row[first].column)
        ++next;
      addEntry(std::span(row).subspan(first, next - first));
    }
  }
  closeChunk();
  orderPieces();
}

Status sparseditto::packPairs(ProductPacker &packer) {
  SD_ASSIGN(int cut, powerOfTwoOf(packer.call, "cut", 16));
  SD_ASSIGN(int run, powerOfTwoOf(packer.call, "run", cut));
  auto [cuts, products] = packer.cutRows(1 << 17);
  // Padding at most doubles the places, which kernels count in 32 bits.
  if (products > std::min(packer.mostBytes / 4, kMaxExtent / 4))
    return packer.refuse(products);
  // The records with their padding, and a row's pairs while they are sorted.
  SD_TRY(
      checkMemory(24 * products, concat("a list of ", products, " products")));
  std::vector<Section> sections(cuts.size() - 1, Section(cut, run));
  parallelFor(std::ssize(sections), 1, [&](int64_t i, int64_t) {
    sections[i].addRows(packer.a, packer.b, cuts[i], cuts[i + 1]);
  });

  int64_t entries = 0, pieces = 0, wideChunks = 0, chunks = 0, words = 0;
  for (Section &section : sections) {
    for (Descriptor &chunk : section.descriptors) {
      chunk[pairs::FirstEntry] += int32_t(entries);
      chunk[pairs::FirstPiece] += int32_t(pieces);
      chunk[pairs::Piece] += int32_t(pieces);
      if (chunk[pairs::WideChunk] >= 0)
        chunk[pairs::WideChunk] += int32_t(wideChunks);
    }
    entries += section.entries;
    pieces += section.pieces;
    wideChunks += section.wideChunks;
    chunks += std::ssize(section.descriptors);
    words += std::ssize(section.records) + std::ssize(section.wide);
  }
  // A piece also takes a counter and a sum.
  if (4 * (words + chunks * pairs::DescriptorWords + 3 * pieces) >
      packer.mostBytes)
    return packer.refuse(products);
  packer.addScalar("chunks", chunks);
  packer.addScalar("pieces", pieces);
  SD_TRY(packer.addBuffer("descriptors", sections, &Section::descriptors));
  SD_TRY(packer.addBuffer("records", sections, &Section::records));
  return packer.addBuffer("wide", sections, &Section::wide);
}
