//===- Questions.cpp - What a model may ask of a pattern ------------------===//

#include "sparseditto/Agent/Llm/Questions.h"
#include "sparseditto/Codegen/Written.h"
#include "sparseditto/Matrix/Ordering.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::formatv;
using llvm::StringRef;

/// A larger pattern is sampled in so many stretches of rows, of so many
/// entries.
static constexpr int64_t kStretches = 4, kStretchEntries = 1 << 19;
static constexpr int64_t kPictureSide = 40, kSmallestCell = 8,
                         kMostListed = 2000;

namespace {

struct Inquiry {
  const CsrPattern &pattern;
  std::vector<int64_t> numbers;
  bool isClustered = false, sharesIndices = false;
};

struct Question {
  StringRef name, arguments, meaning;
  Result<std::string> (*answer)(const Inquiry &);
  size_t numbers = 0;
  bool showsIndices = false;
};

/// Neighbouring rows, with the whole pattern's columns.
struct Stretch : CsrPattern {
  int32_t firstRow;
};

/// Counts by powers of two.
class Histogram {
public:
  void add(int64_t value, double weight = 1) {
    weights[std::bit_width(uint64_t(value))] += weight;
    total += weight;
  }
  std::string print() const {
    std::vector<std::string> lines;
    for (auto [bits, weight] : llvm::enumerate(weights))
      if (int64_t end = int64_t(1) << bits; weight > 0)
        lines.push_back(formatv("{0}{1}: {2:P}", end / 2,
                                end > 2 ? concat("-", end - 1) : "",
                                weight / total));
    return lines.empty() ? "none" : llvm::join(lines, ", ");
  }

private:
  std::array<double, 34> weights = {};
  double total = 0;
};

} // namespace

static int32_t rowOfEntry(const CsrPattern &pattern, int64_t entry) {
  return int32_t(std::ranges::upper_bound(pattern.rowPtr, entry) -
                 pattern.rowPtr.begin() - 1);
}

static bool isSampled(const CsrPattern &pattern) {
  return std::max<int64_t>(pattern.entries(), pattern.rows) >
         kStretches * kStretchEntries;
}

static Stretch withClusteredRows(const Stretch &given) {
  // The clustering takes memory for every column.
  Stretch compact = given, ordered{{given.rows, given.cols}};
  llvm::DenseMap<int32_t, int32_t> numbers;
  for (int32_t &column : compact.colIdx)
    column = numbers.try_emplace(column, numbers.size()).first->second;
  compact.cols = int32_t(numbers.size());
  for (int32_t row = 0; row < compact.rows; ++row)
    std::sort(compact.colIdx.begin() + compact.rowPtr[row],
              compact.colIdx.begin() + compact.rowPtr[row + 1]);
  for (int32_t row : clusterRows(compact)) {
    llvm::append_range(ordered.colIdx, given.row(row));
    ordered.rowPtr.push_back(int32_t(ordered.entries()));
  }
  return ordered;
}

static std::vector<Stretch> sampleOf(const Inquiry &inquiry) {
  const CsrPattern &pattern = inquiry.pattern;
  int64_t count = isSampled(pattern) ? kStretches : 1,
          most = kStretches * kStretchEntries / count;
  std::vector<Stretch> stretches;
  for (int64_t i = 0, row = 0; i < count; ++i) {
    // Tiles of any height are then where the whole pattern has them.
    if (i)
      row = std::max<int64_t>(
          llvm::alignTo(row, 256),
          rowOfEntry(pattern, i * pattern.entries() / count) / 256 * 256);
    Stretch own{{0, pattern.cols}, int32_t(row)};
    for (; row < pattern.rows && own.rows < most &&
           (count == 1 || own.entries() < most);
         ++row, ++own.rows) {
      std::span columns = pattern.row(int32_t(row));
      llvm::append_range(own.colIdx,
                         columns.first(std::min<size_t>(columns.size(), most)));
      own.rowPtr.push_back(int32_t(own.entries()));
    }
    stretches.push_back(inquiry.isClustered ? withClusteredRows(own)
                                            : std::move(own));
  }
  return stretches;
}

