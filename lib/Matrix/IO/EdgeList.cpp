//===- EdgeList.cpp - Graphs as SNAP or KONECT text, CSV or TSV -----------===//

#include "Columns.h"
#include "Formats.h"
#include "Graph.h"
#include "Text.h"

#include <cmath>
#include <ranges>
#include <set>

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

class EdgeListReader {
public:
  EdgeListReader(LineReader &reader, const Options &options,
                 Declarations declared)
      : reader(reader), options(options), declared(std::move(declared)) {}

  Result<CsrMatrix> read();

private:
  std::optional<char> delimiterOfHeader(std::string_view line) const;
  /// Both return false if there is none.
  Result<bool> nextLine();
  Result<bool> findFirstEdge();
  Result<Columns> findNamedColumns();
  Fields titlesInComments(size_t count) const;
  Result<Columns> findUnnamedColumns();
  std::vector<Fields> firstRows(int64_t firstLine, char delimiter) const;
  Status checkUnnamedColumns(const Entries &entries, const Columns &columns,
                             int64_t firstLine) const;

  LineReader &reader;
  const Options &options;
  /// The start of the text, which outlives the reader's moves.
  const std::string head = std::string(reader.ahead());
  Declarations declared;
  /// The line that names the columns, if `headerLine` is not 0.
  std::string header;
  int64_t headerLine = 0;
  /// The columns that pandas has numbered, after that of its index.
  const size_t numberedColumns = NumberedHeader::of(head).columns;
  /// The column that is read as the weight if its values bear that out, or 0.
  size_t doubtfulColumn = 0;
  /// Whether nothing but their places tells what the columns are.
  bool areUnnamed = false;
  /// Whether spaces alone separate the fields of the first edge.
  bool hasSpaces = false;
};

} // namespace

constexpr std::string_view kOtherFormats =
    "; after the file's name, put :first=sizes if its first line gives sizes, "
    ":format=metis for a METIS graph, or :format=table for dense rows";

/// The delimiter that yields a source's and a target's name, if one does.
std::optional<char>
EdgeListReader::delimiterOfHeader(std::string_view line) const {
  auto role = [&](std::string_view title) { return roleOf(title, options); };
  for (char delimiter : kDelimiters) {
    Fields titles = splitFields(line.substr(0, kJudgedBytes), delimiter);
    if (std::ranges::count(titles, Role::Source, role) != 0 &&
        std::ranges::count(titles, Role::Target, role) != 0)
      return delimiter;
  }
  return std::nullopt;
}

Result<bool> EdgeListReader::nextLine() {
  SD_ASSIGN(bool found, reader.nextData());
  // Excel's hint at the delimiter.
  return found && trimLeft(reader.line()).starts_with("sep=")
             ? reader.nextData()
             : found;
}

/// A line of words above the edges is the header. More lines pass as a title
/// only above a header with known names.
Result<bool> EdgeListReader::findFirstEdge() {
  if (numberedColumns || isOneOf(options.first, {"sizes", "header"})) {
    SD_ASSIGN(bool found, nextLine());
    if (found && options.first == "sizes" && delimiterOfHeader(reader.line())) {
      header = reader.line();
      headerLine = reader.lineNumber();
      SD_ASSIGN(found, nextLine());
    }
    if (found && options.first == "sizes")
      SD_TRY(readSizes(reader, declared));
  }
  SD_ASSIGN(bool found, nextLine());
  if (!found || headerLine)
    return found;
  Failure unknown = reader.failHere(
      quote(trim(reader.line())),
      " is not the start of a known matrix format, nor an edge between two "
      "numbered nodes",
      looksNumeric(trim(reader.line())) ? kOtherFormats : "");
  constexpr int kMaxWordLines = 16;
  for (int wordLines = 0; found && wordLines < kMaxWordLines; ++wordLines) {
    std::string_view line = reader.line();
    if (auto delimiter = delimiterOfData(line.substr(0, line.find('{')))) {
      Fields titles = splitFields(header, *delimiter);
      if (wordLines == 0 || (wordLines == 1 && titles.size() > 1 &&
                             std::ranges::none_of(titles, looksNumeric)))
        return true;
      break;
    }
    header = line;
    headerLine = reader.lineNumber();
    SD_ASSIGN(found, nextLine());
    if (delimiterOfHeader(header))
      return found;
  }
  return unknown;
}

