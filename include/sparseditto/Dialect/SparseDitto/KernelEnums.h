//===- KernelEnums.h - Kinds of access --------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELENUMS_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELENUMS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"

#include "sparseditto/Dialect/SparseDitto/KernelEnums.h.inc"

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELENUMS_H
