//===- Declarations.cpp - What a list of edges says of itself -------------===//

#include "Fields.h"
#include "Graph.h"
#include "Text.h"

#include <set>

using namespace sparseditto;
using namespace sparseditto::io;

/// The word at `at`, or none. An index before the first wraps beyond the last.
static std::string_view wordAt(const Fields &words, size_t at) {
  return at < words.size() ? words[at] : "";
}

/// The number that the word at `at` is, or -1.
static int64_t numberAt(const Fields &words, size_t at) {
  Result<int64_t> number = parseCount(wordAt(words, at), "");
  return number ? *number : -1;
}

/// KONECT's "% sym unweighted", from which nodes count from 1.
static bool readKonectKind(const Fields &words, Declarations &declared) {
  if (words.size() > 2 || !isOneOf(words[0], {"sym", "asym", "bip"}))
    return false;
  bool repeatsEdges = words.back().starts_with("multi") ||
                      isOneOf(words.back(), {"positive", "dynamic"});
  declared.bipartite = words[0] == "bip";
  if (words.size() == 2)
    declared.weighted = words[1] != "unweighted";
  declared.direction = words[0] != "sym" ? Direction::Directed
                       : repeatsEdges    ? Direction::Mirrored
                                         : Direction::Undirected;
  return true;
}

/// In lower case, with each colon or equals sign as the word ":", the x of
/// "3x4" as a word, and "1,000" as "1000".
static std::string spaceOut(std::string_view line) {
  std::string text;
  auto hasDigit = [&](size_t at) {
    return at < line.size() && isDigit(line[at]);
  };
  bool isInTuple = false;
  for (size_t i = 0; i < line.size(); ++i) {
    char c = line[i];
    isInTuple = c == '(' || c == '[' || (isInTuple && c != ')' && c != ']');
    bool isInNumber = hasDigit(i - 1) && hasDigit(i + 1);
    if (c == ',' && isInNumber && !isInTuple && hasDigit(i + 2) &&
        hasDigit(i + 3) && !hasDigit(i + 4))
      continue;
    if (c == ':' || c == '=')
      text += " : ";
    else if (c == 'x' &&
             (isInNumber ||
              (hasDigit(i - 1) && line.substr(i).starts_with("x ")) ||
              (hasDigit(i + 1) && text.ends_with(' '))))
      text += " x ";
    else if (std::string_view("#%\"'()[]{}-_;,").find(c) != std::string::npos ||
             (c == '.' && !hasDigit(i + 1)))
      text += ' ';
    else
      text += c;
  }
  return toLower(text);
}

static bool namesNodes(std::string_view word) {
  return isOneOf(word, {"nodes", "vertices"});
}
static bool namesRows(std::string_view word) {
  return isOneOf(word, {"rows", "nrows"});
}
static bool namesColumns(std::string_view word) {
  return isOneOf(word, {"columns", "cols", "ncols"});
}

namespace {

/// Follows the few forms that declare a direction, a base or a size. Other talk
/// of these is a hint, and so are declarations that contradict each other.
class CommentReader {
public:
  void read(Fields words, int64_t line);
  Declarations finish();

private:
  void readDirection(const Fields &words);
  void readBase(const Fields &words);
  void readCounts(Fields words, int64_t line);
  bool readCount(std::string_view name, int64_t number, int64_t line);
  void readHints(const Fields &words);

  Declarations declared;
  /// The different values that are declared.
  std::set<Direction> directions;
  std::set<int> bases;
  std::set<int64_t> rows, cols;
  bool followsKind = false;
};

} // namespace

/// "Undirected graph: name", or "directed: false" anywhere in a line.
void CommentReader::readDirection(const Fields &words) {
  auto title =
      std::ranges::subrange(words.begin(), std::ranges::find(words, ":"));
  for (size_t i = 0; i < words.size(); ++i) {
    bool isDirected = words[i] == "directed";
    if (!isDirected && !isOneOf(words[i], {"undirected", "symmetric"}))
      continue;
    bool hasValue = wordAt(words, i + 1) == ":",
         isDenied =
             hasValue && isOneOf(wordAt(words, i + 2), {"false", "no", "0"}),
         isExact = hasValue
                       ? isDenied ||
                             isOneOf(wordAt(words, i + 2), {"true", "yes", "1"})
                       : i == 0 && std::ranges::count(
                                       title, isDirected ? "undirected"
                                                         : "directed") == 0;
    if (isExact && words[i] != "symmetric")
      directions.insert(isDirected != isDenied ? Direction::Directed
                                               : Direction::Undirected);
    else if (isDirected ? isOneOf(wordAt(words, i - 1), {"not", "non", "un"}) ||
                              (hasValue && i == 0)
                        : !isDenied)
      declared.direction = Direction::Doubtful;
  }
}

