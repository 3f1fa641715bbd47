//===- Pairs.cpp - Listing the products of an SpGEMM ----------------------===//

#include "Packer.h"

#include "sparseditto/Matrix/Product.h"
#include "sparseditto/Runtime/PairFormat.h"
#include "sparseditto/Support/Parallel.h"
#include "sparseditto/Support/Stopwatch.h"

#include <array>
#include <bit>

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
  explicit Section(int cut) : cut(cut), size(size_t(32) * cut) {}
  void addRows(const CsrPattern &a, const CsrPattern &b, int32_t begin,
               int32_t end);

  std::vector<Descriptor> descriptors;
  std::vector<uint32_t> records, wide;
  int32_t entries = 0, pieces = 0, wideChunks = 0;

private:
  void addEntry(std::span<const Pair> terms);
  void closeChunk(int32_t pieceCount = 0, int32_t firstPiece = 0);

  int cut;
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
    size_t fromEnd = size - pairs::placeOf(i++, cut);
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
}

/// Uploads one array of every section into one buffer.
template <typename T>
static Result<DeviceBuffer> join(Device &device,
                                 const std::vector<Section> &sections,
                                 std::vector<T> Section::*array) {
  int64_t bytes = 0;
  for (const Section &section : sections)
    bytes += std::span(section.*array).size_bytes();
  SD_ASSIGN(DeviceBuffer buffer, device.allocate(bytes));
  for (DeviceAddress to = buffer.address(); const Section &section : sections) {
    std::span own(section.*array);
    SD_TRY(device.upload(to, own.data(), own.size_bytes()));
    to += own.size_bytes();
  }
  return buffer;
}

Result<std::shared_ptr<const PackedPattern>>
sparseditto::packPairs(Device &device, const CsrPattern &a, const CsrPattern &b,
                       const PackerCall &call, int64_t mostBytes) {
  constexpr int64_t kSectionProducts = 1 << 17;
  auto found = call.parameters.find("cut");
  if (found == call.parameters.end() || found->second > 16 ||
      !std::has_single_bit(uint64_t(found->second)) || found->second < 1)
    return fail("the packer 'pairs' needs a power of two up to 16 for 'cut'");
  Stopwatch stopwatch;
  std::vector<int32_t> cuts = {0};
  int64_t products = 0;
  for (int64_t row = 0, before = 0; row < a.rows; ++row) {
    products += productsOfRow(a, b, int32_t(row));
    if (products - before >= kSectionProducts || row + 1 == a.rows) {
      cuts.push_back(int32_t(row + 1));
      before = products;
    }
  }
  auto refuse = [&] {
    return fail("a list of ", products, " products exceeds the workspace of ",
                mostBytes, " bytes");
  };
  // Padding at most doubles the places, which kernels count in 32 bits.
  if (products > std::min(mostBytes / 4, kMaxExtent / 4))
    return refuse();
  std::vector<Section> sections(cuts.size() - 1, Section(int(found->second)));
  parallelFor(std::ssize(sections), 1, [&](int64_t i, int64_t) {
    sections[i].addRows(a, b, cuts[i], cuts[i + 1]);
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
  if (4 * (words + chunks * pairs::DescriptorWords + 3 * pieces) > mostBytes)
    return refuse();
  auto packed = std::make_shared<PackedPattern>();
  std::string prefix = call.prefix + ".";
  packed->scalars = {{prefix + "chunks", chunks}, {prefix + "pieces", pieces}};
  SD_ASSIGN(packed->buffers[prefix + "descriptors"],
            join(device, sections, &Section::descriptors));
  SD_ASSIGN(packed->buffers[prefix + "records"],
            join(device, sections, &Section::records));
  SD_ASSIGN(packed->buffers[prefix + "wide"],
            join(device, sections, &Section::wide));
  packed->seconds = stopwatch.seconds();
  return packed;
}
