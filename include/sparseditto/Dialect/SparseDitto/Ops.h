//===- Ops.h - The ops of a host program ------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_OPS_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_OPS_H

#include "sparseditto/Dialect/SparseDitto/Attributes.h"
#include "sparseditto/Dialect/SparseDitto/Semiring.h"
#include "sparseditto/Dialect/SparseDitto/Types.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "sparseditto/Dialect/SparseDitto/TunableOp.h.inc"

#define GET_OP_CLASSES
#include "sparseditto/Dialect/SparseDitto/Ops.h.inc"

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_OPS_H
