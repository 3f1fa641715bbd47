//===- Dimacs.cpp - The graphs of the DIMACS challenges -------------------===//

// A line "p KIND NODES EDGES", and then "a" for an arc or "e" for an edge.

#include "Formats.h"
#include "Graph.h"
#include "Text.h"

using namespace sparseditto;
using namespace sparseditto::io;

bool io::isDimacs(std::string_view head) {
  while (!head.empty())
    if (std::vector<std::string_view> words = splitWords(takeData(head));
        !words.empty() && words[0] != "c")
      return words.size() >= 4 && words[0] == "p" && isDigit(words[2][0]);
  return false;
}

static Status parseProblem(std::span<std::string_view> words,
                           Declarations &declared) {
  if (words.size() != 4 || declared.rows >= 0)
    return fail("expected one DIMACS problem, such as 'p sp 3 2'");
  if (!isOneOf(words[1], {"sp", "max", "asn", "edge", "edges", "col"}))
    return fail("the DIMACS problem ", quote(words[1]),
                " is not supported; expected sp, max, asn, edge or col");
  if (!isOneOf(words[1], {"sp", "max", "asn"}))
    declared.direction = Direction::Undirected;
  SD_ASSIGN(declared.rows, parseCount(words[2], "node count"));
  SD_ASSIGN(declared.edges, parseCount(words[3], "edge count"));
  declared.cols = declared.rows;
  return checkSize(declared.rows, declared.cols, declared.edges);
}

static Result<Triplet> parseEdge(std::span<std::string_view> words,
                                 const Declarations &declared) {
  std::string_view tag = declared.direction == Direction::Directed ? "a" : "e";
  if (words[0] != tag || words.size() < 3 || words.size() > 4)
    return fail("expected a DIMACS line of '", tag,
                "', two nodes and perhaps a weight");
  SD_ASSIGN(int32_t row, parseIndex(words[1], "node", 1, declared.rows));
  SD_ASSIGN(int32_t col, parseIndex(words[2], "node", 1, declared.rows));
  SD_ASSIGN(double value, parseValue(words.size() == 4 ? words[3]
                                     : tag == "e"      ? "1"
                                                       : ""));
  return Triplet{row, col, value};
}

Result<CsrMatrix> io::readDimacs(LineReader &reader, const Options &options) {
  SD_TRY(options.allowOnly({"mirror"}, "DIMACS"));
  Declarations declared = {.base = 0};
  std::vector<Triplet> edges;
  while (true) {
    SD_ASSIGN(bool found, reader.nextData());
    if (!found)
      break;
    std::vector<std::string_view> words = splitWords(reader.line());
    // Comments, and what is known of a node.
    if (isOneOf(words[0], {"c", "n", "v"}))
      continue;
    if (words[0] == "p") {
      SD_TRY(reader.locate(parseProblem(words, declared)));
      declared.edgesLine = reader.lineNumber();
      edges.reserve(declared.edges);
      continue;
    }
    // Edges that are listed in both directions may be counted once.
    if (std::ssize(edges) > 2 * declared.edges)
      return reader.failHere("there is more data than the header promises");
    if (edges.size() == edges.capacity())
      SD_TRY(checkSize(declared.rows, declared.cols, 2 * std::ssize(edges)));
    SD_ASSIGN(edges.emplace_back(), reader.locate(parseEdge(words, declared)));
  }
  return assembleGraph(std::move(edges), declared, options);
}
