//===- Samples.cpp - The matrices that ops are tuned on -------------------===//

#include "sparseditto/Transforms/Samples.h"
#include "MatrixOrigin.h"
#include "sparseditto/Matrix/IO.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fstream>
#include <sstream>

using namespace mlir;
using namespace sparseditto;

static Sample sampleOf(std::shared_ptr<const CsrMatrix> matrix,
                       bool transposed) {
  if (transposed)
    matrix = std::make_shared<CsrMatrix>(transpose(*matrix));
  return {matrix, analyze(*matrix)};
}

void SampleStore::define(const std::string &name,
                         std::shared_ptr<const CsrMatrix> matrix) {
  if (Entry &entry = entries[name]; entry.matrix != matrix)
    entry = {std::move(matrix)};
}

Result<Sample> SampleStore::load(const std::string &name, bool transposed) {
  Entry &entry = entries[name];
  if (!entry.matrix) {
    SD_ASSIGN(CsrMatrix matrix, readMatrix(name));
    entry.matrix = std::make_shared<CsrMatrix>(std::move(matrix));
  }
  Sample &sample = entry.samples[transposed];
  if (!sample.pattern) {
    sample = sampleOf(entry.matrix, transposed);
    sample.file = name;
  }
  return sample;
}

/// A relative name that the working directory lacks may be beside the source.
static std::string resolve(StringRef name, Location location) {
  auto source = location->findInstanceOf<FileLineColLoc>();
  if (!source || llvm::sys::path::is_absolute(name) ||
      llvm::sys::fs::exists(name))
    return name.str();
  SmallString<128> path = llvm::sys::path::parent_path(source.getFilename());
  llvm::sys::path::append(path, name);
  return (llvm::sys::fs::exists(path) ? path.str() : name).str();
}

/// The number of entries that a plain Matrix Market file lists.
static std::optional<int64_t> listedEntries(const std::string &path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    if (int64_t rows, cols, entries;
        std::istringstream(line) >> rows >> cols >> entries)
      return entries;
  return std::nullopt;
}

Result<Sample> SampleStore::loadAsRead(const MatrixOrigin &origin,
                                       TunableOp op) {
  if (origin.file.empty())
    return fail("the matrix comes from no known file");
  bool seen = entries.contains(origin.file);
  SD_ASSIGN(Sample sample, load(origin.file, op.getTransposed()));
  std::optional<int64_t> listed;
  if (!seen && isPlainTensorFile(origin.file))
    listed = listedEntries(origin.file);
  if (listed && *listed != sample.pattern->entries())
    emitWarning(origin.reader->getLoc())
        << origin.file << " lists " << *listed << " entries and stands for "
        << sample.pattern->entries()
        << ", but sparse_tensor.new neither mirrors a symmetric file nor sums "
           "duplicates; the program computes with what that op loads";
  // The name belongs to this run, and not in the IR.
  sample.file.clear();
  return sample;
}

Result<Sample> SampleStore::find(TunableOp op) {
  if (StringAttr name = op.getSampleAttr())
    return load(resolve(name, op.getLoc()), op.getTransposed());
  MatrixOrigin origin = traceMatrix(op.getMatrixMutable().get());
  if (origin.constant) {
    Sample sample = sampleOf(origin.constant, op.getTransposed());
    if (checkShape(sample, op))
      return sample;
  }
  // A file that the program reads need not exist before the program runs.
  if (Result<Sample> sample = loadAsRead(origin, op);
      sample && checkShape(*sample, op))
    return sample;
  if (origin.hint)
    return load(resolve(origin.hint, op.getLoc()), op.getTransposed());
  return Sample();
}

Status sparseditto::checkShape(const Sample &sample, TunableOp op) {
  PackedType type = op.getPackedType();
  std::array<int64_t, 2> has = {sample.pattern->rows, sample.pattern->cols};
  std::array<int64_t, 2> needs = {type.getRows(), type.getCols()};
  if (op.getTransposed()) {
    std::swap(has[0], has[1]);
    std::swap(needs[0], needs[1]);
  }
  auto fits = [&](int i) {
    return ShapedType::isDynamic(needs[i]) || needs[i] == has[i];
  };
  auto needed = [&](int i) {
    return ShapedType::isDynamic(needs[i]) ? "?" : concat(needs[i]);
  };
  if (fits(0) && fits(1))
    return ok();
  return fail("shape mismatch: the sample ", sample.file,
              sample.file.empty() ? "is " : " is ", has[0], " x ", has[1],
              ", but the matrix is ", needed(0), " x ", needed(1));
}

bool sparseditto::isPlainTensorFile(StringRef path) {
  return path.ends_with(".mtx") || path.ends_with(".tns");
}