Result<Columns> EdgeListReader::findNamedColumns() {
  std::string_view line = reader.line();
  std::optional<char> ofHeader = delimiterOfHeader(header);
  char delimiter = delimiterOfData(line).value_or(' ');
  if (ofHeader && *ofHeader != ' ' && line.find(*ofHeader) != line.npos)
    delimiter = *ofHeader;
  Fields titles = splitFields(header, ofHeader.value_or(delimiter));
  if (startsWithRowName(line, delimiter, titles.size()))
    titles.insert(titles.begin(), "");
  Result<Columns> columns = Columns::fromTitles(titles, delimiter, options);
  if (!columns)
    return fail("line ", headerLine, ": ", columns.message());
  // Gephi gives each edge's direction in a column.
  for (std::string_view field : splitFields(line, delimiter))
    if (options.mirror.empty() &&
        isOneOf(toLower(field), {"directed", "undirected"}))
      columns->direction = toLower(field);
  if (columns->direction == "undirected")
    declared.direction = Direction::Undirected;
  return columns;
}

/// The comment that names `count` columns, like SNAP's. Prose such as "edges
/// from left to right" is none.
Fields EdgeListReader::titlesInComments(size_t count) const {
  Fields found;
  for (std::string_view rest = head, line;
       !rest.empty() && isFiller(line = takeLine(rest));) {
    // The names may follow a word such as "Format:".
    line.remove_prefix(line.find_last_of("#%:") + 1);
    if (std::optional<char> delimiter = delimiterOfHeader(line))
      if (Fields titles = splitFields(line, *delimiter);
          titles.size() == count && roleOf(titles[0], options) != Role::Unknown)
        found = titles;
  }
  return found;
}

Result<Columns> EdgeListReader::findUnnamedColumns() {
  std::string_view line = reader.line().substr(0, reader.line().find('{'));
  // Without a header, tabs and spaces may alternate.
  char delimiter = *delimiterOfData(line);
  hasSpaces = delimiter == ' ';
  if (delimiter == '\t' && !numberedColumns)
    delimiter = ' ';
  Fields fields = splitFields(line, delimiter);
  // The nodes may follow an index.
  size_t first = numberedColumns ||
                 (options.source == "2" && options.target == "3"),
         count = numberedColumns ? numberedColumns + 1 : fields.size();
  bool hasAttributes = count == 2 && line.size() != reader.line().size();
  Fields titles = titlesInComments(count);
  Options chosen = options;
  if (hasAttributes)
    chosen.weight = "none";
  if (titles.empty()) {
    areUnnamed = !numberedColumns && !hasAttributes && !declared.weighted;
    titles.resize(std::max(count, first + 2));
    titles[first] = "source";
    titles[first + 1] = "target";
    if (count > first + 3 && chosen.weight.empty() && !declared.weighted)
      return reader.failHere(
          "found ", count - first, " fields: an order-", count - first - 1,
          " tensor, not a matrix, or edges with more columns",
          eitherOr("that column's values", concat("weight=", first + 3),
                   "a 1 for each edge", "weight=none"),
          ", or :format=table for dense rows");
    if (count > first + 2 && chosen.weight.empty() &&
        declared.weighted.value_or(true)) {
      bool isText = !declared.weighted && fields.size() > first + 2 &&
                    !parseValue(fields[first + 2]) &&
                    fields[first + 2].find(',') == std::string::npos;
      titles[first + 2] = isText ? "unknown" : "weight";
      doubtfulColumn = declared.weighted ? 0 : first + 3;
    }
  }
  SD_ASSIGN(Columns columns,
            reader.locate(Columns::fromTitles(titles, delimiter, chosen)));
  if (hasAttributes)
    columns.weightKey = options.weight.empty() ? "weight" : options.weight;
  if (options.first.empty())
    columns.advice = kOtherFormats;
  return columns;
}

