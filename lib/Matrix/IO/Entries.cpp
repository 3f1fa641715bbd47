//===- Entries.cpp - Text with one entry a line ---------------------------===//

#include "Entries.h"

#include "Text.h"
#include "sparseditto/Support/Parallel.h"

#include <deque>
#include <mutex>

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

/// What a block of lines held. Line numbers count from the block's start.
struct ParsedBlock {
  std::vector<Triplet> entries;
  int64_t lines = 0, fillerSurplus = 0, firstLowerLine = 0, firstUpperLine = 0;
  int32_t rows = 0, cols = 0;
  /// What is wrong with the last of the lines.
  std::optional<Failure> failure;
};

/// Threads take turns to fetch a block, so that one unpacks while others parse.
class ParallelParser {
public:
  ParallelParser(LineReader &reader, int64_t maxCount, const EntryParser &parse)
      : reader(reader), maxCount(maxCount), parse(parse) {}

  Result<Entries> run();

private:
  /// Returns false once there is nothing more to do.
  bool parseNextBlock(std::string &text, std::vector<Triplet> &scratch);
  Status checkLimits();

  LineReader &reader;
  const int64_t maxCount;
  const EntryParser &parse;

  std::mutex mutex;
  std::deque<ParsedBlock> blocks;
  int64_t count = 0, countWithMemory = 0, fillerSurplus = 0;
  bool stopped = false, reachedEnd = false;
  Status status = ok();
};

} // namespace

static ParsedBlock parseBlock(std::string_view text, const EntryParser &parse,
                              std::vector<Triplet> &scratch) {
  ParsedBlock block;
  scratch.clear();
  while (!text.empty()) {
    std::string_view line = takeLine(text);
    auto bytes = int64_t(line.size());
    ++block.lines;
    if (bytes > kMaxLineBytes) {
      block.failure = lineTooLong(kMaxLineBytes);
      break;
    }
    if (isFiller(line)) {
      block.fillerSurplus += bytes + 1;
      continue;
    }
    block.fillerSurplus -= bytes + 1;
    Triplet &entry = scratch.emplace_back();
    if (Status parsed = parse(line, entry); !parsed) {
      block.failure = parsed.failure();
      break;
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
  block = parseBlock(text, parse, scratch);
  lock.lock();
  count += int64_t(block.entries.size());
  fillerSurplus += block.fillerSurplus;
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
    parallelFor(coreCount(), 1, [&](int64_t, int64_t) { work(INT64_MAX); });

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
                                const EntryParser &parse) {
  return ParallelParser(reader, maxCount, parse).run();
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

Status CoordinateSyntax::parse(std::string_view line, Triplet &entry) const {
  entry.value = 1;
  std::string_view rest = line;
  auto atBlank = [&] { return !rest.empty() && isBlank(rest.front()); };
  if (takePlainIndex(rest, base, rows, entry.row) && atBlank() &&
      takePlainIndex(rest, base, cols, entry.col) &&
      (!hasValue || (atBlank() && takePlainValue(rest, entry.value))) &&
      trimLeft(rest).empty())
    return ok();

  rest = line;
  SD_ASSIGN(entry.row, parseIndex(takeWord(rest), "row index", base, rows));
  SD_ASSIGN(entry.col, parseIndex(takeWord(rest), "column index", base, cols));
  if (hasValue) {
    SD_ASSIGN(entry.value, parseValue(takeWord(rest)));
  }
  if (size_t extra = splitWords(rest).size())
    return fail("expected ", 2 + hasValue, " fields, found ",
                2 + hasValue + extra);
  return ok();
}
