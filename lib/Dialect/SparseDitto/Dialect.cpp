//===- Dialect.cpp - The dialect ------------------------------------------===//

#include "sparseditto/Dialect/SparseDitto/Dialect.h"
#include "sparseditto/Dialect/SparseDitto/KernelOps.h"
#include "sparseditto/Dialect/SparseDitto/Ops.h"

using namespace mlir;
using namespace sparseditto;

#include "sparseditto/Dialect/SparseDitto/Dialect.cpp.inc"
#include "sparseditto/Dialect/SparseDitto/Enums.cpp.inc"

void SparseDittoDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "sparseditto/Dialect/SparseDitto/Ops.cpp.inc"
      ,
#define GET_OP_LIST
#include "sparseditto/Dialect/SparseDitto/KernelOps.cpp.inc"
      >();
}

LogicalResult
SparseDittoDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned,
                                             NamedAttribute attribute) {
  if (attribute.getName() != kSampleAttrName)
    return op->emitError() << "unknown argument attribute "
                           << attribute.getName() << "; expected \""
                           << kSampleAttrName << "\"";
  if (!isa<StringAttr>(attribute.getValue()))
    return op->emitError() << kSampleAttrName << " must be a file name";
  return success();
}
