//===- Dialect.h - The dialect ----------------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_DIALECT_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_DIALECT_H

#include "mlir/IR/Dialect.h"

#include "sparseditto/Dialect/SparseDitto/Dialect.h.inc"

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_DIALECT_H
