//===- Dialect.cpp - The dialect ------------------------------------------===//

#include "sparseditto/Dialect/SparseDitto/Dialect.h"

using namespace sparseditto;

#include "sparseditto/Dialect/SparseDitto/Dialect.cpp.inc"

void SparseDittoDialect::initialize() {
  registerConfigAttributes();
  registerKernelOps();
}
