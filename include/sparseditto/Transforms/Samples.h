//===- Samples.h - The matrices that ops are tuned on -----------*- C++ -*-===//

#ifndef SPARSEDITTO_TRANSFORMS_SAMPLES_H
#define SPARSEDITTO_TRANSFORMS_SAMPLES_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include <map>

namespace sparseditto {

struct MatrixOrigin;

struct Sample {
  /// Null if there is no sample.
  std::shared_ptr<const CsrPattern> pattern;
  Features features;
  /// The file that an attribute or option named, if one did.
  std::string file;
};

/// Reads and analyses each matrix once.
class SampleStore {
public:
  /// Lets `name` stand for `matrix` in place of a file.
  void define(const std::string &name, std::shared_ptr<const CsrMatrix> matrix);

  /// The matrix in a file, or its transpose.
  Result<Sample> load(const std::string &name, bool transposed);

  /// The sample of `op`, as --sparseditto-analyze describes it but for that
  /// pass's option. It is the transpose if the op takes the transpose.
  Result<Sample> find(TunableOp op);

private:
  Result<Sample> loadAsRead(const MatrixOrigin &origin, TunableOp op);

  struct Entry {
    std::shared_ptr<const CsrMatrix> matrix;
    /// As it is, and transposed.
    std::array<Sample, 2> samples;
  };
  std::map<std::string, Entry> entries;
};

/// Refuses a sample whose shape the matrix of `op` cannot have.
Status checkShape(const Sample &sample, TunableOp op);

/// Whether `sparse_tensor.new` can read a file of this name.
bool isPlainTensorFile(llvm::StringRef path);

} // namespace sparseditto

#endif // SPARSEDITTO_TRANSFORMS_SAMPLES_H
