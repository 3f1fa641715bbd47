//===- EdgeList.cpp - Graphs as SNAP text, CSV or TSV ---------------------===//

#include "Entries.h"
#include "Formats.h"
#include "Text.h"

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

/// Cuts a line into fields, without their quotes and outer blanks.
class FieldScanner {
public:
  /// The delimiter ' ' stands for any run of blanks.
  FieldScanner(std::string_view line, char delimiter)
      : rest(line), delimiter(delimiter) {}

  /// Returns false after the last field.
  bool next(std::string_view &field);

private:
  std::string_view rest;
  char delimiter;
  bool ended = false;
};

enum class Role : uint8_t {
  Unknown,
  Source,
  Target,
  Weight,
  Ignored,
  /// Ignored as long as it holds no number, which might be a weight.
  Remark
};

/// Which field of a line means what.
struct Columns {
  char delimiter = ' ';
  /// Never Unknown.
  std::vector<Role> roles;

  Status parse(std::string_view line, Triplet &entry) const;
};

} // namespace

bool FieldScanner::next(std::string_view &field) {
  bool byBlanks = delimiter == ' ';
  while (!rest.empty() && isBlank(rest[0]) &&
         (byBlanks || rest[0] != delimiter))
    rest.remove_prefix(1);
  if (ended || (byBlanks && (rest.empty() || startsComment(rest))))
    return false;
  size_t length = 0;
  for (bool quoted = false; length < rest.size(); ++length) {
    char c = rest[length];
    if (c == '"')
      quoted = !quoted;
    else if (!quoted && (byBlanks ? isBlank(c) : c == delimiter))
      break;
  }
  field = trimRight(rest.substr(0, length));
  if (field.size() >= 2 && field.front() == field.back() &&
      (field[0] == '"' || field[0] == '\''))
    field = trim(field.substr(1, field.size() - 2));
  ended = length == rest.size();
  rest.remove_prefix(length + !ended);
  return true;
}

/// The fields of a line, without the empty ones at its end.
static std::vector<std::string_view> splitFields(std::string_view line,
                                                 char delimiter) {
  std::vector<std::string_view> fields;
  FieldScanner scanner(line, delimiter);
  for (std::string_view field; scanner.next(field);)
    fields.push_back(field);
  while (!fields.empty() && fields.back().empty())
    fields.pop_back();
  return fields;
}

/// Whether a field was meant as a number, even if it is not a valid one.
static bool looksNumeric(std::string_view field) {
  size_t digit = field.find_first_not_of("+-.");
  return digit != std::string::npos && isDigit(field[digit]);
}

Status Columns::parse(std::string_view line, Triplet &entry) const {
  entry.value = 1;
  FieldScanner scanner(line, delimiter);
  std::string_view field;
  for (Role role : roles) {
    if (!scanner.next(field))
      field = {};
    if (role == Role::Source) {
      SD_ASSIGN(entry.row, parseIndex(field, "source node", 0, kMaxExtent));
    } else if (role == Role::Target) {
      SD_ASSIGN(entry.col, parseIndex(field, "target node", 0, kMaxExtent));
    } else if (role == Role::Weight) {
      SD_ASSIGN(entry.value, parseValue(field));
    } else if (role == Role::Remark && looksNumeric(field)) {
      return fail("a column that began with text holds the number ",
                  quote(field), "; if it is the weight, name it so");
    }
  }
  while (scanner.next(field))
    if (!field.empty())
      return fail("expected ", roles.size(), " fields, found ",
                  splitFields(line, delimiter).size());
  return ok();
}

/// Semicolons and tabs come first because their files may have decimal commas.
constexpr char kDelimiters[] = {';', '\t', '|', ',', ' '};

/// Each guess at a delimiter looks at every field, so a long line is judged by
/// its start.
constexpr size_t kJudgedBytes = 16 << 10;

/// The delimiter that yields two plain numbers, if one does.
static std::optional<char> delimiterOfData(std::string_view line) {
  line = line.substr(0, kJudgedBytes);
  for (char delimiter : kDelimiters) {
    auto isNumber = [](std::string_view field) {
      return bool(parseValue(field));
    };
    std::vector<std::string_view> fields = splitFields(line, delimiter);
    auto hasTwoNumbers = [&](std::string_view field) {
      return std::ranges::count_if(splitWords(field), isNumber) > 1;
    };
    if (std::ranges::count_if(fields, isNumber) >= 2 &&
        std::ranges::none_of(fields, hasTwoNumbers))
      return delimiter;
  }
  return std::nullopt;
}

