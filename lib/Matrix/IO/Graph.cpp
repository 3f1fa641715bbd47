//===- Graph.cpp - From edges, and what a file says of them, to a matrix --===//

#include "Graph.h"

#include "Text.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

/// The range of the numbers that edges give their nodes.
struct Extent {
  /// Passes over the first `skipped` entries, which lie in one piece.
  explicit Extent(const Entries &entries, size_t skipped = 0) {
    for (std::span<Triplet> piece : entries.pieces)
      for (const Triplet &entry : piece.subspan(std::exchange(skipped, 0))) {
        hasZero |= entry.row == 0 || entry.col == 0;
        lastRow = std::max<int64_t>(lastRow, entry.row);
        lastCol = std::max<int64_t>(lastCol, entry.col);
      }
  }

  bool fits(int base, int64_t rows, int64_t cols) const {
    return !(base == 1 && hasZero) && lastRow - base < rows &&
           lastCol - base < cols;
  }
  int64_t last() const { return std::max(lastRow, lastCol); }

  bool hasZero = false;
  int64_t lastRow = -1, lastCol = -1;
};

} // namespace

Status io::checkFirstEntry(const Entries &entries, bool hasValues, int base,
                           int64_t line, bool belowHeader) {
  int64_t others = entries.count - 1;
  if (others < 1)
    return ok();
  auto [row, col, value] = entries.pieces.front().front();
  row += base;
  col += base;
  double count = hasValues ? value : col;
  // The count may be of edges that are listed in both directions.
  bool countsOthers = count == double(others) || 2 * count == double(others);
  // Two numbers may be the shape, and a file that was cut short has too few.
  bool isShape =
      !belowHeader && (row == col || others > 1) &&
      (!hasValues || (count == std::floor(count) && count > double(others)));
  if (!countsOthers && !isShape)
    return ok();
  Extent extent(entries, 1);
  auto fits = [&](int64_t rows, int64_t cols) {
    return extent.fits(0, rows, cols) ||
           (base == 0 && extent.fits(1, rows, cols));
  };
  countsOthers &= fits(row, hasValues ? col : row);
  if (!countsOthers && !(isShape && fits(row, col)))
    return ok();
  return fail("line ", line,
              " may give the sizes, as in Matrix Market without its banner",
              eitherOr(concat("a matrix of ", row, " rows from the other ",
                              others, " lines"),
                       countsOthers || hasValues || row == col
                           ? "first=sizes"
                           : concat("first=header:shape=", row, "x", col),
                       concat("all ", others + 1, " as entries"),
                       "first=entry"),
              hasValues ? "" : "; for a METIS graph, put :format=metis");
}

/// Gives the nodes in use the numbers from 0, in their order.
static Status renumber(Entries &entries,
                       std::initializer_list<int32_t Triplet::*> ends) {
  SD_TRY(checkMemory(4 * std::ssize(ends) * entries.count, "the nodes"));
  auto forEachNode = [&](auto visit) {
    for (std::span<Triplet> piece : entries.pieces)
      for (Triplet &entry : piece)
        for (int32_t Triplet::*end : ends)
          visit(entry.*end);
  };
  std::vector<int32_t> nodes;
  nodes.reserve(ends.size() * entries.count);
  forEachNode([&](int32_t node) { nodes.push_back(node); });
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  forEachNode([&](int32_t &node) {
    node = int32_t(std::ranges::lower_bound(nodes, node) - nodes.begin());
  });
  return ok();
}

static Result<int> findBase(const Extent &extent,
                            const Declarations &declared) {
  bool hasShape = declared.rows >= 0,
       fitsZero = !hasShape || extent.fits(0, declared.rows, declared.cols),
       fitsOne = hasShape ? extent.fits(1, declared.rows, declared.cols)
                          : !extent.hasZero;
  bool isOpen = declared.mayCountFromOne || (hasShape && !declared.countsNodes);
  if (fitsZero && fitsOne && isOpen && extent.last() >= 0)
    return fail("nothing tells whether the indices count from 0 or from 1",
                eitherOr("an empty first row and column", "base=0",
                         "index 1 as the first", "base=1"));
  if (!fitsZero && !fitsOne && declared.countsNodes)
    return fail("the file declares ", declared.rows,
                " nodes, but numbers them up to ", extent.last(),
                eitherOr(concat("a matrix of order ", extent.last() + 1),
                         "base=0", concat("one of order ", declared.rows),
                         "base=renumber"));
  return !fitsZero && !extent.hasZero;
}

