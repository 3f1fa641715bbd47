//===- Terms.h - What a linalg op adds up -----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_TERMS_H
#define SPARSEDITTO_LIB_TRANSFORMS_TERMS_H

#include "sparseditto/Support/Result.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "llvm/ADT/SmallBitVector.h"

namespace sparseditto {

bool isSparse(mlir::Value value);
/// Whether a tensor is known to be all zeros.
bool isZero(mlir::Value tensor);

/// A tensor or a scalar, and its element for each point of the op's loops.
struct IndexedValue {
  mlir::Value value;
  mlir::AffineMap map;
};

/// A number in the body of the op or of a producer, which depends on nothing
/// sparse.
struct DenseFactor {
  mlir::Value number;
  /// What it reads, by the arguments of that body.
  llvm::SmallVector<std::pair<mlir::Value, IndexedValue>> inputs;
  /// The ops of that body that compute it, in order.
  llvm::SmallVector<mlir::Operation *> steps;

  llvm::SmallBitVector loops(unsigned count) const;
  /// Null unless it is only an element of a tensor, perhaps widened.
  const IndexedValue *asElement() const;
};

/// The product that an op adds to its init at each point of its loops.
struct Term {
  /// The sparse factors. That of the op's first input comes first, as the names
  /// of their samples do.
  llvm::SmallVector<IndexedValue, 2> matrices;
  llvm::SmallVector<DenseFactor> factors;
  bool isNegated = false;
  /// The ops that were seen through, each before those that it reads.
  llvm::SmallVector<mlir::Operation *> producers;

  void eraseUnusedProducers() const;
};

/// Whether `op` has a sparse input, or a dense one that is a sparse tensor
/// after transposes, broadcasts, casts and scalings.
bool readsSparse(mlir::linalg::LinalgOp op);

/// Why readTerm refuses an op in another algebra.
constexpr const char *kIsNoSum =
    "its body does not add floating-point terms to its init";

/// Unless it `seesThrough` producers, each input counts as what its type says.
Result<Term> readTerm(mlir::linalg::LinalgOp op, bool seesThrough);
/// For an op that sums over no loop and overwrites its init: what it writes.
Result<Term> readWrittenTerm(mlir::linalg::LinalgOp op);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_TERMS_H