static Role roleOf(std::string_view title) {
  std::string name = toLower(title);
  std::erase_if(name,
                [](char c) { return isBlank(c) || c == '_' || c == '-'; });
  for (std::string_view suffix : {"id", "idx", "index", "node"})
    if (name.size() > suffix.size() && name.ends_with(suffix))
      name.resize(name.size() - suffix.size());
  if (isOneOf(name, {"source", "src", "from", "row", "start", "origin", "id1",
                     "node1"}))
    return Role::Source;
  if (isOneOf(name, {"target", "dst", "dest", "destination", "to", "col",
                     "column", "end", "id2", "node2"}))
    return Role::Target;
  if (isOneOf(name,
              {"weight", "weights", "edgeweight", "w", "value", "val", "data"}))
    return Role::Weight;
  // pandas writes its index under an empty name.
  if (isOneOf(name, {"", "unnamed:0", "id", "index", "edge", "time",
                     "timestamp", "date", "year", "type", "label"}))
    return Role::Ignored;
  return Role::Unknown;
}

/// Columns with known names keep their roles. The others take, in order, the
/// roles that are left.
static Status assignOpenRoles(std::vector<Role> &roles) {
  for (Role role : {Role::Source, Role::Target, Role::Weight}) {
    int64_t named = std::ranges::count(roles, role);
    auto unknown = std::ranges::find(roles, Role::Unknown);
    bool clear =
        named == 1 ||
        (named == 0 &&
         (role == Role::Weight ? std::ranges::count(roles, Role::Unknown) <= 1
                               : unknown != roles.end()));
    if (!clear)
      return fail("the header does not make clear which column is the ",
                  role == Role::Source   ? "source"
                  : role == Role::Target ? "target"
                                         : "weight",
                  "; name the columns source, target and weight");
    if (named == 0 && unknown != roles.end())
      *unknown = role;
  }
  std::ranges::replace(roles, Role::Unknown, Role::Ignored);
  return ok();
}

/// The delimiter that yields a source's and a target's name, if one does.
static std::optional<char> delimiterOfHeader(std::string_view line) {
  line = line.substr(0, kJudgedBytes);
  for (char delimiter : kDelimiters) {
    std::vector<std::string_view> titles = splitFields(line, delimiter);
    if (std::ranges::count(titles, Role::Source, roleOf) != 0 &&
        std::ranges::count(titles, Role::Target, roleOf) != 0)
      return delimiter;
  }
  return std::nullopt;
}

namespace {

/// What precedes the first edge.
struct Preamble {
  /// The line that names the columns, if `headerLine` is not 0.
  std::string header;
  int64_t headerLine = 0;
  bool headerIsComment = false;
  /// From SNAP's comment "# Nodes: 10 Edges: 20".
  int64_t promisedEdges = 0, promiseLine = 0;
};

} // namespace

static Preamble readComments(std::string_view head) {
  Preamble preamble;
  for (int64_t number = 1; !head.empty(); ++number) {
    std::string_view line = trim(takeLine(head));
    if (!isFiller(line))
      break;
    if (!startsComment(line))
      continue;
    std::string text = toLower(trimLeft(line.substr(1)));
    constexpr std::string_view kEdges = "edges:";
    size_t at = text.find(kEdges, text.find("nodes:"));
    std::string_view rest =
        at == std::string::npos
            ? ""
            : std::string_view(text).substr(at + kEdges.size());
    if (Result<int64_t> edges = parseCount(takeWord(rest), "edge count")) {
      preamble.promisedEdges = *edges;
      preamble.promiseLine = number;
    } else if (delimiterOfHeader(text)) {
      preamble.header = text;
      preamble.headerLine = number;
      preamble.headerIsComment = true;
    }
  }
  return preamble;
}

/// Stops at the first edge. A line of words above it is the header. More lines
/// pass as a title only above a header that is surely one.
static Result<Preamble> readPreamble(LineReader &reader) {
  Preamble preamble = readComments(reader.ahead());
  constexpr int kMaxWordLines = 16;
  int wordLines = 0;
  bool surelyHeader = false;
  Failure failure = fail("the file has no entries, so its shape is unknown");
  while (wordLines < kMaxWordLines) {
    SD_ASSIGN(bool found, reader.nextData());
    if (!found && surelyHeader)
      return fail(
          "the file has a header but no entries, so its shape is unknown");
    if (!found)
      break;
    std::string_view line = reader.line();
    if (surelyHeader)
      return preamble;
    if (std::optional<char> delimiter = delimiterOfData(line)) {
      std::vector<std::string_view> titles =
          splitFields(preamble.header, *delimiter);
      if (wordLines == 0 || (wordLines == 1 && titles.size() > 1 &&
                             std::ranges::none_of(titles, looksNumeric)))
        return preamble;
      break;
    }
    // Excel's hint at the delimiter.
    if (trimLeft(line).starts_with("sep="))
      continue;
    if (++wordLines == 1)
      failure = reader.failHere(quote(trim(line)),
                                " is not the start of a known matrix format, "
                                "nor an edge between two numbered nodes");
    preamble.header = line;
    preamble.headerLine = reader.lineNumber();
    preamble.headerIsComment = false;
    surelyHeader = delimiterOfHeader(line).has_value();
  }
  return failure;
}

