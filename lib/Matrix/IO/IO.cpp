//===- IO.cpp - Matrix files ----------------------------------------------===//

#include "sparseditto/Matrix/IO.h"

#include "Formats.h"
#include "Npy.h"

#include "sparseditto/Support/Streams.h"

using namespace sparseditto;
using namespace sparseditto::io;

Result<CsrMatrix> sparseditto::readMatrix(const std::string &name) {
  std::string path = fileOfMatrix(name);
  SD_ASSIGN(StreamPtr file, openFile(path));
  SD_ASSIGN(Options options,
            inFile(path, Options::parse(name.substr(path.size()))));
  return inFile(path, readAnyFormat(std::move(file), path, options));
}

Status sparseditto::checkMatrixExtension(const std::string &path) {
  if (path.ends_with(".mtx") || path.ends_with(".npz") || isStream(path))
    return ok();
  return fail("cannot write '", path,
              "': the name of a sparse matrix must end in .mtx or .npz");
}

Status sparseditto::writeMatrix(const std::string &path,
                                const CsrPattern &pattern,
                                std::string_view values, ElementType type) {
  SD_TRY(checkMatrixExtension(path));
  if (int64_t(values.size()) != pattern.entries() * sizeOf(type))
    return fail("cannot write '", path, "': ", values.size(),
                " bytes are not the values of ", pattern.entries(), " entries");
  auto *write = path.ends_with(".npz") ? writeNpz : writeMatrixMarket;
  return streamFile(path, [&](const Append &append) {
    write(append, pattern, values, type);
  });
}

Result<std::string> sparseditto::readUnpacked(const std::string &path) {
  return withUnpacked(path, [](StreamPtr stream) -> Result<std::string> {
    std::string bytes, piece(1 << 16, '\0');
    while (true) {
      SD_ASSIGN(size_t count, stream->read(piece));
      if (!count)
        return bytes;
      bytes.append(piece, 0, count);
    }
  });
}

Result<DenseMatrix> sparseditto::readDense(const std::string &path) {
  return withUnpacked(path, [](StreamPtr stream) -> Result<DenseMatrix> {
    SD_ASSIGN(NpyArray<double> array, readNpy<double>(*stream));
    if (array.shape.size() != 1 && array.shape.size() != 2)
      return fail("expected a vector or a matrix, found ", array.shape.size(),
                  " dimensions");
    bool isVector = array.shape.size() == 1;
    return DenseMatrix{array.shape[0], isVector ? 1 : array.shape[1], isVector,
                       std::move(array.elements)};
  });
}

Status sparseditto::writeDense(const std::string &path,
                               const DenseMatrix &matrix, ElementType type) {
  SD_ASSIGN(std::string elements,
            inFile(path, convertValues(matrix.values, type)));
  int64_t shape[] = {matrix.rows, matrix.cols};
  return writeFile(path, {npyHeader(concat("<f", sizeOf(type)),
                                    std::span(shape, matrix.isVector ? 1 : 2)),
                          elements});
}
