//===- Dialect.cpp - The dialect ------------------------------------------===//

#include "sparseditto/Dialect/SparseDitto/Dialect.h"

#include "mlir/IR/Operation.h"

using namespace mlir;
using namespace sparseditto;

#include "sparseditto/Dialect/SparseDitto/Dialect.cpp.inc"

void SparseDittoDialect::initialize() {
  registerConfigAttributes();
  registerTuningAttributes();
  registerTypes();
  registerHostOps();
  registerKernelOps();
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
