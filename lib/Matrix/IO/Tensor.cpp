//===- Tensor.cpp - Sparse tensors of any rank, from files ----------------===//

#include "sparseditto/Matrix/Tensor.h"

#include "LineReader.h"
#include "Text.h"
#include "sparseditto/Matrix/IO.h"

#include <filesystem>
#include <functional>

using namespace sparseditto;
using namespace sparseditto::io;

namespace {
/// What a file says before its entries, which take a line each.
struct Header {
  /// Empty if the largest indices give it.
  std::vector<int64_t> shape;
  std::optional<int64_t> count;
  /// In the words of a Matrix Market banner. FROSTT does not name its field.
  std::string field, symmetry = "general";
};
} // namespace

/// Looks ahead for the header of a Matrix Market file in coordinate format.
static std::optional<Header> findBanner(std::string_view text) {
  std::string banner = toLower(trim(takeLine(text)));
  std::string_view rest = banner;
  if (!isOneOf(takeWord(rest), {"%%matrixmarket", "%matrixmarket"}) ||
      takeWord(rest) != "matrix" || takeWord(rest) != "coordinate")
    return std::nullopt;
  Header header;
  header.field = takeWord(rest);
  header.symmetry = takeWord(rest);
  Result<std::vector<int64_t>> sizes = parseSizes(splitWords(takeData(text)));
  if (!sizes || sizes->size() != 3 ||
      !isOneOf(header.field, {"real", "double", "integer", "unsigned-integer",
                              "pattern", "complex"}) ||
      !isOneOf(header.symmetry,
               {"general", "symmetric", "skew-symmetric", "hermitian"}) ||
      (header.symmetry != "general" && (*sizes)[0] != (*sizes)[1]))
    return std::nullopt;
  header.shape = {(*sizes)[0], (*sizes)[1]};
  header.count = (*sizes)[2];
  return header;
}

/// Looks ahead for the two lines that MLIR puts before a FROSTT file's entries:
/// the rank and the count of entries, and then the shape.
static std::optional<Header> findSizes(std::string_view text) {
  Result<std::vector<int64_t>> counts = parseSizes(splitWords(takeData(text)));
  Result<std::vector<int64_t>> shape = parseSizes(splitWords(takeData(text)));
  if (!counts || !shape || counts->size() != 2 || shape->empty() ||
      counts->front() != std::ssize(*shape))
    return std::nullopt;
  return Header{*shape, counts->back()};
}

static bool isNamedFrostt(const std::string &path) {
  std::filesystem::path name = toLower(path);
  return name.extension() == ".tns" || name.stem().extension() == ".tns";
}

/// Whether the header is that of a matrix that is not for readMatrix.
static bool startsUnusualMatrix(std::string_view text, const std::string &path,
                                bool mayBeComplex) {
  std::optional<Header> header = findBanner(text);
  if (!header && isNamedFrostt(path))
    header = findSizes(text);
  if (!header)
    return false;
  if (header->field == "complex")
    return mayBeComplex;
  return (header->field.empty() && mayBeComplex) ||
         isHypersparse(std::ranges::max(header->shape), *header->count);
}

static Status addEntry(std::span<const std::string_view> words,
                       const Header &header, TensorEntries &tensor) {
  size_t rank = tensor.shape.size();
  size_t expected = rank + (header.field != "pattern") + tensor.isComplex;
  if (words.size() != expected)
    return fail("expected ", expected, " fields for a tensor of rank ", rank,
                ", found ", words.size());
  for (size_t i = 0; i < rank; ++i) {
    SD_ASSIGN(int64_t index, parseCount(words[i], "index"));
    if (header.shape.empty())
      tensor.shape[i] = std::max(tensor.shape[i], index);
    if (index < 1 || index > tensor.shape[i])
      return fail("the index ", index, " is outside 1..", tensor.shape[i]);
    tensor.coordinates.push_back(index - 1);
  }
  if (words.size() == rank)
    tensor.values.push_back(1);
  for (std::string_view word : words.subspan(rank)) {
    SD_ASSIGN(tensor.values.emplace_back(), header.field.ends_with("integer")
                                                ? parseWholeValue(word)
                                                : parseValue(word));
  }
  return ok();
}