static void
forEachRow(const Inquiry &inquiry,
           llvm::function_ref<void(int32_t, std::span<const int32_t>)> visit) {
  for (const Stretch &stretch : sampleOf(inquiry))
    for (int32_t row = 0; row < stretch.rows; ++row)
      visit(stretch.firstRow + row, stretch.row(row));
}

static Result<std::string> drawPicture(const Inquiry &inquiry) {
  const CsrPattern &pattern = inquiry.pattern;
  std::vector<int64_t> box = inquiry.numbers;
  if (box.empty())
    box = {0, pattern.rows, 0, pattern.cols};
  else if (box[0] >= box[1] || box[1] > pattern.rows || box[2] >= box[3] ||
           box[3] > pattern.cols)
    return fail("the matrix has ", pattern.rows, " rows and ", pattern.cols,
                " columns");
  auto cellOf = [&](int64_t extent) {
    return std::max(inquiry.sharesIndices ? 1 : kSmallestCell,
                    (extent + kPictureSide - 1) / kPictureSide);
  };
  int64_t height = cellOf(box[1] - box[0]), width = cellOf(box[3] - box[2]),
          first = pattern.rowPtr[box[0]], end = pattern.rowPtr[box[1]];
  // Odd, or it would see the same few columns of a regular mesh.
  int64_t step = (end - first) / (kStretches * kStretchEntries) | 1, most = 0;
  std::vector<std::vector<int64_t>> counts(
      llvm::divideCeil(box[1] - box[0], height),
      std::vector<int64_t>(llvm::divideCeil(box[3] - box[2], width)));
  for (int64_t p = first; p < end; p += step)
    if (int32_t column = pattern.colIdx[p]; column >= box[2] && column < box[3])
      most = std::max(most, counts[(rowOfEntry(pattern, p) - box[0]) / height]
                                  [(column - box[2]) / width] += step);
  std::string text =
      formatv("A character is {0} rows by {1} columns. 9 is {2} entries, each "
              "digit below is half as many, and a dot is none.",
              height, width, most);
  for (const std::vector<int64_t> &line : counts) {
    text += '\n';
    for (int64_t count : line)
      text += count ? char('0' + std::max(0, 10 - int(std::bit_width(
                                                      uint64_t(most / count)))))
                    : '.';
  }
  return text;
}

static std::string describeLengths(const auto &lengths, const char *what) {
  Histogram byCount, byEntries;
  for (int64_t length : lengths) {
    byCount.add(length);
    byEntries.add(length, double(length));
  }
  return concat("The ", what, " by their entries: ", byCount.print(),
                "\nThe entries in those: ", byEntries.print());
}

static Result<std::string> countRows(const Inquiry &inquiry) {
  std::vector<int64_t> lengths;
  forEachRow(inquiry, [&](int32_t row, auto) {
    lengths.push_back(inquiry.pattern.rowLength(row));
  });
  return describeLengths(lengths, "rows");
}

static Result<std::string> countColumns(const Inquiry &inquiry) {
  llvm::DenseMap<int32_t, int64_t> uses;
  forEachRow(inquiry, [&](int32_t, std::span<const int32_t> columns) {
    for (int32_t column : columns)
      ++uses[column];
  });
  return describeLengths(llvm::make_second_range(uses), "used columns");
}

static Result<std::string> measureGaps(const Inquiry &inquiry) {
  Histogram gaps, offsets, spans;
  forEachRow(inquiry, [&](int32_t row, std::span<const int32_t> columns) {
    for (auto [i, column] : llvm::enumerate(columns)) {
      offsets.add(std::abs(column - row));
      if (i)
        gaps.add(column - columns[i - 1]);
    }
    if (!columns.empty())
      spans.add(columns.back() - columns.front());
  });
  return concat("From a row's column to its next: ", gaps.print(),
                "\nFrom its first to its last: ", spans.print(),
                "\nFrom the diagonal: ", offsets.print());
}

