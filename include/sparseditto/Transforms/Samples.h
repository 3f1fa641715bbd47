//===- Samples.h - The matrices that ops are tuned on -----------*- C++ -*-===//

#ifndef SPARSEDITTO_TRANSFORMS_SAMPLES_H
#define SPARSEDITTO_TRANSFORMS_SAMPLES_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include <map>

namespace sparseditto {

struct MatrixOrigin;

/// What an op is tuned on. Its patterns are transposed where the op says so.
struct Sample {
  /// Null if there is no sample.
  std::shared_ptr<const CsrPattern> pattern;
  /// The right operand of an SpGEMM.
  std::shared_ptr<const CsrPattern> rhs;
  Features features;
  /// The files that attributes named, if they did.
  std::string file, rhsFile;
};

/// A sparse operand of a tunable op.
struct Factor {
  static Factor leftOf(TunableOp op);
  static Factor rightOf(SparseRhsOp op);

  mlir::Value matrix;
  /// Before any transposition.
  int64_t rows, cols;
  /// The op's attribute that names its sample, or null.
  mlir::StringAttr sample;
  mlir::Location location;
};

/// A pattern whose transpose and features are computed once, when needed.
class KnownMatrix {
public:
  explicit KnownMatrix(std::shared_ptr<const CsrPattern> pattern)
      : patterns{std::move(pattern)} {}
  const std::shared_ptr<const CsrPattern> &pattern(bool transposed = false);
  const Features &features(bool transposed);

private:
  std::array<std::shared_ptr<const CsrPattern>, 2> patterns;
  std::array<std::optional<Features>, 2> analyses;
};

/// The sample of one factor.
struct FactorSample {
  /// Null if there is none.
  std::shared_ptr<KnownMatrix> matrix;
  std::string file;
};

/// Refuses a sample whose shape the factor cannot have.
Status checkShape(const FactorSample &sample, const Factor &factor);

/// Reads, multiplies and analyses each matrix once.
class SampleStore {
public:
  Result<FactorSample> load(const std::string &name);

  /// Whether the program names a sample for `factor`, or shows its source.
  bool hasSource(const Factor &factor);

  /// The sample of `op`, as --sparseditto-analyze describes it but for that
  /// pass's options. Refuses a named one of the wrong shape.
  Result<Sample> find(TunableOp op);

private:
  struct Product {
    std::shared_ptr<const CsrPattern> a, b;
    std::optional<Features> features;
    /// Holds null if the result is too large to serve as a sample.
    std::optional<std::shared_ptr<KnownMatrix>> result;
  };
  struct Factors {
    FactorSample left, right;
    /// Null unless both have samples that can be multiplied.
    Product *product = nullptr;
  };
  /// The results of the ops that one search for a sample has met.
  using Results =
      llvm::DenseMap<mlir::Operation *, std::shared_ptr<KnownMatrix>>;

  FactorSample findInput(const MatrixOrigin &origin, const Factor &factor);
  Result<FactorSample> findFactor(const Factor &factor, Results &results);
  Result<Factors> findFactors(SparseRhsOp op, Results &results);
  std::shared_ptr<KnownMatrix> findResult(SparseRhsOp op, Results &results);

  std::map<std::string, std::shared_ptr<KnownMatrix>> files;
  std::map<std::pair<const CsrPattern *, const CsrPattern *>, Product> products;
};

} // namespace sparseditto

#endif // SPARSEDITTO_TRANSFORMS_SAMPLES_H