static Status addOtherTriangle(TensorEntries &matrix,
                               std::string_view symmetry) {
  size_t parts = 1 + matrix.isComplex, count = matrix.values.size() / parts;
  bool isSkew = symmetry == "skew-symmetric", lower = false, upper = false;
  const double signs[] = {isSkew ? -1.0 : 1.0,
                          symmetry == "symmetric" ? 1.0 : -1.0};
  for (size_t i = 0; i < count; ++i) {
    int64_t row = matrix.coordinates[2 * i];
    int64_t col = matrix.coordinates[2 * i + 1];
    lower |= row > col;
    upper |= row < col;
    if (row != col)
      matrix.coordinates.insert(matrix.coordinates.end(), {col, row});
    for (size_t part = 0; part < parts; ++part) {
      double value = matrix.values[i * parts + part];
      if (row != col)
        matrix.values.push_back(signs[part] * value);
      else if (signs[part] < 0 && value != 0)
        return fail("entry ", i + 1, " cannot be on the diagonal of a ",
                    symmetry, " matrix");
    }
  }
  if (lower && upper)
    return fail("a symmetric file must store one triangle, but its entries lie "
                "in both; if it lists every entry, call it general");
  return ok();
}

static Result<Header> findHeader(std::string_view text, const std::string &path,
                                 int64_t rank) {
  if (std::optional<Header> header = findBanner(text))
    return *header;
  // A vector's first entries can look like the header of a matrix.
  if (std::optional<Header> header = findSizes(text);
      header && (rank != 1 || header->shape.size() != 2))
    return *header;
  if (!isNamedFrostt(path))
    return fail("a tensor of rank ", rank,
                " needs a FROSTT file, with a header or a name in .tns");
  return Header();
}

static Result<TensorEntries> readLines(LineReader &reader,
                                       const std::string &path, int64_t rank,
                                       bool mayBeComplex) {
  SD_ASSIGN(const Header header, findHeader(reader.ahead(), path, rank));
  if (header.count && std::ssize(header.shape) != rank)
    return fail("it holds a tensor of rank ", header.shape.size(), ", not ",
                rank);
  TensorEntries tensor = {.shape = header.shape,
                          .isComplex = header.field == "complex"};
  tensor.shape.resize(rank);
  int64_t count = !header.count ? 0 : header.field.empty() ? -2 : -1;
  for (;; ++count) {
    SD_ASSIGN(bool found, reader.nextData());
    if (!found)
      break;
    // The lines of the header come before entry 0.
    if (count < 0)
      continue;
    std::vector<std::string_view> words = splitWords(reader.line());
    // Without a header, that might as well be one more index.
    if (count == 0 && header.count && header.field.empty())
      tensor.isComplex = mayBeComplex && std::ssize(words) == rank + 2;
    SD_TRY(reader.locate(addEntry(words, header, tensor)));
  }
  if (header.count && count != *header.count)
    return fail("the header promises ", *header.count,
                " entries, but the file has ", count);
  if (!header.count && count == 0)
    return fail("the file has no entries, so its shape is unknown");
  if (header.symmetry != "general")
    SD_TRY(addOtherTriangle(tensor, header.symmetry));
  return tensor;
}

/// Returns what `body` makes of the file's text.
template <typename T>
static Result<T> withText(const std::string &path,
                          const std::function<Result<T>(LineReader &)> &body) {
  return withUnpacked(path, [&](StreamPtr stream) -> Result<T> {
    SD_ASSIGN(stream, decodeText(std::move(stream)));
    SD_ASSIGN(LineReader reader, LineReader::open(*stream));
    return body(reader);
  });
}

static bool isRegularFile(const std::string &path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

static bool isUnusualMatrix(const std::string &path, bool mayBeComplex) {
  // Options are for readMatrix.
  if (fileOfMatrix(path) != path)
    return false;
  // To look into a pipe would take bytes from its reader.
  if (!isRegularFile(path))
    return mayBeComplex;
  Result<bool> found = withText<bool>(path, [&](LineReader &reader) {
    return startsUnusualMatrix(reader.ahead(), path, mayBeComplex);
  });
  return found && *found;
}

bool sparseditto::suitsAsSample(const std::string &name) {
  return isRegularFile(fileOfMatrix(name)) &&
         !isUnusualMatrix(name, /*mayBeComplex=*/false);
}

static TensorEntries listEntries(CsrMatrix matrix) {
  TensorEntries tensor = {
      {matrix.rows, matrix.cols}, {}, std::move(matrix.values)};
  tensor.coordinates.reserve(2 * matrix.entries());
  for (int32_t row = 0; row < matrix.rows; ++row)
    for (int32_t col : matrix.row(row))
      tensor.coordinates.insert(tensor.coordinates.end(), {row, col});
  return tensor;
}

Result<TensorEntries> sparseditto::readTensor(const std::string &path,
                                              int64_t rank, bool mayBeComplex) {
  if (rank == 2 && !isUnusualMatrix(path, mayBeComplex)) {
    SD_ASSIGN(CsrMatrix matrix, readMatrix(path));
    return listEntries(std::move(matrix));
  }
  return withText<TensorEntries>(path, [&](LineReader &reader) {
    return readLines(reader, path, rank, mayBeComplex);
  });
}
