//===- Samples.cpp - The matrices that ops are tuned on -------------------===//

#include "sparseditto/Transforms/Samples.h"
#include "MatrixOrigin.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Matrix/Tensor.h"
#include "sparseditto/Transforms/PassFiles.h"

#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace sparseditto;

/// A computed sample takes at most 256 MiB, and seconds to find.
static constexpr int64_t kMaxComputedEntries = 1 << 26;

Factor Factor::leftOf(TunableOp op) {
  PackedType type = op.getPackedType();
  Factor factor = {op.getMatrixMutable().get(), type.getRows(), type.getCols(),
                   op.getSampleAttr(), op.getLoc()};
  if (op.getTransposed())
    std::swap(factor.rows, factor.cols);
  return factor;
}

Factor Factor::rightOf(SparseRhsOp op) {
  ArrayRef<int64_t> shape = op.getRhs().getType().getShape();
  return {op.getRhs(), shape[0], shape[1], op.getRhsSampleAttr(), op.getLoc()};
}

const std::shared_ptr<const CsrPattern> &KnownMatrix::pattern(bool transposed) {
  if (!patterns[transposed])
    patterns[transposed] =
        std::make_shared<CsrPattern>(transposePattern(*patterns[0]));
  return patterns[transposed];
}

const Features &KnownMatrix::features(bool transposed) {
  std::optional<Features> &analysis = analyses[transposed];
  if (!analysis)
    analysis = analyze(*pattern(transposed));
  return *analysis;
}

Result<FactorSample> SampleStore::load(const std::string &name) {
  std::shared_ptr<KnownMatrix> &known = files[name];
  if (!known) {
    SD_ASSIGN(CsrPattern pattern, readMatrix(name));
    known = std::make_shared<KnownMatrix>(
        std::make_shared<CsrPattern>(std::move(pattern)));
  }
  return FactorSample{known, name};
}

static bool fits(int64_t rows, int64_t cols, const Factor &factor) {
  return (ShapedType::isDynamic(factor.rows) || factor.rows == rows) &&
         (ShapedType::isDynamic(factor.cols) || factor.cols == cols);
}

static bool fits(const FactorSample &sample, const Factor &factor) {
  return sample.matrix && checkShape(sample, factor);
}

/// The constant or the file of `origin`, if the factor can be that.
FactorSample SampleStore::findInput(const MatrixOrigin &origin,
                                    const Factor &factor) {
  FactorSample sample;
  if (origin.constant)
    sample = {std::make_shared<KnownMatrix>(origin.constant)};
  // A file that the program reads need not exist before the program runs, and
  // its name belongs to this run and not in the IR.
  else if (suitsAsSample(origin.file))
    if (Result<FactorSample> loaded = load(origin.file))
      sample = {loaded->matrix};
  return fits(sample, factor) ? sample : FactorSample();
}

bool SampleStore::hasSource(const Factor &factor) {
  if (factor.sample)
    return true;
  MatrixOrigin origin = traceMatrix(factor.matrix);
  return origin.product || origin.hint || findInput(origin, factor).matrix;
}

Result<FactorSample> SampleStore::findFactor(const Factor &factor,
                                             Results &results) {
  StringAttr name = factor.sample;
  if (!name) {
    MatrixOrigin origin = traceMatrix(factor.matrix);
    FactorSample sample = findInput(origin, factor);
    if (origin.product)
      sample = {findResult(cast<SparseRhsOp>(origin.product), results)};
    if (fits(sample, factor))
      return sample;
    name = origin.hint;
  }
  if (!name)
    return FactorSample();
  // A file that is nowhere keeps the name that the program gave it.
  std::string path = locateSample(name, factor.location);
  bool exists = llvm::sys::fs::exists(fileOfMatrix(path));
  SD_ASSIGN(FactorSample sample, load(exists ? path : name.str()));
  SD_TRY(checkShape(sample, factor));
  return sample;
}

Result<SampleStore::Factors> SampleStore::findFactors(SparseRhsOp op,
                                                      Results &results) {
  Factors found;
  Factor right = Factor::rightOf(op);
  SD_ASSIGN(found.left, findFactor(Factor::leftOf(op), results));
  SD_ASSIGN(found.right, findFactor(right, results));
  if (!found.left.matrix)
    return found;

  bool transposed = op.getTransposedRhs();
  std::shared_ptr<const CsrPattern> b,
      a = found.left.matrix->pattern(op.getTransposed());
  if (found.right.matrix)
    b = found.right.matrix->pattern(transposed);
  else if (transposed ? fits(a->rows, a->cols, right)
                      : fits(a->cols, a->rows, right))
    b = found.left.matrix->pattern(a->rows == a->cols ? transposed
                                                      : !op.getTransposed());
  if (!b)
    return found;
  if (Status agree = checkSpGEMMShapes(*a, *b); !agree) {
    // Matrices that were traced may belong to different calls of a function.
    if (found.left.file.empty() || found.right.file.empty())
      return found;
    return agree.failure();
  }
  found.product =
      &products.try_emplace({a.get(), b.get()}, Product{a, b}).first->second;
  return found;
}

std::shared_ptr<KnownMatrix> SampleStore::findResult(SparseRhsOp op,
                                                     Results &results) {
  // An op that feeds itself through a recursive function finds null here.
  if (auto [known, isNew] = results.try_emplace(op); !isNew)
    return known->second;
  // If `op` is tuned its samples may be gone, and if not it reports them
  // itself.
  Result<Factors> factors = findFactors(op, results);
  if (!factors || !factors->product)
    return nullptr;
  Product &product = *factors->product;
  if (!product.result) {
    Result<CsrPattern> pattern =
        multiplyPatterns(*product.a, *product.b, kMaxComputedEntries);
    product.result =
        pattern ? std::make_shared<KnownMatrix>(
                      std::make_shared<CsrPattern>(std::move(*pattern)))
                : nullptr;
  }
  return results[op] = *product.result;
}

Result<Sample> SampleStore::find(TunableOp op) {
  Results results;
  bool transposed = op.getTransposed();
  auto sparse = dyn_cast<SparseRhsOp>(op.getOperation());
  if (!sparse) {
    SD_ASSIGN(FactorSample found, findFactor(Factor::leftOf(op), results));
    if (!found.matrix)
      return Sample();
    return Sample{.pattern = found.matrix->pattern(transposed),
                  .features = found.matrix->features(transposed),
                  .file = found.file};
  }
  SD_ASSIGN(Factors found, findFactors(sparse, results));
  if (!found.product)
    return Sample();
  Product &product = *found.product;
  if (!product.features)
    product.features = analyzeSpGEMM(*product.a, *product.b,
                                     found.left.matrix->features(transposed));
  return Sample{product.a, product.b, *product.features, found.left.file,
                found.right.file};
}

Status sparseditto::checkShape(const FactorSample &sample,
                               const Factor &factor) {
  const CsrPattern &pattern = *sample.matrix->pattern();
  if (fits(pattern.rows, pattern.cols, factor))
    return ok();
  auto print = [](int64_t extent) {
    return ShapedType::isDynamic(extent) ? "?" : concat(extent);
  };
  return fail("shape mismatch: the sample ", sample.file, " is ", pattern.rows,
              " x ", pattern.cols, ", but the matrix is ", print(factor.rows),
              " x ", print(factor.cols));
}