/// Makes the indices count from 0, and sets the shape in `declared`.
static Status settleIndices(Entries &entries, Declarations &declared,
                            const Options &options) {
  if (options.base == "renumber" && declared.bipartite) {
    SD_TRY(renumber(entries, {&Triplet::row}));
    SD_TRY(renumber(entries, {&Triplet::col}));
  } else if (options.base == "renumber") {
    SD_TRY(renumber(entries, {&Triplet::row, &Triplet::col}));
  }
  Extent extent(entries);
  int base = options.base.empty() ? declared.base : options.base == "1";
  if (base < 0) {
    SD_ASSIGN(base, findBase(extent, declared));
  }
  if (base == 1 && extent.hasZero)
    return fail("there is an index 0, but the indices are to count from 1; if "
                "they count from 0, put :base=0 after the file's name");
  int64_t rows = extent.lastRow + 1 - base, cols = extent.lastCol + 1 - base,
          order = std::max(rows, cols);
  if (declared.rows < 0 && declared.mayBeBipartite && !declared.bipartite &&
      rows != cols)
    return fail("a comment calls the graph bipartite",
                eitherOr("sources and targets that are numbered apart",
                         concat("shape=", rows, "x", cols), "a square matrix",
                         concat("shape=", order, "x", order)));
  for (auto [hintedRows, hintedCols] : declared.hintedShapes)
    if (declared.rows < 0 && options.base.empty() &&
        (hintedRows != order || hintedCols != order) &&
        (extent.fits(base, hintedRows, hintedCols) ||
         extent.fits(1, hintedRows, hintedCols)))
      return fail(
          "a comment may give the shape",
          eitherOr("that shape", concat("shape=", hintedRows, "x", hintedCols),
                   concat("a matrix of order ", order), concat("base=", base)));
  if (auto &sizes = declared.unnamedSizes;
      declared.rows < 0 && std::ranges::count(sizes, entries.count) != 0 &&
      std::ranges::count(sizes, order) == 0 && options.base.empty())
    return fail("a comment may give the sizes",
                eitherOr("the shape that it gives", "shape=ROWSxCOLUMNS",
                         concat("a matrix of order ", order),
                         concat("base=", base)));
  if (declared.rows < 0 || (declared.countsNodes && isDigit(options.base[0]))) {
    declared.rows = std::max(declared.rows, declared.bipartite ? rows : order);
    declared.cols = std::max(declared.cols, declared.bipartite ? cols : order);
  }
  if (rows > declared.rows || cols > declared.cols)
    return fail("the entries need a shape of ", rows, " x ", cols, ", but ",
                declared.rows, " x ", declared.cols, " is declared");
  if (base == 1)
    for (std::span<Triplet> piece : entries.pieces)
      for (Triplet &entry : piece) {
        --entry.row;
        --entry.col;
      }
  return checkSize(declared.rows, declared.cols, 0);
}

Pairing io::pairingOf(const CsrMatrix &matrix) {
  bool any = false, all = matrix.rows == matrix.cols;
  for (int32_t row = 0; row < matrix.rows && (all || !any); ++row)
    for (int32_t p = matrix.rowPtr[row]; p < matrix.rowPtr[row + 1]; ++p) {
      int32_t col = matrix.colIdx[p];
      if (col == row || col >= matrix.rows)
        continue;
      std::span<const int32_t> others = matrix.row(col);
      auto image = std::ranges::lower_bound(others, row);
      bool found = image != others.end() && *image == row;
      any |= found;
      all &= found &&
             matrix.values[&*image - matrix.colIdx.data()] == matrix.values[p];
    }
  return all ? Pairing::All : any ? Pairing::Some : Pairing::None;
}

Result<CsrMatrix> io::assembleGraph(Entries entries, Declarations declared,
                                    const Options &options) {
  if (options.rows >= 0) {
    declared.rows = options.rows;
    declared.cols = options.cols;
    declared.countsNodes = false;
    declared.bipartite |= options.rows != options.cols;
  }
  Direction direction = options.mirror.empty()    ? declared.direction
                        : options.mirror == "yes" ? Direction::Mirrored
                                                  : Direction::Directed;
  int64_t count = entries.count;
  Failure miscounted =
      fail("line ", declared.edgesLine, ": the header promises ",
           declared.edges, " edges, but the file has ", count,
           declared.isOctave && count > declared.edges ? kOneVariable : "");
  // Some files count an edge once and list it in both directions.
  bool hasSurplus = declared.edges >= 0 && count > declared.edges;
  if (count < declared.edges ||
      (hasSurplus && (declared.isOctave || count > 2 * declared.edges + 1)))
    return miscounted;
  if (count == 0 && declared.rows < 0)
    return fail("the file has no entries, so its shape is unknown");
  SD_TRY(settleIndices(entries, declared, options));
  int64_t rows = declared.rows, cols = declared.cols;
  if (direction != Direction::Directed && rows != cols)
    return fail("an undirected graph must be square, not ", rows, " x ", cols);

  if (hasSurplus || direction == Direction::Undirected ||
      direction == Direction::Doubtful) {
    // The copy owns no memory, so the entries outlive this assembly.
    Entries copy;
    copy.pieces = entries.pieces;
    copy.count = count;
    SD_ASSIGN(CsrMatrix listed, assemble(rows, cols, std::move(copy)));
    Pairing pairing = pairingOf(listed);
    if (pairing == Pairing::All && direction != Direction::Mirrored)
      return listed;
    if (hasSurplus)
      return miscounted;
    if (pairing == Pairing::Some || direction == Direction::Doubtful)
      return fail(direction == Direction::Doubtful
                      ? "a comment suggests that the graph is undirected, but "
                        "the edges are not symmetric"
                      : "the graph is undirected, but only some of its edges "
                        "are listed alike in both directions",
                  eitherOr("two entries from each line", "mirror=yes", "one",
                           "mirror=no"));
  }
  return assemble(rows, cols, std::move(entries),
                  direction == Direction::Directed ? Symmetry::General
                                                   : Symmetry::Symmetric);
}
