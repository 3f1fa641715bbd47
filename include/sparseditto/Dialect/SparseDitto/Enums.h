//===- Enums.h - The dialect's enums ----------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_ENUMS_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_ENUMS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"

#include "sparseditto/Dialect/SparseDitto/Enums.h.inc"

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_ENUMS_H
