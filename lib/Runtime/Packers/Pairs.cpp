//===- Pairs.cpp - Listing the products of an SpGEMM ----------------------===//

#include "SpGEMMPacker.h"

#include "sparseditto/Runtime/PairFormat.h"
#include "sparseditto/Support/Parallel.h"

#include <array>
#include <atomic>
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
  Section(int cut, int run, bool isStaged)
      : cut(cut), run(run), isStaged(isStaged), size(size_t(32) * cut) {}
  void addRows(const CsrPattern &a, const CsrPattern &b, int32_t begin,
               int32_t end);

  std::vector<Descriptor> descriptors;
  std::vector<uint32_t> records, wide, stretches;
  int32_t entries = 0, pieces = 0, wideChunks = 0;

private:
  void addEntry(std::span<const Pair> terms);
  void orderPieces();
  void closeChunk(int32_t pieceCount = 0, int32_t firstPiece = 0);
  void writePairs(Descriptor &chunk);
  void writeStretches(Descriptor &chunk);

  /// A lane has `cut` products, `run` of them consecutive.
  int cut, run;
  bool isStaged;
  size_t size;
  std::vector<Pair> open;
  int32_t firstEntry = 0, bEntries = 0;
};

} // namespace

void Section::closeChunk(int32_t pieceCount, int32_t firstPiece) {
  if (open.empty())
    return;
  open.back().isLast = true;
  Descriptor &chunk = descriptors.emplace_back();
  chunk[pairs::FirstEntry] = firstEntry;
  chunk[pairs::Pieces] = pieceCount;
  chunk[pairs::FirstPiece] = firstPiece;
  chunk[pairs::Piece] = pieceCount ? pieces++ : 0;
  isStaged ? writeStretches(chunk) : writePairs(chunk);
  open.clear();
}

/// Sets the chunk's bases and shift. Returns whether `bits` hold both entries.
static bool findBases(std::span<const Pair> terms, int bits,
                      Descriptor &chunk) {
  auto [leastA, mostA] = std::ranges::minmax(terms, {}, &Pair::ofA);
  auto [leastB, mostB] = std::ranges::minmax(terms, {}, &Pair::ofB);
  chunk[pairs::BaseOfA] = leastA.ofA;
  chunk[pairs::BaseOfB] = leastB.ofB;
  chunk[pairs::Shift] =
      int32_t(std::bit_width(uint32_t(mostA.ofA - leastA.ofA)));
  auto bitsOfB = int32_t(std::bit_width(uint32_t(mostB.ofB - leastB.ofB) | 1));
  return chunk[pairs::Shift] + bitsOfB <= bits;
}

void Section::writePairs(Descriptor &chunk) {
  bool isWide = !findBases(open, 31, chunk);
  chunk[pairs::WideChunk] = isWide ? wideChunks++ : -1;
  if (isWide) {
    chunk[pairs::Shift] = 0;
    wide.resize(wide.size() + size);
  }
  records.resize(records.size() + size);
  for (int i = 0; const Pair &pair : open) {
    size_t fromEnd =
        size - pairs::placeOf(i / run % 32, i / run / 32 * run + i % run, cut);
    ++i;
    uint32_t ofA = pair.ofA - chunk[pairs::BaseOfA],
             ofB = pair.ofB - chunk[pairs::BaseOfB];
    if (isWide)
      wide[wide.size() - fromEnd] = std::exchange(ofA, 0);
    records[records.size() - fromEnd] =
        (ofB << chunk[pairs::Shift] | ofA) << 1 | uint32_t(pair.isLast);
  }
}

