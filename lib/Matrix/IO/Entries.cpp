//===- Entries.cpp - Text with one entry a line ---------------------------===//

#include "Entries.h"

#include "Text.h"
#include "sparseditto/Support/Parallel.h"

#include <cmath>
#include <deque>
#include <fast_float/fast_float.h>
#include <mutex>

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

/// What a block of lines held. Line numbers count from the block's start.
struct ParsedBlock {
  std::span<Triplet> entries;
  int64_t lines = 0, fillerBytes = 0, firstLowerLine = 0, firstUpperLine = 0;
  int32_t rows = 0, cols = 0;
  /// What is wrong with the last of the lines.
  std::optional<Failure> failure;
};

/// Leaves the entries in its second argument, which is kept from block to
/// block.
using BlockParser =
    std::function<ParsedBlock(const std::string &, std::vector<Triplet> &)>;

/// Threads take turns to claim a block, so that one unpacks while others parse.
class ParallelParser {
public:
  ParallelParser(LineReader &reader, int64_t maxCount, BlockParser parse)
      : reader(reader), maxCount(maxCount), parse(std::move(parse)) {}

  Result<Entries> run();

private:
  /// Returns false once there is nothing more to do.
  bool parseNextBlock(LineReader::Block &lines, std::vector<Triplet> &scratch);
  Status checkLimits();
  Result<std::span<Triplet>> claimRoom(size_t size);
  /// Keeps the first failure that is not about a line.
  void stop(const Failure &failure);

  LineReader &reader;
  const int64_t maxCount;
  const BlockParser parse;

  std::mutex mutex;
  std::deque<ParsedBlock> blocks;
  std::vector<Pages> slabs;
  /// The rest of the last slab.
  std::span<Triplet> room;
  int64_t count = 0, countWithMemory = 0, fillerSurplus = 0;
  bool stopped = false, reachedEnd = false;
  Status status = ok();
};

} // namespace

/// Nearly every line of a large file is plainly spelled and valid. This reads
/// such a line in one pass and returns its end, or null for any other line. The
/// zero that ends a std::string stops every loop.
static const char *parsePlainLine(const char *p, const char *end,
                                  const CoordinateSyntax &syntax,
                                  Triplet &entry) {
  auto skipBlanks = [&p] {
    const char *start = p;
    while (*p == ' ' || *p == '\t' || *p == '\r')
      ++p;
    return p != start;
  };
  auto takeSeparator = [&] {
    return syntax.separator == ' ' ? skipBlanks() : *p++ == syntax.separator;
  };
  auto takeIndex = [&](int64_t extent, int32_t &index) {
    const char *start = p;
    uint64_t number = 0;
    for (; isDigit(*p); ++p)
      number = number * 10 + (*p - '0');
    index = int32_t(number - syntax.base);
    return p != start && p - start <= kMaxIndexDigits &&
           number - syntax.base < uint64_t(extent);
  };
  if (syntax.separator == ' ')
    skipBlanks();
  if (!takeIndex(syntax.rows, entry.row) || !takeSeparator() ||
      !takeIndex(syntax.cols, entry.col))
    return nullptr;
  entry.value = 1;
  if (syntax.hasValue) {
    if (!takeSeparator())
      return nullptr;
    auto [next, error] = fast_float::from_chars(p, end, entry.value);
    if (error != std::errc() || !std::isfinite(entry.value) ||
        (syntax.wholeValues && entry.value != std::floor(entry.value)) ||
        (syntax.zeroDiagonal && entry.row == entry.col))
      return nullptr;
    p = next;
  }
  skipBlanks();
  return *p == '\n' ? p + 1 : nullptr;
}

