//===- Entries.cpp - A text's entries, read on all cores ------------------===//

#include "Entries.h"

#include "Text.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_set>

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

/// What one thread keeps from block to block. Threads that shared a slab would
/// all fault on its next huge page at once, and each clear one.
struct Desk {
  LineReader::Block lines;
  std::vector<Triplet> scratch;
  std::vector<Pages> slabs;
  /// The rest of the last slab.
  std::span<Triplet> room;
};

/// Threads take turns to claim a block, so that one unpacks while others parse.
class ParallelParser {
public:
  ParallelParser(LineReader &reader, int64_t maxCount, const EntryParser &parse,
                 const CoordinateSyntax *plain)
      : reader(reader), maxCount(maxCount), parse(parse), plain(plain) {}

  Result<Entries> run();

private:
  /// Returns false once there is nothing more to do.
  bool parseNextBlock(Desk &desk);
  Status checkLimits();
  void countRepeats(const Desk &desk);
  /// Moves the desk's entries to its slabs.
  Status store(Desk &desk, ParsedBlock &block) const;
  /// Keeps the first failure that is not about a line.
  void stop(const Failure &failure);

  LineReader &reader;
  const int64_t maxCount, threads = threadsThatFit();
  const EntryParser &parse;
  const CoordinateSyntax *const plain;
  std::atomic<int64_t> count = 0, fillerSurplus = 0;
  std::atomic<bool> stopped = false;

  /// It guards the reader and all that follows.
  std::mutex mutex;
  std::deque<ParsedBlock> blocks;
  std::unordered_set<uint64_t> leastPlaces;
  int64_t repeatedBytes = 0, countToCheck = 1 << 20;
  bool reachedEnd = false;
  Status status = ok();
};

} // namespace

Status ParallelParser::checkLimits() {
  if (fillerSurplus > kMaxFillerBytes)
    return tooMuchFiller();
  if (repeatedBytes > kMaxRepeatedBytes)
    return fail("it unpacks to over ", kMaxRepeatedBytes / kMiB,
                " MiB of the same entries again and again; if that is right, "
                "unpack it first");
  int64_t sofar = count;
  if (sofar < countToCheck)
    return ok();
  // The CSR of the entries so far, and the entries up to the next check.
  constexpr int64_t kLeastStride = 1 << 20, kBytes = sizeof(Triplet);
  int64_t needed = kAssemblyBytesPerEntry * sofar + 2 * kLeastStride * kBytes,
          spare = availableMemory() - needed;
  // All threads wait for a check, so the next is as late as is safe.
  countToCheck =
      sofar +
      std::max(kLeastStride, spare / 4 / (kBytes + kAssemblyBytesPerEntry));
  return spare >= 0
             ? ok()
             : checkMemory(needed, concat("more than ", sofar, " entries"));
}

/// Without duplicates no two blocks have the same least place. In text that
/// repeats itself, with any period, they soon do.
void ParallelParser::countRepeats(const Desk &desk) {
  uint64_t least = UINT64_MAX;
  for (const Triplet &entry : desk.scratch)
    if (entry.row != kNoIndex)
      least = std::min(least, uint64_t(entry.row) << 32 | uint64_t(entry.col));
  std::scoped_lock lock(mutex);
  if (least != UINT64_MAX && !leastPlaces.insert(least).second)
    repeatedBytes += std::ssize(desk.lines.text);
}

Status ParallelParser::store(Desk &desk, ParsedBlock &block) const {
  for (std::span rest = desk.scratch; !rest.empty();) {
    if (desk.room.empty()) {
      // Huge pages only where each thread's last one is a small part of all.
      int64_t expected = maxCount < kMaxExtent ? maxCount : count.load();
      int64_t bytes = expected >= threads << 20 ? 4 * kMiB : kMiB;
      SD_ASSIGN(desk.slabs.emplace_back(), Pages::map(bytes));
      desk.room = {desk.slabs.back().as<Triplet>(), bytes / sizeof(Triplet)};
    }
    size_t size = std::min(rest.size(), desk.room.size());
    std::ranges::copy(rest.first(size), desk.room.begin());
    block.pieces.push_back(desk.room.first(size));
    desk.room = desk.room.subspan(size);
    rest = rest.subspan(size);
  }
  return ok();
}