void Section::writeStretches(Descriptor &chunk) {
  records.resize(records.size() + pairs::stagedWords(cut));
  std::span own = std::span(records).last(pairs::stagedWords(cut));
  auto *ends = reinterpret_cast<uint8_t *>(&own[pairs::kEnds]);
  auto *places = reinterpret_cast<uint8_t *>(&own[pairs::kPlaces]);
  auto count = int(open.size());
  std::array<int64_t, 256> order;
  std::iota(order.begin(), order.end(), 0);
  for (int i = 0; i < count; ++i) {
    ends[size_t(i / cut) * 2] |= uint8_t(open[i].isLast) << i % cut;
    order[i] |= int64_t(open[i].ofA) << 8;
  }
  for (int i = 2; i < 64; i += 2)
    ends[i + 1] = uint8_t(ends[i - 1] + std::popcount(ends[i - 2]));
  std::sort(order.begin(), order.begin() + count);
  std::vector<Pair> firsts;
  for (int number = 0; number < int(size); ++number) {
    auto i = int(order[number] & 255);
    places[number % 32 * cut + number / 32] =
        uint8_t(pairs::placeOf(i / cut, i % cut, cut));
    // Padding keeps its number, and reads on for as long as B lasts.
    if (i >= count ? firsts.back().ofB + number < bEntries
                   : number && firsts.back().ofA == open[i].ofA)
      continue;
    Pair first = i < count
                     ? open[i]
                     : Pair{0, open[0].ofA, std::max(0, bEntries - int(size))};
    own[number / 32] |= 1U << number % 32;
    firsts.push_back({0, first.ofA, first.ofB - number});
  }
  bool isWide = !findBases(firsts, 32, chunk);
  chunk[pairs::FirstStretch] = int32_t(stretches.size());
  for (const Pair &first : firsts) {
    uint32_t ofA = first.ofA - chunk[pairs::BaseOfA],
             ofB = first.ofB - chunk[pairs::BaseOfB];
    if (isWide)
      stretches.insert(stretches.end(), {ofB, ofA});
    else
      stretches.push_back(ofB << chunk[pairs::Shift] | ofA);
  }
  if (isWide)
    chunk[pairs::Shift] = -1;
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
  size_t words = records.size() / order.size();
  for (size_t to = 0; size_t from : order) {
    descriptors[to] = oldDescriptors[from];
    std::copy_n(&oldRecords[from * words], words, &records[to++ * words]);
  }
}

void Section::addRows(const CsrPattern &a, const CsrPattern &b, int32_t begin,
                      int32_t end) {
  std::vector<Pair> row;
  bEntries = int32_t(b.entries());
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

Status sparseditto::packPairs(SpGEMMPacker &packer) {
  SD_ASSIGN(int cut, packer.powerOfTwo("cut", 16));
  SD_ASSIGN(int run, packer.powerOfTwo("run", cut));
  bool isStaged = packer.call.parameters.contains("staged");
  if (isStaged && (run != cut || cut < 4 || cut > 8))
    return fail("staged pairs need a cut and a run of 4 or 8");
  auto [cuts, products] = packer.cutRows(1 << 17);
  // Padding at most doubles the places, which kernels count in 32 bits.
  if (products >
      std::min(packer.mostBytes / (isStaged ? 1 : 4), kMaxExtent / 4))
    return packer.refuse(products);
  // The records with their padding, and a row's pairs while they are sorted.
  SD_TRY(checkMemory((isStaged ? 16 : 24) * products,
                     concat("a list of ", products, " products")));
  std::vector<Section> sections(cuts.size() - 1, Section(cut, run, isStaged));
  // How much a staged list takes shows only as it grows.
  std::atomic<int64_t> words = 0;
  parallelFor(std::ssize(sections), 1, [&](int64_t i, int64_t) {
    if (4 * words > packer.mostBytes)
      return;
    Section &section = sections[i];
    section.addRows(packer.a, packer.b, cuts[i], cuts[i + 1]);
    words += std::ssize(section.records) + std::ssize(section.wide) +
             std::ssize(section.stretches);
  });

  int64_t entries = 0, pieces = 0, wideChunks = 0, stretches = 0, chunks = 0;
  for (Section &section : sections) {
    for (Descriptor &chunk : section.descriptors) {
      chunk[pairs::FirstEntry] += int32_t(entries);
      chunk[pairs::FirstPiece] += int32_t(pieces);
      chunk[pairs::Piece] += int32_t(pieces);
      if (isStaged)
        chunk[pairs::FirstStretch] += int32_t(stretches);
      else if (chunk[pairs::WideChunk] >= 0)
        chunk[pairs::WideChunk] += int32_t(wideChunks);
    }
    entries += section.entries;
    pieces += section.pieces;
    wideChunks += section.wideChunks;
    stretches += std::ssize(section.stretches);
    chunks += std::ssize(section.descriptors);
  }
  // A piece also takes a counter and a sum.
  if (4 * (words + chunks * pairs::DescriptorWords + 3 * pieces) >
      packer.mostBytes)
    return packer.refuse(products);
  packer.addScalar("chunks", chunks);
  packer.addScalar("pieces", pieces);
  SD_TRY(packer.addJoined("descriptors", sections, &Section::descriptors));
  SD_TRY(packer.addJoined("records", sections, &Section::records));
  if (isStaged)
    return packer.addJoined("stretches", sections, &Section::stretches);
  return packer.addJoined("wide", sections, &Section::wide);
}
