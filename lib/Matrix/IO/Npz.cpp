//===- Npz.cpp - Matrices saved by scipy.sparse.save_npz ------------------===//

#include "Entries.h"
#include "Formats.h"
#include "Npy.h"
#include "Text.h"

#include <map>
#include <set>

using namespace sparseditto;
using namespace sparseditto::io;

namespace {

class SavedMatrix {
public:
  Status load(const std::string &name, Stream &stream);
  Result<CsrMatrix> convert();
  bool isBoolean() const { return data.isBoolean; }

private:
  Result<std::vector<int32_t>> take(const std::string &name);
  Status expectDataDimensions(size_t count) const;
  Result<CsrPattern> takeCompressed(int32_t outer, int32_t inner);

  Result<CsrMatrix> fromCsr(int32_t outer, int32_t inner);
  Result<std::vector<Triplet>> listCoo();
  Result<std::vector<Triplet>> listBsr();
  Result<std::vector<Triplet>> listDia();

  std::set<std::string> loaded;
  std::string format;
  NpyArray<double> data;
  std::map<std::string, std::vector<int32_t>> indexArrays;
  int32_t rows = 0, cols = 0;
};

} // namespace

Status SavedMatrix::load(const std::string &name, Stream &stream) {
  if (!loaded.insert(name).second)
    return fail("the archive holds it twice");
  if (name == "format.npy") {
    SD_ASSIGN(format, readNpyString(stream));
  } else if (name == "data.npy") {
    SD_ASSIGN(data, readNpy<double>(stream));
  } else if (isOneOf(name, {"shape.npy", "indptr.npy", "indices.npy", "row.npy",
                            "col.npy", "coords.npy", "offsets.npy"})) {
    SD_ASSIGN(NpyArray<int32_t> array, readNpy<int32_t>(stream));
    indexArrays[name] = std::move(array.elements);
  }
  return ok();
}

static Failure missing(std::string_view name) {
  return fail("the archive has no ", name,
              "; write it with scipy.sparse.save_npz");
}

Result<std::vector<int32_t>> SavedMatrix::take(const std::string &name) {
  auto node = indexArrays.extract(name);
  if (!node)
    return missing(name);
  return std::move(node.mapped());
}

Status SavedMatrix::expectDataDimensions(size_t count) const {
  if (data.shape.size() != count)
    return fail("data.npy has ", data.shape.size(), " dimensions, but ", format,
                " needs ", count);
  return ok();
}

static Status checkIndices(std::string_view name,
                           std::span<const int32_t> indices, int32_t extent) {
  for (size_t i = 0; i < indices.size(); ++i)
    if (indices[i] < 0 || indices[i] >= extent)
      return fail(name, "[", i, "] = ", indices[i], " is out of range 0..",
                  extent - 1);
  return ok();
}

/// The checked offsets and indices, whose rows may still be unsorted.
Result<CsrPattern> SavedMatrix::takeCompressed(int32_t outer, int32_t inner) {
  CsrPattern pattern = {.rows = outer, .cols = inner};
  SD_ASSIGN(pattern.rowPtr, take("indptr.npy"));
  SD_ASSIGN(pattern.colIdx, take("indices.npy"));
  const std::vector<int32_t> &offsets = pattern.rowPtr;
  if (offsets.size() != size_t(outer) + 1)
    return fail("indptr has ", offsets.size(),
                " elements, but the shape needs ", outer + 1);
  if (offsets.front() != 0)
    return fail("indptr starts at ", offsets.front(), ", not 0");
  if (auto drop = std::ranges::is_sorted_until(offsets); drop != offsets.end())
    return fail("indptr decreases at element ", drop - offsets.begin());
  if (offsets.back() > std::min(pattern.entries(), data.shape[0]))
    return fail("indptr promises ", offsets.back(),
                " entries, but indices has ", pattern.entries(),
                " and data has ", data.shape[0]);
  // SciPy allows spare slots after the last row.
  pattern.colIdx.resize(offsets.back());
  SD_TRY(checkIndices("indices", pattern.colIdx, inner));
  return pattern;
}

Result<CsrMatrix> SavedMatrix::fromCsr(int32_t outer, int32_t inner) {
  SD_TRY(expectDataDimensions(1));
  SD_ASSIGN(CsrPattern pattern, takeCompressed(outer, inner));
  CsrMatrix matrix = {std::move(pattern), std::move(data.elements)};
  matrix.values.resize(matrix.entries());
  // Sorting takes up to 16 bytes an entry, and a transpose takes 12.
  SD_TRY(checkSize(outer, inner, matrix.entries()));
  SD_TRY(sortRows(matrix));
  return matrix;
}