/// Expects the reader at the first edge.
static Result<Columns> findColumns(const Preamble &preamble,
                                   const LineReader &reader) {
  std::optional<char> ofData = delimiterOfData(reader.line()),
                      ofHeader = delimiterOfHeader(preamble.header);
  Columns columns = {.delimiter = ofData.value_or(' ')};
  if (ofHeader && *ofHeader != ' ' &&
      reader.line().find(*ofHeader) != std::string::npos)
    columns.delimiter = *ofHeader;
  std::vector<std::string_view> titles =
      splitFields(preamble.header, ofHeader.value_or(columns.delimiter));
  std::vector<std::string_view> fields =
      splitFields(reader.line(), columns.delimiter);
  // Only a header that is a line of its own allows empty fields and blanks
  // within them. Otherwise tabs and spaces may alternate.
  if (columns.delimiter == '\t' &&
      (preamble.headerLine == 0 || preamble.headerIsComment)) {
    columns.delimiter = ' ';
    fields = splitFields(reader.line(), ' ');
  }
  // Prose like "from left to right" is no header.
  bool isProse =
      preamble.headerIsComment &&
      (titles.size() != fields.size() || roleOf(titles[0]) == Role::Unknown);
  if (preamble.headerLine == 0 || isProse) {
    if (fields.size() > 3)
      return reader.failHere("found ", fields.size(), " fields: an order-",
                             fields.size() - 1,
                             " tensor, not a matrix, or edges that need a "
                             "header with source, target and weight");
    columns.roles = {Role::Source, Role::Target};
    if (fields.size() == 3)
      columns.roles.push_back(Role::Weight);
    return columns;
  }

  std::vector<Role> roles;
  for (size_t i = 0; i < titles.size(); ++i) {
    Role role = roleOf(titles[i]);
    bool isText = i < fields.size() && !fields[i].empty() &&
                  !looksNumeric(fields[i]) && !parseValue(fields[i]);
    roles.push_back(role == Role::Unknown && isText && ofHeader ? Role::Remark
                                                                : role);
  }
  if (Status status = assignOpenRoles(roles); !status)
    return fail("line ", preamble.headerLine, ": ", status.message());
  columns.roles = std::move(roles);
  return columns;
}

/// Whether the first "edge" is really the size line of a Matrix Market file.
static bool startsWithSizes(const Entries &entries) {
  const Triplet &first = entries.pieces.front().front();
  auto countsFromOne = [](std::span<const Triplet> piece) {
    return std::ranges::all_of(piece, [](const Triplet &entry) {
      return entry.row != 0 && entry.col != 0;
    });
  };
  return entries.count > 1 && first.value == double(entries.count - 1) &&
         first.row == entries.rows - 1 && first.col == entries.cols - 1 &&
         std::ranges::all_of(entries.pieces, countsFromOne);
}

Result<CsrMatrix> io::readEdgeList(LineReader &reader) {
  SD_ASSIGN(Preamble preamble, readPreamble(reader));
  SD_ASSIGN(Columns columns, findColumns(preamble, reader));
  int64_t firstLine = reader.lineNumber();
  reader.putBack();
  std::vector<Role> usual = {Role::Source, Role::Target};
  if (columns.roles.size() == 3)
    usual.push_back(Role::Weight);
  CoordinateSyntax plain = {.base = 0,
                            .rows = kMaxExtent,
                            .cols = kMaxExtent,
                            .hasValue = usual.size() == 3,
                            .separator = columns.delimiter};
  auto parse = [&](std::string_view line, Triplet &entry) {
    return columns.parse(line, entry);
  };
  SD_ASSIGN(Entries entries,
            readEntries(reader, kMaxExtent, parse,
                        columns.roles == usual ? &plain : nullptr));
  // Some of SNAP's files count an edge once and list it in both directions.
  if (entries.count < preamble.promisedEdges)
    return fail("line ", preamble.promiseLine, ": the header promises ",
                preamble.promisedEdges, " edges, but the file has ",
                entries.count);
  if (preamble.headerLine == 0 && columns.delimiter == ' ' &&
      columns.roles.size() == 3 && startsWithSizes(entries))
    return fail(
        "line ", firstLine,
        ": this looks like a Matrix Market file without its banner; add the "
        "banner, or a header 'source target weight' if these are edges");
  int32_t order = std::max(entries.rows, entries.cols);
  return assemble(order, order, std::move(entries), Symmetry::General);
}