static Status parseAnyLine(std::string_view line,
                           const CoordinateSyntax &syntax, Triplet &entry) {
  SD_ASSIGN(entry.row,
            parseIndex(takeWord(line), "row index", syntax.base, syntax.rows));
  SD_ASSIGN(entry.col, parseIndex(takeWord(line), "column index", syntax.base,
                                  syntax.cols));
  entry.value = 1;
  if (syntax.hasValue) {
    std::string_view word = takeWord(line);
    SD_ASSIGN(entry.value,
              syntax.wholeValues ? parseWholeValue(word) : parseValue(word));
  }
  size_t expected = 2 + syntax.hasValue;
  if (size_t extra = splitWords(line).size())
    return fail("expected ", expected, " fields, found ", expected + extra);
  if (syntax.zeroDiagonal && entry.row == entry.col && entry.value != 0)
    return fail("the diagonal of a skew-symmetric matrix must be zero");
  return ok();
}

static ParsedBlock parseBlock(const std::string &whole,
                              const CoordinateSyntax *plain,
                              const EntryParser &parse,
                              std::vector<Triplet> &scratch) {
  ParsedBlock block;
  scratch.clear();
  const char *end = whole.data() + whole.size();
  for (std::string_view text = whole; !text.empty();) {
    ++block.lines;
    Triplet &entry = scratch.emplace_back();
    const char *next =
        plain ? parsePlainLine(text.data(), end, *plain, entry) : nullptr;
    if (next && next - text.data() <= kMaxLineBytes) {
      text = {next, end};
    } else {
      std::string_view line = takeLine(text);
      if (int64_t(line.size()) > kMaxLineBytes) {
        block.failure = lineTooLong(kMaxLineBytes);
        break;
      }
      if (isFiller(line)) {
        block.fillerBytes += int64_t(line.size()) + 1;
        scratch.pop_back();
        continue;
      }
      if (Status parsed = parse(line, entry); !parsed) {
        block.failure = parsed.failure();
        break;
      }
    }
    block.rows = std::max(block.rows, entry.row + 1);
    block.cols = std::max(block.cols, entry.col + 1);
    if (block.firstLowerLine == 0 && entry.row > entry.col)
      block.firstLowerLine = block.lines;
    if (block.firstUpperLine == 0 && entry.row < entry.col)
      block.firstUpperLine = block.lines;
  }
  return block;
}

Status ParallelParser::checkLimits() {
  if (fillerSurplus > kMaxFillerBytes)
    return tooMuchFiller();
  constexpr int64_t kStride = 1 << 20;
  if (count < countWithMemory + kStride)
    return ok();
  countWithMemory = count;
  // The CSR of the entries so far, and the entries up to the next check.
  return checkMemory(kAssemblyBytesPerEntry * count +
                         2 * kStride * int64_t(sizeof(Triplet)),
                     concat("more than ", count, " entries"));
}

Result<std::span<Triplet>> ParallelParser::claimRoom(size_t size) {
  if (size > room.size()) {
    size_t slabSize = std::max<size_t>(size, std::min<int64_t>(count, 1 << 20));
    SD_ASSIGN(slabs.emplace_back(),
              Pages::map(int64_t(slabSize * sizeof(Triplet))));
    room = {slabs.back().as<Triplet>(), slabSize};
  }
  return std::exchange(room, room.subspan(size)).first(size);
}

void ParallelParser::stop(const Failure &failure) {
  stopped = true;
  if (status)
    status = failure;
}

bool ParallelParser::parseNextBlock(LineReader::Block &lines,
                                    std::vector<Triplet> &scratch) {
  std::unique_lock lock(mutex);
  if (stopped)
    return false;
  Result<bool> claimed = reader.claimBlock(lines);
  reachedEnd = claimed && !*claimed;
  stopped = reachedEnd || count > maxCount;
  if (!claimed)
    stop(claimed.failure());
  else if (Status within = reachedEnd ? ok() : checkLimits(); !within)
    stop(within.failure());
  if (stopped)
    return false;
  ParsedBlock &block = blocks.emplace_back();
  lock.unlock();

  Status loaded = reader.loadBlock(lines);
  if (loaded)
    block = parse(lines.text, scratch);

  lock.lock();
  Result<std::span<Triplet>> place =
      loaded ? claimRoom(scratch.size()) : loaded.failure();
  if (!place) {
    stop(place.failure());
    return false;
  }
  count += std::ssize(scratch);
  fillerSurplus +=
      block.fillerBytes - (std::ssize(lines.text) - block.fillerBytes);
  stopped |= block.failure.has_value();
  lock.unlock();
  block.entries = *place;
  std::ranges::copy(scratch, place->begin());
  return true;
}

