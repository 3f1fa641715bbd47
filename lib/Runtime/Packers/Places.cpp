//===- Places.cpp - The place of each product in its row ------------------===//
//
// `places` has a number of one or two bytes for each product of a row, by
// entries of A and then of B. `starts` says where each row's are. In a regular
// mesh most rows have the same numbers as a row nearby, and share them.
//
//===----------------------------------------------------------------------===//

#include "SpGEMMPacker.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>

using namespace sparseditto;

namespace {

struct Section {
  /// Returns false if the row spans too many columns.
  bool addRow(const SpGEMMPacker &packer, int32_t row, int bytes);

  std::string places;
  std::vector<int32_t> starts;
  int32_t longestRow = 0, longestResult = 0;

  // While rows are added.
  std::vector<int32_t> columns, placeOf;
  std::unordered_map<size_t, size_t> seen;
};

} // namespace

static constexpr int32_t kWidestSpan = 1 << 24;

bool Section::addRow(const SpGEMMPacker &packer, int32_t row, int bytes) {
  const CsrPattern &a = packer.a, &b = packer.b;
  int32_t first = INT32_MAX, last = -1;
  size_t products = 0;
  for (int32_t inner : a.row(row))
    if (std::span own = b.row(inner); !own.empty()) {
      first = std::min(first, own.front());
      last = std::max(last, own.back());
      products += own.size();
    }
  if (products && last - first >= kWidestSpan)
    return false;
  if (products && std::ssize(placeOf) <= last - first)
    placeOf.resize(last - first + 1, -1);
  columns.clear();
  for (int32_t inner : a.row(row))
    for (int32_t column : b.row(inner))
      if (std::exchange(placeOf[column - first], 0) < 0)
        columns.push_back(column - first);
  std::ranges::sort(columns);
  for (int32_t place = 0; int32_t column : columns)
    placeOf[column] = place++;

  size_t start = places.size();
  places.resize(start + products * bytes);
  char *next = places.data() + start;
  for (int32_t inner : a.row(row))
    for (int32_t column : b.row(inner)) {
      int32_t place = placeOf[column - first];
      *next++ = char(place);
      if (bytes == 2)
        *next++ = char(place >> 8);
    }
  for (int32_t column : columns)
    placeOf[column] = -1;

  std::string_view all = places, own = all.substr(start);
  size_t earlier =
      seen.try_emplace(std::hash<std::string_view>()(own), start).first->second;
  if (earlier + own.size() <= start && all.substr(earlier, own.size()) == own)
    places.resize(std::exchange(start, earlier));
  starts.push_back(int32_t(start / bytes));
  longestRow = std::max(longestRow, a.rowLength(row));
  longestResult = std::max(longestResult, int32_t(columns.size()));
  return true;
}

Status sparseditto::packPlaces(SpGEMMPacker &packer) {
  SD_ASSIGN(int bytes, packer.powerOfTwo("bytes", 2));
  auto [cuts, products] = packer.cutRows(1 << 21);
  std::vector<Section> sections(cuts.size() - 1);
  int64_t room =
      std::min(packer.mostBytes - 4 * int64_t(packer.a.rows), kMaxExtent);
  SD_TRY(checkMemory(2 * std::min(room, products * bytes),
                     concat("the places of ", products, " products")));
  std::atomic<int64_t> used = 0;
  std::atomic<bool> isTooWide = false;
  parallelFor(std::ssize(sections), 1, [&](int64_t i, int64_t) {
    Section &section = sections[i];
    for (int32_t row = cuts[i];
         row < cuts[i + 1] && used + std::ssize(section.places) <= room; ++row)
      if (!section.addRow(packer, row, bytes))
        isTooWide = true;
    used += std::ssize(section.places);
    section.places.shrink_to_fit();
    section.placeOf = std::vector<int32_t>();
    section.seen.clear();
  });
  if (isTooWide)
    return fail("a row of the result spans over ", kWidestSpan, " columns");
  if (used > room)
    return packer.refuse(products);

  int32_t before = 0, longestRow = 0, longestResult = 0;
  for (Section &section : sections) {
    for (int32_t &start : section.starts)
      start += before;
    before += int32_t(section.places.size() / bytes);
    longestRow = std::max(longestRow, section.longestRow);
    longestResult = std::max(longestResult, section.longestResult);
  }
  if (longestResult > 1 << 8 * bytes)
    return fail("a row of the result has ", longestResult,
                " entries, too many for places of ", 8 * bytes, " bits");
  packer.addScalar("longestRow", longestRow);
  packer.addScalar("longestResult", longestResult);
  SD_TRY(packer.addJoined("starts", sections, &Section::starts));
  return packer.addJoined("places", sections, &Section::places);
}