void ParallelParser::stop(const Failure &failure) {
  stopped = true;
  if (status)
    status = failure;
}

bool ParallelParser::parseNextBlock(Desk &desk) {
  std::unique_lock lock(mutex);
  if (stopped)
    return false;
  Result<bool> claimed = reader.claimBlock(desk.lines);
  reachedEnd = claimed && !*claimed;
  if (!claimed)
    stop(claimed.failure());
  else if (Status within = reachedEnd ? ok() : checkLimits(); !within)
    stop(within.failure());
  if (reachedEnd || count > maxCount)
    stopped = true;
  if (stopped)
    return false;
  ParsedBlock &block = blocks.emplace_back();
  bool mayRepeat = reader.hasUnpackedOver(kRepetitiveRatio);
  lock.unlock();

  Status done = reader.loadBlock(desk.lines);
  if (done) {
    block = parseBlock(desk.lines.text, plain, parse, desk.scratch);
    done = store(desk, block);
  }
  if (!done) {
    lock.lock();
    stop(done.failure());
    return false;
  }
  count += std::ssize(desk.scratch);
  fillerSurplus +=
      block.fillerBytes - (std::ssize(desk.lines.text) - block.fillerBytes);
  if (block.failure)
    stopped = true;
  else if (mayRepeat)
    countRepeats(desk);
  return true;
}

Result<Entries> ParallelParser::run() {
  Entries entries;
  auto work = [&](int64_t maxBlocks) {
    Desk desk;
    while (maxBlocks-- > 0 && parseNextBlock(desk)) {
    }
    std::scoped_lock lock(mutex);
    std::ranges::move(desk.slabs, std::back_inserter(entries.slabs));
  };
  // A small file is done before threads would have started.
  work(2);
  if (!stopped)
    parallelFor(threads, 1, [&](int64_t, int64_t) { work(INT64_MAX); });

  entries.count = count;
  entries.complete = reachedEnd;
  int64_t line = reader.lineNumber();
  for (ParsedBlock &block : blocks) {
    if (block.failure)
      return fail("line ", line + block.lines, ": ", block.failure->message);
    if (entries.firstLowerLine == 0 && block.firstLowerLine != 0)
      entries.firstLowerLine = line + block.firstLowerLine;
    if (entries.firstUpperLine == 0 && block.firstUpperLine != 0)
      entries.firstUpperLine = line + block.firstUpperLine;
    entries.rows = std::max(entries.rows, block.rows);
    entries.cols = std::max(entries.cols, block.cols);
    entries.pieces.insert(entries.pieces.end(), block.pieces.begin(),
                          block.pieces.end());
    line += block.lines;
  }
  SD_TRY(status);
  return entries;
}

Result<Entries> io::readEntries(LineReader &reader, int64_t maxCount,
                                const CoordinateSyntax *plain,
                                const EntryParser &parse) {
  return ParallelParser(reader, maxCount, parse, plain).run();
}

Result<CsrMatrix> io::assemble(int64_t rows, int64_t cols, Entries entries,
                               Symmetry symmetry) {
  int64_t count = entries.count * (symmetry == Symmetry::General ? 1 : 2);
  SD_TRY(checkMemory(
      4 * rows + kAssemblyBytesPerEntry * count,
      concat("a ", rows, " x ", cols, " matrix of ", count, " entries")));
  std::vector<std::span<const Triplet>> pieces(entries.pieces.begin(),
                                               entries.pieces.end());
  return assembleEntries(int32_t(rows), int32_t(cols), pieces, symmetry, [&] {
    Pages::release(std::move(entries.slabs));
    entries = {};
  });
}

Status io::addOffset(std::string_view word, std::vector<int32_t> &offsets,
                     int base, int64_t outer, int64_t entries) {
  SD_ASSIGN(int64_t offset, parseCount(word, "offset"));
  if (offsets.empty() && offset != base)
    return fail("the first offset is ", offset, ", not ", base);
  if (!offsets.empty() && offset - base < offsets.back())
    return fail("the offset ", offset, " is below the one before it");
  if (offset - base > entries ||
      (std::ssize(offsets) == outer && offset - base != entries))
    return fail("the offset ", offset, " does not agree with the header's ",
                entries, " entries");
  offsets.push_back(int32_t(offset - base));
  return ok();
}