static Result<std::string> measureReuse(const Inquiry &inquiry) {
  Histogram distances;
  double firstUses = 0, uses = 0;
  for (const Stretch &stretch : sampleOf(inquiry)) {
    // A Fenwick tree, with a one at the latest use of each column.
    std::vector<int32_t> tree(stretch.entries() + 1);
    auto mark = [&](size_t time, int change) {
      for (; time < tree.size(); time += time & -time)
        tree[time] += change;
    };
    llvm::DenseMap<int32_t, size_t> latest;
    for (auto [entry, column] : llvm::enumerate(stretch.colIdx)) {
      if (size_t before = std::exchange(latest[column], entry + 1)) {
        int64_t older = 0;
        for (size_t time = before; time; time &= time - 1)
          older += tree[time];
        distances.add(latest.size() - older);
        mark(before, -1);
      }
      mark(entry + 1, 1);
    }
    firstUses += latest.size();
    uses += double(stretch.entries());
  }
  return formatv("{0:P} of the entries are the first in their column. For the "
                 "others, the other "
                 "columns used since: {1}",
                 firstUses / std::max(1.0, uses), distances.print())
      .str();
}

static Result<std::string> fillTiles(const Inquiry &inquiry) {
  int64_t height = inquiry.numbers[0], width = inquiry.numbers[1];
  if (!height || !width)
    return fail("a tile has at least one row and one column");
  Histogram byEntries;
  double tiles = 0, entries = 0;
  for (const Stretch &stretch : sampleOf(inquiry))
    for (int64_t row = 0; row < stretch.rows; row += height) {
      llvm::DenseMap<int64_t, int64_t> counts;
      for (int32_t p = stretch.rowPtr[row];
           p < stretch.rowPtr[std::min<int64_t>(row + height, stretch.rows)];
           ++p)
        ++counts[stretch.colIdx[p] / width];
      for (int64_t count : llvm::make_second_range(counts)) {
        byEntries.add(count, double(count));
        entries += double(count);
      }
      tiles += counts.size();
    }
  double mean = entries / std::max(1.0, tiles);
  return formatv("A tile that is not empty has {0:F2} entries, which fill "
                 "{1:P} of it. The entries "
                 "by those of their tile: {2}",
                 mean, mean / double(height * width), byEntries.print())
      .str();
}

static Result<std::string> fillSlices(const Inquiry &inquiry) {
  int64_t height = inquiry.numbers[0],
          window = std::max<int64_t>(1, inquiry.numbers[1]);
  if (!height)
    return fail("a slice has at least one row");
  std::vector<int64_t> lengths;
  forEachRow(inquiry, [&](int32_t, auto columns) {
    lengths.push_back(std::ssize(columns));
  });
  auto pieceAt = [&](int64_t first, int64_t size) {
    return std::span(lengths).subspan(
        first, std::min(size, std::ssize(lengths) - first));
  };
  for (int64_t first = 0; first < std::ssize(lengths); first += window)
    std::ranges::sort(pieceAt(first, window), std::greater());
  double places = 0;
  for (int64_t first = 0; first < std::ssize(lengths); first += height)
    places += double(height * std::ranges::max(pieceAt(first, height)));
  return formatv("Entries fill {0:P} of the places.",
                 double(llvm::sum_of(lengths)) / std::max(1.0, places))
      .str();
}

static Result<std::string> listEntries(const Inquiry &inquiry) {
  const CsrPattern &pattern = inquiry.pattern;
  int64_t first = inquiry.numbers[0], end = inquiry.numbers[1];
  if (first >= end || end > pattern.rows)
    return fail("the matrix has ", pattern.rows, " rows");
  if (int64_t count = end - first + pattern.rowPtr[end] - pattern.rowPtr[first];
      count > kMostListed)
    return fail("those are ", count,
                " rows and entries, and an answer has at most ", kMostListed);
  std::vector<std::string> lines;
  for (auto row = int32_t(first); row < end; ++row)
    lines.push_back(
        formatv("{0}: {1:$[ ]}", row, llvm::iterator_range(pattern.row(row))));
  return llvm::join(lines, "\n");
}

