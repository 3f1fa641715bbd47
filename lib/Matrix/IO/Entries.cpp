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
  std::vector<Triplet> entries;
  int64_t lines = 0, fillerBytes = 0, firstLowerLine = 0, firstUpperLine = 0;
  int32_t rows = 0, cols = 0;
  /// What is wrong with the last of the lines.
  std::optional<Failure> failure;
};

/// The second argument is room to work in, kept from block to block.
using BlockParser =
    std::function<ParsedBlock(const std::string &, std::vector<Triplet> &)>;

/// Threads take turns to fetch a block, so that one unpacks while others parse.
class ParallelParser {
public:
  ParallelParser(LineReader &reader, int64_t maxCount, BlockParser parse)
      : reader(reader), maxCount(maxCount), parse(std::move(parse)) {}

  Result<Entries> run();

private:
  /// Returns false once there is nothing more to do.
  bool parseNextBlock(std::string &text, std::vector<Triplet> &scratch);
  Status checkLimits();

  LineReader &reader;
  const int64_t maxCount;
  const BlockParser parse;

  std::mutex mutex;
  std::deque<ParsedBlock> blocks;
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
  // The copy has no spare capacity.
  block.entries = scratch;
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
  return checkMemory(12 * count + 2 * kStride * int64_t(sizeof(Triplet)),
                     concat("more than ", count, " entries"));
}

bool ParallelParser::parseNextBlock(std::string &text,
                                    std::vector<Triplet> &scratch) {
  std::unique_lock lock(mutex);
  if (stopped)
    return false;
  status = reader.takeBlock(text);
  reachedEnd = status && text.empty();
  if (status && !reachedEnd)
    status = checkLimits();
  stopped = !status || reachedEnd || count > maxCount;
  if (stopped)
    return false;
  ParsedBlock &block = blocks.emplace_back();
  lock.unlock();
  block = parse(text, scratch);
  lock.lock();
  count += int64_t(block.entries.size());
  fillerSurplus +=
      block.fillerBytes - (int64_t(text.size()) - block.fillerBytes);
  stopped |= block.failure.has_value();
  return !stopped;
}

Result<Entries> ParallelParser::run() {
  auto work = [&](int64_t maxBlocks) {
    std::string text;
    std::vector<Triplet> scratch;
    while (maxBlocks-- > 0 && parseNextBlock(text, scratch)) {
    }
  };
  // A small file is done before threads would have started.
  work(2);
  if (!stopped)
    parallelFor(threadsThatFit(), 1,
                [&](int64_t, int64_t) { work(INT64_MAX); });

  Entries entries = {.count = count, .complete = reachedEnd};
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
    entries.pieces.push_back(std::move(block.entries));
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

Result<CsrMatrix> io::assemble(int64_t rows, int64_t cols,
                               std::vector<std::vector<Triplet>> pieces,
                               Symmetry symmetry) {
  std::vector<std::span<const Triplet>> views(pieces.begin(), pieces.end());
  int64_t count = 0;
  for (std::span<const Triplet> view : views)
    count += int64_t(view.size()) * (symmetry == Symmetry::General ? 1 : 2);
  SD_TRY(checkMemory(
      4 * rows + 12 * count,
      concat("a ", rows, " x ", cols, " matrix of ", count, " entries")));
  SD_ASSIGN(CsrMatrix matrix,
            groupByRow(int32_t(rows), int32_t(cols), views, symmetry));
  // Sorting a long row takes as much memory as its loose entries did.
  pieces.clear();
  SD_TRY(sortRows(matrix));
  return matrix;
}

Result<CsrMatrix> io::assemble(int64_t rows, int64_t cols,
                               std::vector<Triplet> entries,
                               Symmetry symmetry) {
  std::vector<std::vector<Triplet>> pieces;
  pieces.push_back(std::move(entries));
  return assemble(rows, cols, std::move(pieces), symmetry);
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
