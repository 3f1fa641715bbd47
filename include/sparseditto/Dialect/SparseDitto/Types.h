//===- Types.h - The packed matrix ------------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_TYPES_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_TYPES_H

#include "sparseditto/Dialect/SparseDitto/Dialect.h"

#include "mlir/IR/BuiltinTypes.h"

#define GET_TYPEDEF_CLASSES
#include "sparseditto/Dialect/SparseDitto/Types.h.inc"

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_TYPES_H