/// Times, ids and labels are whole or large, and for a column of ones it makes
/// no difference what it is. A -1 among large ones stands for a missing one.
static bool mustBeWeights(const Entries &entries, bool mayBeTimes) {
  bool allOnes = true, hasFraction = false, hasNegative = false,
       hasLarge = false;
  for (std::span<Triplet> piece : entries.pieces)
    for (auto [row, col, value] : piece) {
      bool isSmall = std::abs(value) < 1000,
           isWhole = value == std::floor(value);
      allOnes &= value == 1;
      hasFraction |= isSmall && !isWhole;
      hasNegative |= isSmall && value < 0;
      hasLarge |= value >= (isWhole ? 1000 : 1e8);
      mayBeTimes |= value >= 1e8 && value < 4e9;
    }
  return allOnes ||
         ((hasFraction || (hasNegative && !hasLarge)) && !mayBeTimes);
}

static std::pair<int32_t, int32_t> nodesOf(const Triplet &edge) {
  return {edge.row, edge.col};
}

/// Whether there are as many lines as `columns`, with something that is common
/// in a dense matrix and rare among edges.
static bool resemblesTable(const Entries &entries,
                           const std::vector<Fields> &rows, size_t columns) {
  if (columns > 3 || size_t(entries.count) != columns || rows.size() != columns)
    return false;
  std::set<std::pair<int32_t, int32_t>> seen;
  for (const Triplet &entry : entries.pieces | std::views::join)
    if (entry.value == 0 || !seen.insert(nodesOf(entry)).second)
      return true;
  return std::ranges::all_of(rows, [](const Fields &row) {
    return row[0].find_first_of(".eE") != std::string::npos;
  });
}

/// Up to this many edges fall into any order by chance.
constexpr int64_t kFewEdges = 3;

/// Whether the first edge comes again, or alone is out of order.
static bool startsWithStray(const Entries &entries) {
  auto all = entries.pieces | std::views::join;
  auto rest = all | std::views::drop(1);
  std::pair first = nodesOf(all.front());
  return std::ranges::find(rest, first, nodesOf) != rest.end() ||
         (entries.count > kFewEdges && nodesOf(rest.front()) < first &&
          std::ranges::is_sorted(rest, {}, nodesOf));
}

/// Whether the sources count the lines, and the third column could be nodes.
static bool startsWithIndex(const Entries &entries,
                            const std::vector<Fields> &rows) {
  int32_t line = 0;
  return entries.count > kFewEdges &&
         std::ranges::all_of(rows,
                             [](const Fields &row) {
                               return row.size() > 2 &&
                                      parseIndex(row[2], "", 0, kMaxExtent);
                             }) &&
         std::ranges::all_of(
             entries.pieces | std::views::join,
             [&](const Triplet &edge) { return edge.row == line++; });
}

/// The fields of the first few edges, as they are spelled.
std::vector<Fields> EdgeListReader::firstRows(int64_t firstLine,
                                              char delimiter) const {
  constexpr size_t kMaxRows = 64;
  std::vector<Fields> rows;
  std::string_view rest = head;
  for (int64_t number = 1; !rest.empty() && rows.size() < kMaxRows; ++number)
    if (std::string_view line = takeLine(rest);
        number >= firstLine && !isFiller(line))
      if (Fields fields = splitFields(line, delimiter); !fields.empty())
        rows.push_back(std::move(fields));
  return rows;
}

