//===- Packer.cpp - Running packers ---------------------------------------===//

#include "Packer.h"

#include "sparseditto/Matrix/Ordering.h"
#include "sparseditto/Runtime/PackerTable.h"
#include "sparseditto/Support/Parallel.h"
#include "sparseditto/Support/Stopwatch.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cassert>

using namespace sparseditto;

Result<int> PackerBase::parameter(const std::string &name, int least,
                                  int most) const {
  auto found = call.parameters.find(name);
  if (found == call.parameters.end() || found->second < least ||
      found->second > most)
    return fail("the packer '", call.packer, "' needs a parameter '", name,
                "' from ", least, " to ", most);
  return int(found->second);
}

Result<int> PackerBase::powerOfTwo(const std::string &name, int most) const {
  SD_ASSIGN(int value, parameter(name, 1, most));
  if (!std::has_single_bit(unsigned(value)))
    return fail("the packer '", call.packer, "' needs a power of two for '",
                name, "'");
  return value;
}

Status PackerBase::checkParameterNames() const {
  for (const auto &[name, value] : call.parameters)
    if (!findPacker(call.packer)->findParameter(name))
      return fail("the packer '", call.packer, "' has no parameter '", name,
                  "'");
  return ok();
}

std::string PackerBase::fullName(const std::string &name) const {
  assert(findPacker(call.packer)->gives(name) && "it is not in packerTable");
  return concat(call.prefix, ".", name);
}

Result<int64_t> Packer::claimValues(int64_t count) {
  int64_t &claimed = result.scalars["valueCount"];
  // Aligned, so that no load of a warp straddles more lines than it must.
  int64_t first = ceilDiv(claimed, 32) * 32;
  // Slices also round up the number of rows, and tiny matrices do not matter.
  int64_t limit = 4 * (pattern.entries() + pattern.rows) + (1 << 18);
  if (first + count > std::min(limit, kMaxExtent))
    return fail("the layout would need ", first + count, " places for ",
                pattern.entries(), " entries");
  // An index for each place, on the host and perhaps on an emulated device.
  SD_TRY(checkMemory(8 * count, concat("a layout of ", count, " places")));
  claimed = first + count;
  addScalar("valueBase", first);
  if (auto own = call.parameters.find("value_bytes");
      own != call.parameters.end() && own->second == 2)
    result.scalars["valueBytes"] = 2;
  return first;
}

Result<const int32_t *> Packer::clusteredRows() {
  if (cache.clusteredRows.empty()) {
    // Two levels of the bisection, and its scores of rows and columns.
    SD_TRY(checkMemory(16 * pattern.entries() + 32 * int64_t(pattern.rows) +
                           20 * int64_t(pattern.cols),
                       "clustering the rows"));
    Stopwatch stopwatch;
    cache.clusteredRows = clusterRows(pattern);
    cache.clusteringSeconds = stopwatch.seconds();
  } else if (!result.seconds) {
    result.seconds = cache.clusteringSeconds;
  }
  return cache.clusteredRows.data();
}

int64_t PackedPattern::layoutBytes(ElementType type) const {
  int64_t bytes = scalars.at("valueCount") * (scalars.contains("valueBytes")
                                                  ? scalars.at("valueBytes")
                                                  : sizeOf(type));
  for (const auto &[name, buffer] : buffers)
    if (name != "destination")
      bytes += buffer.size();
  return bytes;
}

static Status runPacker(Packer &packer) {
  static const std::map<std::string, Status (*)(Packer &)> packers = {
      {"csr", packCsr},  {"csc", packCsc},     {"gaps", packGaps},
      {"coo", packCoo},  {"tiles", packTiles}, {"segments", packSegments},
      {"sell", packSell}};
  auto found = packers.find(packer.call.packer);
  if (found == packers.end())
    return fail("the plan needs the unknown packer '", packer.call.packer, "'");
  SD_TRY(packer.checkParameterNames());
  return found->second(packer);
}

Result<std::shared_ptr<PackedPattern>>
sparseditto::packPattern(Device &device, const CsrPattern &pattern,
                         std::span<const PackerCall> calls, PackingCache *cache,
                         std::span<const int32_t> valueOrder) {
  // What packers list of entries and rows before they know the layout's size.
  SD_TRY(checkMemory(12 * pattern.entries() + 48 * int64_t(pattern.rows),
                     concat("packing ", pattern.rows, " rows with ",
                            pattern.entries(), " entries")));
  Stopwatch stopwatch;
  PackingCache ownCache, &shared = cache ? *cache : ownCache;
  auto result = std::make_shared<PackedPattern>();
  result->scalars = {{"rows", pattern.rows},
                     {"cols", pattern.cols},
                     {"entries", pattern.entries()},
                     {"valueCount", 0}};
  RawArray<int32_t> destination(pattern.entries());
  parallelFor(pattern.entries(), 1 << 20, [&](int64_t begin, int64_t end) {
    std::fill(&destination[begin], &destination[begin] + (end - begin), -1);
  });
  for (const PackerCall &call : calls) {
    Packer packer{{device, call, *result}, pattern, shared, destination.data()};
    SD_TRY(runPacker(packer));
  }
  std::atomic<int64_t> lost = 0;
  parallelFor(pattern.entries(), 1 << 20, [&](int64_t begin, int64_t end) {
    lost += std::count(&destination[begin], &destination[begin] + (end - begin),
                       -1);
  });
  if (lost)
    return fail("no packer of the plan takes ", lost.load(), " of the entries");
  if (!valueOrder.empty()) {
    RawArray<int32_t> reordered(pattern.entries());
    for (int64_t p = 0; p < pattern.entries(); ++p)
      reordered[valueOrder[p]] = destination[p];
    destination = std::move(reordered);
  }
  SD_ASSIGN(result->buffers["destination"], device.copyToDevice(destination));
  result->seconds += stopwatch.seconds();
  return result;
}