/// "1-based" or "Indices are zero-indexed", with nothing else.
void CommentReader::readBase(const Fields &words) {
  auto isPlain = [](std::string_view word) {
    return isOneOf(word, {"the", "all", "node", "nodes", "vertex", "vertices",
                          "edge", "edges", "list", "id", "ids", "index",
                          "indices", "indexing", "numbers", "is", "are", ":"});
  };
  bool isAlone = std::ranges::count_if(words, isPlain) + 2 == std::ssize(words);
  for (size_t i = 1; i < words.size(); ++i) {
    if (!isOneOf(words[i], {"based", "indexed"}) ||
        !isOneOf(words[i - 1], {"0", "zero", "1", "one"}) ||
        wordAt(words, i + 1) == "on")
      continue;
    if (isAlone)
      bases.insert(isOneOf(words[i - 1], {"1", "one"}));
    else
      declared.mayCountFromOne = true;
  }
}

/// Returns false if `name` is no count's.
bool CommentReader::readCount(std::string_view name, int64_t number,
                              int64_t line) {
  if (isOneOf(name, {"edges", "arcs", "nnz"})) {
    declared.edges = number;
    declared.edgesLine = line;
    return true;
  }
  declared.countsNodes |= namesNodes(name);
  if (namesNodes(name) || namesRows(name))
    rows.insert(number);
  if (namesNodes(name) || namesColumns(name))
    cols.insert(number);
  return namesNodes(name) || namesRows(name) || namesColumns(name);
}

/// "Nodes: 5 Edges: 2" and "shape: (3, 4)" at the start of a line, or "5 nodes,
/// 2 edges" and "nodes 5 edges 2" with nothing else.
void CommentReader::readCounts(Fields words, int64_t line) {
  std::erase_if(words, [](std::string_view word) {
    return isOneOf(word, {"number", "num", "n", "of", "total", "graph",
                          "matrix", "with", "and", "x", "directed",
                          "undirected", "weighted", "unweighted"});
  });
  if (wordAt(words, 0) == ":")
    words.erase(words.begin());
  for (size_t i = 0; wordAt(words, i + 1) == ":" && numberAt(words, i + 2) >= 0;
       i += 3) {
    if (words[i] == "shape" && numberAt(words, i + 3) >= 0) {
      rows.insert(numberAt(words, i + 2));
      cols.insert(numberAt(words, i + 3));
      ++i;
    } else if (!readCount(words[i], numberAt(words, i + 2), line)) {
      return;
    }
  }
  for (size_t first : {0, 1})
    if (words.size() == 4 && numberAt(words, first) >= 0 &&
        numberAt(words, first + 2) >= 0)
      for (size_t i : {first, first + 2})
        readCount(words[i ^ 1], numberAt(words, i), line);
}

void CommentReader::readHints(const Fields &words) {
  auto hint = [&](int64_t height, int64_t width) {
    if (height >= 0 && width >= 0)
      declared.hintedShapes.emplace_back(height, width);
  };
  int64_t height = -1, width = -1;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    bool hasColon = wordAt(words, i + 1) == ":";
    size_t next = i + 1 + hasColon;
    int64_t number =
        numberAt(words, hasColon && numberAt(words, next) >= 0 ? next : i - 1);
    if (namesNodes(word) || (hasColon && isOneOf(word, {"n", "order"})))
      hint(number, number);
    else if (isOneOf(word, {"x", "by"}))
      hint(number, numberAt(words, next));
    else if (isOneOf(word, {"shape", "size", "dimensions", "dims"}))
      hint(numberAt(words, next), numberAt(words, next + 1));
    height = namesRows(word) ? number : height;
    width = namesColumns(word) ? number : width;
    declared.mayCountFromOne |=
        isOneOf(word, {"from", "at", "base"}) && wordAt(words, next) == "1";
    declared.mayBeBipartite |= word == "bipartite";
    declared.mayLackWeights |= word.starts_with("time") || word == "unweighted";
  }
  hint(height, width);
}

