//===- Metis.cpp - The graphs of METIS and Chaco --------------------------===//

// The counts of nodes and edges, and then a line of neighbours for each node.

#include "Formats.h"
#include "Graph.h"
#include "Text.h"

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

struct Header {
  int64_t nodes = 0, edges = 0;
  /// The sizes and weights of a node, which come before its neighbours.
  size_t nodeFields = 0;
  bool weighted = false;
};

} // namespace

static Result<Header> parseHeader(std::string_view line) {
  std::vector<std::string_view> words = splitWords(line);
  std::string flags = concat("00", words.size() > 2 ? words[2] : "0");
  if (words.size() < 2 || words.size() > 4 || flags.size() > 5 ||
      flags.find_first_not_of("01") != std::string::npos)
    return fail("expected the counts of nodes and edges, and perhaps flags "
                "such as 011, found ",
                quote(trim(line)));
  flags.erase(0, flags.size() - 3);
  Header header = {.weighted = flags[2] == '1'};
  SD_ASSIGN(header.nodes, parseCount(words[0], "node count"));
  SD_ASSIGN(header.edges, parseCount(words[1], "edge count"));
  SD_ASSIGN(int64_t nodeWeights,
            parseCount(words.size() > 3 ? words[3] : "1", "weight count"));
  header.nodeFields = (flags[0] == '1') + (flags[1] == '1') * nodeWeights;
  SD_TRY(checkSize(header.nodes, header.nodes, 2 * header.edges));
  return header;
}

static Status parseNode(std::string_view line, int32_t node,
                        const Header &header, std::vector<Triplet> &entries) {
  std::vector<std::string_view> words = splitWords(line);
  size_t step = 1 + header.weighted;
  if (words.size() < header.nodeFields ||
      (words.size() - header.nodeFields) % step != 0)
    return fail("a weight is missing");
  for (size_t i = header.nodeFields; i < words.size(); i += step) {
    if (std::ssize(entries) == 2 * header.edges)
      return fail("there are more edges than the header's ", header.edges);
    Triplet &entry = entries.emplace_back(node, 0, 1);
    SD_ASSIGN(entry.col, parseIndex(words[i], "neighbour", 1, header.nodes));
    if (header.weighted) {
      SD_ASSIGN(entry.value, parseValue(words[i + 1]));
    }
  }
  return ok();
}

Result<CsrMatrix> io::readMetis(LineReader &reader) {
  SD_ASSIGN(bool found, reader.nextData());
  SD_ASSIGN(Header header,
            reader.locate(parseHeader(found ? reader.line() : "")));
  std::vector<Triplet> entries;
  entries.reserve(2 * header.edges);
  constexpr int64_t kMaxBytesPerNeighbour = 32;
  // A blank line is a node without neighbours.
  for (int32_t node = 0; node < header.nodes;) {
    SD_ASSIGN(found, reader.next(kMaxLineBytes +
                                 kMaxBytesPerNeighbour * header.nodes));
    if (!found)
      break;
    if (!startsComment(trimLeft(reader.line())))
      SD_TRY(reader.locate(parseNode(reader.line(), node++, header, entries)));
  }
  SD_ASSIGN(found, reader.nextData());
  if (found)
    return reader.failHere("there are more nodes than the header's ",
                           header.nodes);
  if (std::ssize(entries) != 2 * header.edges)
    return fail("the header promises ", header.edges,
                " edges in both directions, but the file has ", entries.size(),
                " neighbours");
  SD_ASSIGN(CsrMatrix matrix,
            assemble(header.nodes, header.nodes, std::move(entries)));
  if (pairingOf(matrix) != Pairing::All)
    return fail("not every edge is listed alike in both directions");
  return matrix;
}