Result<Entries> ParallelParser::run() {
  auto work = [&](int64_t maxBlocks) {
    LineReader::Block lines;
    std::vector<Triplet> scratch;
    while (maxBlocks-- > 0 && parseNextBlock(lines, scratch)) {
    }
  };
  // A small file is done before threads would have started.
  work(2);
  if (!stopped)
    parallelFor(coreCount(), 1, [&](int64_t, int64_t) { work(INT64_MAX); });

  Entries entries = {
      .slabs = std::move(slabs), .count = count, .complete = reachedEnd};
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
    entries.pieces.push_back(block.entries);
    line += block.lines;
  }
  SD_TRY(status);
  return entries;
}

Result<Entries> io::readEntries(LineReader &reader, int64_t maxCount,
                                const EntryParser &parse,
                                const CoordinateSyntax *plain) {
  auto parseLines = [&](const std::string &text,
                        std::vector<Triplet> &scratch) {
    return parseBlock(text, plain, parse, scratch);
  };
  return ParallelParser(reader, maxCount, parseLines).run();
}

Result<Entries> io::readEntries(LineReader &reader, int64_t maxCount,
                                const CoordinateSyntax &syntax) {
  EntryParser parse = [&](std::string_view line, Triplet &entry) {
    return parseAnyLine(line, syntax, entry);
  };
  return readEntries(reader, maxCount, parse, &syntax);
}

static Result<CsrMatrix> assembleWithin(int64_t rows, int64_t cols,
                                        Pieces pieces, Symmetry symmetry,
                                        const std::function<void()> &release) {
  int64_t count = 0;
  for (std::span<const Triplet> piece : pieces)
    count += std::ssize(piece) * (symmetry == Symmetry::General ? 1 : 2);
  SD_TRY(checkMemory(
      4 * rows + kAssemblyBytesPerEntry * count,
      concat("a ", rows, " x ", cols, " matrix of ", count, " entries")));
  return assembleEntries(int32_t(rows), int32_t(cols), pieces, symmetry,
                         release);
}

Result<CsrMatrix> io::assemble(int64_t rows, int64_t cols, Entries entries,
                               Symmetry symmetry) {
  std::vector<std::span<const Triplet>> pieces(entries.pieces.begin(),
                                               entries.pieces.end());
  return assembleWithin(rows, cols, pieces, symmetry,
                        [&] { entries.slabs.clear(); });
}

Result<CsrMatrix> io::assemble(int64_t rows, int64_t cols,
                               std::vector<Triplet> entries,
                               Symmetry symmetry) {
  std::span<const Triplet> piece = entries;
  return assembleWithin(rows, cols, {&piece, 1}, symmetry,
                        [&] { entries = std::vector<Triplet>(); });
}

Status io::checkOffset(int64_t offset, std::span<const int32_t> earlier,
                       int base, int64_t outer, int64_t entries) {
  if (earlier.empty() && offset != base)
    return fail("the first offset is ", offset, ", not ", base);
  if (!earlier.empty() && offset - base < earlier.back())
    return fail("the offset ", offset, " is below the one before it");
  if (offset - base > entries ||
      (int64_t(earlier.size()) == outer && offset - base != entries))
    return fail("the offset ", offset, " does not agree with the header's ",
                entries, " entries");
  return ok();
}
