//===- MatrixOrigin.h - Where a program's matrix comes from -----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_MATRIXORIGIN_H
#define SPARSEDITTO_LIB_TRANSFORMS_MATRIXORIGIN_H

#include "sparseditto/Matrix/Csr.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Value.h"

#include <memory>

namespace sparseditto {

/// On an op that gives its first operand, a sparse matrix, other values.
constexpr const char *kSamePatternAttrName = "sparseditto.same_pattern";

/// The first of each kind of source that was met. They only steer tuning, so
/// it does no harm if another matrix arrives at run time.
struct MatrixOrigin {
  /// Only its pattern is the program's.
  std::shared_ptr<const CsrMatrix> constant;
  /// The file of a `sparse_tensor.new`.
  std::string file;
  /// The `sparseditto.spgemm` that computes it.
  mlir::Operation *product = nullptr;
  /// The `sparseditto.sample` attribute of an argument on the way.
  mlir::StringAttr hint;
};

/// Follows `matrix` back through conversions, casts, loops and calls.
MatrixOrigin traceMatrix(mlir::Value matrix);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_MATRIXORIGIN_H