void CommentReader::read(Fields words, int64_t line) {
  if (followsKind && numberAt(words, 0) >= 0) {
    readCount("edges", numberAt(words, 0), line);
    rows.insert(numberAt(words, 1));
    cols.insert(numberAt(words, words.size() == 2 ? 1 : 2));
  }
  followsKind = readKonectKind(words, declared);
  if (followsKind) {
    directions.insert(declared.direction);
    bases.insert(1);
  }
  readDirection(words);
  readBase(words);
  readCounts(words, line);
  readHints(words);
  // "5 5 2", or "n=5 m=2".
  std::erase_if(words,
                [](auto word) { return isOneOf(word, {"n", "m", ":"}); });
  if (words.size() <= 3 && numberAt(words, 0) >= 0 && numberAt(words, 1) >= 0)
    for (size_t i = 0; i < words.size(); ++i)
      declared.unnamedSizes.push_back(numberAt(words, i));
}

Declarations CommentReader::finish() {
  if (!directions.empty())
    declared.direction =
        directions.size() == 1 ? *directions.begin() : Direction::Doubtful;
  if (bases.size() == 1)
    declared.base = *bases.begin();
  declared.mayCountFromOne |= bases.size() > 1;
  rows.erase(-1);
  cols.erase(-1);
  if (rows.size() == 1 && cols.size() == 1) {
    declared.rows = *rows.begin();
    declared.cols = *cols.begin();
  } else if (!rows.empty() && !cols.empty()) {
    declared.hintedShapes.emplace_back(*rows.rbegin(), *cols.rbegin());
  }
  return declared;
}

/// Octave starts each variable with "# name: A" and "# type: sparse matrix".
static Status readOctaveType(std::string_view head, Declarations &declared) {
  std::string_view type;
  for (bool followsName = false; !head.empty();) {
    std::string_view line = trim(takeLine(head));
    bool isNamed = std::exchange(followsName, line.starts_with("# name: "));
    if (constexpr std::string_view kKey = "# type: ";
        line.starts_with(kKey) && (isNamed || line.ends_with(" matrix"))) {
      if (!type.empty() && isNamed)
        return fail("the file holds more than one of Octave's variables",
                    kOneVariable);
      type = line.substr(kKey.size());
    }
  }
  if (type.starts_with("global "))
    takeWord(type);
  type = trimLeft(type);
  bool isSparse = isOneOf(type, {"sparse matrix", "sparse bool matrix"});
  declared.dense = isOneOf(type, {"matrix", "bool matrix", "float matrix"});
  declared.isOctave = isSparse || declared.dense;
  // Other types, and those with "# ndims:", have one number on each line.
  if (declared.dense && declared.rows < 0)
    return fail("Octave's ", quote(type),
                " lacks '# rows:' and '# columns:'; save sparse(A) instead");
  if (isSparse) {
    declared.base = 1;
    declared.weighted = true;
    declared.direction = Direction::Directed;
  }
  return ok();
}

Result<Declarations> io::readDeclarations(std::string_view head) {
  CommentReader comments;
  std::string_view rest = head;
  for (int64_t number = 1; !rest.empty(); ++number) {
    std::string_view line = takeLine(rest);
    if (!isFiller(line) && delimiterOfData(line))
      break;
    std::string text = spaceOut(line);
    if (Fields words = splitWords(text); !words.empty())
      comments.read(std::move(words), number);
  }
  Declarations declared = comments.finish();
  SD_TRY(readOctaveType(head, declared));
  return declared;
}

Status io::readSizes(const LineReader &reader, Declarations &declared) {
  Fields fields =
      splitFields(reader.line(), delimiterOfData(reader.line()).value_or(' '));
  SD_ASSIGN(std::vector<int64_t> sizes, reader.locate(parseSizes(fields)));
  if (sizes.empty() || sizes.size() > 3)
    return reader.failHere("expected the counts of nodes and edges, or of "
                           "rows, columns and entries");
  declared.rows = sizes[0];
  declared.cols = sizes[sizes.size() == 3];
  declared.countsNodes = false;
  // "5 5" may as well be the rows and columns.
  if (sizes.size() == 3 || sizes.back() != sizes.front()) {
    declared.edges = sizes.back();
    declared.edgesLine = reader.lineNumber();
  }
  if (sizes.size() == 3)
    declared.weighted = true;
  return ok();
}