/// Refuses what may be a table, or edges with pandas' header or index.
Status EdgeListReader::checkUnnamedColumns(const Entries &entries,
                                           const Columns &columns,
                                           int64_t firstLine) const {
  std::vector<Fields> rows;
  if (areUnnamed && declared.edges < 0 && entries.count > 1)
    rows = firstRows(firstLine, columns.delimiter);
  bool isBare = options.source.empty() && options.weight.empty();
  if (options.format.empty() &&
      (numberedColumns == size_t(entries.count) ||
       (isBare && resemblesTable(entries, rows, columns.roles.size()))))
    return fail("the table is square",
                eitherOr("dense rows", "format=table", "an edge on each line",
                         "format=edges"));

  bool lacksWeight =
      doubtfulColumn && !mustBeWeights(entries, declared.mayLackWeights);
  bool mayBeHeader =
      !rows.empty() && options.first.empty() && countFromZero(rows[0]);
  // "0 1" is a common first edge. So is "0 1 2" with spaces among whole
  // weights, which need an option anyway.
  bool isCommon =
      mayBeHeader && (rows[0].size() == 2 ||
                      (hasSpaces && (lacksWeight || !options.weight.empty())));
  if (mayBeHeader && (!isCommon || startsWithStray(entries)))
    return fail("line ", firstLine, " may be pandas' names for the columns",
                eitherOr("a matrix without it", "first=header",
                         "an edge from 0 to 1", "first=entry"));
  if (!rows.empty() && options.source.empty() &&
      (lacksWeight || !options.weight.empty()) &&
      startsWithIndex(entries, rows))
    return fail("column 1 counts the lines, and may be pandas' index",
                eitherOr("the edges after it", "source=2:target=3",
                         "an edge from each node", "source=1:target=2"),
                options.weight == "3" ? "; the former leaves no :weight=3"
                                      : "");
  if (lacksWeight)
    return fail("column ", doubtfulColumn,
                " has no name, and may hold weights, or times or labels",
                eitherOr("its values", concat("weight=", doubtfulColumn),
                         "a 1 for each edge", "weight=none"),
                ", or :format=table for dense rows",
                mayBeHeader ? "; add :first=header if the first line is "
                              "pandas' names for the columns"
                            : "");
  return ok();
}

Result<CsrMatrix> EdgeListReader::read() {
  SD_ASSIGN(bool found, findFirstEdge());
  if (!found)
    return assembleGraph({}, declared, options);
  SD_ASSIGN(const Columns columns,
            headerLine ? findNamedColumns() : findUnnamedColumns());

  int64_t firstLine = reader.lineNumber();
  bool hasValues = columns.roles.size() == 3;
  CoordinateSyntax plain = {.base = 0,
                            .rows = kMaxExtent,
                            .cols = kMaxExtent,
                            .hasValue = hasValues,
                            .separator = columns.delimiter};
  auto parse = [&](std::string_view line, Triplet &entry) {
    return columns.parse(line, entry);
  };
  bool isPlain = columns.arePlain() && columns.weightKey.empty();
  reader.putBack();
  SD_ASSIGN(Entries entries,
            readEntries(reader, kMaxExtent, isPlain ? &plain : nullptr, parse));

  if (isPlain && options.first.empty() && declared.edges < 0)
    SD_TRY(checkFirstEntry(entries, hasValues, /*base=*/0, firstLine,
                           /*belowHeader=*/headerLine != 0));
  SD_TRY(checkUnnamedColumns(entries, columns, firstLine));
  return assembleGraph(std::move(entries), declared, options);
}

Result<CsrMatrix> io::readEdgeList(LineReader &reader, const Options &options) {
  SD_ASSIGN(Declarations declared, readDeclarations(reader.ahead()));
  if (declared.dense && options.format.empty())
    return readTable(reader, options);
  return EdgeListReader(reader, options, std::move(declared)).read();
}
