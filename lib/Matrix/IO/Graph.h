//===- Graph.h - From edges and their declarations to CSR -------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_GRAPH_H
#define SPARSEDITTO_LIB_MATRIX_IO_GRAPH_H

#include "Entries.h"
#include "Options.h"

namespace sparseditto::io {

enum class Direction : uint8_t {
  /// Each edge is one entry.
  Directed,
  /// The file lists every edge once, or every edge in both directions.
  Undirected,
  /// Each edge is two entries, even if its reverse is listed too.
  Mirrored,
  /// A comment hints that the graph is undirected.
  Doubtful
};

/// What a file says of its edges. A number that it does not give is -1.
struct Declarations {
  int64_t rows = -1, cols = -1, edges = -1, edgesLine = 0;
  int base = -1;
  Direction direction = Direction::Directed;
  /// Whether `rows` and `cols` count nodes, whose numbers may have gaps.
  bool countsNodes = false;
  /// Whether sources and targets are numbered apart.
  bool bipartite = false;
  /// Whether a third column is the weight. If it says, more may follow.
  std::optional<bool> weighted;
  /// Whether the lines are the rows of a dense matrix, and no edges at all.
  bool dense = false;
  /// Whether it is a variable that Octave has saved, whose counts are exact.
  bool isOctave = false;
  /// What comments hint at without declaring it.
  std::vector<std::pair<int64_t, int64_t>> hintedShapes;
  std::vector<int64_t> unnamedSizes;
  bool mayCountFromOne = false, mayBeBipartite = false, mayLackWeights = false;
};

/// Reads the comments at the start of a text, as KONECT, SNAP and Octave write
/// them.
Result<Declarations> readDeclarations(std::string_view head);

/// Ends a message about an Octave file with more than its header promises.
constexpr std::string_view kOneVariable =
    "; save one variable alone, as with save('a.txt', 'A')";

/// Takes in a line of the nodes; the nodes and edges; or the rows, columns and
/// entries.
Status readSizes(const LineReader &reader, Declarations &declared);

/// Refuses entries of which the first, on `line`, may be such a line of sizes.
/// The reader has subtracted `base` from their indices.
Status checkFirstEntry(const Entries &entries, bool hasValues, int base,
                       int64_t line, bool belowHeader = false);

/// Builds the matrix of edges whose nodes have the numbers that the file gives
/// them. Options overrule the file.
Result<CsrMatrix> assembleGraph(Entries entries, Declarations declared,
                                const Options &options);

/// How many of the entries off the diagonal have a mirror image.
enum class Pairing : uint8_t { None, Some, All };
/// It is All only if the matrix equals its transpose.
Pairing pairingOf(const CsrMatrix &matrix);

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_GRAPH_H
