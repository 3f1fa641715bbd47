//===- Dialect.cpp - The dialect ------------------------------------------===//

#include "sparseditto/Dialect/SparseDitto/Dialect.h"
#include "sparseditto/Dialect/SparseDitto/KernelOps.h"
#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace sparseditto;

#include "sparseditto/Dialect/SparseDitto/Dialect.cpp.inc"
#include "sparseditto/Dialect/SparseDitto/Enums.cpp.inc"

namespace {
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  using DialectInlinerInterface::isLegalToInline;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void SparseDittoDialect::initialize() {
  addInterfaces<Inliner>();
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "sparseditto/Dialect/SparseDitto/Ops.cpp.inc"
      ,
#define GET_OP_LIST
#include "sparseditto/Dialect/SparseDitto/KernelOps.cpp.inc"
      >();
  registerBufferization();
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