static constexpr Question kQuestions[] = {
    {"picture", "", "where the entries lie", drawPicture},
    {"rows", "", "the lengths of the rows", countRows},
    {"columns", "", "the same of the columns", countColumns},
    {"gaps", "",
     "how far apart a row's columns are, and how far from the diagonal",
     measureGaps},
    {"reuse", " [clustered]",
     "how large a cache of columns must be, in the order of the rows",
     measureReuse},
    {"tiles", " HEIGHT WIDTH [clustered]",
     "how full aligned tiles are. With a width of 1, how often the rows of a "
     "window share a column",
     fillTiles, 2},
    {"slices", " HEIGHT WINDOW [clustered]",
     "the padding of slices, after sorting each window of rows by length",
     fillSlices, 2},
    {"zoom", " ROW END_ROW COLUMN END_COLUMN", "a picture of that part",
     drawPicture, 4, true},
    {"entries", " ROW END_ROW", "the columns of those rows", listEntries, 2,
     true}};

std::string llm::describeQuestions(const Patterns &patterns,
                                   bool sharesIndices) {
  std::string text;
  for (const Question &own : kQuestions)
    if (sharesIndices || !own.showsIndices)
      text +=
          formatv("- `{0}{1}`: {2}\n", own.name, own.arguments, own.meaning);
  return concat(
      text,
      "- `format PACKER`: its parameters and results, and the code that "
      "describes its arrays\n",
      "- `kernel NAME`: a kernel that is left out of the source that you were "
      "shown\n\n",
      "`clustered` orders the rows as a packer does with that parameter.",
      patterns.rhs ? " A question that ends in `of b` is about B." : "");
}

static Result<std::string> findAnswer(const Patterns &patterns, StringRef text,
                                      bool sharesIndices) {
  bool isOfRight = patterns.rhs && text.consume_back_insensitive(" of b");
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words, " \t,`");
  if (words.size() == 2 && words[0] == "format") {
    const PackerInfo *packer = findPacker(words[1]);
    if (!packer)
      return fail("there is no such packer");
    return describePacker(*packer) + describeFormats({packer});
  }
  const Question *question = std::ranges::find(
      kQuestions, words.empty() ? "" : words[0], &Question::name);
  if (question == std::end(kQuestions))
    return fail("there is no such question");
  if (question->showsIndices && !sharesIndices)
    return fail("the pattern's indices are not shared");
  Inquiry inquiry{
      isOfRight ? *patterns.rhs : *patterns.matrix, {}, false, sharesIndices};
  inquiry.isClustered =
      words.back() == "clustered" && question->arguments.contains(words.back());
  for (StringRef word :
       llvm::ArrayRef(words).drop_front().drop_back(inquiry.isClustered)) {
    int32_t number;
    inquiry.numbers.push_back(word.getAsInteger(10, number) ? -1 : number);
  }
  if (inquiry.numbers.size() != question->numbers ||
      llvm::any_of(inquiry.numbers, [](int64_t own) { return own < 0; }))
    return fail("expected ", question->name.str(), question->arguments.str());
  SD_ASSIGN(std::string answer, question->answer(inquiry));
  if (isSampled(inquiry.pattern) && question->answer != drawPicture &&
      !question->showsIndices)
    answer += concat("\nThis is of ", kStretches,
                     " stretches of rows, each on its own and of about ",
                     kStretchEntries, " entries.");
  return answer;
}

std::string llm::answerQuestion(const Patterns &patterns,
                                std::string_view question, bool sharesIndices) {
  Result<std::string> answer =
      findAnswer(patterns, StringRef(question).trim(), sharesIndices);
  return concat("> ", question, "\n",
                answer ? *answer : "No answer: " + answer.message() + ".",
                "\n");
}