Result<std::vector<Triplet>> SavedMatrix::listCoo() {
  SD_TRY(expectDataDimensions(1));
  size_t count = data.elements.size();
  SD_TRY(checkSize(rows, cols, int64_t(count)));
  std::vector<int32_t> row, col;
  if (loaded.contains("coords.npy")) {
    SD_ASSIGN(row, take("coords.npy"));
    col.assign(row.begin() + int64_t(row.size() / 2), row.end());
    row.resize(row.size() / 2);
  } else {
    SD_ASSIGN(row, take("row.npy"));
    SD_ASSIGN(col, take("col.npy"));
  }
  if (row.size() != count || col.size() != count)
    return fail("row, col and data differ in length: ", row.size(), ", ",
                col.size(), " and ", count);
  SD_TRY(checkIndices("row", row, rows));
  SD_TRY(checkIndices("col", col, cols));
  std::vector<Triplet> entries;
  entries.reserve(count);
  for (size_t i = 0; i < count; ++i)
    entries.push_back({row[i], col[i], data.elements[i]});
  return entries;
}

Result<std::vector<Triplet>> SavedMatrix::listBsr() {
  SD_TRY(expectDataDimensions(3));
  int64_t height = data.shape[1], width = data.shape[2];
  if (height == 0 || width == 0 || rows % height != 0 || cols % width != 0)
    return fail("blocks of ", height, " x ", width, " do not tile the ", rows,
                " x ", cols, " matrix");
  SD_ASSIGN(CsrPattern blocks,
            takeCompressed(int32_t(rows / height), int32_t(cols / width)));
  int64_t count = blocks.entries() * height * width;
  SD_TRY(checkSize(rows, cols, count));
  std::vector<Triplet> entries;
  entries.reserve(count);
  for (int32_t blockRow = 0; blockRow < blocks.rows; ++blockRow)
    for (int32_t blockCol : blocks.row(blockRow))
      for (int64_t i = 0; i < height; ++i)
        for (int64_t j = 0; j < width; ++j)
          entries.push_back({int32_t(blockRow * height + i),
                             int32_t(blockCol * width + j),
                             data.elements[entries.size()]});
  return entries;
}

Result<std::vector<Triplet>> SavedMatrix::listDia() {
  SD_TRY(expectDataDimensions(2));
  SD_ASSIGN(std::vector<int32_t> offsets, take("offsets.npy"));
  if (int64_t(offsets.size()) != data.shape[0])
    return fail("there are ", offsets.size(), " offsets for ", data.shape[0],
                " diagonals");
  // A zero in a diagonal is padding, as in SciPy's own conversions.
  int64_t bound = std::ranges::count_if(
      data.elements, [](double value) { return value != 0; });
  SD_TRY(checkSize(rows, cols, bound));
  std::vector<Triplet> entries;
  entries.reserve(bound);
  int64_t length = data.shape[1];
  for (size_t diagonal = 0; diagonal < offsets.size(); ++diagonal) {
    int64_t offset = offsets[diagonal];
    int64_t end = std::min({length, int64_t(cols), rows + offset});
    for (int64_t col = std::max<int64_t>(offset, 0); col < end; ++col)
      if (double value = data.elements[diagonal * length + col]; value != 0)
        entries.push_back({int32_t(col - offset), int32_t(col), value});
  }
  return entries;
}

Result<CsrMatrix> SavedMatrix::convert() {
  for (const char *name : {"format.npy", "data.npy"})
    if (!loaded.contains(name))
      return missing(name);
  SD_ASSIGN(std::vector<int32_t> shape, take("shape.npy"));
  if (shape.size() != 2)
    return fail("it holds an order-", shape.size(), " tensor, not a matrix");
  rows = shape[0];
  cols = shape[1];
  if (rows < 0 || cols < 0)
    return fail("the shape ", rows, " x ", cols, " is negative");
  SD_TRY(checkSize(rows, cols, 0));
  if (format == "csr")
    return fromCsr(rows, cols);
  if (format == "csc") {
    SD_ASSIGN(CsrMatrix transposed, fromCsr(cols, rows));
    SD_TRY(checkMemory(8 * int64_t(rows) + 12 * transposed.entries(),
                       concat("a matrix of ", rows, " rows")));
    return transpose(transposed);
  }
  if (!isOneOf(format, {"coo", "bsr", "dia"}))
    return fail("unknown layout ", quote(format),
                "; expected csr, csc, coo, bsr or dia");
  SD_ASSIGN(std::vector<Triplet> entries, format == "coo"   ? listCoo()
                                          : format == "bsr" ? listBsr()
                                                            : listDia());
  data = {};
  return assemble(rows, cols, std::move(entries));
}

Result<CsrMatrix> io::readNpz(Archive &archive) {
  SavedMatrix saved;
  for (bool more = true; more;) {
    if (Status status = saved.load(archive.memberName(), *archive.openMember());
        !status)
      return fail("member ", quote(archive.memberName()), ": ",
                  status.message());
    SD_ASSIGN(more, archive.next());
  }
  bool isBoolean = saved.isBoolean();
  SD_ASSIGN(CsrMatrix matrix, saved.convert());
  // To SciPy, true plus true is true.
  if (isBoolean)
    for (double &value : matrix.values)
      value = value != 0;
  return matrix;
}
