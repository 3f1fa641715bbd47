//===- Fuse.h - Elementwise ops into a product's kernel ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_TRANSFORMS_FUSE_H
#define SPARSEDITTO_LIB_TRANSFORMS_FUSE_H

#include "sparseditto/Dialect/SparseDitto/Ops.h"

namespace sparseditto {

/// Replaces each of `products`, which have just been recognised, together with
/// as many of the linalg ops after it as its kernel can do.
void fuseEpilogues(llvm::ArrayRef<SpMMLikeOp> products);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_TRANSFORMS_FUSE_H
